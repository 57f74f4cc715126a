"""Which of a study's questions a judge answers, and what identifies their wording."""

import hashlib
import json

from annotation.kinds import get_kind, get_questions
from annotation.models import Study
from annotation.questions.base import Question
from core.exceptions import UserError

JUDGED_MEASUREMENTS = ("scale", "preference")
# The settings that change a model's prompt, besides the question.
PROMPT_SETTINGS = {
    *("title", "instructions", "language", "strings", "show_knowledge", "show_system_prompt")
}


def find_omission_reason(study: Study, question: Question) -> str | None:
    if question.measurement not in JUDGED_MEASUREMENTS:
        return f"a judge does not answer the type {question.name}"
    if (kind := get_kind(study.kind)).has_bots:
        return "each annotator has their own conversation; judge those in a rating study"
    if not kind.column_suffixes:
        return "a judge reads one response or two"
    return "it depends on another answer" if question.config.show_if else None


def list_judged_questions(study: Study) -> list[Question]:
    return [row for row in get_questions(study) if not find_omission_reason(study, row)]


def describe_omitted_questions(study: Study) -> str:
    """Return a sentence on the questions that no judge answers, or "" if there are none."""
    omissions = [
        f"{question.key} ({reason})"
        for question in get_questions(study)
        if (reason := find_omission_reason(study, question))
    ]
    return f"Questions that judges leave out: {'; '.join(omissions)}." if omissions else ""


def require_judged_questions(study: Study) -> list[Question]:
    if not (questions := list_judged_questions(study)):
        raise UserError(
            f"{study.name!r} has no choice, preference or slider that a judge can answer. "
            f"{describe_omitted_questions(study)}".strip()
        )
    return questions


def compute_question_digest(question: Question, is_prompted: bool) -> str:
    """Hash what a vote answers. With `is_prompted` that includes the study's instructions."""
    content = [question.name, question.labels, question.config.model_dump(exclude_defaults=True)]
    if is_prompted:
        content.append(question.study_config.model_dump(include=PROMPT_SETTINGS))
    return hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=8).hexdigest()
