"""A judge's votes on one question: merged across display orders, and matched with people's."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from analysis.arrays import (
    EncodedColumn,
    FloatArray,
    IntArray,
    combine_codes,
    count_groups,
    get_group_values,
    renumber_codes,
    sum_by_group,
)
from analysis.preferences import get_outcome, get_strength
from analysis.ratings import Ratings
from reports.answers import HumanAnswers, get_mirrored_codes
from reports.judgements import Judgements, LabelColumn
from reports.scales import Scale, build_scale, normalize_label


def get_preference_scores(scale: Scale) -> FloatArray:
    """Return each label's strength, or 1 for an ungraded a and -1 for an ungraded b."""
    signs = {"a": 1, "b": -1}
    return np.array(
        [get_strength(name) or signs.get(get_outcome(name), 0) for name in scale.names], float
    )


class QuestionVotes:
    """The arrays have an entry for each distinct vote, and a preference is oriented as its pair.

    `kept` indexes the votes that remain after merging, and `merged_labels` has their labels.
    """

    def __init__(self, column: LabelColumn) -> None:
        assert column.table
        self.column, self.table = column, column.table
        self.scale = scale = build_scale(column, self.table.describe_row)
        rows, pairing = np.flatnonzero(scale.codes >= 0), self.table.pairing
        labels, unit = scale.codes[rows], renumber_codes(self.table.unit[rows])
        order = np.zeros_like(rows)
        if pairing:
            labels = np.where(pairing.is_reversed[rows], get_mirrored_codes(scale)[labels], labels)
            order += pairing.is_a_left[rows]
        # A file repeats a vote in the row of each annotator.
        distinct = np.unique(combine_codes(2 * unit + order, labels), return_index=True)[1]
        self.all_rows, self.all_units = rows, unit
        self.rows, self.labels = rows[distinct], labels[distinct]
        self.unit, self.order = unit[distinct], order[distinct]
        self.kept, self.merged_labels = np.arange(len(distinct)), self.labels
        if pairing:
            self.kept = np.unique(self.unit, return_index=True)[1]
            self.merged_labels = self.merge_preferences()

    def merge_preferences(self) -> IntArray:
        """Return a label for each unit. Votes with different winners make a tie, and grades for
        one winner their mean, rounded towards a tie."""
        label_scores, sizes = get_preference_scores(self.scale), np.bincount(self.unit)
        scores = label_scores[self.labels]
        has_one_winner = np.abs(sum_by_group(self.unit, np.sign(scores))) == sizes
        means = np.trunc(sum_by_group(self.unit, scores) / sizes) * has_one_winner
        # A tie precedes "neither" in the scale, so a score of 0 finds the tie.
        merged = (means[:, None] == label_scores).argmax(axis=1)
        first_labels = self.labels[self.kept]
        is_unanimous = sum_by_group(self.unit, self.labels != first_labels[self.unit]) == 0
        return np.where(is_unanimous, first_labels, merged)

    def build_merged_column(self) -> LabelColumn:
        rows, labels, source = self.rows[self.kept], self.merged_labels, self.table
        if source.pairing:
            mirrored = get_mirrored_codes(self.scale)[labels]
            labels = np.where(source.pairing.is_reversed[rows], mirrored, labels)
        table = replace(
            source.select_rows(rows),
            annotator=EncodedColumn(np.arange(len(rows)), []),
            has_named_annotators=False,
            source_rows=source.get_source_rows()[rows],
            response=None if source.response is None else source.response[rows],
        )
        return replace(self.column, labels=EncodedColumn(labels, self.scale.names), table=table)


class MatchedVotes(NamedTuple):
    """The units that both people and the judge voted on, with common unit and label codes."""

    human: Ratings
    judge: Ratings
    human_rows: IntArray  # for each of `human`: its row in the people's table
    judge_units: IntArray  # for each unit: its code in `QuestionVotes.unit`
    is_flipped: Any  # for each unit: whether the two tables order its pair differently
    label_names: list[str]


def list_unit_keys(owner: Judgements, table: Judgements, rows: IntArray) -> list[tuple[Any, ...]]:
    """Return the task, the turn and the system of each row. Unit codes differ between tables."""
    tasks = owner.unit[table.get_source_rows()[rows]].tolist()
    turns = [0] * len(rows) if table.turn is None else table.turn[rows].tolist()
    codes, names = table.system or (np.zeros_like(table.unit), [""])
    return list(zip(tasks, turns, (names[code] for code in codes[rows].tolist()), strict=True))


def get_first_systems(table: Judgements, rows: IntArray) -> Any:
    assert table.pairing
    pairs = table.pairing.pairs[table.pairing.pair[rows]]
    return np.array(table.pairing.systems, object)[pairs[:, 0]]


def merge_scales(human: Scale, judge: Scale) -> tuple[list[str], FloatArray, IntArray]:
    """Append the labels that only the judge gave. Return them all, and the judge's new codes."""
    labels: dict[Any, tuple[int, str, float]] = {}
    codes = []
    for scale in (human, judge):
        for name, value in zip(scale.names, scale.values.tolist(), strict=True):
            key = value if human.is_numeric else normalize_label(name)
            codes.append(labels.setdefault(key, (len(labels), name, value))[0])
    _, names, values = zip(*labels.values(), strict=True)
    return list(names), np.array(values), np.array(codes[len(human.names) :])


def match_votes(
    answers: HumanAnswers, human_owner: Judgements, votes: QuestionVotes, judge_owner: Judgements
) -> MatchedVotes | None:
    """Return None if people and the judge have no unit in common."""
    unit_rows = get_group_values(votes.unit, votes.rows)
    keys = list_unit_keys(judge_owner, votes.table, unit_rows)
    unit_by_key = {key: unit for unit, key in enumerate(keys)}
    human_keys = list_unit_keys(human_owner, answers.judgements, answers.rows)
    units = np.array([unit_by_key.get(key, -1) for key in human_keys], np.int64)
    if not (is_matched := units >= 0).any():
        return None
    judge_units, unit = np.unique(units[is_matched], return_inverse=True)
    names, values, codes = merge_scales(answers.scale, votes.scale)
    source, human_rows = answers.ratings, answers.rows[is_matched]
    human = Ratings(
        unit, source.rater[is_matched], source.label[is_matched], source.cluster[is_matched], values
    )
    is_kept = np.isin(votes.unit[votes.kept], judge_units)
    judge_unit = np.searchsorted(judge_units, votes.unit[votes.kept][is_kept])
    labels, is_flipped = codes[votes.merged_labels[is_kept]], np.zeros(count_groups(unit), bool)
    if votes.table.pairing:
        first_systems = get_first_systems(answers.judgements, get_group_values(unit, human_rows))
        is_flipped = first_systems != get_first_systems(votes.table, unit_rows[judge_units])
        labels = np.where(is_flipped[judge_unit], get_mirrored_codes(answers.scale)[labels], labels)
    cluster = get_group_values(unit, human.cluster)[judge_unit]
    judge = Ratings(judge_unit, np.arange(len(labels)), labels, cluster, values)
    return MatchedVotes(human, judge, human_rows, judge_units, is_flipped, names)
