"""One question's answers, in the forms that the report sections compute from."""

from functools import cached_property, reduce
from typing import Any

import numpy as np
from pydantic_core import from_json

from analysis.arrays import BoolArray, IntArray, combine_codes, renumber_codes
from analysis.comparison import NEITHER, OUTCOMES, Votes
from analysis.crossed import NO_RATER
from analysis.preferences import get_outcome, get_strength, mirror_label
from analysis.ratings import Ratings
from reports.judgements import Judgements, LabelColumn
from reports.scales import Scale


class Criterion:
    """One question's preference votes, including automatic ties."""

    def __init__(
        self, judgements: Judgements, scale: Scale, rows: IntArray, labels: IntArray
    ) -> None:
        pairing = judgements.pairing
        assert pairing
        self.judgements, self.rows, self.is_a_left = judgements, rows, pairing.is_a_left[rows]
        self.labels, self.label_count = labels, len(scale.names)
        # On a graded scale, each vote's strength. It is positive for system a.
        strengths = np.array(list(map(get_strength, scale.names)), float)
        self.max_strength, self.strengths = float(strengths.max()), strengths[labels]
        outcomes = np.array([OUTCOMES.index(get_outcome(name)) for name in scale.names])[labels]
        used_pairs, pair = np.unique(pairing.pair[rows], return_inverse=True)
        used_systems, pairs = np.unique(pairing.pairs[used_pairs], return_inverse=True)
        self.systems = [pairing.systems[code] for code in used_systems]
        self.pairs = pairs.reshape(-1, 2)  # indexes into `systems`
        is_automatic = judgements.is_automatic[rows]
        self.raters = np.where(is_automatic, NO_RATER, judgements.annotator.codes[rows])
        rater = self.raters if judgements.has_named_annotators else None
        unit = renumber_codes(judgements.unit[rows])
        pattern = judgements.best_worst_pattern
        pattern = None if pattern is None else pattern[rows]
        self.votes = Votes(unit, pair, judgements.cluster[rows], rater, outcomes, pattern)
        # Fixed-sample intervals are valid only if the sample size was fixed and has been reached.
        self.has_fixed_sample = judgements.stage != "running" and not judgements.stopping


def get_mirrored_codes(scale: Scale) -> IntArray:
    return np.array([scale.names.index(mirror_label(name)) for name in scale.names])


def name_preference(label: str, a: str, b: str) -> str:
    name = {"a": a, "b": b}.get(get_outcome(label), label)
    return f"{name} (by {abs(strength)})" if (strength := get_strength(label)) else name


class HumanAnswers:
    """One question's labels from annotators, without automatic ties."""

    def __init__(
        self, judgements: Judgements, scale: Scale, rows: IntArray, labels: IntArray
    ) -> None:
        self.judgements, self.scale, self.rows = judgements, scale, rows
        self.label_names = self.get_label_names(rows[0])
        if judgements.pairing and scale.names == OUTCOMES and NEITHER not in labels:
            del self.label_names[NEITHER:]
        unit, rater = renumber_codes(judgements.unit[rows]), judgements.annotator.codes[rows]
        values = scale.values[: len(self.label_names)]
        self.ratings = Ratings(unit, rater, labels, judgements.cluster[rows], values)
        # For agreement over all units, each entered in `orientation_count` orientations.
        self.pooled_ratings, self.orientation_count = self.ratings, 1

    def get_systems(self, row: int) -> list[str]:
        pairing = self.judgements.pairing
        return (
            [pairing.systems[code] for code in pairing.pairs[pairing.pair[row]]] if pairing else []
        )

    def get_label_names(self, row: int) -> list[str]:
        """Return the scale's names. In a comparison they refer to the systems of `row`."""
        if not (winners := [f"{system} wins" for system in self.get_systems(row)]):
            return self.scale.names
        return [name_preference(name, *winners) for name in self.scale.names]

    def describe_vote(self, row: int, label: int) -> str:
        """Return the name of `label`, with the systems of `row`."""
        name, system = self.get_label_names(row)[label], self.judgements.system
        if systems := self.get_systems(row):
            return f"{name} in {' vs. '.join(systems)}"
        return f"{name} for {system.get_name(row)}" if system else name

    def mirror_units(self) -> None:
        """Pool several pairs, so that no figure depends on which system of a pair is called a."""
        self.pooled_ratings = self.ratings.add_mirrored_units(get_mirrored_codes(self.scale))
        names = self.scale.names[: len(self.label_names)]
        self.label_names = [name_preference(name, "one system", "the other") for name in names]
        self.orientation_count = 2


class ValueAnswers:
    """One question's sets, spans or texts, with an element of `values` for each of `rows`."""

    def __init__(self, judgements: Judgements, question: LabelColumn, rows: IntArray) -> None:
        self.judgements, self.rows = judgements, rows
        self.measurement, self.categories = question.measurement, question.order
        self.value_codes, texts = question.labels.select_rows(rows)
        self.distinct_values: list[Any] = list(map(from_json, texts))
        self.unit = renumber_codes(judgements.unit[rows])
        self.rater = judgements.annotator.codes[rows]

    @cached_property
    def values(self) -> list[Any]:
        return [self.distinct_values[code] for code in self.value_codes.tolist()]

    @cached_property
    def indicators(self) -> BoolArray:
        """Whether each answer has each category, with shape (rows, categories)."""
        sets = (
            {span["category"] for span in value} if self.measurement == "spans" else value
            for value in self.distinct_values
        )
        table = [[name in names for name in self.categories] for names in sets]
        return np.array(table, bool)[self.value_codes]

    def find_distinct_sets(self) -> tuple[BoolArray, IntArray]:
        """Return the distinct rows of `indicators`, and each answer's index among them."""
        codes = reduce(combine_codes, self.indicators.T.astype(np.int64), np.zeros_like(self.unit))
        return self.indicators[np.unique(codes, return_index=True)[1]], codes

    def build_ratings(self, labels: IntArray, label_count: int) -> Ratings:
        cluster, values = self.judgements.cluster[self.rows], np.arange(label_count, dtype=float)
        return Ratings(self.unit, self.rater, labels, cluster, values)
