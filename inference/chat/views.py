"""A dataset's Bots tab, and the page on which a researcher chats with a bot."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core.exceptions import UserError
from core.forms import get_post_data, normalize_newlines, report_errors_in_form
from core.models import Role
from core.validation import validate_model
from core.views import render_page
from dialogues.markup.formats import detect_text_format
from dialogues.permissions import get_dataset_or_404
from dialogues.provenance import get_visible_provenance
from inference.backends.scripted import SCRIPTS
from inference.chat import trials
from inference.chat.bots import add_bot, get_bot_or_404, list_bots
from inference.chat.forms import BotForm
from inference.generation.views import SUGGESTED_MODELS
from inference.trained_models import TRAINED_PREFIX, get_trained_models


def show_bots(request: HttpRequest, name: str) -> HttpResponse:
    dataset = get_dataset_or_404(request.user, name, Role.EDITOR)
    form = BotForm(get_post_data(request), request.user)
    if form.is_valid():
        with report_errors_in_form(form):
            return redirect("bot", name, add_bot(dataset, form.build_bot(), request.user).name)
    bots = [
        (bot, get_visible_provenance(bot, request.user)["recipe"]) for bot in list_bots(dataset)
    ]
    trained_names = [TRAINED_PREFIX + model.name for model in get_trained_models(request.user)]
    model_names = [*trained_names, *SUGGESTED_MODELS, *SCRIPTS]
    context = {"form": form, "bots": bots, "model_names": model_names}
    return render_page(request, "inference/bots.html", dataset, **context)


def show_trial(request: HttpRequest, name: str, bot: str) -> HttpResponse:
    system, actor = get_bot_or_404(request.user, name, bot), request.user
    if "clear" in request.POST:
        trials.clear_conversation(system, actor)
        return redirect(request.get_full_path())
    turns = list(trials.get_turns(system, actor))
    draft = normalize_newlines(request.POST.get("content", ""))
    item, error = None, ""
    try:
        item = trials.find_trial_item(system, turns, "" if turns else request.GET.get("item", ""))
        if request.method == "POST":
            message = validate_model(trials.TrialMessage, {"content": draft, "item": item.key})
            trials.send_message(system, message, actor)
            return redirect(request.get_full_path())
    except UserError as user_error:
        error = str(user_error)
    conversation = trials.list_messages(turns)
    texts = [*(item.context if item else ()), *(message.content for message in conversation)]
    context = {
        "bot": system,
        "recipe": get_visible_provenance(system, actor)["recipe"],
        "item": item,
        "conversation": conversation,
        "text_format": detect_text_format(texts),
        "is_pending": any(turn.is_pending for turn in turns),
        "problem": trials.describe_problem(turns, actor),
        "draft": draft,
        "error": error,
        "max_length": trials.MAX_MESSAGE_LENGTH,
    }
    return render_page(request, "inference/trial.html", system.dataset, **context)
