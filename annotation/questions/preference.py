"""A preference between two responses: a, b, tie or neither, or on a graded scale a2 ... b2."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext, gettext_noop
lazy import numpy as np

from analysis.preferences import get_outcome, mirror_label
from annotation.config import Choice, Level
from annotation.questions.base import Question, Subject
from annotation.questions.buttons import POSITION_SHORTCUTS
from core.exceptions import UserError
lazy from analysis.arrays import IntArray
lazy from analysis.comparison import OUTCOMES
lazy from analysis.ratings import Ratings

SIDES, POSITION_LABELS = ("left", "right"), ("a", "b")
# Titles by value. The replies come first, so that the shortcut for each is its number.
SIDE_TITLES = {"left": gettext_noop("Reply 1"), "right": gettext_noop("Reply 2")}
TIE_TITLE = gettext_noop("About the same")
SPLIT_TIE_TITLES = {"tie": gettext_noop("Both good"), "neither": gettext_noop("Neither is good")}
GRADED_TITLES = {
    5: {
        "-2": gettext_noop("Reply 1 is much better"),
        "-1": gettext_noop("Reply 1 is slightly better"),
        "0": TIE_TITLE,
        "1": gettext_noop("Reply 2 is slightly better"),
        "2": gettext_noop("Reply 2 is much better"),
    },
    7: {
        "-3": gettext_noop("Reply 1 is much better"),
        "-2": gettext_noop("Reply 1 is better"),
        "-1": gettext_noop("Reply 1 is slightly better"),
        "0": TIE_TITLE,
        "1": gettext_noop("Reply 2 is slightly better"),
        "2": gettext_noop("Reply 2 is better"),
        "3": gettext_noop("Reply 2 is much better"),
    },
}
CONVERSATION_TITLES = {  # what replaces each title, with `whole_conversations`
    "Reply 1": gettext_noop("Conversation 1"),
    "Reply 2": gettext_noop("Conversation 2"),
    "Reply 1 is much better": gettext_noop("Conversation 1 is much better"),
    "Reply 1 is better": gettext_noop("Conversation 1 is better"),
    "Reply 1 is slightly better": gettext_noop("Conversation 1 is slightly better"),
    "Reply 2 is much better": gettext_noop("Conversation 2 is much better"),
    "Reply 2 is better": gettext_noop("Conversation 2 is better"),
    "Reply 2 is slightly better": gettext_noop("Conversation 2 is slightly better"),
}
MIN_PREFERENCE_COUNT = 10  # for a position bias signal
POSITION_BIAS_SHARE = 0.9


def convert_to_label(value: str, permutation: Sequence[int] = (0, 1)) -> str:
    if value in SIDES:
        return POSITION_LABELS[permutation[SIDES.index(value)]]
    if value in ("tie", "neither", "0"):
        return "tie" if value == "0" else value
    return f"{POSITION_LABELS[permutation[int(value) > 0]]}{abs(int(value))}"


class Preference(Question):
    name = "preference"
    title = "Preference between two replies"
    description = "The default is 3 points: either reply, or a tie."
    scope = "pair"
    measurement = "preference"
    judgement_type = "relative"
    is_instant = True
    graded_scales = [list(map(convert_to_label, titles)) for titles in GRADED_TITLES.values()]
    config_fields = {"points"}
    study_settings = {"split_tie", "whole_conversations", "auto_checks"}

    template = "annotation/questions/choice.html"
    script = "annotation/questions/choice.js"

    @property
    def is_graded(self) -> bool:
        return self.config.points in GRADED_TITLES

    @property
    def titles(self) -> dict[str, str]:
        if self.config.points == 2:
            return SIDE_TITLES
        ties = SPLIT_TIE_TITLES if self.study_config.split_tie else {"tie": TIE_TITLE}
        return GRADED_TITLES.get(self.config.points or 3) or SIDE_TITLES | ties

    @property
    def choices(self) -> list[Choice]:
        names = CONVERSATION_TITLES if self.study_config.whole_conversations else {}
        return [
            Choice(value=value, label=gettext(names.get(title, title)))
            for value, title in self.titles.items()
        ]

    @property
    def values(self) -> list[str]:
        return list(self.titles)

    @property
    def labels(self) -> list[str]:
        return list(map(convert_to_label, self.titles))

    @property
    def scale(self) -> Sequence[str]:
        return self.labels if self.is_graded else OUTCOMES

    @property
    def level(self) -> Level:
        return "ordinal" if self.is_graded else "nominal"

    @property
    def tie_label(self) -> str | None:
        return None if self.has_parts or self.config.show_if else "tie"

    def get_buttons(self) -> list[tuple[Choice, str]]:
        return list(zip(self.choices, POSITION_SHORTCUTS, strict=False))

    def get_layout_class(self) -> str:
        return "graded column-if-narrow" if self.is_graded else super().get_layout_class()

    def check_config(self) -> None:
        if self.config.choices or self.config.level == "ordinal":
            raise UserError(
                "A pairwise question takes no choices or level; see split_tie and points. "
                'For a question with choices of its own, set type = "choice".'
            )
        super().check_config()

    def clean_value(self, value: Any, subject: Subject) -> str:
        return convert_to_label(str(super().clean_value(value, subject)), subject.permutation)

    def get_expected_choices(self) -> list[tuple[str, str]]:
        """An exercise names the side, and any strength passes."""
        if not self.is_graded:
            return super().get_expected_choices()
        return list(zip(("a", "b", "tie"), (*SIDE_TITLES.values(), TIE_TITLE), strict=True))

    def is_expected(self, label: str, expected: Sequence[str], subject: Subject) -> bool:
        return get_outcome(label) in expected

    def get_displayed_expected(self, expected: Sequence[str], subject: Subject) -> list[str]:
        labels = {value: convert_to_label(value, subject.permutation) for value in self.values}
        return [value for value, label in labels.items() if get_outcome(label) in expected]

    def get_generated_check_labels(self) -> list[str]:
        return ["a", "neither"]

    def get_preferred_position(self, label: str) -> int | None:
        outcome = get_outcome(label)
        return POSITION_LABELS.index(outcome) if outcome in POSITION_LABELS else None

    def get_mirrored_codes(self) -> IntArray:
        return np.array([self.scale.index(mirror_label(label)) for label in self.scale])

    def pool_ratings(self, ratings: Ratings, system_count: int) -> Ratings:
        # With several pairs, which system is `a` is arbitrary and must not affect agreement.
        if system_count <= 2:
            return ratings
        return ratings.add_mirrored_units(self.get_mirrored_codes())

    def get_displayed_codes(self, codes: IntArray, permutation_indexes: IntArray) -> IntArray:
        """Return indexes into `OUTCOMES`, where a is the left side."""
        outcomes = np.array([OUTCOMES.index(get_outcome(label)) for label in self.scale])
        return outcomes[np.where(permutation_indexes, self.get_mirrored_codes()[codes], codes)]

    @classmethod
    def describe_position_bias(cls, displayed_codes: IntArray) -> str | None:
        counts = [int((displayed_codes == OUTCOMES.index(side)).sum()) for side in POSITION_LABELS]
        if sum(counts) < MIN_PREFERENCE_COUNT or max(counts) < POSITION_BIAS_SHARE * sum(counts):
            return None
        side = SIDES[counts.index(max(counts))]
        return f"Chose the {side} side in {max(counts)} of {sum(counts)} preferences"


QUESTION_TYPE = Preference
