"""The best and the worst of several responses. Its label has one of `LABELS` for each response, by
stored position."""

from collections.abc import Sequence
from typing import Any, Literal

from django.utils.translation import gettext

from annotation.questions.base import Subject
from annotation.questions.ranking import Ranking, list_expected_pairs
from dialogues.messages import ResponseContent

LABELS = BEST, MIDDLE, WORST = "best", "middle", "worst"


def convert_to_ranks(label: Sequence[str]) -> list[int]:
    return [LABELS.index(element) for element in label]


class BestWorst(Ranking):
    name = "best_worst"
    title = "Best and worst of several replies"
    expected_format = (
        "A rank for each reply, such as 1, 2, 2, 3. The best must have the first rank, and the "
        "worst the last."
    )
    middle_label = MIDDLE
    report_note = (
        "Annotators chose only the best and the worst response. A system wins if it was the best "
        "or the other was the worst. Two middle responses were not ordered: they count as "
        "“neither”, so the margin has only the observed wins and losses. A verdict must also hold "
        "if those pairs are imputed from the best choices, and if they are imputed from the worst."
    )

    @property
    def tie_label(self) -> list[str] | None:
        return super().tie_label and [MIDDLE]

    def clean_value(self, value: Any, subject: Subject) -> list[str]:
        count = len(subject.permutation)
        if not (
            isinstance(value, dict)
            and value.keys() == {BEST, WORST}
            and all(type(index) is int and 0 <= index < count for index in value.values())
            and value[BEST] != value[WORST]
        ):
            raise ValueError(self.describe_missing_value())
        labels = {subject.permutation[index]: label for label, index in value.items()}
        return [labels.get(position, MIDDLE) for position in range(count)]

    def describe_missing_value(self) -> str:
        return gettext("Choose one reply as the best, and another as the worst.")

    def format_label(self, label: list[str], response: ResponseContent | None) -> str:
        return super().format_label(convert_to_ranks(label), response)

    def is_expected(self, label: list[str], expected: Sequence[str], subject: Subject) -> bool:
        """No expected preference may be reversed, and at least one must be expressed."""
        ranks = convert_to_ranks(label)
        gaps = [ranks[worse] - ranks[better] for better, worse in list_expected_pairs(expected)]
        return min(gaps) >= 0 and any(gaps)

    @staticmethod
    def compare_labels(first: str, second: str) -> Literal["a", "b", "tie"]:
        """Two middle responses give "tie", which a report tells apart by `middle_label`."""
        ranks = convert_to_ranks([first.casefold(), second.casefold()])
        return Ranking.compare_labels(*map(str, ranks))


QUESTION_TYPE = BestWorst
