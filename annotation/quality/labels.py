"""Stored labels as researchers read them. A response is named by its letter in stored order."""

from collections.abc import Iterator, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from analysis.preferences import get_outcome, get_strength
from annotation.questions.base import Label, Question
from annotation.questions.parts import Address, iterate_parts
from dialogues.messages import ResponseContent, list_replies

SIDES = ascii_lowercase


class PartName(NamedTuple):
    """An `Address` for pages and exports. A field is falsy if the question is not repeated."""

    side: str = ""
    turn: int = 0  # from 1

    @classmethod
    def from_address(cls, address: Address) -> PartName:
        position, turn = address
        return cls("" if position is None else SIDES[position], 0 if turn is None else turn + 1)


class ReadableLabel(NamedTuple):
    question: str
    side: str
    turn: int
    text: str
    is_written: bool = False  # in the annotator's own words


def get_subject(responses: Sequence[ResponseContent], address: Address) -> ResponseContent | None:
    """Return the response or turn that a part is about. An erased response has lost its turns."""
    if address.position is None and len(responses) != 1:
        return None
    response, turn = responses[address.position or 0], address.turn
    return response if turn is None else "".join(list_replies(response)[turn : turn + 1])


def list_categories(question: Question, label: Label) -> list[str]:
    """Return the categories that a set or a list of spans has, in the config's order."""
    names = {span["category"] for span in label} if question.measurement == "spans" else label
    return [name for name in question.labels if name in names]


def format_label(question: Question, label: Label, response: ResponseContent | None = None) -> str:
    if question.is_missing(label):
        return "not applicable"
    if question.measurement == "preference" and (strength := abs(get_strength(label))):
        return f"{get_outcome(label)}, by {strength} of {len(question.scale) // 2}"
    return question.format_label(label, response)


def iterate_labels(
    questions: Sequence[Question], values: dict[str, Any], responses: Sequence[ResponseContent]
) -> Iterator[ReadableLabel]:
    """Yield each part of an answer's `values`, in the order of `questions`."""
    for question in questions:
        for address, label in iterate_parts(question, values.get(question.key)):
            text = format_label(question, label, get_subject(responses, address))
            is_written = question.measurement == "text" and not question.is_missing(label)
            yield ReadableLabel(question.key, *PartName.from_address(address), text, is_written)


def iterate_raw_values(values: dict[str, Any]) -> Iterator[ReadableLabel]:
    """Like `iterate_labels`, for values that no current question describes."""
    for key, value in sorted(values.items()):
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        yield ReadableLabel(key, *PartName(), text)
