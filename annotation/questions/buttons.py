"""Keyboard shortcuts and layout for a question's choices."""

import re
from collections.abc import Sequence

from annotation.config import Choice

# Characters that fit in one row of buttons, where each needs room for the longest word.
NARROW_ROW_LENGTH, WIDE_ROW_LENGTH = 36, 84
# The page itself uses F, N, S and U.
POSITION_SHORTCUTS = "1234567890abcdeghijklmopqrtvwx"
ELEVEN_POINTS = list(map(str, range(11)))


def get_layout_class(choices: Sequence[Choice]) -> str:
    """Return the CSS class that lays out `choices` as one even row or one column."""
    if choices[0].definition:
        return "with-definitions"
    words = (word for choice in choices for word in (choice.label or choice.value).split())
    row_length = len(choices) * max(map(len, words))
    if row_length > WIDE_ROW_LENGTH:
        return "column"
    return "column-if-narrow" if row_length > NARROW_ROW_LENGTH else ""


def assign_shortcuts(choices: Sequence[Choice]) -> list[str]:
    """Return each choice's keys: its value on a one-digit scale, and otherwise its position."""
    values = [choice.value for choice in choices]
    if sorted(values) == sorted(ELEVEN_POINTS):
        return ["x" if value == "10" else value for value in values]
    if all(re.fullmatch(r"-?[0-9]", value) for value in values):
        return values
    return list(POSITION_SHORTCUTS[: len(values)])
