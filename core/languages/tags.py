"""Language tags (BCP 47), and what Unicode's CLDR says about each language."""

import re
from contextlib import suppress
from functools import lru_cache

lazy from babel import Locale, UnknownLocaleError
lazy from babel.core import get_global
lazy from django.utils.translation.trans_real import parse_accept_lang_header

# The shipped languages, by tag. Each but English has a catalogue.
LANGUAGE_NAMES = {
    "en": "English",
    "de": "German",
    "fr": "French",
    "es": "Spanish",
    "pt": "Portuguese",
    "zh": "Chinese",
    "ja": "Japanese",
    "ar": "Arabic",
}
PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
TAG_PATTERN = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?")
CACHE_SIZE = 256


def split_tag(tag: str) -> tuple[str, str, str]:
    """Return the language, script and region of `tag`. The last two may be empty."""
    if not (match := TAG_PATTERN.fullmatch(tag.lower().replace("_", "-"))):
        raise ValueError(
            f"must be a language tag such as pt-BR. Segue ships {', '.join(LANGUAGE_NAMES)}"
        )
    language, script, region = match.groups("")
    return language, script.title(), region.upper()


def normalize_tag(tag: str) -> str:
    """Return the standard spelling of `tag`, or the tag of a shipped language's English name."""
    if tag in LANGUAGE_NAMES:
        return tag
    tags_by_name = {name.casefold(): key for key, name in LANGUAGE_NAMES.items()}
    return tags_by_name.get(tag.casefold()) or "-".join(filter(None, split_tag(tag)))


@lru_cache(CACHE_SIZE)
def get_script(tag: str) -> str:
    """Return the script that `tag` names or implies, such as "Hant" for zh-TW."""
    language, script, region = split_tag(tag)
    likely_tags = get_global("likely_subtags")
    likely_tag = likely_tags.get(f"{language}_{region}") or likely_tags.get(language, "und_Latn")
    return script or likely_tag.split("_")[1]


def get_direction(tag: str) -> str:
    return "rtl" if get_script(tag) in RIGHT_TO_LEFT_SCRIPTS else "ltr"


def find_shipped_language(tag: str) -> str | None:
    """Return the key in `LANGUAGE_NAMES` with the language and script of `tag`, if any."""
    language = split_tag(tag)[0]
    is_shipped = language in LANGUAGE_NAMES and get_script(tag) == get_script(language)
    return language if is_shipped else None


@lru_cache(CACHE_SIZE)
def get_plural_category(tag: str, count: int) -> str:
    """A language that CLDR lacks has the categories of English."""
    language, _, region = split_tag(tag)
    for identifier in ((language, region or None), (language, None)):
        try:
            return Locale(*identifier).plural_form(count)
        except UnknownLocaleError:
            continue
    return "one" if count == 1 else "other"


def select_language(accept_language: str) -> str:
    """Return the first shipped language of an Accept-Language header, or English."""
    for tag, _ in parse_accept_lang_header(accept_language):
        with suppress(ValueError):
            if language := find_shipped_language(tag):
                return language
    return "en"
