"""When two identical texts tie without being shown."""

from collections.abc import Sequence

from annotation.questions.base import Question


def allows_automatic_ties(questions: Sequence[Question]) -> bool:
    """A question about each side or turn needs every task: without those whose texts are
    identical, the systems' means would be biased and their differences inflated."""
    has_parts = any(question.has_parts for question in questions)
    return not has_parts and any(question.tie_label is not None for question in questions)
