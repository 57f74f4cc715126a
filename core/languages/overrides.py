"""Validating a table of overrides, by which a study replaces shipped or English texts."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from textwrap import shorten

from core.exceptions import UserError
from core.languages import catalogues, tags
from core.languages.activation import Translation

PLACEHOLDER_PATTERN = re.compile(r"\{([a-z_]\w*)\}", re.IGNORECASE)
MAX_QUOTED_LENGTH = 120


def find_placeholders(text: str) -> set[str]:
    return set(PLACEHOLDER_PATTERN.findall(text))


def format_placeholders(names: Iterable[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in sorted(names)) or "none"


def find_text_error(text: str, required: set[str], allowed: set[str]) -> str | None:
    """Only a bare name is a placeholder, so `str.format` cannot reach an attribute or an index."""
    if not text:
        return "is empty"
    has_other_braces = re.search("[{}]", PLACEHOLDER_PATTERN.sub("", text))
    if has_other_braces or find_placeholders(text) - allowed:
        return f"has braces that are not one of its placeholders ({format_placeholders(allowed)})"
    if missing := required - find_placeholders(text):
        return f"lacks {format_placeholders(missing)}"
    return None


def find_translation_error(message: str, plural: str | None, text: Translation) -> str | None:
    """Return why `text` cannot translate `message`. A form for one number may omit {count}."""
    names = find_placeholders(plural or message)
    if isinstance(text, str):
        return find_text_error(text, names, names)
    if not plural:
        return "does not depend on a number, so it takes one text and no table"
    if "other" not in text or not set(text) <= set(tags.PLURAL_CATEGORIES):
        categories = ", ".join(tags.PLURAL_CATEGORIES)
        return f"needs the plural form other, and can have only these: {categories}"
    errors = (
        find_text_error(form, names if category == "other" else names - {"count"}, names)
        for category, form in text.items()
    )
    return next(filter(None, errors), None)


def quote_message(message: str) -> str:
    return repr(shorten(message, MAX_QUOTED_LENGTH, placeholder="…"))


def describe_unknown_key(key: str) -> str:
    messages = catalogues.load_messages()
    keys_by_text = {
        text: name for name in messages for text in (messages[name].plural, name) if text
    }
    matches = get_close_matches(key[: 2 * MAX_QUOTED_LENGTH], keys_by_text, 1)
    hint = f" Did you mean {quote_message(keys_by_text[matches[0]])}?" if matches else ""
    return f"is not a text that annotators read.{hint} `segue strings` lists them"


def check_overrides(overrides: Mapping[str, Translation]) -> None:
    """Raise `UserError` for an unknown key, or for a text with the wrong placeholders."""
    for key, text in overrides.items():
        entry = catalogues.load_messages().get(key)
        error = (
            find_translation_error(key, entry.plural, text) if entry else describe_unknown_key(key)
        )
        if error:
            raise UserError(f"strings: {quote_message(key)} {error}.")


def check_language(tag: str, overrides: Mapping[str, Translation]) -> None:
    """Raise `UserError` if nothing would be in the language `tag`, as after a typing error."""
    if not overrides and not tags.find_shipped_language(tag):
        names = ", ".join(f"{key} ({name})" for key, name in tags.LANGUAGE_NAMES.items())
        raise UserError(
            f"language: Segue has no translation for {tag!r}. Choose from {names}, or translate "
            f"the table that `segue strings {tag}` prints."
        )
