"""The interface of a question type."""

import json
import zlib
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from django.utils.translation import gettext, gettext_noop

from annotation.config import Choice, QuestionConfig, StudyConfig
from annotation.questions.buttons import assign_shortcuts, get_layout_class
from core.exceptions import UserError
from dialogues.messages import ResponseContent
lazy from analysis.alpha import MeasurementLevel
lazy from analysis.arrays import IntArray
lazy from analysis.ratings import Ratings

NOT_APPLICABLE = "na"
# On an ordered scale, a choice with one of these values is "not applicable", in any case.
NA_SPELLINGS = {NOT_APPLICABLE, "n_a", "n-a", "not_applicable", "not-applicable"}
TYPE_SPECIFIC_FIELDS = ("choices", "level", "min", "max", "step", "points")  # of `QuestionConfig`

type Label = Any  # a JSON value that does not depend on the display order
# What a task must show for a type to be asked: anything, one response, two, or a list.
type Scope = Literal["task", "response", "pair", "list"]
# The form of a type's labels, which selects the statistics that a report computes from them.
type Measurement = Literal["scale", "set", "spans", "text", "preference", "rank"]

ANSWER_DESCRIPTIONS: dict[Measurement, str] = {
    "scale": gettext_noop("Choose one answer."),
    "set": gettext_noop("Choose all that apply."),
    "spans": gettext_noop("Mark passages of the reply, each with one of these categories."),
    "text": gettext_noop("Answer in your own words."),
    "preference": gettext_noop("Compare two replies, and choose one answer."),
    "rank": gettext_noop("Compare several replies, from the best to the worst."),
}


class Subject(NamedTuple):
    """What one value is about."""

    permutation: Sequence[int] = ()  # the responses' stored positions, in display order
    response: ResponseContent | None = None  # if it is about one response, or one turn of it


