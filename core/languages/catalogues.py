"""The gettext catalogues in `locale/`. They are read as PO files, and need no compiling."""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po

from core.languages import tags

LOCALE_DIRECTORY = Path(__file__).parent / "locale"
TEMPLATE_NAME = "messages.pot"
SCRIPT_COMMENT = "JavaScript"  # marks a message that a page's scripts need
SAMPLE_COUNTS = (*range(200), 1_000_000)  # together they have every plural form


class SourceMessage(NamedTuple):
    plural: str | None = None
    is_in_script: bool = False


def read_catalogue(name: str) -> Catalog:
    """A file that does not exist yet is an empty catalogue."""
    if not (path := LOCALE_DIRECTORY / name).exists():
        return Catalog()
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


@cache
def load_messages() -> dict[str, SourceMessage]:
    """Return every message that can be translated, by its English text."""
    messages = {}
    for entry in read_catalogue(TEMPLATE_NAME):
        singular, plural = (entry.id, None) if isinstance(entry.id, str) else entry.id
        if singular:
            messages[singular] = SourceMessage(plural, SCRIPT_COMMENT in entry.auto_comments)
    return messages


def list_plural_categories(language: str) -> list[str]:
    """Return the CLDR category of each `msgstr[index]`."""
    used = {tags.get_plural_category(language, count) for count in SAMPLE_COUNTS}
    return [category for category in tags.PLURAL_CATEGORIES if category in used]


@lru_cache(tags.CACHE_SIZE)
def load_translations(tag: str) -> dict[str, str | dict[str, str]]:
    """Return the shipped translations for `tag` by English text, without empty or fuzzy ones."""
    language = tags.find_shipped_language(tag)
    if language != tag:
        return load_translations(language) if language else {}
    categories = list_plural_categories(tag)
    translations: dict[str, str | dict[str, str]] = {}
    for entry in read_catalogue(f"{tag}.po"):
        if not entry.id or entry.fuzzy or not entry.string:
            continue
        if isinstance(entry.string, str):
            translations[str(entry.id)] = entry.string
        elif all(entry.string):
            translations[entry.id[0]] = dict(zip(categories, entry.string, strict=True))
    return translations
