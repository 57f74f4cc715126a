"""The questions that a sequential study tests, and those that it cannot have."""

from annotation.kinds import get_questions
from annotation.models import Study
from annotation.questions.base import Question
from core.exceptions import UserError


def list_criteria(study: Study) -> list[Question]:
    """Return the questions that the stopping rule tests, in the config's order."""
    return [question for question in get_questions(study) if question.measurement == "preference"]


def find_untestable_setting(question: Question) -> str | None:
    """Return the setting by which `question` compares systems other than with one vote a task."""
    config = question.config
    if question.measurement != "preference":
        return "per_response" if config.per_response and question.measurement != "text" else None
    settings = {
        "required = false": not config.required,
        "allow_na": config.allow_na,
        "show_if": config.show_if,
        "per_turn": config.per_turn,
    }
    return next((name for name, is_set in settings.items() if is_set), None)


def check_criteria(study: Study) -> None:
    """Raise `UserError` if `study` is sequential and a comparison would have no valid test."""
    if not study.stopping_rule:
        return
    for question in get_questions(study):
        if setting := find_untestable_setting(question):
            raise UserError(
                f"The question {question.key!r} has {setting}, so it has no valid test in a "
                "sequential study, which needs one preference in every answer. Change the "
                "question, or make a study of fixed size."
            )
    if not list_criteria(study):
        raise UserError("A sequential study needs a preference question to decide when to stop.")


def count_hypotheses(study: Study) -> None:
    """Set the stopping rule's hypothesis count for the study's questions, without saving."""
    if study.stopping_rule and (comparison_count := study.comparisons.count()):
        study.stopping_rule["hypotheses"] = comparison_count * len(list_criteria(study))
