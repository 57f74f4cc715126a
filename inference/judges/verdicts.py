"""Finding the verdict in a judge's reply, in the requested format or in a common other one.

A task's text can imitate any format except the tagged line. Such a format is then ignored whatever
its answer, because ignoring only the imitated answers would let a text select its votes.
"""

import json
import re
from collections.abc import Callable, Sequence

FIELD_NAMES = ("verdict", "answer", "choice", "winner", "rating", "score", "vote", "label")
SEPARATOR = r"""[*_`"'\s]{0,9}[:：][*_\s]{0,9}"""
ANSWER = r"""("[^"\n]*"|.*)"""
LABELLED_ANSWER = re.compile(rf"\b(?:{'|'.join(FIELD_NAMES)}){SEPARATOR}{ANSWER}", re.IGNORECASE)
BRACKETED_ANSWER = re.compile(r"\[\[([^][\n]*)\]\]")
DECORATION = " \t\r*_`\"'<>[](){}"

type AnswerParser = Callable[[str], str | None]  # returns a value, or None if there is none


def strip_decoration(answer: str) -> str:
    """A leading full stop may be a decimal point."""
    return answer.lstrip(DECORATION).rstrip(f"{DECORATION}.,")


def compile_tagged_pattern(tag: str) -> re.Pattern[str]:
    return re.compile(f"VERDICT-{tag}{SEPARATOR}{ANSWER}", re.IGNORECASE)


def list_json_answers(reply: str) -> list[str]:
    """Return the values of `FIELD_NAMES`, if `reply` is a JSON object."""
    try:
        fields = json.loads(reply.strip().strip("`").removeprefix("json"))
    except ValueError, RecursionError:
        return []
    items = fields.items() if isinstance(fields, dict) else ()
    return [str(value) for name, value in items if name.casefold() in FIELD_NAMES]


def select_value(answers: Sequence[str], parse_answer: AnswerParser) -> str | None:
    """Return the value of the last of `answers`, unless an earlier one has another value."""
    values = list(map(parse_answer, answers))
    return values[-1] if values and len(set(values) - {None}) == 1 else None


def find_verdict(
    reply: str, tag: str, texts: Sequence[str], parse_answer: AnswerParser
) -> str | None:
    """Return the value in the first format that `reply` uses. `texts` are those of the task."""
    if tag in reply.casefold():
        return select_value(compile_tagged_pattern(tag).findall(reply), parse_answer)
    for pattern, answers in (
        (LABELLED_ANSWER, list_json_answers(reply)),
        (BRACKETED_ANSWER, BRACKETED_ANSWER.findall(reply)),
        (LABELLED_ANSWER, LABELLED_ANSWER.findall(reply)),
    ):
        if answers:
            return None if any(map(pattern.search, texts)) else select_value(answers, parse_answer)
    if any(parse_answer(line) for text in texts for line in text.splitlines()):
        return None
    lines = reply.strip().splitlines()  # the answer is alone on the last or the first
    return select_value(lines, parse_answer) or select_value(lines[::-1], parse_answer)
