"""Which code points of a Markdown source each displayed character comes from.

The parser gives no offsets, but its tokens spell a subsequence of the source, each within known
lines. The true offset of a character therefore lies between those of the earliest and the latest
match of that subsequence, and where the two agree it is exact. Otherwise there is no map.

Whitespace is left out, because rendering adds and removes it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from html import unescape
from typing import NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from dialogues.markup.markdown import build_parser, is_info_displayed

WHITESPACE = " \t\n\r\f\N{NO-BREAK SPACE}"  # as in marked-text.js
WHITESPACE_DELETIONS = str.maketrans("", "", WHITESPACE)
HTML_TAG = re.compile(r"<[^>]*>")

type InlineRule = Callable[[StateInline, bool], bool]
# (start, end) is displayed character for character. (start, end, text) is displayed as `text`, and
# can be marked only as a whole: a formula, an escape, an image or an encoded URL.
type Run = tuple[int, int] | tuple[int, int, str]


class Fragment(NamedTuple):
    """Characters that occur in this order on `lines` of the source, and how they are displayed."""

    source: str
    displayed: str
    lines: Sequence[int]  # the first, and the one after the last


def record_source(rule: InlineRule) -> InlineRule:
    """Wrap a rule whose last token does not retain its source text."""

    def parse_and_record(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if (is_match := rule(state, silent)) and not silent:
            if rule is rules_inline.link:
                start = state.md.helpers.parseLinkLabel(state, start, True) + 1
            if rule is rules_inline.autolink:
                state.tokens[-2].meta["source"] = state.src[start + 1 : state.pos - 1]
            else:
                state.tokens[-1].meta["source"] = state.src[start : state.pos]
        return is_match

    return parse_and_record


@cache
def get_recording_parser() -> MarkdownIt:
    parser = build_parser()
    parser.disable("text_join")  # it would merge escapes into the text around them
    for name in ("link", "image", "autolink", "escape"):
        parser.inline.ruler.at(name, record_source(getattr(rules_inline, name)))
    parser.parse("*a*", {"is_instructions": False})  # compiles the rules before threads share them
    return parser


def create_fragment(source: str, displayed: str, lines: Sequence[int]) -> Fragment:
    return Fragment(
        source.translate(WHITESPACE_DELETIONS), displayed.translate(WHITESPACE_DELETIONS), lines
    )


def render_token_text(token: Token) -> str:
    parser = get_recording_parser()
    return unescape(HTML_TAG.sub("", parser.renderer.render([token], parser.options, {})))


def list_inline_texts(token: Token) -> list[tuple[str, str]]:
    """Return the source and the displayed text of each part of `token`."""
    match token.type.removeprefix("inert_"):
        case "text":
            return [(token.meta.get("source", token.content), token.content)]
        case "text_special":
            return [(token.markup, token.content)]
        case "code_inline":
            return [(token.markup, ""), (token.content, token.content), (token.markup, "")]
        case "formula" | "image":
            return [(token.meta.get("source", token.markup), render_token_text(token))]
        case "link_open":
            return [("<" if token.info == "auto" else "[", "")]
        case "link_close" if token.info == "auto":
            return [(">", "")]
        case "link_close":
            return [("]", ""), (token.meta["source"], render_token_text(token))]
    return [(token.markup, "")]


def iterate_code_fragments(token: Token, line: int) -> Iterator[Fragment]:
    if token.type == "fence":
        displayed = token.info.strip() if is_info_displayed(token) else ""
        yield create_fragment(token.markup, "", (line, line + 1))
        yield create_fragment(token.info.strip(), displayed, (line, line + 1))
        line += 1
    for index, text in enumerate(token.content.split("\n"), line):
        yield create_fragment(text, text, (index, index + 1))


def iterate_fragments(tokens: Sequence[Token]) -> Iterator[Fragment]:
    for token in tokens:
        if not (lines := token.map):
            continue
        if token.type in ("fence", "code_block"):
            yield from iterate_code_fragments(token, lines[0])
        elif token.type in ("list_item_open", "blockquote_open") or token.markup.startswith("#"):
            yield Fragment(token.info + token.markup, "", (lines[0], lines[0] + 1))
        for child in [token] if token.type == "formula" else token.children or ():
            if child.type.endswith("break"):
                yield Fragment(child.meta.get("source", "\n").rstrip(" \t"), "", lines)
            else:
                yield from (create_fragment(*texts, lines) for texts in list_inline_texts(child))


def find_offsets(text: str, fragments: Sequence[Fragment], is_latest: bool) -> list[int] | None:
    """Return the offset of each character of `fragments` in their earliest or latest match."""
    line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    offsets: list[int] = []
    step, offset = (-1, len(text)) if is_latest else (1, -1)
    for fragment in fragments[::step]:
        start, end = (line_starts[line] for line in fragment.lines)
        for char in fragment.source[::step]:
            if is_latest:
                offset = text.rfind(char, start, min(offset, end))
            else:
                offset = text.find(char, max(offset + 1, start), end)
            if offset < 0:
                return None
            offsets.append(offset)
    return offsets[::step]


def append_character(runs: list[Run], text: str, offset: int) -> None:
    """Extend the last run if only whitespace separates it from `offset`."""
    if runs and len(last := runs[-1]) == 2 and not text[last[1] : offset].strip(WHITESPACE):
        runs[-1] = (last[0], offset + 1)
    else:
        runs.append((offset, offset + 1))


def build_source_map(text: str) -> list[Run] | None:
    """Return the runs of `render_markdown(text)` in display order, or None if an offset is
    ambiguous. Raises `MarkupLimitError`."""
    text = re.sub(r"\r(?!\n)", "\n", text)  # the parser counts these as lines too
    tokens = get_recording_parser().parse(text, {"is_instructions": False})
    fragments = [fragment for fragment in iterate_fragments(tokens) if fragment.source]
    earliest, latest = (find_offsets(text, fragments, is_latest) for is_latest in (False, True))
    if earliest is None or latest is None:
        return None
    runs: list[Run] = []
    end = 0
    for source, displayed, _ in fragments:
        start, end = end, end + len(source)
        if not displayed:
            continue
        if (earliest[start], earliest[end - 1]) != (latest[start], latest[end - 1]):
            return None
        if source != displayed:
            runs.append((earliest[start], earliest[end - 1] + 1, displayed))
        elif earliest[start:end] != latest[start:end]:
            return None
        else:
            for offset in earliest[start:end]:
                append_character(runs, text, offset)
    return runs
