"""Differences between two systems' mean scores, and scores standardized by rater."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy import special

from analysis import means
from analysis.allocation import Inference
from analysis.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    count_groups,
    divide_or_nan,
    renumber_codes,
    sum_by_group,
)
from analysis.crossed import CrossedDesign, MeanEstimates

MIN_SHARED_FRACTION = 0.5  # of the items of the system that has fewer, for a paired test


@dataclass(frozen=True)
class SystemContrast:
    """The ratings that compare system a with system b. Build it with `from_rows`."""

    rows: IntArray  # indexes into the caller's columns
    is_a: BoolArray
    design: CrossedDesign  # one sample, whose units are items
    is_paired: bool

    @classmethod
    def from_rows(
        cls,
        rows_a: IntArray,
        rows_b: IntArray,
        item: IntArray,
        cluster: IntArray,
        rater: IntArray | None,
    ) -> SystemContrast:
        """Keep only the items that both systems have, unless that is too few of them."""
        in_a, in_b = np.zeros((2, count_groups(item)), bool)
        in_a[item[rows_a]] = in_b[item[rows_b]] = True
        is_shared = in_a & in_b
        is_paired = bool(is_shared.sum() >= MIN_SHARED_FRACTION * min(in_a.sum(), in_b.sum()))
        if is_paired:
            rows_a, rows_b = (rows[is_shared[item[rows]]] for rows in (rows_a, rows_b))
        rows = np.concatenate([rows_a, rows_b])
        raters = None if rater is None else rater[rows]
        design = CrossedDesign(
            np.zeros_like(rows), renumber_codes(item[rows]), cluster[rows], raters, 1
        )
        return cls(rows, np.arange(len(rows)) < len(rows_a), design, is_paired)

    def swap_systems(self) -> SystemContrast:
        """Return the contrast of b with a, which shares this one's design."""
        return replace(self, is_a=~self.is_a)

    @cached_property
    def weights(self) -> FloatArray:
        """Row weights that give each system's mean of item means."""
        weights = np.zeros(len(self.rows))
        for is_member in (self.is_a, ~self.is_a):
            system_weights = self.design.compute_weights(is_member)
            weights += system_weights / system_weights.sum()
        return weights

    @cached_property
    def unit_weights(self) -> FloatArray:
        return self.design.compute_weights()

    def estimate_difference(self, scores: FloatArray) -> MeanEstimates:
        """Estimate a's mean minus b's. `scores` is a column of the caller's."""
        scores, design = scores[self.rows], self.design
        weighted_scores = self.weights * scores
        mean_a, mean_b = weighted_scores[self.is_a].sum(), weighted_scores[~self.is_a].sum()
        influence = self.weights * np.where(self.is_a, scores - mean_a, mean_b - scores)
        # Linearized item scores. In a paired test, each is the item's own difference.
        unit_weights = self.unit_weights
        item_scores = influence * unit_weights.sum() + unit_weights * (mean_a - mean_b)
        sums = design.sum_clusters(item_scores, unit_weights)
        return MeanEstimates(sums, design.estimate_rater_effects(influence, self.weights))


def compute_difference_intervals(
    estimates: MeanEstimates, inference: Inference, score_range: float
) -> FloatArray:
    """Return 95% t intervals, with pseudo-observations only where a t-test is not trusted alone."""
    sums, effects = estimates.sums, estimates.get_effects(inference)
    errors, degrees_of_freedom = means.add_rater_effects(sums, sums.standard_error, effects)
    half_width = special.stdtrit(degrees_of_freedom, 1 - means.SIGNIFICANCE_LEVEL / 2) * errors
    plain = np.clip([sums.mean - half_width, sums.mean + half_width], -score_range, score_range).T
    padded = estimates.compute_intervals(inference, -score_range, score_range)
    return np.where(sums.needs_sign_test[:, None], padded, plain)


def standardize_scores(scores: FloatArray, rater: IntArray) -> FloatArray:
    """Return z-scores by rater, with the sample standard deviation. NaN if that is 0."""
    counts = np.bincount(rater)
    residuals = scores - divide_or_nan(sum_by_group(rater, scores), counts)[rater]
    deviations = np.sqrt(divide_or_nan(sum_by_group(rater, residuals**2), counts - 1))
    return divide_or_nan(residuals, deviations[rater])
