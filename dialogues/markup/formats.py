"""The text formats, and detecting which one a collection of texts is written in."""

import re
from collections.abc import Iterable
from typing import Literal

type TextFormat = Literal["markdown", "plain"]

# Syntax that plain chat rarely contains; *sighs*, 2*3 and $5 are not evidence. Each repetition is
# bounded or stops at its own opening delimiter, so a search takes linear time.
MARKDOWN_SYNTAX = re.compile(
    r"""
    ^[ ]{0,8} (?: ``` | ~~~[a-z]                              # a code fence
        | \#{1,6}[ ]\w                                        # a heading
        | \|?[ ]?:?-{3,200}+:?[ ]?\|                          # a table's delimiter row
        | (?:[-*]|\d\d?\.)[ ].*+\n\n?[ ]{0,8}(?:[-*]|\d\d?\.)[ ] )  # two list items
    | \*\*(?<![\w*]\*\*) [\w$£€"“][^*\n]*+ \*\*(?![\w*])      # bold
    | `(?<![\w`]`) [^`\s][^`\n]*+ `(?![\w`])                  # inline code
    | \]\(https?://                                           # a link
    | \$\$ [^$\\^_=]*+ [\\^_=] [^$]*+ \$\$                    # display mathematics
    | \$ (?=[^\s$])[^$\n\\^_=]*+ [\\^_=] [^$\n]*+ (?<=\S)\$(?!\d)  # inline mathematics
    | \\[(\[] (?:[^\\]|\\[^()\[\]])*+ \\[)\]]                 # mathematics in \( \) or \[ \]
    """,
    re.MULTILINE | re.VERBOSE,
)
# A text with none of these characters skips the slower search.
SYNTAX_CHARACTERS = re.compile(r"[\n`#*$\\\]]")


def detect_text_format(texts: Iterable[str]) -> TextFormat:
    """Return "markdown" if any of `texts` has Markdown syntax or LaTeX mathematics."""
    candidates = filter(SYNTAX_CHARACTERS.search, texts)
    return "markdown" if any(map(MARKDOWN_SYNTAX.search, candidates)) else "plain"
