"""A checklist. Its label lists the chosen values in the config's order, and may be empty."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext

from annotation.config import Choice
from annotation.questions.base import Question, Subject
from annotation.questions.buttons import POSITION_SHORTCUTS
from core.exceptions import UserError
from dialogues.messages import ResponseContent

SHORTCUTS = POSITION_SHORTCUTS.replace("0", "") + "y"  # 0 is "None of these"


class MultipleChoice(Question):
    name = "multi_choice"
    title = "Checklist"
    description = "Annotators tick any number of the choices, or none."
    measurement = "set"
    config_fields = {"choices"}

    def get_buttons(self) -> list[tuple[Choice, str]]:
        return list(zip(self.choices, SHORTCUTS, strict=False))

    def list_displayed_choices(self) -> list[Choice]:
        return [*self.choices, Choice.model_construct(value="", label=gettext("None of these"))]

    def check_config(self) -> None:
        super().check_config()
        if not self.choices:
            raise UserError(f"The question {self.key!r} needs at least one choice.")

    def clean_value(self, value: Any, subject: Subject) -> list[str]:
        if not isinstance(value, list) or not all(
            type(element) in (str, int) and str(element) in self.values for element in value
        ):
            raise ValueError(self.describe_missing_value())
        chosen = set(map(str, value))
        return [label for label in self.labels if label in chosen]

    def describe_missing_value(self) -> str:
        return gettext("Choose any of: {values}.").format(values=", ".join(self.values))

    def format_label(self, label: list[str], response: ResponseContent | None) -> str:
        return ", ".join(label) or "none"

    def find_expected_error(self, expected: Sequence[str], subject: Subject) -> str | None:
        return super().find_expected_error(expected, subject) if expected else None

    def is_expected(self, label: list[str], expected: Sequence[str], subject: Subject) -> bool:
        """Only the exact set passes, or choosing everything always would."""
        return set(label) == set(expected)


QUESTION_TYPE = MultipleChoice