class Question:
    """One question of a study. A subclass is a question type, which handles single values.

    The browser sends a value, and the answer stores a label. `parts` adds what every type shares:
    missing values, conditions, and a value for each turn or response.
    """

    name: ClassVar[str]  # `type` in a config. It also names the template and the script
    title: ClassVar[str]  # in the editor
    description: ClassVar[str] = ""  # in the editor: what its `config_fields` mean
    scope: ClassVar[Scope] = "task"
    measurement: ClassVar[Measurement] = "scale"
    judgement_type: ClassVar[str] = "direct"  # or "relative", as a datasheet names it
    is_instant: ClassVar[bool] = False  # one click or key completes its value
    needs_source_map: ClassVar[bool] = False  # its widget reads offsets from the displayed text
    config_fields: ClassVar[set[str]] = set()  # those that it reads of `TYPE_SPECIFIC_FIELDS`
    study_settings: ClassVar[set[str]] = set()  # the `StudyConfig` fields that only this type reads
    # How an exercise lists the answers that pass, if not as some of `get_expected_choices()`.
    expected_format: ClassVar[str] = ""
    # With the measurement "rank": the label of responses that the annotator leaves unordered.
    middle_label: ClassVar[str] = ""
    # Its scale has ends and a step, and no choices that could be compared label by label.
    is_continuous: ClassVar[bool] = False
    graded_scales: ClassVar[list[list[str]]] = []  # each possible `labels` that has strengths
    report_note: ClassVar[str] = ""  # what a reader must know to interpret its figures

    def __init__(self, config: QuestionConfig, study_config: StudyConfig) -> None:
        self.config, self.study_config = config, study_config
        self.key = config.key

    @property
    def template(self) -> str:
        return f"annotation/questions/{self.name}.html"

    @property
    def script(self) -> str:
        return f"annotation/questions/{self.name}.js"

    @property
    def choices(self) -> list[Choice]:
        return self.config.choices

    @property
    def values(self) -> list[str]:
        """The values that the browser can send, if they can be listed. `show_if` names these."""
        return [choice.value for choice in self.choices]

    @property
    def labels(self) -> list[str]:
        """The stored form of each of `choices`."""
        return [choice.value for choice in self.choices]

    @property
    def scale(self) -> Sequence[str]:
        """Every label, in the order that gives each its integer code for statistics."""
        return self.labels

    @property
    def level(self) -> MeasurementLevel:
        """The level of measurement, for agreement."""
        return "nominal"

    @property
    def needs_na_button(self) -> bool:
        return self.config.allow_na and NOT_APPLICABLE not in self.values

    @property
    def has_parts(self) -> bool:
        return self.config.per_turn or self.config.per_response

    @property
    def tie_label(self) -> Label | None:
        """The label of a task whose two texts are identical, which nobody is asked to judge."""
        return None

    def is_missing(self, label: Label) -> bool:
        """Return whether statistics leave `label` out."""
        return label is None or (label == NOT_APPLICABLE and self.config.allow_na)

    def dump_widget_settings(self) -> str:
        """Return the JSON that `question-list.js` reads."""
        names = {"key", "prompt", "required", "show_if", "per_turn", "per_response"}
        settings = {"is_instant": self.is_instant, "signature": self.compute_signature()}
        return json.dumps(self.config.model_dump(include=names) | settings)

    def compute_signature(self) -> int:
        """Return a checksum of the question. A browser drops a draft that has another one."""
        return zlib.crc32(json.dumps([self.config.model_dump(), self.values]).encode())

    def describe_answer(self) -> str:
        """Return a sentence on how it is answered, for a release."""
        return gettext(ANSWER_DESCRIPTIONS[self.measurement])

    def list_displayed_choices(self) -> list[Choice]:
        """Return the options or captions that the widget displays, for a release."""
        return self.choices

    def get_buttons(self) -> list[tuple[Choice, str]]:
        """Return each choice with its keyboard shortcut, for `template`."""
        return list(zip(self.choices, assign_shortcuts(self.choices), strict=True))

    def get_layout_class(self) -> str:
        return get_layout_class(self.choices)

    def check_config(self) -> None:
        """Raise `UserError` if `config` is not valid for this type."""
        for name in TYPE_SPECIFIC_FIELDS:
            # A stored config can hold the level "nominal" for any question.
            is_set = getattr(self.config, name) not in (None, [], "nominal")
            if is_set and name not in self.config_fields:
                raise UserError(
                    f"The question {self.key!r} has the type {self.name}, which takes no {name}."
                )
        for value in self.labels if self.config.allow_na else []:
            is_na_button = value == NOT_APPLICABLE and self.measurement == "scale"
            if value.casefold() == NOT_APPLICABLE and not is_na_button:
                raise UserError(
                    f"The question {self.key!r} has allow_na and a choice {value!r}, which an "
                    "export could not tell apart. Remove the choice, or give it another value."
                )

    def clean_value(self, value: Any, subject: Subject) -> Label | None:
        """Return the label to store, or None if `value` is blank.

        Raises `ValueError`, with a message for the annotator.
        """
        if type(value) not in (str, int) or str(value) not in self.values:
            raise ValueError(self.describe_missing_value())
        return str(value)

    def describe_missing_value(self) -> str:
        if not self.values:
            return gettext("Please answer this question.")
        return gettext("Choose one of: {values}.").format(values=", ".join(self.values))

    def format_label(self, label: Label, response: ResponseContent | None) -> str:
        """Return `label` as a text for researchers, which names responses by stored letter."""
        return str(label)

    def export_label(self, label: Label, text: str) -> Label:
        """Return the `label` cell of an export, from which reports are computed too. For the
        scope "response", `text` is what the label is about, or `ERASED_TEXT`."""
        return label

    def get_expected_choices(self) -> list[tuple[str, str]]:
        """Return each value that an exercise can list as passing, with its title."""
        titles = [choice.label or choice.value for choice in self.choices]
        return list(zip(self.labels, titles, strict=True))

    def find_expected_error(self, expected: Sequence[str], subject: Subject) -> str | None:
        """Return what `expected` should be, such as "among: a, b", if it is not valid."""
        allowed = [value for value, _ in self.get_expected_choices()]
        return (
            None if expected and set(expected) <= set(allowed) else f"among: {', '.join(allowed)}"
        )

    def is_expected(self, label: Label, expected: Sequence[str], subject: Subject) -> bool:
        """Return whether `label` passes a practice task or an attention check."""
        return label in expected

    def get_displayed_expected(self, expected: Sequence[str], subject: Subject) -> list[Any]:
        """Return the argument of the widget's `markExpected`."""
        return list(expected)

    def get_generated_check_labels(self) -> list[str]:
        """Return the expected answer when the second response belongs to another item.
        Required of a type that has "auto_checks" in `study_settings`."""
        raise NotImplementedError

    def get_preferred_position(self, label: Label) -> int | None:
        """Return the position of the response that `label` prefers, if it prefers one."""
        return None

    @staticmethod
    def compare_labels(first: str, second: str) -> Literal["a", "b", "tie"]:
        """Return the outcome for two responses of one task.
        Required of the measurement "rank", whose label has an element for each response."""
        raise NotImplementedError

    def pool_ratings(self, ratings: Ratings, system_count: int) -> Ratings:
        """Return `ratings` in a form whose agreement can be computed across all systems."""
        return ratings

    def get_displayed_codes(self, codes: IntArray, permutation_indexes: IntArray) -> IntArray:
        """Convert indexes into `scale` to codes of the buttons that were pressed."""
        return codes

    @classmethod
    def describe_position_bias(cls, displayed_codes: IntArray) -> str | None:
        """Return a quality signal if one annotator's `displayed_codes` favour a position."""
        return None
