"""Whether an installation needs a chat worker. `segue serve` starts one only then."""

from annotation.chat.replies import get_active_bots
from annotation.models import ChatTurn, ChatUsage, Study
from annotation.models.chat import IS_PENDING
from inference.backends.scripted import SCRIPTED_PREFIX
from inference.models import TrialTurn


def is_chat_worker_needed() -> bool:
    """Scripted bots have nothing to preload, so their worker waits for a first participant."""
    open_chats = ChatUsage.objects.filter(study__state=Study.State.OPEN)
    return (
        open_chats.filter(study__participants__isnull=False).exists()
        or (open_chats.exists() and has_model_bot())
        or ChatTurn.objects.filter(IS_PENDING).exists()
        or TrialTurn.objects.filter(is_pending=True).exists()
    )


def has_model_bot() -> bool:
    models = ((bot.bot_recipe or {}).get("model", "") for bot in get_active_bots())
    return not all(model.startswith(SCRIPTED_PREFIX) for model in models)
