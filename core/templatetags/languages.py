"""Template tags for the active language. Django's `translate` serves a text with no placeholder."""

from typing import Any

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext, ngettext

from core.languages.activation import Language, active_language

register = template.Library()


@register.simple_tag
def get_active_language() -> Language:
    return active_language.get()


@register.simple_tag(name="gettext")
def format_message(message: str, **values: Any) -> SafeString:
    """Translate `message` and fill its {placeholders}. Only a literal in `values` can be HTML."""
    text = escape(gettext(message))
    return format_html(text, **values) if values else text


@register.simple_tag(name="ngettext")
def format_plural(singular: str, plural: str, count: int, **values: Any) -> SafeString:
    return format_html(escape(ngettext(singular, plural, count)), count=count, **values)
