"""The publishable totals of a questionnaire. They hold no free text and no individual's answer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
lazy import statistics

from django.db.models import Exists, OuterRef

from annotation.models import Answer, Study
from annotation.questionnaire.answers import get_real_answers
from annotation.questionnaire.questions import build_questionnaire
from annotation.questions.base import Label, Question

MIN_ANSWER_COUNT = 3  # a question with fewer answers has no totals
MIN_CHOICE_COUNT = 2  # a choice with fewer votes is not named


class QuestionTotals(NamedTuple):
    question: Question
    answer_count: int  # without "not applicable"
    summary: str  # empty if the totals are withheld

    @property
    def description(self) -> str:
        if self.summary:
            return f"{self.summary} (n = {self.answer_count:,})"
        if self.question.measurement == "text":
            return "free text, which is not published"
        return f"withheld, with fewer than {MIN_ANSWER_COUNT} answers"


class Totals(NamedTuple):
    respondent_count: int
    questions: list[QuestionTotals]

    def list_published(self) -> list[QuestionTotals]:
        return [totals for totals in self.questions if totals.summary]


def list_counted_values(study: Study) -> list[dict[str, Any]]:
    """Return the questionnaire of each person who has a task answer that counts."""
    rows = get_real_answers(study).order_by("-pk").values_list("participant__annotator", "values")
    values_by_annotator = dict(rows)
    has_counted_answer = Exists(Answer.objects.filter_counted().filter(participant=OuterRef("pk")))
    respondent_ids = {
        next((pk for pk in participant.linked_annotator_ids if pk in values_by_annotator), None)
        for participant in study.participants.filter(has_counted_answer)
    }
    return [values for pk, values in values_by_annotator.items() if pk in respondent_ids]


def summarize_numbers(numbers: Sequence[float]) -> str:
    """Omits the range and the median, each of which is one person's answer."""
    return f"mean {statistics.mean(numbers):,.5g}, SD {statistics.stdev(numbers):,.3g}"


def summarize_choices(question: Question, labels: Sequence[Label]) -> str:
    titles = {choice.value: choice.label or choice.value for choice in question.choices}
    titles[""] = "none of these"
    counts = Counter(
        value
        for label in labels
        for value in ((label or [""]) if isinstance(label, list) else [label])
    )
    named = [value for value in titles if counts[value] >= MIN_CHOICE_COUNT]
    phrases = [f"{titles[value]}: {counts[value]:,}" for value in named]
    if rare_count := counts.total() - sum(counts[value] for value in named):
        phrases.append(f"choices that one person made: {rare_count:,}")
    return "; ".join(phrases)


def compute_question_totals(question: Question, labels: Sequence[Label]) -> QuestionTotals:
    labels = [label for label in labels if not question.is_missing(label)]
    if len(labels) < MIN_ANSWER_COUNT or question.measurement == "text":
        summary = ""
    elif question.values:
        summary = summarize_choices(question, labels)
    else:
        summary = summarize_numbers(labels)
    return QuestionTotals(question, len(labels), summary)


def compute_totals(study: Study) -> Totals | None:
    """Return None, without a query, if `study` has no questionnaire."""
    if not (questions := build_questionnaire(study.config)):
        return None
    rows = list_counted_values(study)
    totals = [
        compute_question_totals(question, [values.get(question.key) for values in rows])
        for question in questions
    ]
    return Totals(len(rows), totals)
