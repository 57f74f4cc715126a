"""A number on a continuous scale, from 0 to 100 by default (direct assessment)."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, Literal

from django.utils.translation import gettext

from annotation.config import Choice
from annotation.questions.base import Question, Subject
from core.exceptions import UserError

MAX_STEP_COUNT = 1_000
STEP_TOLERANCE = Decimal("1e-6")  # in steps, for the rounding errors of a client's arithmetic


def convert_to_number(value: Decimal) -> int | float:
    return int(value) if value == int(value) else float(value)


class Slider(Question):
    """Its `choices` are optional captions, each for the point that is its value."""

    name = "slider"
    is_continuous = True
    title = "Slider"
    description = "From 0 to 100 in steps of 1 by default. A choice is a caption for its value."
    config_fields = {"min", "max", "step", "choices"}
    expected_format = "The lowest and the highest number that pass."

    @cached_property
    def bounds(self) -> tuple[Decimal, Decimal, Decimal]:
        """The minimum, the maximum and the step."""
        settings = (self.config.min, 0), (self.config.max, 100), (self.config.step, 1)
        low, high, step = (
            Decimal(str(default if value is None else value)) for value, default in settings
        )
        return low, high, step

    @property
    def values(self) -> list[str]:
        return []

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def scale(self) -> list[str]:
        low, high, step = self.bounds
        indexes = range(int((high - low) / step) + 1)
        return [str(convert_to_number(low + index * step)) for index in indexes]

    @property
    def level(self) -> Literal["interval"]:
        return "interval"

    def get_attributes(self) -> dict[str, str]:
        """Return the attributes of a range input."""
        numbers = (str(convert_to_number(bound)) for bound in self.bounds)
        return dict(zip(("min", "max", "step"), numbers, strict=True))

    def list_captions(self) -> list[tuple[str, str]]:
        """Return each captioned point with its label, in order. Both ends are always listed."""
        attributes = self.get_attributes()
        labels = {attributes["min"]: "", attributes["max"]: ""}
        labels |= {choice.value: choice.label for choice in self.choices}
        return sorted(labels.items(), key=lambda caption: float(caption[0]))

    def list_displayed_choices(self) -> list[Choice]:
        captions = self.list_captions()
        return [Choice(value=value, definition=label) for value, label in captions if label]

    def describe_answer(self) -> str:
        return f"{self.describe_missing_value()} {gettext('The slider starts unset.')}"

    def check_config(self) -> None:
        super().check_config()
        low, high, step = self.bounds
        if not 0 < (high - low) / step <= MAX_STEP_COUNT or (high - low) % step:
            raise UserError(
                f"The slider {self.key!r} needs max to be from 1 to {MAX_STEP_COUNT:,} whole steps "
                "above min (got min {min}, max {max}, step {step}).".format_map(
                    self.get_attributes()
                )
            )
        if unknown := {choice.value for choice in self.choices} - set(self.scale):
            raise UserError(
                f"The choices of the slider {self.key!r} are captions for its points, and "
                f"{min(unknown)!r} is not one of those."
            )

    def clean_value(self, value: Any, subject: Subject) -> int | float:
        low, high, step = self.bounds
        if type(value) in (int, float) and float(low) <= value <= float(high):
            offset = (Decimal(value) - low) / step
            if abs(offset - round(offset)) <= STEP_TOLERANCE:
                return convert_to_number(low + round(offset) * step)
        raise ValueError(self.describe_missing_value())

    def describe_missing_value(self) -> str:
        message = gettext("Choose a number from {min} to {max}, in steps of {step}.")
        return message.format_map(self.get_attributes())

    def get_expected_choices(self) -> list[tuple[str, str]]:
        return []

    def find_expected_error(self, expected: Sequence[str], subject: Subject) -> str | None:
        low, high, _ = self.bounds
        try:
            first, last = map(Decimal, expected)
            if low <= first <= last <= high:
                return None
        except ValueError, InvalidOperation:
            pass
        return "the lowest and highest that pass, from {min} to {max}".format_map(
            self.get_attributes()
        )

    def is_expected(self, label: float, expected: Sequence[str], subject: Subject) -> bool:
        return float(expected[0]) <= label <= float(expected[1])


QUESTION_TYPE = Slider
