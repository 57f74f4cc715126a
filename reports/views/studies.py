"""A study's report and export pages, and the page for planning a study."""

from typing import Any

from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from annotation.kinds import get_kind, get_kinds
from annotation.models import Study
from annotation.permissions import get_studies, get_study_or_404
from annotation.results import get_study_result
from annotation.views.results import render_progress
from core.background import Result
from core.forms import report_errors_in_form
from core.views import render_page
from crowd.ledger import get_entries
from crowd.payments.queries import get_submissions
from inference.judges.models import JudgeVote
from inference.judges.roster import get_judges
from reports.builder import build_document
from reports.downloads import download_document, download_export, download_report
from reports.forms import BreakdownForm, PlanForm
from reports.options import ExportOptions, ReportOptions
from reports.planning import plan_study
from reports.sources.study.judgements import has_pairing
from reports.sources.study.metadata import list_metadata_names
from reports.sources.study.report import build_study_report
from reports.views.documents import get_document_context

EXAMPLE_RATES = {"win": 34, "lose": 20}


def count_states(rows: QuerySet[Any]) -> dict[str, int]:
    return dict(rows.order_by("state").values_list("state").annotate(Count("pk")))


def get_report_result(study: Study, by: str) -> Result[dict[str, Any]] | None:
    """The value is the report's template context, since drawing the charts takes time too."""

    def compute_context() -> dict[str, Any]:
        return get_document_context(build_document(build_study_report(study, by)))

    judges = tuple(get_judges(study).values_list("pk", "name"))
    version = (
        JudgeVote.objects.filter(judge__study=study).aggregate(Count("pk"), Max("pk")),
        list(get_judges(study).values_list("job__state")),
        count_states(get_entries(study)),
        count_states(get_submissions(study)),
    )
    return get_study_result(study, ("report", by, judges), compute_context, extra_version=version)


def show_report(request: HttpRequest, name: str) -> HttpResponseBase:
    study = get_study_or_404(request.user, name)
    if format := request.GET.get("format"):
        options = ReportOptions(format=format, by=request.GET.get("by", ""))
        return download_report(study, options, request.user)
    form, context = BreakdownForm(request.GET), {}
    if form.is_valid():
        with report_errors_in_form(form):
            if not (result := get_report_result(study, form.cleaned_data["by"])):
                return render_progress(request, study, "Computing the report")
            context = result.value | {"result": result}
    form.set_metadata_names(list_metadata_names(study) if study.config.questions else [])
    return render_page(request, "reports/study_report.html", study, form=form, **context)


def show_exports(request: HttpRequest, name: str) -> HttpResponseBase:
    study, query = get_study_or_404(request.user, name), request.GET
    if format := query.get("format"):
        rows, metadata = query.get("rows", "counted"), query.getlist("metadata")
        options = ExportOptions(format=format, rows=rows, metadata=metadata)
        return download_export(study, options, request.user)
    return render_page(
        request,
        "reports/export.html",
        study,
        has_single_responses=get_kind(study.kind).get_single_responses(study) is not None,
        metadata_names=list_metadata_names(study),
    )


def show_plan(request: HttpRequest) -> HttpResponseBase:
    kinds = [name for name, kind in get_kinds().items() if has_pairing(kind)]
    pilot_names = get_studies(request.user).filter(kind__in=kinds).values_list("name", flat=True)
    form = PlanForm(request.GET if set(request.GET) - {"format"} else EXAMPLE_RATES, pilot_names)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with report_errors_in_form(form):
            document = plan_study(form.get_options(), request.user)
            if format := request.GET.get("format"):
                return download_document(document, "plan", format)
            context |= get_document_context(document)
    return render(request, "reports/plan.html", context)
