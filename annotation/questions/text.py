"""A free text, such as the rationale for a vote."""

import zlib
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext

from annotation.questions.base import Question, Subject

MAX_TEXT_LENGTH = 2_000


def is_storable_text(value: Any) -> bool:
    # A null or half a surrogate pair is valid JSON that no database stores.
    return isinstance(value, str) and not any(
        char == "\0" or "\ud800" <= char <= "\udfff" for char in value
    )


class FreeText(Question):
    name = "text"
    title = "Free text"
    measurement = "text"
    max_length = MAX_TEXT_LENGTH

    def compute_signature(self) -> int:
        """A written draft is kept if only the wording changes."""
        return zlib.crc32(
            self.config.model_dump_json(include={"per_turn", "per_response"}).encode()
        )

    def clean_value(self, value: Any, subject: Subject) -> str | None:
        if isinstance(value, str) and len(value) > MAX_TEXT_LENGTH:
            message = gettext("That is rather long. Please keep it under {count} characters.")
            raise ValueError(message.format(count=f"{MAX_TEXT_LENGTH:,}"))
        if not is_storable_text(value):
            raise ValueError(self.describe_missing_value())
        return value.strip() or None

    def find_expected_error(self, expected: Sequence[str], subject: Subject) -> str:
        return "left out, because a free text is not scored"


QUESTION_TYPE = FreeText
