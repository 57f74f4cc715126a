"""The pages that list a study's flags and questionnaire answers."""

from itertools import zip_longest
from string import ascii_uppercase
from typing import Any

from django.http import HttpRequest, HttpResponse

from annotation.kinds import get_kind
from annotation.models import Study
from annotation.participants import flags
from annotation.permissions import get_study_or_404
from annotation.questionnaire import answers
from annotation.questionnaire.questions import build_questionnaire
from annotation.questions.base import Label, Question
from core.models import Role
from core.views import paginate, render_page


def list_responses(study: Study, entry: flags.FlagEntry) -> list[tuple[str, Any, str | None]]:
    """Return each response's name as its annotator saw it, its content and its system."""
    names = "12" if get_kind(study.kind).response_fields else ascii_uppercase
    responses = zip_longest(entry.task.response_contents if entry.task else [], entry.systems)
    return [(name, *response) for name, response in zip(names, responses, strict=False)]


def list_flags(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    page = paginate(request, flags.list_flags(study, request.user))
    entries = (flags.build_entry(study, flag) for flag in page)
    rows = [(entry, list_responses(study, entry)) for entry in entries]
    context = {"page": page, "rows": rows, "text_format": study.text_format}
    return render_page(request, "annotation/flags.html", study, **context)


def format_cell(question: Question, label: Label) -> str:
    return "–" if question.is_missing(label) else question.format_label(label, None)


def list_questionnaire_answers(request: HttpRequest, name: str) -> HttpResponse:
    study = get_study_or_404(request.user, name, Role.EDITOR)
    questions = build_questionnaire(study.config)
    page = paginate(request, answers.list_answers(study, request.user))
    rows = [
        (answer, [format_cell(question, answer.values.get(question.key)) for question in questions])
        for answer in page
    ]
    context = {"page": page, "rows": rows, "questions": questions}
    return render_page(request, "annotation/questionnaire.html", study, **context)
