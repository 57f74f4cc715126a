"""Markdown to sanitized HTML. Each block token's `map` holds its lines in the source."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from dialogues.markup import sanitizer
from dialogues.markup.chat_syntax import add_chat_syntax
from dialogues.markup.code import render_code_block
from dialogues.markup.mathematics import add_mathematics

MAX_TEXT_LENGTH = 100_000
MAX_NESTING = 20
MAX_TOKENS_PER_CHARACTER = 2
LANGUAGE_NAME = re.compile(r"[A-Za-z][\w+#.-]*")


class MarkupLimitError(Exception):
    """The text is over a limit of the Markdown renderer."""


class BoundedTokenList(list[Token]):
    """Stops the block parser before it drops deeply nested text or pads a huge sparse table."""

    def __init__(self, text_length: int) -> None:
        self.max_length = MAX_TOKENS_PER_CHARACTER * text_length + 100

    def append(self, token: Token) -> None:
        if len(self) >= self.max_length or token.level >= MAX_NESTING - 1:
            raise MarkupLimitError
        super().append(token)


def apply_limits(state: StateCore) -> None:
    if len(state.src) > MAX_TEXT_LENGTH:
        raise MarkupLimitError
    state.tokens = BoundedTokenList(len(state.src))


def parse_table(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Keep the cells beyond the header's count, which the library drops, in a row's last cell."""
    first_index = len(state.tokens)
    if not table(state, start_line, end_line, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first_index:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and (lines := cells[-1].map):
            row = getLine(state, lines[0]).strip().removeprefix("|")
            texts = escapedSplit(row)[len(cells) - 1 :]
            cells[-1].content = "|".join(texts if texts[-1:] != [""] else texts[:-1]).strip()
            cells = []
    return True


def adjust_blocks(state: StateCore) -> None:
    """Give each block its own direction, and replace what the page's CSP or outline forbids."""
    tokens = state.tokens
    for index, token in enumerate(tokens):
        if token.type.startswith("heading"):
            if not state.env["is_instructions"]:
                token.attrSet("class", f"prose-heading prose-{token.tag}")
            token.tag = "h3" if state.env["is_instructions"] else "p"
        elif token.type == "th_open" and not tokens[index + 1].content:
            token.tag = tokens[index + 2].tag = "td"
        elif token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # otherwise the browser renumbers the list
        if token.nesting < 0:
            token.attrs.clear()
        elif token.nesting > 0 and (token.level == 0 or token.tag == "li"):
            token.attrSet("dir", "auto")
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).replace(":", "-"))  # such as text-align-right


def disable_links(state: StateCore) -> None:
    """Turn each link that must not be followed into its label, followed by its address."""
    for block in state.tokens:
        opening = None
        for token in block.children or ():
            if token.type == "link_open" and not is_followable(token, state.env):
                opening, token.type = token, "inert_link_open"
            elif token.type == "link_close" and opening:
                token.type = "inert_link_close"
                token.content = "" if opening.info == "auto" else format_address(opening, "href")
                opening = None


def is_followable(link: Token, env: Any) -> bool:
    scheme = str(link.attrs["href"]).partition(":")[0].lower()
    return env["is_instructions"] and scheme in sanitizer.LINK_SCHEMES


def format_address(token: Token, attribute: str) -> str:
    """Return the URL in `attribute` of a link or an image, and its title if it has one."""
    url, title = unquote(str(token.attrs[attribute])), token.attrs.get("title")
    return f'{url} "{title}"' if title else url


def render_address(address: str) -> str:
    return f' <span class="link-address" dir="ltr">({escape(address)})</span>' if address else ""


def render_link_end(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return f"</span>{render_address(tokens[index].content)}"


def render_image(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    token = tokens[index]
    label = (
        gettext("Image: {description}").format(description=token.content)
        if token.content
        else gettext("Image")
    )
    address = render_address(format_address(token, "src"))
    return f'<span class="image-placeholder">{escape(label)}</span>{address}'


def is_info_displayed(code_block: Token) -> bool:
    """Text after the opening fence is displayed, unless it is only the language of the code."""
    info = code_block.info.strip()
    return bool(info) and not (code_block.content.strip() and LANGUAGE_NAME.fullmatch(info))


def render_code(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    code, info = tokens[index].content, tokens[index].info.strip()
    if is_info_displayed(tokens[index]):
        code = f"{info}\n{code}"
    language, *_rest = info.split() or [""]
    return render_code_block(code, language)


def render_inline_code(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return f'<code dir="ltr">{escape(tokens[index].content)}</code>'


def build_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "html": False, "maxNesting": MAX_NESTING})
    parser.disable("reference")  # a definition such as "[1]: https://..." would not be displayed
    parser.disable("entity")  # &amp; is raw HTML, which is displayed as written
    parser.block.ruler.at("table", parse_table, {"alt": ["paragraph"]})
    parser.use(add_mathematics).use(add_chat_syntax)
    parser.core.ruler.before("block", "limits", apply_limits)
    parser.core.ruler.push("adjust_blocks", adjust_blocks)
    parser.core.ruler.push("disable_links", disable_links)
    render_rules = {
        "fence": render_code,
        "code_block": render_code,
        "code_inline": render_inline_code,
        "image": render_image,
        "inert_link_open": lambda *_: '<span class="link-label">',
        "inert_link_close": render_link_end,
        "table_open": lambda *_: '<div class="table-scroll" dir="auto" tabindex="0"><table>',
        "table_close": lambda *_: "</table></div>",
    }
    for name, rule in render_rules.items():
        parser.add_render_rule(name, rule)
    parser.render("*a*", {"is_instructions": False})  # compiles the rules before threads share them
    return parser


PARSER = build_parser()


def render_markdown(text: str, is_instructions: bool = False) -> str:
    """Only instructions have working links. Raises `MarkupLimitError`."""
    html = PARSER.render(text, {"is_instructions": is_instructions})
    cleaner = sanitizer.INSTRUCTIONS_CLEANER if is_instructions else sanitizer.DIALOGUE_CLEANER
    return cleaner.clean(html).strip()
