"""A ranking with ties. Its label has each response's rank, by stored position: one more than the
number of responses that were ranked better, as in 1, 2, 2, 4."""

import math
from collections.abc import Sequence
from itertools import permutations
from string import ascii_lowercase
from typing import Any, Literal

from django.utils.translation import gettext

from annotation.questions.base import Question, Subject
from dialogues.messages import ResponseContent


def normalize_ranks(ranks: Sequence[float]) -> list[int]:
    return [1 + sum(other < rank for other in ranks) for rank in ranks]


def is_rank(value: Any) -> bool:
    return type(value) in (int, float) and 1 <= value < math.inf


def list_expected_pairs(expected: Sequence[str]) -> list[tuple[int, int]]:
    """Return the positions (better, worse) of every two responses whose ranks differ."""
    ranks = list(map(int, expected))
    return [pair for pair in permutations(range(len(ranks)), 2) if ranks[pair[0]] < ranks[pair[1]]]


class Ranking(Question):
    name = "ranking"
    title = "Ranking of several replies"
    scope = "list"
    measurement = "rank"
    judgement_type = "relative"
    study_settings = {"auto_checks"}
    expected_format = (
        "A rank for each reply, such as 1, 2, 2. Replies of equal rank may be in any order."
    )

    @property
    def tie_label(self) -> list[Any] | None:
        return None if self.has_parts or self.config.show_if else [1]

    def clean_value(self, value: Any, subject: Subject) -> list[Any]:
        count = len(subject.permutation)
        if not isinstance(value, list) or len(value) != count or not all(map(is_rank, value)):
            raise ValueError(self.describe_missing_value())
        ranks = dict(zip(subject.permutation, normalize_ranks(value), strict=True))
        return [ranks[position] for position in range(count)]

    def describe_missing_value(self) -> str:
        return gettext("Give every reply a rank, with 1 for the best.")

    def format_label(self, label: list[Any], response: ResponseContent | None) -> str:
        return " > ".join(
            " = ".join(ascii_lowercase[index] for index, other in enumerate(label) if other == rank)
            for rank in sorted(set(label))
        )

    def find_expected_error(self, expected: Sequence[str], subject: Subject) -> str | None:
        count = len(subject.permutation)
        allowed = {str(rank) for rank in range(1, count + 1)}
        if len(expected) == count and set(expected) <= allowed and len(set(expected)) > 1:
            return None
        return f"a rank from 1 to {count} for each of its {count} responses, not all the same"

    def is_expected(self, label: list[Any], expected: Sequence[str], subject: Subject) -> bool:
        return all(label[better] < label[worse] for better, worse in list_expected_pairs(expected))

    def get_displayed_expected(self, expected: Sequence[str], subject: Subject) -> list[Any]:
        return normalize_ranks([int(expected[position]) for position in subject.permutation])

    def get_generated_check_labels(self) -> list[str]:
        """Any further responses have no expected rank: a real one may be as bad as unrelated."""
        return ["1", "2"]

    @staticmethod
    def compare_labels(first: str, second: str) -> Literal["a", "b", "tie"]:
        difference = float(first) - float(second)
        return "a" if difference < 0 else "b" if difference > 0 else "tie"


QUESTION_TYPE = Ranking
