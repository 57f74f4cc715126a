"""Converts the cells of a votes file to a question's stored labels."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from analysis.preferences import get_outcome, mirror_label
from annotation.questions.base import NA_SPELLINGS, NOT_APPLICABLE, Question
from inference.judges.prompts import is_continuous, snap_to_scale
from reports.scales import normalize_label, parse_number
from reports.sources.files.preferences import get_outcomes_by_label

DISPLAYED_SIDES = ("left", "right")


class Sides(NamedTuple):
    """How a row orders the responses of its task."""

    systems: Sequence[str]  # in stored order
    is_swapped: bool  # its `system_a` is the second of `systems`
    permutation_index: int  # 1 if the second of `systems` was displayed first


class LabelParser:
    def __init__(self, question: Question, choices: Sequence[str], allows_names: bool) -> None:
        """With `allows_names`, a preference can be the name of the winning system."""
        self.question, self.allows_names = question, allows_names and not choices
        self.has_choices = bool(choices)
        self.labels: dict[str, str] = {}
        if question.measurement == "preference":
            stored_labels = {*question.labels, "tie"}
            outcomes = get_outcomes_by_label(choices).items()
            self.labels = {key: "tie" for key, outcome in outcomes if outcome == "neither"}
            self.labels |= {key: outcome for key, outcome in outcomes if outcome in stored_labels}
            self.labels |= {} if choices else {label: label for label in stored_labels}
        elif not is_continuous(question):
            for field in ("label", "value"):
                self.labels |= {
                    normalize_label(getattr(choice, field)): choice.value
                    for choice in question.choices
                }
        if question.needs_na_button:
            self.labels = dict.fromkeys([*NA_SPELLINGS, "n/a"], NOT_APPLICABLE) | self.labels

    def parse_cell(self, cell: str, sides: Sides) -> str | None:
        """Return None if `cell` is no label. Raise `ValueError` if it has two meanings."""
        key = normalize_label(unicodedata.normalize("NFKC", cell))
        spellings = (normalize_label(cell), key, key.removesuffix("."))
        label = next(filter(None, map(self.labels.get, spellings)), None)
        if label == NOT_APPLICABLE:
            return label
        if self.question.measurement == "preference":
            return self.orient_preference(key, label, sides)
        if is_continuous(self.question) and (number := parse_number(cell)) is not None:
            low, high = map(float, (self.scale[0], self.scale[-1]))
            return snap_to_scale(self.scale, number) if low <= number <= high else None
        return label

    @cached_property
    def scale(self) -> Sequence[str]:
        return self.question.scale

    def orient_preference(self, key: str, label: str | None, sides: Sides) -> str | None:
        is_displayed = key in DISPLAYED_SIDES and not self.has_choices
        if label and (sides.permutation_index if is_displayed else sides.is_swapped):
            label = mirror_label(label)
        names = list(map(normalize_label, sides.systems))
        if not (self.allows_names and names.count(key) == 1):
            return label
        winner = "ab"[names.index(key)]
        if label and get_outcome(label) != winner:
            raise ValueError(
                f"{key!r} could mean a side or a system. If it is a side, add --choices A,B,TIE."
            )
        return winner if winner in self.question.labels else None

    def describe_labels(self) -> str:
        if self.question.measurement == "preference":
            return f"{', '.join(self.question.labels)}; or name yours with --choices A,B,TIE"
        if is_continuous(self.question):
            return f"a number from {self.scale[0]} to {self.scale[-1]}"
        return ", ".join(self.question.labels)
