"""The HTML of a text, a response or a study's instructions. Every page renders through these."""

import json
from collections.abc import Sequence
from contextlib import suppress
from html import escape

from django.utils.html import linebreaks
from django.utils.safestring import SafeString
from django.utils.translation import gettext, gettext_noop

from dialogues.markup.formats import TextFormat
from dialogues.messages import ResponseContent, get_turns, list_reply_ranges
lazy from dialogues.markup import markdown, source_map

SPEAKER_LABELS = {"user": gettext_noop("User"), "assistant": gettext_noop("Assistant")}
# A dialogue over any of these limits gets the wide layout.
MAX_SHORT_TURN_COUNT = 4
MAX_SHORT_TEXT_LENGTH = 280
MAX_SHORT_TOTAL_LENGTH = 700
MAX_SHORT_LINE_COUNT = 3


def render_text(text: str, text_format: TextFormat, has_source_map: bool = False) -> SafeString:
    """Return "" for a blank `text`. Markdown over the renderer's limits is displayed plain.

    With `has_source_map`, Markdown carries its source offsets, and is plain if it has none.
    """
    if not text.strip():
        return SafeString("")
    if text_format == "markdown":
        with suppress(markdown.MarkupLimitError):
            if not has_source_map:
                return SafeString(f'<div class="prose">{markdown.render_markdown(text)}</div>')
            if runs := source_map.build_source_map(text):
                attribute = f'data-source-map="{escape(json.dumps(runs, separators=(",", ":")))}"'
                html = markdown.render_markdown(text)
                return SafeString(f'<div class="prose" {attribute}>{html}</div>')
    return SafeString(f'<p class="plain-text" dir="auto">{escape(text)}</p>')


def render_response(
    content: ResponseContent, text_format: TextFormat, has_source_map: bool = False
) -> SafeString:
    """Render one reply as a text, and messages as labelled turns.

    With `has_source_map`, each assistant turn also carries its range in the transcript.
    """
    if isinstance(content, str):
        return render_text(content, text_format, has_source_map)
    reply_ranges, turns = iter(list_reply_ranges(content) if has_source_map else ()), []
    for role, text in get_turns(content):
        reply = next(reply_ranges, None) if role == "assistant" else None
        attribute = f' data-source-range="[{reply.start},{reply.stop}]"' if reply else ""
        turns.append(
            f'<div class="turn turn-{role}">'
            f'<span class="overline">{escape(gettext(SPEAKER_LABELS[role]))}</span>'
            f'<div class="turn-text"{attribute}>{render_text(text, text_format, bool(reply))}</div>'
            "</div>"
        )
    return SafeString("".join(turns))


def render_instructions(text: str, text_format: TextFormat) -> SafeString:
    """Render a researcher's own text, in which links work."""
    if text_format == "markdown":
        with suppress(markdown.MarkupLimitError):
            html = markdown.render_markdown(text, is_instructions=True)
            return SafeString(f'<div class="prose prose-instructions">{html}</div>')
    return SafeString(linebreaks(text, autoescape=True).replace("<p>", '<p dir="auto">'))


def is_long_dialogue(turns: Sequence[str], responses: Sequence[ResponseContent]) -> bool:
    texts = [*turns, *(response for response in responses if isinstance(response, str))]
    return (
        len(texts) < len(turns) + len(responses)
        or len(turns) > MAX_SHORT_TURN_COUNT
        or sum(map(len, texts[: len(turns) + 2])) > MAX_SHORT_TOTAL_LENGTH
        or any(
            len(text) > MAX_SHORT_TEXT_LENGTH
            or text.count("\n") >= MAX_SHORT_LINE_COUNT
            or "```" in text
            for text in texts
        )
    )
