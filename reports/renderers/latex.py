"""LaTeX: a whole document, whose tables need only booktabs and graphicx in a paper."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import batched
from typing import IO

from reports.document import UNDEFINED, Column, Document, Heading, Paragraph, Table

REPLACEMENTS = {symbol: "\\" + symbol for symbol in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": "{`}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
    "×": r"$\times$",
    "…": r"\ldots{}",
    UNDEFINED: "--",
}
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\usepackage{graphicx}
\usepackage{iftex}
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}"""
MAX_FLOAT_ROW_COUNT = 45  # a float cannot break across pages
MAX_PENDING_FLOAT_COUNT = 16  # LaTeX fails if its queue of floats overflows
# The accents that pdfLaTeX sets in its default fonts.
ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u0327"


def escape_text(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return "{}".join(
        "".join(REPLACEMENTS.get(char, char) for char in chunk if char.isprintable())
        for chunk in re.split("(?<=-)(?=-)", text)  # two hyphens would form a dash ligature
    )


def write_document(document: Document, file: IO[bytes]) -> None:
    chunks = [rf"\section*{{{escape_text(document.title)}}}"]
    float_count = 0
    for block in document.blocks:
        if isinstance(block, Heading):
            chunks.append(rf"\subsection*{{{escape_text(block.text)}}}")
        elif isinstance(block, Paragraph):
            chunks.append(escape_text(block.text))
        elif isinstance(block, Table) and not block.is_detail:
            for table in split_table(block):
                float_count += 1
                chunks.append(render_float(table, "!ht"))
                chunks += [] if float_count % MAX_PENDING_FLOAT_COUNT else [r"\clearpage"]
    body = "\n\n".join(chunks)
    lines = [PREAMBLE, *declare_fallbacks(body), r"\begin{document}", body, r"\end{document}", ""]
    file.write("\n".join(lines).encode())


def declare_fallbacks(body: str) -> list[str]:
    """Map each unsupported character to its code point, since pdfLaTeX would stop at it."""
    codes = sorted(f"{ord(char):04X}" for char in set(body) if not is_supported(char))
    return [rf"\ifPDFTeX\DeclareUnicodeCharacter{{{code}}}{{(U+{code})}}\fi" for code in codes]


def is_supported(char: str) -> bool:
    base, *marks = list(unicodedata.normalize("NFD", char))
    is_accented = ord(char) < 0x180 and base.isascii() and len(marks) == 1 and marks[0] in ACCENTS
    return char.isascii() or is_accented or char in "ßæÆøØœŒłŁ‘’“”—"


def render_cell(column: Column, text: str) -> str:
    if column.is_text or text == UNDEFINED:
        return escape_text(text)
    text = text.replace(" (*)", "^{(*)}").replace(" *", "^{*}")
    return "$" + re.sub(r",(?=\d)", "{,}", text).replace("< ", "{<}") + "$"


def render_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def split_table(table: Table) -> list[Table]:
    """Return tables that each fit a page. Only the first has the note."""
    first, *others = [*batched(table.rows, MAX_FLOAT_ROW_COUNT, strict=False)] or [()]
    continuation = replace(table, caption=f"{table.caption} (continued)", note="")
    return [replace(table, rows=first), *(replace(continuation, rows=rows) for rows in others)]


def render_table(table: Table) -> str:
    return "\n\n".join(render_float(part, "t") for part in split_table(table))


def render_float(table: Table, placement: str) -> str:
    alignment = "".join("l" if column.is_text else "r" for column in table.columns)
    titles, rules, start = [], [], 1
    for name, column_count in table.get_groups():
        titles.append(rf"\multicolumn{{{column_count}}}{{c}}{{{escape_text(name)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + column_count - 1}}}"] if name else []
        start += column_count
    lines = [
        rf"\begin{{table}}[{placement}]",
        r"\centering\small",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *([render_row(titles), " ".join(rules)] if titles else []),
        render_row(escape_text(column.title) for column in table.columns),
        r"\midrule",
        *(
            render_row(map(render_cell, table.columns, row, strict=True))
            for row in table.format_rows()
        ),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{escape_text(f'{table.caption}. {table.note}')}}}",
        r"\end{table}",
    ]
    return "\n".join(lines)
