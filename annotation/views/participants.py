"""The list of a study's annotators, and the page of one annotator."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotation.assignment import content
from annotation.forms.participants import ExclusionForm, InvitationForm
from annotation.models import Answer, Study
from annotation.participants import erasure, invitations, statuses
from annotation.permissions import get_study_or_404
from annotation.quality import analyzer, roster
from annotation.quality.answers import describe_answer
from annotation.views.results import get_timeout, render_progress
from core.forms import get_post_data, report_errors_in_form
from core.models import Role
from core.views import paginate, render_page, report_errors_as_messages


def list_annotators(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    form = InvitationForm(get_post_data(request))
    if form.is_valid():
        with report_errors_in_form(form):
            invitations.invite_annotators(study, form.cleaned_data["names"], request.user)
            return redirect("study-annotators", name)
    if not (result := analyzer.get_quality_result(study, get_timeout(request))):
        return render_progress(request, study, "Computing quality signals")
    page = paginate(request, roster.list_entries(study, result.value))
    context = {"form": form, "page": page, "links": study.personal_links.order_by("name")}
    return render_page(request, "annotation/annotators.html", study, result=result, **context)


def show_annotator(request: HttpRequest, name: str, pseudonym: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    participant, action = statuses.find_participant(study, pseudonym), request.POST.get("action")
    form = ExclusionForm(request.POST if action == "exclude" else None)
    with report_errors_as_messages(request):
        if action == "erase":
            erasure_result = erasure.erase_participant(participant, request.user)
            messages.success(
                request,
                "Erased this person’s answers and identifiers. Studies affected: "
                f"{erasure_result.study_count}. {erasure_result.describe_remaining_data()}",
            )
            return redirect("study-annotators", name)
        if action == "reinstate":
            statuses.reinstate_participant(participant, request.user)
            return redirect(request.path)
        if form.is_valid():
            statuses.exclude_participant(participant, form.cleaned_data["reason"], request.user)
            return redirect(request.path)
    if not (result := analyzer.get_quality_result(study, get_timeout(request))):
        return render_progress(request, study, "Computing quality signals")
    [entry] = roster.list_entries(study, result.value, only=participant)
    answers = Answer.objects.filter(participant__in=statuses.get_participations(participant))
    context = get_answer_table_context(request, study, answers) | {"entry": entry, "form": form}
    return render_page(request, "annotation/annotator.html", study, result=result, **context)


def get_answer_table_context(
    request: HttpRequest, study: Study, answers: QuerySet[Answer]
) -> dict[str, Any]:
    """Return the context of `annotation/_answers.html` for the requested page of `answers`."""
    page = paginate(request, answers.select_related("lease", "participant").order_by("-pk"))
    rows = []
    for answer in page:
        task = content.get_reviewed_content(study, content.get_task_or_exercise(answer.lease))
        rows.append(describe_answer(study, answer, task))
    return {"page": page, "answer_rows": rows, "text_format": study.text_format}
