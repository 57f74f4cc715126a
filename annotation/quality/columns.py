"""A study's answers as arrays: a row for each answer, and a column of labels for each question."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Case, TextField, Value, When
from django.db.models.functions import Cast
from pydantic_core import from_json

from analysis import arrays
from analysis.arrays import BoolArray, IntArray
from annotation.models import Answer, Participant, Study
from annotation.questions.base import Label, Question
from annotation.questions.parts import iterate_parts

FIELDS = ["participant__annotator", "task", "duration_seconds", "is_pasted"]


class AnswerTable:
    """The answers to real tasks that were not undone, oldest first."""

    def __init__(self, study: Study) -> None:
        answers = study.answers.exclude(task=None).exclude(status=Answer.Status.UNDONE)
        # As text, each distinct answer is decoded once and not once a row.
        text: Any = Cast("values", TextField())
        if study.config.questions:  # they may have changed since a rehearsal
            rehearsals = study.participants.filter(
                confirmation_status=Participant.ConfirmationStatus.REHEARSAL
            )
            is_rehearsal = When(participant__in=rehearsals, then=Value("{}"))
            text = Case(is_rehearsal, default=text, output_field=TextField())
        rows = answers.order_by("pk").values_list(
            *FIELDS, "lease__permutation_index", "status", text
        )
        annotator_ids, *numbers, statuses, texts = [*zip(*rows, strict=True)] or [()] * 7
        self.task_ids, self.duration_seconds, self.is_pasted, self.permutation_indexes = map(
            np.array, numbers
        )
        self.is_counted = np.array(statuses, str) == Answer.Status.COUNTED.value
        self.annotator_codes, self.annotator_ids = arrays.encode_column(annotator_ids)
        self.value_codes, distinct_texts = arrays.encode_column(texts)
        self.values: list[dict[str, Any]] = list(map(from_json, distinct_texts))

    def build_column(self, question: Question) -> PartColumn:
        """Return every part of `question` that was answered, "not applicable" too."""
        labels: dict[str, tuple[int, Label]] = {}
        entries = [
            (
                index,
                position or 0,
                turn or 0,
                labels.setdefault(repr(label), (len(labels), label))[0],
            )
            for index, values in enumerate(self.values)
            for (position, turn), label in iterate_parts(question, values.get(question.key))
        ]
        indexes, positions, turns, codes = np.array(entries, np.int64).reshape(-1, 4).T
        # Repeat the entries of each distinct answer for the rows that have it.
        counts = np.bincount(indexes, minlength=len(self.values))[self.value_codes]
        rows = np.repeat(np.arange(len(counts)), counts)
        offsets = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        selected = np.searchsorted(indexes, self.value_codes)[rows] + offsets
        addresses = arrays.combine_codes(positions, turns)[selected]
        units = arrays.combine_codes(self.task_ids[rows], addresses)
        distinct_labels = [label for _, label in labels.values()]
        return PartColumn(self, question, rows, units, codes[selected], distinct_labels)


@dataclass(frozen=True)
class PartColumn:
    """One question's labels. The arrays have an entry for each part of each answer."""

    table: AnswerTable
    question: Question
    rows: IntArray  # into `table`, ascending
    units: IntArray  # equal for the same side and turn of a task
    codes: IntArray  # into `labels`
    labels: list[Label]

    @cached_property
    def annotator_codes(self) -> IntArray:
        return self.table.annotator_codes[self.rows]

    @property
    def permutation_indexes(self) -> IntArray:
        return self.table.permutation_indexes[self.rows]

    def map_labels(self, values_by_label: Iterable[Any], dtype: type = np.int64) -> Any:
        """Return each part's value, given one for each of `labels`."""
        return np.array(list(values_by_label), dtype)[self.codes]

    def select_parts(self, is_selected: BoolArray) -> PartColumn:
        used_codes, codes = np.unique(self.codes[is_selected], return_inverse=True)
        labels = [self.labels[code] for code in used_codes.tolist()]
        units = arrays.renumber_codes(self.units[is_selected])
        return replace(self, rows=self.rows[is_selected], units=units, codes=codes, labels=labels)

    def find_missing(self) -> BoolArray:
        return self.map_labels(map(self.question.is_missing, self.labels), bool)

    def get_scale_codes(self) -> IntArray:
        """Return each part's index in `question.scale`. No label may be missing."""
        code_by_label = {label: code for code, label in enumerate(self.question.scale)}
        return self.map_labels(code_by_label[str(label)] for label in self.labels)

    def sum_by_annotator(self, values: Any) -> IntArray:
        annotator_count = len(self.table.annotator_ids)
        return arrays.sum_by_group(self.annotator_codes, values, annotator_count).astype(np.int64)

    def count_answers(self, is_included: BoolArray | None = None) -> IntArray:
        """Return the number of each annotator's answers that have an included part."""
        has_part = np.zeros(len(self.table.task_ids), bool)
        has_part[self.rows if is_included is None else self.rows[is_included]] = True
        annotator_count = len(self.table.annotator_ids)
        return np.bincount(self.table.annotator_codes[has_part], minlength=annotator_count)
