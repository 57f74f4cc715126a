"""English phrases for counts and lists in generated text."""

from collections.abc import Iterable
from enum import Enum


class CountPhrase(Enum):
    """Base for enums whose values are the singular and plural text that follows a count."""

    def format_sentence(self, count: int) -> str:
        singular, plural = self.value
        return f"{count:,} {singular if count == 1 else plural}."


def format_count(count: int, noun: str) -> str:
    """Return "1 item" or "1,200 items". `noun` must have a regular plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_names(names: Iterable[str]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    *leading, last = names
    return f"{', '.join(leading)} and {last}" if leading else last
