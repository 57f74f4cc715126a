"""The language of the current block of code, which Django's `gettext` and `ngettext` follow.

Django's own backend has one catalogue for each language, so it cannot hold a study's overrides,
and it marks the translation of a template's literal as safe HTML. `USE_I18N` is therefore off, and
the two functions are replaced. Outside `use_language` they return the English text.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from django.utils import translation

lazy from core.languages import catalogues, tags

DEFAULT_LANGUAGE = "en"

type Translation = str | Mapping[str, str]  # a text, or texts by CLDR plural category


class Language(NamedTuple):
    tag: str = DEFAULT_LANGUAGE  # BCP 47, as `tags.normalize_tag` returns it
    overrides: Mapping[str, Translation] = {}  # by English text

    @property
    def direction(self) -> str:
        return "ltr" if self.tag == DEFAULT_LANGUAGE else tags.get_direction(self.tag)

    def find_translation(self, message: str) -> Translation | None:
        if message in self.overrides or self.tag == DEFAULT_LANGUAGE:
            return self.overrides.get(message)
        return catalogues.load_translations(self.tag).get(message)

    def get_script_translations(self) -> dict[str, Translation]:
        """Return the translations of the messages that JavaScript uses."""
        if self == ENGLISH:
            return {}
        messages = (key for key, entry in catalogues.load_messages().items() if entry.is_in_script)
        return {message: text for message in messages if (text := self.find_translation(message))}


ENGLISH = Language()
active_language = ContextVar("active_language", default=ENGLISH)


@contextmanager
def use_language(language: Language) -> Iterator[None]:
    token = active_language.set(language)
    try:
        yield
    finally:
        active_language.reset(token)


def translate_message(message: str) -> str:
    text = active_language.get().find_translation(message)
    return text if isinstance(text, str) else message


def translate_plural(singular: str, plural: str, count: int) -> str:
    language = active_language.get()
    forms = language.find_translation(singular)
    if forms is None:
        return singular if count == 1 else plural
    if isinstance(forms, str):
        return forms
    return forms.get(tags.get_plural_category(language.tag, count), forms["other"])


# `_trans` is the object to which every function of `django.utils.translation` delegates.
vars(vars(translation)["_trans"]).update(gettext=translate_message, ngettext=translate_plural)
