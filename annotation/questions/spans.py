"""Passages of one response, each marked with a category.

A label lists spans by position, in code points of the response's source text. They may overlap,
and an empty list means that there was nothing to mark. The marked text is not stored, because a
response can be erased.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

from django.utils.translation import gettext

from annotation.config import Choice
from annotation.questions.base import NOT_APPLICABLE, Question, Subject
from annotation.questions.buttons import POSITION_SHORTCUTS
from core.exceptions import UserError
from dialogues.messages import ERASED_TEXT, ResponseContent, format_response_text, list_reply_ranges

MAX_SPAN_COUNT = 100
STYLE_COUNT = 6  # the category styles in spans.css
# The letters and digits that an exercise tolerates around its passages, however short they are.
MIN_EXCESS_ALLOWANCE = 20


class Span(TypedDict):
    start: int
    end: int
    category: str


class Passage(NamedTuple):
    """What an exercise expects to be marked."""

    text: str
    category: str | None  # None if any will do


def list_reply_indexes(response: ResponseContent) -> list[int]:
    return [index for reply in list_reply_ranges(response) for index in reply]


def find_occurrences(passage: Passage, response: ResponseContent) -> Iterator[range]:
    text = format_response_text(response)
    for reply in list_reply_ranges(response):
        start = reply.start - 1
        while (start := text.find(passage.text, start + 1, reply.stop)) >= 0:
            yield range(start, start + len(passage.text))


def count_unquoted_characters(passages: Sequence[Passage], response: ResponseContent) -> int:
    """Return the number of letters and digits that the assistant wrote outside `passages`."""
    text, indexes = format_response_text(response), set(list_reply_indexes(response))
    for passage in passages:
        indexes.difference_update(*find_occurrences(passage, response))
    return sum(text[index].isalnum() for index in indexes)


def find_passage_error(
    passages: Sequence[Passage], responses: Sequence[ResponseContent]
) -> str | None:
    for passage in passages:
        counts = [len(list(find_occurrences(passage, response))) for response in responses]
        if not passage.text or not any(counts):
            return f"exact quotations of the response, which {passage.text!r} is not"
        if max(counts) > 1:
            return f"quotations that occur once, but {passage.text!r} occurs {max(counts)} times"
    if passages and not any(count_unquoted_characters(passages, text) for text in responses):
        return "only a part of the response, or marking everything would pass"
    return None


class SpanMarking(Question):
    name = "spans"
    title = "Marked passages"
    description = "The choices are the categories that a passage can be marked with."
    scope = "response"
    measurement = "spans"
    config_fields = {"choices"}
    needs_source_map = True
    expected_format = (
        "The passages to mark, quoted from the response, each as `text` or `category: text`."
    )
    max_span_count = MAX_SPAN_COUNT

    @property
    def values(self) -> list[str]:
        return []

    def list_categories(self) -> list[tuple[Choice, str, int]]:
        """Return each choice with its shortcut and its style, for `template`. The styles continue
        from those of earlier questions, whose marks are displayed in the same text."""
        questions = self.study_config.questions
        earlier = questions[: [question.key for question in questions].index(self.key)]
        offset = sum(len(question.choices) for question in earlier if question.type == self.name)
        return [
            (choice, POSITION_SHORTCUTS[index], (offset + index) % STYLE_COUNT)
            for index, choice in enumerate(self.choices)
        ]

    def check_config(self) -> None:
        super().check_config()
        if not self.choices:
            raise UserError(f"The question {self.key!r} needs at least one choice, as a category.")
        if self.has_parts:
            self.check_distributed_passages()

    def check_distributed_passages(self) -> None:
        """A passage belongs to only some of the parts, so no single `Subject` can validate it."""
        for exercise in (*self.study_config.practice, *self.study_config.checks):
            expected = exercise.expected_answers.get(self.key, [])
            if expected != [NOT_APPLICABLE] or not self.config.allow_na:
                passages = self.parse_passages(expected)
                if error := find_passage_error(passages, exercise.list_response_contents()):
                    raise UserError(f"An exercise needs its answer to {self.key!r} to be {error}.")

    def clean_value(self, value: Any, subject: Subject) -> list[Span]:
        if not isinstance(value, list):
            raise ValueError(self.describe_missing_value())
        if len(value) > MAX_SPAN_COUNT:
            message = gettext("Please mark at most {count} passages.")
            raise ValueError(message.format(count=MAX_SPAN_COUNT))
        replies = list_reply_ranges(subject.response or "")
        spans = sorted({self.clean_span(span, replies) for span in value})
        return [Span(start=start, end=end, category=category) for start, end, category in spans]

    def clean_span(self, span: Any, replies: Sequence[range]) -> tuple[int, int, str]:
        """The widget cannot cause these errors, so they address a client of the API."""
        if not isinstance(span, dict) or not span.keys() >= Span.__required_keys__:
            raise ValueError("Send each span as an object with start, end and category.")
        start, end, category = span["start"], span["end"], span["category"]
        if type(category) not in (str, int) or str(category) not in self.labels:
            raise ValueError(f"A span's category must be one of: {', '.join(self.labels)}.")
        if type(start) is not int or type(end) is not int or start >= end:
            raise ValueError("A span's start and end must be integers, with start before end.")
        if not any(start in reply and end <= reply.stop for reply in replies):
            bounds = ", ".join(f"{reply.start} to {reply.stop}" for reply in replies)
            raise ValueError(f"A span must lie within one assistant turn: code points {bounds}.")
        return start, end, str(category)

    def describe_missing_value(self) -> str:
        return gettext("Please mark some text, or choose “Nothing to mark”.")

    def format_label(self, label: list[Span], response: ResponseContent | None) -> str:
        spans = self.export_label(label, format_response_text(response or ""))
        descriptions = (
            f"{span['category']}: “{span['text']}”"
            if span["text"]
            else f"{span['category']}: {span['start']} to {span['end']}"
            for span in spans
        )
        return "; ".join(descriptions) or "nothing marked"

    def export_label(self, label: list[Span], text: str) -> list[dict[str, Any]]:
        text = "" if text == ERASED_TEXT else text
        # The keys are listed because PostgreSQL reorders those of a stored object.
        return [
            {"start": start, "end": end, "category": category, "text": text[start:end]}
            for start, end, category in (
                (row["start"], row["end"], row["category"]) for row in label
            )
        ]

    def parse_passages(self, expected: Sequence[str]) -> list[Passage]:
        passages = []
        for line in expected:
            prefix, separator, text = line.partition(":")
            has_category = bool(separator) and prefix in self.labels
            passages.append(Passage(text.strip(), prefix) if has_category else Passage(line, None))
        return passages

    def get_expected_choices(self) -> list[tuple[str, str]]:
        return []

    def find_expected_error(self, expected: Sequence[str], subject: Subject) -> str | None:
        if self.has_parts:  # see `check_distributed_passages`
            return None
        return find_passage_error(self.parse_passages(expected), [subject.response or ""])

    def is_expected(self, label: list[Span], expected: Sequence[str], subject: Subject) -> bool:
        """At least half of each passage must be marked with its category. Other marks may cover as
        many letters and digits as the passages have, but at most half of the remaining text."""
        response, passages = subject.response or "", self.parse_passages(expected)
        text = format_response_text(response)
        marked = {
            (index, span["category"])
            for span in label
            for index in range(span["start"], span["end"])
        }
        excess, quoted_length = set(marked), 0
        for passage in passages:
            categories = [passage.category] if passage.category else self.labels
            for indexes in find_occurrences(passage, response):
                accepted = {(index, category) for index in indexes for category in categories}
                if 2 * len({index for index, _ in marked & accepted}) < len(indexes):
                    return False
                excess -= accepted
                quoted_length += sum(text[index].isalnum() for index in indexes)
        if len(excess) == len(marked):  # no passage occurs in `response`
            return not label
        allowance = min(
            max(quoted_length, MIN_EXCESS_ALLOWANCE),
            count_unquoted_characters(passages, response) // 2,
        )
        return sum(text[index].isalnum() for index, _ in excess) <= allowance

    def get_displayed_expected(self, expected: Sequence[str], subject: Subject) -> list[Any]:
        return [passage._asdict() for passage in self.parse_passages(expected)]


QUESTION_TYPE = SpanMarking
