"""`Judgements` validated, deduplicated and split by question, as the report sections read them."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from analysis.arrays import BoolArray, FloatArray, IntArray, combine_codes
from analysis.differences import standardize_scores
from core.exceptions import UserError
from reports.answers import Criterion, HumanAnswers, ValueAnswers, get_mirrored_codes
from reports.judgements import Judgements, LabelColumn
from reports.scales import Scale, build_scale
from reports.significance import Hypotheses


class Snapshot:
    """The dictionaries are keyed by question name.

    `criteria` has the questions with preference votes, `answers` those with a single label from an
    annotator, and `values` those with a set, spans or a text. Each entry has its own `judgements`,
    which its `rows` index.
    """

    def __init__(
        self,
        judgements: Judgements,
        parent: Snapshot | None = None,
        is_included: BoolArray | None = None,
        group_count: int = 1,
    ) -> None:
        """A group, one of `group_count`, has the rows of its `parent` where `is_included`."""
        self.judgements, self.parent, self.group_count = judgements, parent, group_count
        self.criteria: dict[str, Criterion] = {}
        self.answers: dict[str, HumanAnswers] = {}
        self.values: dict[str, ValueAnswers] = {}
        self.notes: dict[str, list[str]] = {}
        self.scales: dict[str, Scale] = {}
        # Whether each row is a repeat that does not count. Groups share their parent's.
        self.is_superseded: dict[str, BoolArray] = parent.is_superseded if parent else {}
        # Sections add their fixed-sample tests, which the builder corrects as one family.
        self.hypotheses: list[Hypotheses] = []
        for question in judgements.questions:
            name, table = question.name, question.table or judgements
            scale = parent.scales[name] if parent else build_scale(question, table.describe_row)
            self.scales[name] = scale
            self.notes[name] = [] if parent else [*question.notes, *scale.notes]
            has_label = scale.codes >= 0
            if is_included is not None:
                has_label &= is_included[table.get_source_rows()]
            self.add_question(question, table, has_label)

    @property
    def is_group(self) -> bool:
        return self.parent is not None

    @cached_property
    def z_scores(self) -> dict[str, FloatArray]:
        """Each numeric question's z-score for every row, or NaN. An annotator is standardized over
        all of their ratings, in all groups and all such questions with the same range."""
        if self.parent:
            return self.parent.z_scores
        rated = {name: row for name, row in self.answers.items() if row.scale.is_numeric}
        columns = {name: np.full(len(row.scale.codes), np.nan) for name, row in rated.items()}
        names_by_range = defaultdict(list)
        for question in self.judgements.questions if self.judgements.has_named_annotators else []:
            if answers := rated.get(question.name):
                # An outside file may not declare its scale, whose ends nobody need have chosen.
                is_declared, values = question.order or question.is_continuous, answers.scale.values
                names_by_range[(values[0], values[-1]) if is_declared else ()].append(question.name)
        for names in names_by_range.values():
            ratings = [rated[name].ratings for name in names]
            z_scores = standardize_scores(
                np.concatenate([column.values[column.label] for column in ratings]),
                np.concatenate([column.rater for column in ratings]),
            )
            parts = np.split(z_scores, np.cumsum([len(column.label) for column in ratings])[:-1])
            for name, part in zip(names, parts, strict=True):
                columns[name][rated[name].rows] = part
        return columns

    def find_labelled_rows(self) -> IntArray:
        """Return the rows of `judgements` that have a label for any question, perhaps repeated."""
        return np.concatenate(
            [
                (question.table or self.judgements).get_source_rows()[scale.codes >= 0]
                for question, scale in zip(
                    self.judgements.questions, self.scales.values(), strict=True
                )
            ]
        )

    def add_question(self, question: LabelColumn, table: Judgements, has_label: BoolArray) -> None:
        name, repeats = question.name, self.judgements.repeats
        scale, labels = self.scales[name], self.scales[name].codes
        if pairing := table.pairing:
            labels = np.where(pairing.is_reversed, get_mirrored_codes(scale)[labels], labels)
        is_human = has_label & ~table.is_automatic
        if self.parent and repeats:
            is_human &= ~self.is_superseded[name]
        human_rows = np.flatnonzero(is_human)
        human_rows = self.drop_duplicates(name, table, human_rows, labels[human_rows])
        if not self.parent and repeats:
            is_human[human_rows] = False
            self.is_superseded[name] = is_human
        rows = np.concatenate([human_rows, np.flatnonzero(has_label & table.is_automatic)])
        if pairing and len(rows):
            self.criteria[name] = Criterion(table, scale, rows, labels[rows])
        if len(human_rows) and question.measurement:
            self.values[name] = ValueAnswers(table, question, human_rows)
        elif len(human_rows):
            self.answers[name] = HumanAnswers(table, scale, human_rows, labels[human_rows])
            if pairing and len(self.criteria[name].pairs) > 1:
                self.answers[name].mirror_units()

    def drop_duplicates(
        self, name: str, table: Judgements, rows: IntArray, labels: IntArray
    ) -> IntArray:
        """Keep one row for each unit and annotator. Labels that conflict require `repeats`."""
        annotator, item = table.annotator, table.item
        if (repeats := self.judgements.repeats) == "last":
            rows, labels = rows[::-1], labels[::-1]
        keys = combine_codes(table.unit[rows], annotator.codes[rows])
        _, first_indexes, groups = np.unique(keys, return_index=True, return_inverse=True)
        conflicts = np.flatnonzero(labels != labels[first_indexes][groups])
        if len(conflicts) and not repeats:
            later_index = int(conflicts[0])
            first_index = int(first_indexes[groups[later_index]])
            row, later_row = int(rows[first_index]), int(rows[later_index])
            locations = " and ".join(map(table.describe_row, [row, later_row]))
            raise UserError(
                f"{locations}: annotator {annotator.get_name(row)!r} gives item "
                f"{item.get_name(row)!r} two different labels in {name!r}. "
                "Choose which counts with --repeats first or --repeats last, or repeat --item if "
                "several columns make an item."
            )
        if duplicate_count := len(rows) - len(first_indexes):
            self.notes[name].append(
                f"Only an annotator's {repeats} answer to an item counts ({duplicate_count:,} "
                f"left out, {len(conflicts):,} with another label)."
                if len(conflicts)
                else f"Rows that repeat an annotator's answer count once "
                f"({duplicate_count:,} left out)."
            )
        return rows[first_indexes]
