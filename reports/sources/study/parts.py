"""Splits a study's stored answers into the rows of the answer table."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from annotation.kinds import get_kind
from annotation.models import Answer, Study, TaskResponse
from annotation.permutations import get_permutation
from annotation.questions.base import Label, Question
from annotation.questions.parts import iterate_parts
from annotation.transcripts import iterate_rated_messages
from dialogues.messages import StoredMessages, dump_response, list_replies, load_response

JSON_ENCODER = json.JSONEncoder(ensure_ascii=False)  # `json.dumps` would build one for each cell


class TaskEntry(NamedTuple):
    """One of a task's responses."""

    system: str
    duplicate_of: int | None
    text: str = ""
    messages: StoredMessages = None

    def get_turn_text(self, turn: int) -> str:
        """An erased response has no turns."""
        return "".join(list_replies(load_response(self.text, self.messages))[turn : turn + 1])


class Part(NamedTuple):
    """The cells that differ between the rows of one answer, named after their columns."""

    label: Label
    turn: int | None = None  # from 1
    turn_text: str | None = None
    system: str | None = None
    response: str | None = None
    shown_position: int | None = None  # from 1


def is_single_cell(question: Question) -> bool:
    """Return whether the question's stored value is its one cell."""
    return not question.has_parts and question.measurement in ("scale", "preference", "text")


def list_part_columns(questions: list[Question]) -> list[str]:
    """Return the fields of `Part`, after `label`, that `questions` can fill."""
    has_turns = any(question.config.per_turn for question in questions)
    has_ranks = any(question.measurement == "rank" for question in questions)
    has_systems = has_ranks or any(question.config.per_response for question in questions)
    return (
        ["turn", "turn_text"] * has_turns
        + ["system", "response"] * has_systems
        + ["shown_position"] * has_ranks
    )


def get_scale_cells(question: Question) -> list[str]:
    """Return the question's labels, or the ends of a scale that has too many to list."""
    labels = [label for label in question.labels if not question.is_missing(label)]
    return labels or [*question.scale[:1], *question.scale[-1:]]


def format_cell(question: Question, label: Label) -> str:
    """Return `label` as a CSV file has it."""
    if not isinstance(label, list):
        return str(label)
    is_set = question.measurement == "set"
    return "\n".join(label) if is_set else JSON_ENCODER.encode(label)


def get_key_field(study: Study) -> str:
    """Return the record field that determines an answer's responses."""
    return "answer" if get_kind(study.kind).has_bots else "task"


class PartSplitter:
    def __init__(self, study: Study, has_texts: bool, keys: Sequence[int] | None = None) -> None:
        """Without `has_texts` no text is loaded, and each is empty. `keys` limits what is loaded to
        those values of `key_field`."""
        self.study, self.has_texts, self.keys = study, has_texts, keys
        self.key_field = get_key_field(study)

    @cached_property
    def entries_by_key(self) -> dict[int, list[TaskEntry]]:
        """By the record field `key_field`."""
        return self.load_task_entries() if self.key_field == "task" else self.load_conversations()

    def load_conversations(self) -> dict[int, list[TaskEntry]]:
        answers = (
            self.study.answers if self.keys is None else Answer.objects.filter(pk__in=self.keys)
        )
        answers = answers.filter_exportable()
        texts = dict(iterate_rated_messages(answers)) if self.has_texts else {}
        # The default is for an answer that was withdrawn meanwhile.
        entries: dict[int, list[TaskEntry]] = defaultdict(lambda: [TaskEntry("", None)])
        for pk, system in answers.values_list("pk", "task__bot__name"):
            entries[pk] = [TaskEntry(system, None, *dump_response(texts.get(pk, "")))]
        return entries

    def load_task_entries(self) -> dict[int, list[TaskEntry]]:
        fields = ["response__system__name", "duplicate_of"]
        fields += ["response__text", "response__messages"] if self.has_texts else []
        scope = {"task__study": self.study} if self.keys is None else {"task__in": self.keys}
        rows = TaskResponse.objects.filter(**scope).order_by("task", "position")
        entries = defaultdict(list)
        for task_id, *cells in rows.values_list("task", *fields).iterator():
            entries[task_id].append(TaskEntry(*cells))
        return entries

    def split_value(
        self, question: Question, stored: Any, key: int, permutation_index: int | None
    ) -> Iterator[Part]:
        """An automatic tie has no `permutation_index`."""
        for (position, turn), label in iterate_parts(question, stored):
            entries = self.entries_by_key[key]
            if question.is_missing(label) or question.measurement != "rank":
                is_about_one = position is not None or len(entries) == 1
                entry = entries[position or 0] if is_about_one else None
                yield build_part(question, label, turn, entry, is_named=position is not None)
                continue
            permutation = get_permutation(len(label), permutation_index or 0)
            for index, entry in enumerate(entries):
                index = index if entry.duplicate_of is None else entry.duplicate_of
                shown_position = permutation.index(index) + 1
                if turn is None:  # a fast path, since a ranking has a part for every response
                    yield Part(label[index], None, None, entry.system, entry.text, shown_position)
                else:
                    part = build_part(question, label[index], turn, entry, is_named=True)
                    yield part._replace(shown_position=shown_position)


def build_part(
    question: Question, label: Label, turn: int | None, entry: TaskEntry | None, is_named: bool
) -> Part:
    turn_text = entry.get_turn_text(turn) if entry and turn is not None else None
    if entry and not question.is_missing(label):
        label = question.export_label(label, entry.text if turn_text is None else turn_text)
    names = (entry.system, entry.text) if entry and is_named else ()
    return Part(label, None if turn is None else turn + 1, turn_text, *names)
