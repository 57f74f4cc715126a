"""The Crowd tab of a study: publishing, the overview, and one submission."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotation.models import Study
from annotation.permissions import get_study_or_404
from annotation.quality.analyzer import QualitySummary, get_quality_result
from annotation.views.participants import get_answer_table_context
from annotation.views.results import get_timeout, render_progress
from core.background import Result
from core.forms import get_post_data, report_errors_in_form
from core.models import Role
from core.permissions import require_role
from core.views import paginate, render_page, report_errors_as_messages
from crowd import actions, ledger, permissions, publication, serializers
from crowd.forms import PublishForm, parse_action_request
from crowd.models import LedgerEntry, Submission
from crowd.outcomes import Outcome, Status
from crowd.payments import earnings, queries
from crowd.platforms.registry import get_platform_class

MAX_LISTED_ENTRIES = 100
MAX_LISTED_WORKERS = 10
MAX_TOTAL_DIGITS = 17


def add_outcome_message(request: HttpRequest, outcome: Outcome) -> None:
    needs_attention = outcome.is_error or outcome.status == Status.PARTIAL
    level = messages.ERROR if needs_attention else messages.SUCCESS
    messages.add_message(request, level, outcome.message)


def publish_study(request: HttpRequest, name: str) -> HttpResponse:
    """Show the form, then the estimate. A POST with the `agreed` total publishes."""
    study, form = get_study_or_404(request.user, name), PublishForm(get_post_data(request))
    if form.is_valid():
        with report_errors_in_form(form):
            total = request.POST.get("agreed", "")
            if total.isdecimal() and len(total) <= MAX_TOTAL_DIGITS:
                options = form.get_options()
                estimate = publication.publish_study(study, options, request.user, int(total))
                add_outcome_message(request, publication.get_outcome(estimate))
                return redirect("crowd", name)
            if "back" not in request.POST:
                estimate = publication.estimate_publication(study, form.get_options(), request.user)
                total = estimate.batch.format_amount(estimate.order.cost)
                context: dict[str, Any] = {"estimate": estimate, "total": total}
                return render_page(request, "crowd/estimate.html", study, form=form, **context)
    require_role(request.user, study, Role.OWNER)  # for the form; `publication` checks the rest
    classes = {key: get_platform_class(key) for key in settings.SEGUE_PLATFORMS}
    context = {
        "platforms": [(key, platform.title, platform.summary) for key, platform in classes.items()],
        "can_spend": permissions.can_spend(request.user),
    }
    return render_page(request, "crowd/publish.html", study, form=form, **context)


def handle_action(request: HttpRequest, study: Study) -> HttpResponse | None:
    """Run a posted action. Return None for a GET or an error, so that the page is rendered."""
    if request.method == "POST":
        with report_errors_as_messages(request):
            action = parse_action_request(request)
            outcome = actions.execute_action(study, action, request.user)
            if outcome.status == Status.PREVIEW:
                context = {"action_request": action, "outcome": outcome}
                return render_page(request, "crowd/confirm.html", study, **context)
            add_outcome_message(request, outcome)
            return redirect(request.get_full_path())
    require_role(request.user, study, Role.EDITOR)  # for reading; `execute_action` checks actions
    return None


def describe_entries(entries: Iterable[LedgerEntry]) -> list[dict[str, Any]]:
    return [
        serializers.serialize_entry(entry) | {"label": entry.get_action_display()}
        for entry in entries
    ]


def describe_unconfirmed(study: Study) -> dict[str, Any] | None:
    """Return what the verdict waits for, unless workers are simply still working."""
    submissions = queries.get_unconfirmed(study)
    finished = submissions.filter(batch__platform="link", participant__finished_at__isnull=False)
    if not (submissions if study.state == Study.State.CLOSED else finished).exists():
        return None
    worker_ids = [submission.remote_worker_id for submission in submissions[:MAX_LISTED_WORKERS]]
    return {"count": submissions.count(), "worker_ids": worker_ids}


def get_quality(request: HttpRequest, study: Study) -> Result[QualitySummary] | None:
    if not queries.get_submissions(study).exists():
        return Result(QualitySummary([], {}))
    return get_quality_result(study, get_timeout(request))


def show_overview(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name)
    if response := handle_action(request, study):
        return response
    if not (quality := get_quality(request, study)):
        return render_progress(request, study, "Computing quality signals")
    submitted_first = Case(When(state=Submission.State.SUBMITTED, then=0), default=1)
    page = paginate(request, queries.get_submissions(study).order_by(submitted_first, "-pk"))
    batches, entries = serializers.serialize_batches(study), ledger.get_entries(study)
    platforms = [get_platform_class(batch["platform"]) for batch in batches]
    approvable, omissions = queries.select_for_bulk_approval(study)
    context = {
        "batches": batches,
        "page": page,
        "submissions": serializers.serialize_submissions(study, page, quality.value),
        "result": quality,
        "approvable_count": len(approvable),
        "omissions": omissions,
        "unconfirmed": describe_unconfirmed(study),
        "is_paid": not all(batch["unpaid"] for batch in batches),
        "can_spend": permissions.can_spend(request.user),
        "unpaid_submissions": queries.get_unpaid(study),
        "blocked_entries": describe_entries(entries.filter(state__in=LedgerEntry.BLOCKED_STATES)),
        "entries": describe_entries(entries[:MAX_LISTED_ENTRIES]),
        "pay_summaries": earnings.summarize_pay(study),
        "uses_codes": not all(platform.has_submission_api for platform in platforms),
    }
    return render_page(request, "crowd/overview.html", study, **context)


def show_submission(request: HttpRequest, name: str, id: int) -> HttpResponse:
    study = get_study_or_404(request.user, name)
    if response := handle_action(request, study):
        return response
    submission = get_object_or_404(queries.get_submissions(study), pk=id)
    if not (quality := get_quality(request, study)):
        return render_progress(request, study, "Computing quality signals")
    batch = submission.batch
    answers = study.answers.filter(participant__submission=submission)
    context = get_answer_table_context(request, study, answers) | {
        "submission": serializers.serialize_submissions(study, [submission], quality.value)[0],
        "result": quality,
        "entries": describe_entries(submission.entries.order_by("-pk")),
        "categories": get_platform_class(batch.platform).rejection_categories,
        "is_approvable": queries.is_approvable(submission),
        "is_paid": not batch.is_unpaid,
        "can_spend": permissions.can_spend(request.user) or not permissions.uses_account(batch),
    }
    return render_page(request, "crowd/submission.html", study, **context)
