"""Pairwise votes: outcome counts, significance tests and leave-one-rater-out sensitivity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis import arrays
from analysis.allocation import Inference
from analysis.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    count_groups,
    get_group_values,
    sum_by_group,
)
from analysis.best_worst import BEST_AND_MIDDLE, MIDDLE_AND_WORST, impute_middle_pairs
from analysis.crossed import NO_RATER, CrossedDesign, MeanEstimates
from analysis.means import SIGNIFICANCE_LEVEL, apply_holm_correction

# Outcome codes are from system a's side, and index the two arrays below.
OUTCOMES = ["a", "tie", "b", "neither"]
WIN, TIE, LOSE, NEITHER = range(4)
OUTCOME_SCORES = np.array([1.0, 0.0, -1.0, 0.0])
MIRRORED_OUTCOMES = np.array([LOSE, TIE, WIN, NEITHER])
MAX_CHECKED_RATERS = 25


@dataclass(frozen=True)
class Votes:
    """One criterion's votes as parallel columns of integer codes, one row per vote.

    A unit is one item for one pair of systems. Unit and pair codes are consecutive from 0.
    """

    unit: IntArray
    pair: IntArray
    cluster: IntArray
    rater: IntArray | None  # `NO_RATER` for an automatic tie; None if raters are not identified
    outcome: IntArray
    best_worst_pattern: IntArray | None = None  # see `analysis.best_worst`

    @cached_property
    def unit_outcome_counts(self) -> IntArray:
        """Vote counts with shape (units, outcomes)."""
        return build_contingency_table(self.unit, self.outcome, len(OUTCOMES))

    @cached_property
    def unit_pair(self) -> IntArray:
        return get_group_values(self.unit, self.pair)

    @cached_property
    def scores(self) -> FloatArray:
        return OUTCOME_SCORES[self.outcome]

    def build_design(self, pair_count: int) -> CrossedDesign:
        return CrossedDesign(self.pair, self.unit, self.cluster, self.rater, pair_count)

    @cached_property
    def design(self) -> CrossedDesign:
        return self.build_design(count_groups(self.pair))

    @cached_property
    def margins(self) -> MeanEstimates:
        """Each pair's mean of unit mean scores, from -1 to 1."""
        return self.estimate_margins()

    def estimate_margins(self, is_included: BoolArray | None = None) -> MeanEstimates:
        margins = self.design.estimate_means(self.scores, is_included)
        if (pattern := self.best_worst_pattern) is None:
            return margins
        weights = self.design.compute_weights(is_included)
        imputations = (
            impute_middle_pairs(self.scores, weights, self.pair, pattern, donor_pattern)
            for donor_pattern in (BEST_AND_MIDDLE, MIDDLE_AND_WORST)
        )
        alternatives = (self.design.estimate_means(scores, is_included) for scores in imputations)
        return margins._replace(alternatives=tuple(alternatives))

    def count_outcomes(self) -> IntArray:
        """Return vote counts with shape (pairs, outcomes)."""
        return build_contingency_table(self.pair, self.outcome, len(OUTCOMES))

    def count_majorities(self) -> IntArray:
        """Count units by strict majority, with shape (pairs, outcomes + 1). The last is none."""
        counts = self.unit_outcome_counts
        has_majority = 2 * counts.max(axis=1) > counts.sum(axis=1)
        majority = np.where(has_majority, counts.argmax(axis=1), len(OUTCOMES))
        return build_contingency_table(self.unit_pair, majority, len(OUTCOMES) + 1)


class InfluentialRater(NamedTuple):
    rater: int
    criterion: int
    pair: int
    verdict_without_rater: int


def build_contingency_table(row: IntArray, column: IntArray, column_count: int) -> IntArray:
    """Count each `(row[i], column[i])` combination of codes."""
    cell_count = count_groups(row) * column_count
    return np.bincount(row * column_count + column, minlength=cell_count).reshape(-1, column_count)


def compute_adjusted_p_values(
    estimates: Sequence[MeanEstimates], inference: Inference
) -> list[FloatArray]:
    """Return the p-values of each of `estimates`, Holm-adjusted over all of them together."""
    p_values = [estimate.compute_p_values(inference) for estimate in estimates]
    boundaries = np.cumsum([*map(len, p_values)])[:-1]
    return np.split(apply_holm_correction(np.concatenate(p_values)), boundaries)


def compute_verdicts(estimates: Sequence[MeanEstimates], inference: Inference) -> list[FloatArray]:
    """Return 1 where a wins, -1 where b wins, and 0 where Holm's test does not reject."""
    p_values = compute_adjusted_p_values(estimates, inference)
    return [
        np.where(p < SIGNIFICANCE_LEVEL, np.sign(estimate.sums.total), 0)
        for p, estimate in zip(p_values, estimates, strict=True)
    ]


def select_checked_raters(criteria: Sequence[Votes], inference: Inference) -> list[int]:
    """Return up to `MAX_CHECKED_RATERS` raters: those who most shift a result near significance."""
    priorities: dict[int, float] = {}
    p_values = compute_adjusted_p_values([votes.margins for votes in criteria], inference)
    for votes, p in zip(criteria, p_values, strict=True):
        if votes.rater is None:
            continue
        sums, (group, pair) = votes.margins.sums, votes.design.raters
        residuals = votes.design.compute_weights() * (votes.scores - sums.mean[votes.pair])
        distance = 1 + np.abs(np.log(np.maximum(p, 1e-300) / SIGNIFICANCE_LEVEL))
        scale = (sums.item_count * sums.standard_error * distance)[pair]
        shifts = np.nan_to_num(arrays.divide_or_nan(np.abs(sum_by_group(group, residuals)), scale))
        for rater, shift in zip(get_group_values(group, votes.rater).tolist(), shifts, strict=True):
            priorities[rater] = max(priorities.get(rater, 0), shift)
    priorities.pop(NO_RATER, None)
    return sorted(sorted(priorities, key=priorities.__getitem__)[-MAX_CHECKED_RATERS:])


def find_influential_raters(
    criteria: Sequence[Votes], inference: Inference, others: Sequence[MeanEstimates] = ()
) -> Iterator[InfluentialRater]:
    """Yield each verdict that changes when one rater is removed. `criteria` share rater codes.

    `others` are the rest of the Holm family, and are held fixed.
    """
    full_verdicts = compute_verdicts([*(votes.margins for votes in criteria), *others], inference)
    for rater in select_checked_raters(criteria, inference):
        estimates = [votes.estimate_margins(np.asarray(votes.rater != rater)) for votes in criteria]
        family_verdicts = compute_verdicts([*estimates, *others], inference)
        for criterion, verdicts in enumerate(family_verdicts[: len(criteria)]):
            for pair in np.flatnonzero(verdicts != full_verdicts[criterion]).tolist():
                yield InfluentialRater(rater, criterion, pair, int(verdicts[pair]))
