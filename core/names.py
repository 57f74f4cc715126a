"""Validating, listing and looking up the names of datasets, studies and systems."""

import re
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

from django.db.models import Model, QuerySet

from core.exceptions import UserError

MAX_LISTED_NAMES = 60
MAX_QUOTED_LENGTH = 120  # of an invalid name in an error message


def check_name(noun: str, name: str) -> None:
    """Raise `UserError` unless `name` is safe in a URL and a file name."""
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name) or name != name.strip():
        raise UserError(
            f"{name[:MAX_QUOTED_LENGTH]!r} cannot name a {noun}. Use up to 100 letters, digits, "
            "spaces and . _ + -"
        )


def split_names(text: str) -> list[str]:
    """Split a list of names at the commas that are not inside parentheses."""
    return [name.strip() for name in re.findall(r"(?:\([^()]*\)|[^,])+", text) if name.strip()]


def check_system_name(name: str) -> None:
    if not (len(name) <= 100 and name.isprintable() and split_names(name) == [name]):
        raise UserError(
            f"{name[:MAX_QUOTED_LENGTH]!r} cannot name a system. Use up to 100 characters, with "
            "commas only inside parentheses."
        )


def find_free_name(queryset: QuerySet[Any], stem: str) -> str:
    """Return `stem`, or `stem-2` and so on if a row of `queryset` has that name."""
    used_names = set(queryset.filter(name__startswith=stem).values_list("name", flat=True))
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in candidates if name not in used_names)


def format_names(names: Iterable[str]) -> str:
    """Join `names` with commas, truncated to `MAX_LISTED_NAMES`."""
    head = list(islice(names, MAX_LISTED_NAMES + 1))
    return ", ".join(head[:MAX_LISTED_NAMES]) + (", …" if len(head) > MAX_LISTED_NAMES else "")


def find_by_name[M: Model](noun: str, queryset: QuerySet[M], name: str) -> M:
    """Return the row called `name`, or raise a `UserError` that lists the valid names."""
    if name.isprintable() and (instance := queryset.filter(name=name).first()):
        return instance
    choices = format_names(queryset.order_by("name").values_list("name", flat=True))
    hint = f" Choose from: {choices}." if choices else ""
    raise UserError(f"There is no {noun} {name!r}.{hint}")
