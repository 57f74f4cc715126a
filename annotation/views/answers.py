"""The page that lists and searches a study's answers."""

from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse

from annotation.forms.answers import AnswerFilterForm
from annotation.permissions import get_study_or_404
from annotation.quality import answers
from annotation.results import get_study_result
from annotation.views.results import render_progress
from core.background import Result
from core.forms import report_errors_in_form
from core.views import paginate, render_page


def list_answers(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name)
    form = AnswerFilterForm(request.GET, study)
    context: dict[str, Any] = {"form": form, "text_format": study.text_format, "has_sources": True}
    if form.is_valid():
        with report_errors_in_form(form):
            query = form.get_query()
            search = partial(answers.search_answers, study, query, request.user)
            key = "answers", query.model_dump_json()
            result = get_study_result(study, key, search) if query.needs_scan else Result(search())
            if not result:
                return render_progress(request, study, "Finding the answers")
            page = paginate(request, result.value)
            rows = answers.load_answers(study, list(page), request.user)
            context |= {"page": page, "answer_rows": rows, "result": result}
    return render_page(request, "annotation/answers.html", study, **context)
