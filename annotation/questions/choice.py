"""Questions that take one of their configured choices."""

import re

from django.utils.translation import gettext, gettext_noop

from annotation.config import Choice, Level
from annotation.questions.base import NA_SPELLINGS, Label, Question
from core.exceptions import UserError

FIVE_POINT_LABELS = [
    gettext_noop("Very poor"),
    gettext_noop("Poor"),
    gettext_noop("Fair"),
    gettext_noop("Good"),
    gettext_noop("Very good"),
]


class SingleChoice(Question):
    name = "choice"
    title = "One choice or a rating scale"
    description = "List a scale’s lowest point first. A rating with no choices goes from 1 to 5."
    is_instant = True
    config_fields = {"choices", "level"}

    @property
    def has_default_scale(self) -> bool:
        return self.config.per_response and not self.config.choices

    @property
    def choices(self) -> list[Choice]:
        if not self.has_default_scale:
            return self.config.choices
        labels = enumerate(map(gettext, FIVE_POINT_LABELS), 1)
        return [Choice(value=str(number), label=label) for number, label in labels]

    @property
    def scale(self) -> list[str]:
        return [label for label in self.labels if not self.is_missing(label)]

    @property
    def level(self) -> Level:
        """A question that names its type is ordinal by default if its values are numbers."""
        points = [value for value in self.values if value.casefold() not in NA_SPELLINGS]
        is_numeric = all(re.fullmatch(r"-?[0-9]+", value) for value in points)
        return self.config.level or ("ordinal" if self.config.type and is_numeric else "nominal")

    def is_missing(self, label: Label) -> bool:
        return super().is_missing(label) or (
            label.casefold() in NA_SPELLINGS and self.level == "ordinal"
        )

    def check_config(self) -> None:
        super().check_config()
        if len(self.choices) < 2:
            raise UserError(f"The question {self.key!r} needs at least two choices.")


class RatingScale(SingleChoice):
    """The choice of a rating study: five points by default, and ordinal unless the question names
    both its type and the level "nominal"."""

    @property
    def has_default_scale(self) -> bool:
        return not self.config.choices

    @property
    def level(self) -> Level:
        return (self.config.type and self.config.level) or "ordinal"


QUESTION_TYPE = SingleChoice
