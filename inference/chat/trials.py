"""A researcher's own chat with a bot, outside any study. Each has one conversation for each bot."""

from datetime import timedelta
from typing import Annotated

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from core.actors import Actor
from core.exceptions import ConflictError, RateLimitError, UserError
from core.jobs import queue
from core.models import Role
from core.permissions import require_role
from core.validation import Line, StrictModel, Text
from dialogues.datasets import find_item
from dialogues.messages import Message
from dialogues.models import Item, System
from dialogues.permissions import authorize_chat
from inference.chat.wakeup import wake_chat_worker
from inference.models import TrialTurn

MAX_MESSAGE_LENGTH = 2_000
MAX_TURN_COUNT = 50  # in one conversation
RATE_WINDOW = timedelta(hours=1)
MAX_WINDOW_MESSAGE_COUNT = 120  # from one researcher, to all bots
WORKER_START_TIMEOUT = timedelta(seconds=15)


class TrialMessage(StrictModel):
    content: Annotated[Text, Field(min_length=1, max_length=MAX_MESSAGE_LENGTH)]
    item: Line = ""  # by default the conversation's item, or else the dataset's first


def get_turns(bot: System, actor: Actor) -> QuerySet[TrialTurn]:
    """Return the current conversation of `actor`, who must be an editor."""
    require_role(actor, bot.dataset, Role.EDITOR)
    return TrialTurn.objects.filter(bot=bot, user=actor.pk, is_cleared=False).order_by("pk")


def list_messages(turns: list[TrialTurn]) -> list[Message]:
    """A failed turn has no reply."""
    pairs = ((Message("user", turn.content), Message("assistant", turn.reply)) for turn in turns)
    return [message for pair in pairs for message in pair if message.content]


def find_trial_item(bot: System, turns: list[TrialTurn], key: str) -> Item:
    if key := key or (turns[0].item_key if turns else ""):
        return find_item(bot.dataset, key)
    if item := bot.dataset.items.filter_visible().order_by("pk").first():
        return item
    raise UserError(f"The dataset {bot.dataset.name!r} has no items.")


def describe_problem(turns: list[TrialTurn], actor: Actor) -> str:
    """Return why the last turn has no reply, or "" if it has one or may soon."""
    if not turns:
        return ""
    last = turns[-1]
    is_overdue = last.is_pending and last.claimable_at < timezone.now() - WORKER_START_TIMEOUT
    if is_overdue and not queue.has_live_worker(queue.CHAT_QUEUE):
        return queue.format_no_worker_message(queue.CHAT_QUEUE)
    return (actor.is_superuser and last.error_detail) or last.error


def send_message(bot: System, message: TrialMessage, actor: Actor) -> None:
    """Store `message`, for the chat worker to answer."""
    turns = list(get_turns(bot, actor))
    authorize_chat(actor, [bot])
    item = find_trial_item(bot, turns, message.item)
    if turns and item.key != turns[0].item_key:
        raise ConflictError(f"This conversation is on {turns[0].item_key!r}. Start a new one.")
    if len(turns) >= MAX_TURN_COUNT:
        raise ConflictError(f"A conversation has at most {MAX_TURN_COUNT} turns. Start a new one.")
    own_turns, window_start = TrialTurn.objects.filter(user=actor.pk), timezone.now() - RATE_WINDOW
    if own_turns.filter(created_at__gte=window_start).count() >= MAX_WINDOW_MESSAGE_COUNT:
        raise RateLimitError(
            f"You have sent bots {MAX_WINDOW_MESSAGE_COUNT} messages in an hour. Try again later."
        )
    assert actor.pk
    try:
        with transaction.atomic():
            own_turns.filter(is_cleared=True, created_at__lt=window_start).delete()
            own_turns.create(bot=bot, user_id=actor.pk, item_key=item.key, content=message.content)
    except IntegrityError:
        raise ConflictError("The bot is still answering your last message.") from None
    wake_chat_worker()


def clear_conversation(bot: System, actor: Actor) -> None:
    texts = dict.fromkeys(["content", "reply", "error", "error_detail"], "")
    get_turns(bot, actor).update(is_cleared=True, is_pending=False, **texts)
