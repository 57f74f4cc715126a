"""The page with a chat study's limits and the state of its bots."""

from functools import partial

from django.http import Http404, HttpRequest, HttpResponse

from annotation.chat import statistics
from annotation.forms.chat import ChatForm
from annotation.kinds import get_kind
from annotation.permissions import get_study_or_404
from annotation.results import get_study_result
from annotation.views.config import edit_config
from annotation.views.results import get_timeout, render_progress
from core.models import Role


def edit_chat_settings(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    if not get_kind(study.kind).has_bots:
        raise Http404
    summarize = partial(statistics.summarize_bots, study)
    call_count = statistics.get_call_budget(study).used_count
    if not (result := get_study_result(study, "bots", summarize, get_timeout(request), call_count)):
        return render_progress(request, study, "Counting the conversations")
    errors = statistics.get_latest_errors(study)
    bots = [(row, errors.get(row.system, "")) for row in result.value]
    template = "annotation/editor/chat.html"
    return edit_config(request, name, ChatForm, template, bots=bots, result=result)
