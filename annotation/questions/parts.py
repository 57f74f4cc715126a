"""What every question type shares: missing values, conditions, and the parts of an answer.

A question has one part, unless it is asked `per_response` or `per_turn`. Its stored value is then
a list by response position, a list by assistant turn, or the first holding the second. A part
without a value is None, and a question without any is absent from the answer.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext

from annotation.questions.base import NOT_APPLICABLE, Label, Question, Subject
from core.exceptions import InvalidAnswerError, UserError
from dialogues.messages import ResponseContent, list_replies


class Address(NamedTuple):
    """Identifies a part. A field is None if the question is not repeated along it."""

    position: int | None = None
    turn: int | None = None  # among the assistant's turns, from 0

    def overlaps_address(self, other: Address) -> bool:
        return all(None in pair or pair[0] == pair[1] for pair in zip(self, other, strict=True))


WHOLE_TASK = Address()


class Display(NamedTuple):
    """A task's responses, and how they were shown. The defaults suit a questionnaire."""

    responses: Sequence[ResponseContent] = ()  # in stored order
    permutation: Sequence[int] = ()  # their positions, in display order
    fields: Sequence[str] = ()  # their names in the annotator API, in display order

    def count_turns(self, position: int | None) -> int:
        """Return the assistant turns of one response, or the number that all responses have."""
        responses = self.responses if position is None else [self.responses[position]]
        return min(len(list_replies(response)) for response in responses)

    def list_addresses(self, question: Question) -> list[Address]:
        config = question.config
        return [
            Address(position, turn)
            for position in (range(len(self.responses)) if config.per_response else [None])
            for turn in (range(self.count_turns(position)) if config.per_turn else [None])
        ]

    def get_subject(self, address: Address) -> Subject:
        if address.position is None and len(self.responses) != 1:
            return Subject(self.permutation)
        response = self.responses[address.position or 0]
        if address.turn is not None:
            response = list_replies(response)[address.turn]
        return Subject(self.permutation, response)


def iterate_parts(question: Question, stored: Any) -> Iterator[tuple[Address, Label]]:
    """Yield each part of a question's `stored` value that was answered, "not applicable" too."""
    if stored is None:
        return
    for position, value in enumerate(stored) if question.config.per_response else [(None, stored)]:
        for turn, label in enumerate(value) if question.config.per_turn else [(None, value)]:
            if label is not None:
                yield Address(position, turn), label


def join_parts(question: Question, labels: Mapping[Address, Label], display: Display) -> Any:
    """The inverse of `iterate_parts`."""

    def join_turns(position: int | None) -> Any:
        if not question.config.per_turn:
            return labels.get(Address(position))
        turns = range(display.count_turns(position))
        return [labels.get(Address(position, turn)) for turn in turns]

    if question.config.per_response:
        return list(map(join_turns, range(len(display.responses))))
    return join_turns(None)


def select_value(sent: Any, address: Address, display: Display) -> Any:
    """Return the value of one part from what the browser `sent` for its question."""
    if sent is not None and address.position is not None:
        if not isinstance(sent, dict) or not sent.keys() <= set(display.fields):
            raise ValueError(f"Send an object with the keys {', '.join(display.fields)}.")
        sent = sent.get(display.fields[display.permutation.index(address.position)])
    if sent is not None and address.turn is not None:
        if not isinstance(sent, list) or len(sent) != display.count_turns(address.position):
            turn_count = display.count_turns(address.position)
            raise ValueError(
                f"Send a list with {turn_count} value(s), one for each assistant turn."
            )
        sent = sent[address.turn]
    return sent


def clean_part(question: Question, value: Any, subject: Subject) -> Label | None:
    if value == NOT_APPLICABLE and question.config.allow_na:
        return value
    label = None if value is None else question.clean_value(value, subject)
    if label is None and question.config.required:
        raise ValueError(question.describe_missing_value())
    return label


def is_asked(question: Question, address: Address, values: dict[str, dict[Address, Any]]) -> bool:
    """Return whether the earlier `values`, as the browser sent them, meet `show_if`."""
    return all(
        any(
            str(element) in accepted
            for other, value in values[key].items()
            if address.overlaps_address(other)
            for element in (value if isinstance(value, list) else [value])
        )
        for key, accepted in question.config.show_if.items()
    )


def clean_values(
    questions: Sequence[Question], display: Display, sent: dict[str, Any]
) -> dict[str, Any]:
    """Validate what the browser `sent`, and return what to store. A value is dropped if its
    question's `show_if` is not met."""
    values: dict[str, dict[Address, Any]] = {question.key: {} for question in questions}
    errors = {key: gettext("This study has no such question.") for key in sent.keys() - values}
    stored = {}
    for question in questions:
        labels = {}
        try:
            for address in display.list_addresses(question):
                if is_asked(question, address, values):
                    value = select_value(sent.get(question.key), address, display)
                    label = clean_part(question, value, display.get_subject(address))
                    if label is not None:
                        labels[address], values[question.key][address] = label, value
        except ValueError as error:
            errors[question.key] = str(error)
        if labels:
            stored[question.key] = join_parts(question, labels, display)
    if errors:
        raise InvalidAnswerError(errors)
    return stored


def is_passed(question: Question, stored: Any, expected: Sequence[str], display: Display) -> bool:
    """Return whether a question of an exercise was answered, and every part as `expected`."""
    labels = dict(iterate_parts(question, stored))
    return bool(labels) and all(
        label in expected
        if question.is_missing(label) or expects_na(question, expected)
        else question.is_expected(label, expected, display.get_subject(address))
        for address, label in labels.items()
    )


def expects_na(question: Question, expected: Sequence[str]) -> bool:
    return question.config.allow_na and list(expected) == [NOT_APPLICABLE]


def check_conditions(questions: Sequence[Question]) -> None:
    """Raise `UserError` unless each `show_if` names values of an earlier question."""
    earlier: dict[str, Question] = {}
    for question in questions:
        for key, accepted in question.config.show_if.items():
            prefix = f"show_if of the question {question.key!r} names {key!r}, which"
            if key not in earlier:
                raise UserError(f"{prefix} is not an earlier question.")
            allowed = [*earlier[key].values, *[NOT_APPLICABLE] * earlier[key].config.allow_na]
            if not allowed:
                raise UserError(f"{prefix} has no fixed values to depend on.")
            if not accepted or not set(accepted) <= set(allowed):
                raise UserError(f"{prefix} has only these values: {', '.join(allowed)}.")
        earlier[question.key] = question
