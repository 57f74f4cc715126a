"""A study's Judges tab."""

from functools import partial

from django.contrib import messages
from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from annotation.models import Study
from annotation.permissions import get_study_or_404
from core.actors import Actor
from core.forms import report_errors_in_form
from core.jobs import queue
from core.models import Job, Role
from core.names import find_by_name
from core.permissions import lookup_name_or_404
from core.views import render_page, report_errors_as_messages
from dialogues import uploads
from inference.judges import roster
from inference.judges.jobs import start_judging
from inference.judges.models import Judge
from inference.judges.questions import describe_omitted_questions, list_judged_questions
from inference.judges.schemas import JudgingRequest
from reports.downloads import make_download
from reports.judges.forms import JudgingForm, VoteImportForm
from reports.judges.vote_files import export_votes, import_votes


def download_votes(judge: Judge, format: str, actor: Actor) -> FileResponse:
    file_name = f"{judge.study.name}-{judge.name}-votes.{format}"
    return make_download(file_name, partial(export_votes, judge, format, actor=actor))


def show_judges(request: HttpRequest, name: str) -> HttpResponseBase:
    role = Role.EDITOR if request.method == "POST" else Role.VIEWER
    study, action = get_study_or_404(request.user, name, role), request.POST.get("action")
    if judge_name := request.GET.get("votes"):
        judge = lookup_name_or_404(roster.get_judges(study), judge_name)
        return download_votes(judge, request.GET.get("format", "csv"), request.user)
    if action in ("cancel", "resume", "delete"):
        with report_errors_as_messages(request):
            change_judge(request, study, action)
        return redirect(request.path)
    keys = [question.key for question in list_judged_questions(study)]
    form = JudgingForm(request.POST if action == "start" else None, request.user)
    data, files = (request.POST, request.FILES) if action == "import" else (None, None)
    import_form = VoteImportForm(data, files, keys)
    if form.is_valid():
        with report_errors_in_form(form):
            start_judging(study, form.build_request(), request.user)
            return redirect(request.path)
    if import_form.is_valid():
        with report_errors_in_form(import_form):
            [file] = uploads.read_uploaded_files([import_form.cleaned_data["file"]])
            judge, notes = import_votes(study, file, import_form.build_options(), request.user)
            messages.success(request, " ".join([f"Imported the votes of {judge.name}.", *notes]))
            return redirect(request.path)
    jobs = Job.objects.filter(pk__in=roster.get_judges(study).values("job"), state="running")
    progress = {job.pk: queue.get_progress(job) for job in jobs}
    return render_page(
        request,
        "reports/judges.html",
        study,
        judges=[
            (row, progress.get(row.job or 0)) for row in roster.list_judges(study, request.user)
        ],
        is_running=bool(progress),
        question_keys=keys,
        omitted_questions=describe_omitted_questions(study),
        form=form,
        import_form=import_form,
    )


def change_judge(request: HttpRequest, study: Study, action: str) -> None:
    judge = find_by_name("judge", roster.get_judges(study), request.POST.get("judge", ""))
    if action == "resume":
        start_judging(study, JudgingRequest(name=judge.name), request.user)
    elif action == "cancel":
        roster.cancel_judging(judge, request.user)
    else:
        roster.delete_judge(judge, request.user)
        messages.success(request, f"Deleted the judge {judge.name}.")
