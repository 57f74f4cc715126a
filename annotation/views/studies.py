"""The study list, a study's overview, and the actions that change its state, link or size."""

from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation import lifecycle
from annotation.chat.statistics import iterate_budget_warnings, iterate_failure_warnings
from annotation.forms.studies import ExtensionForm
from annotation.models import Comparison, Study
from annotation.participants import flags
from annotation.permissions import get_studies, get_study_or_404
from annotation.quality import analyzer, preflight, roster
from annotation.questionnaire.totals import compute_totals
from annotation.results import PAGE_TIMEOUT_SECONDS, get_study_result
from annotation.sequential.blockers import find_blockers
from annotation.studies import deletion, design, extension, states, updates
from core.background import Result
from core.forms import get_post_data, report_errors_in_form
from core.models import Role
from core.permissions import get_role
from core.views import paginate, render_page, report_errors_as_messages
from dialogues.models import System
from dialogues.permissions import get_datasets
lazy from annotation.sequential.statuses import list_next_looks

MAX_LISTED_ANNOTATORS = 8
MAX_LISTED_EVENTS = 10
MAX_LISTED_ACTIVE_ANNOTATORS = 20


def list_studies(request: HttpRequest) -> HttpResponse:
    studies = lifecycle.annotate_progress(get_studies(request.user)).order_by("-pk")
    datasets = get_datasets(request.user, Role.EDITOR).order_by("-pk")
    context = {
        "page": paginate(request, studies),
        "datasets": paginate(request, datasets, page_parameter="datasets"),
    }
    return render(request, "annotation/home.html", context)


def get_looks(study: Study) -> Result[list[tuple[Comparison, int | None]]] | None:
    if not study.stopping_rule or study.is_rebuilding:
        return Result([])
    return get_study_result(study, "looks", lambda: list_next_looks(study))


def get_progress_context(study: Study) -> dict[str, Any]:
    progress = lifecycle.get_progress(study)
    quality, looks = analyzer.get_quality_result(study, PAGE_TIMEOUT_SECONDS), get_looks(study)
    summary = quality.value if quality else analyzer.QualitySummary([], {})
    time_remaining = lifecycle.estimate_time_remaining(study, progress)
    is_running = study.state == Study.State.OPEN and not progress.is_complete
    blockers = find_blockers(study) if study.stopping_rule and is_running else None
    if blockers and not blockers.is_anyone_working:
        time_remaining = None
    entries = roster.list_entries(study, summary)
    written_systems = System.objects.filter(source=System.Source.STUDY, dataset=study.dataset_id)
    return {
        "progress": progress,
        "state_label": lifecycle.get_state_label(study, progress),
        "seconds_remaining": time_remaining and time_remaining.total_seconds(),
        "blockers": blockers,
        "agreements": summary.agreement,
        "entries": entries[:MAX_LISTED_ANNOTATORS],
        "annotator_count": len(entries),
        "flag_count": flags.get_visible_flags(study).count(),
        "comparisons": looks.value if looks else [],
        "is_computing": not (quality and looks),
        "live_result": looks if looks and looks.is_outdated else quality,
        "has_written_system": written_systems.filter(name=study.name).exists(),
    }


def show_overview(request: HttpRequest, name: str) -> HttpResponse:
    """With `?live`, return only the fragment that the page polls."""
    study = get_study_or_404(request.user, name)
    role = get_role(request.user, study.dataset)
    context = get_progress_context(study)
    context |= {"can_read_dataset": role >= Role.VIEWER, "can_edit_dataset": role >= Role.EDITOR}
    if "live" in request.GET and context["is_computing"]:
        return HttpResponse(status=HTTPStatus.ACCEPTED)  # the page keeps what it has
    if "live" in request.GET:
        return render_page(request, "annotation/_progress.html", study, **context)
    has_answers = lifecycle.has_answers(study)
    context |= {
        "has_answers": has_answers,
        "questionnaire": compute_totals(study),
        "excluded_studies": design.get_excluded_studies(study, request.user),
        "warnings": [] if has_answers or study.is_rebuilding else preflight.list_warnings(study),
        "alerts": [*iterate_budget_warnings(study), *iterate_failure_warnings(study)],
        "events": study.events.order_by("-pk")[:MAX_LISTED_EVENTS],
    }
    return render_page(request, "annotation/study.html", study, **context)


@require_POST
def change_study(request: HttpRequest, name: str) -> HttpResponse:
    """Run the use case that the submitted `action` button names."""
    study = get_study_or_404(request.user, name, Role.EDITOR)
    action = request.POST.get("action", "")
    with report_errors_as_messages(request):
        if action in lifecycle.TRANSITIONS:
            states.change_study_state(study, action, request.user)
        elif action == "close-when-idle":
            states.change_study_state(study, "close", request.user, wait=True)
        elif action == "replace-link":
            updates.replace_study_link(study, request.user)
            messages.success(request, "The study has a new link. The old one no longer works.")
        elif action in ("open-link", "shut-link"):
            changes = updates.StudyChanges(link_open=action == "open-link")
            updates.update_study(study, changes, request.user)
        elif action == "delete":
            deletion.delete_study(study, request.user)
            messages.success(request, f"Deleted {name}.")
            return redirect("home")
        else:
            raise Http404
    return redirect("study", name)


def confirm_close(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    participants, progress = states.get_active_participants(study), lifecycle.get_progress(study)
    pseudonyms = participants.values_list("annotator", "annotator__pseudonym")
    names = dict(pseudonyms[:MAX_LISTED_ACTIVE_ANNOTATORS])
    names |= study.personal_links.filter(annotator__in=names).values_list("annotator", "name")
    context = {
        "progress": progress,
        "is_early": not (progress.is_complete or study.stopping_rule),
        "active_count": participants.count(),
        "active_names": list(names.values()),
    }
    return render_page(request, "annotation/close.html", study, **context)


def extend_study(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    can_read_dataset = get_role(request.user, study.dataset) >= Role.VIEWER
    form = ExtensionForm(get_post_data(request), study, can_read_dataset)
    if form.is_valid():
        with report_errors_in_form(form):
            result = extension.extend_study(study, form.get_options(), request.user)
            changes = result.describe_changes()
            messages.success(
                request, f"Extended: {changes}." if changes else "There was nothing to add."
            )
            return redirect("study", name)
    context = {"form": form, "were_verdicts_visible": lifecycle.were_verdicts_visible(study)}
    return render_page(request, "annotation/extend.html", study, **context)
