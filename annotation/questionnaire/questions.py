"""The questionnaire's questions, and what annotators are told about it."""

from typing import Any

from django.utils.translation import gettext

from annotation.config import DEFAULT_CONSENT, StudyConfig
from annotation.questions import get_question_types, parts
from annotation.questions.base import Question
from core.exceptions import UserError

DEFAULT_TYPE = "choice"


def get_questionnaire_types() -> dict[str, type[Question]]:
    """Return the types that need no response, by name."""
    return {name: type_ for name, type_ in get_question_types().items() if type_.scope == "task"}


def build_questionnaire(config: StudyConfig) -> list[Question]:
    types = get_questionnaire_types()
    return [types[entry.type or DEFAULT_TYPE](entry, config) for entry in config.questionnaire]


def check_questionnaire(config: StudyConfig) -> None:
    """Raise `UserError` unless `config.questionnaire` can be asked."""
    types = get_questionnaire_types()
    for entry in config.questionnaire:
        prefix = f"The questionnaire's question {entry.key!r}"
        if (entry.type or DEFAULT_TYPE) not in types:
            raise UserError(f"{prefix} has the type {entry.type}. Use one of: {', '.join(types)}.")
        if entry.per_turn or entry.per_response:
            raise UserError(f"{prefix} is about no response: remove per_turn and per_response.")
    questions = build_questionnaire(config)
    for question in questions:
        question.check_config()
    parts.check_conditions(questions)


def clean_questionnaire(config: StudyConfig, raw_values: dict[str, Any]) -> dict[str, Any]:
    return parts.clean_values(build_questionnaire(config), parts.Display(), raw_values)


def get_notice() -> str:
    return gettext(
        "The researchers can see your answers to these questions. Only totals for the whole group "
        "are published, and withdrawing deletes your answers."
    )


def get_consent_addendum(config: StudyConfig) -> str:
    """Return the paragraph that follows the default consent. A study's own is never altered."""
    if not config.questionnaire or config.consent != DEFAULT_CONSENT:
        return ""
    return gettext(
        "We will also ask a few questions about you. The researchers can see those answers, but "
        "they are published only as totals for the whole group."
    )
