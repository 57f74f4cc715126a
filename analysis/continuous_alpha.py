"""Krippendorff's alpha for ratings with many distinct values, in memory linear in the ratings.

A sum of squared differences over all pairs follows from three moments: `2 * (m0 * m2 - m1 ** 2)`.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy import sparse

from analysis.arrays import FloatArray, IntArray, count_groups, divide_or_nan, sum_by_group
from analysis.ratings import Ratings

QUADRATURE_STEP = 0.3  # in log(t)
MIN_EXPONENT, MAX_EXPONENT = 1e-7, 40  # the range of `t * value` outside which terms vanish


def sum_squared_differences(moments: FloatArray) -> FloatArray:
    """The last axis of `moments` holds the weighted sums of 1, x and x ** 2."""
    return 2 * (moments[..., 0] * moments[..., 2] - moments[..., 1] ** 2)


def iterate_moment_terms(values: FloatArray, level: str) -> Iterator[FloatArray]:
    """Yield arrays of shape (labels, 3), whose `sum_squared_differences` add up to a multiple of
    the interval or ratio difference function.

    The ratio function is the integral of `(t*a - t*b) ** 2 * exp(-t*a) * exp(-t*b)` over log(t).
    """
    if level == "interval":
        yield np.vander((values - values.mean()) / np.ptp(values), 3, increasing=True)
        return
    start, stop = MIN_EXPONENT / values.max(), MAX_EXPONENT / values[values > 0].min()
    for t in np.exp(np.arange(np.log(start), np.log(stop), QUADRATURE_STEP)):
        yield np.vander(t * values, 3, increasing=True) * np.exp(-t * values)[:, None]


class MomentTable:
    """The counterpart of `alpha.CoincidenceTable` for the ordinal, interval and ratio levels."""

    def __init__(self, ratings: Ratings, group: IntArray) -> None:
        """`group` has one code for each of `ratings.pairable_units`."""
        self.values, self.group, self.group_count = ratings.values, group, count_groups(group)
        self.counts = ratings.label_counts[ratings.pairable_units]
        self.unit_sizes = ratings.unit_sizes[ratings.pairable_units]
        membership = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
        self.marginals = membership @ self.counts  # shape (groups, labels)
        self.sums_by_level: dict[str, tuple[FloatArray, FloatArray]] = {}

    @property
    def cells_per_resample(self) -> int:
        return len(self.values) + len(self.group)

    def compute_alphas(self, weights: FloatArray, level: str) -> FloatArray:
        """Return alpha for each row of `weights`, which has shape (resamples, groups)."""
        rating_counts = weights @ sum_by_group(self.group, self.unit_sizes)
        if level == "ordinal":
            observed, expected = self.sum_rank_differences(weights)
        else:
            if level not in self.sums_by_level:
                self.sums_by_level[level] = self.sum_groups(level)
            disagreements, moments = self.sums_by_level[level]
            observed = weights @ disagreements
            expected = sum_squared_differences(np.tensordot(weights, moments, 1)).sum(axis=1)
        return 1 - divide_or_nan(observed * (rating_counts - 1), expected)

    def sum_groups(self, level: str) -> tuple[FloatArray, FloatArray]:
        """Return each group's observed disagreement, and its moments of shape (terms, 3)."""
        disagreements, moments = np.zeros(len(self.group)), []
        for term in iterate_moment_terms(self.values, level):
            disagreements += sum_squared_differences(self.counts @ term) / (self.unit_sizes - 1)
            moments.append(self.marginals @ term)
        return sum_by_group(self.group, disagreements), np.stack(moments, axis=1)

    def sum_rank_differences(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the observed and expected disagreement, with each resample's own mid-ranks."""
        marginals = self.marginals.T @ weights.T  # shape (labels, resamples)
        rating_counts, sizes = marginals.sum(axis=0), self.unit_sizes[:, None]
        ranks = marginals.cumsum(axis=0) - marginals / 2 - rating_counts / 2
        squares = ranks**2
        by_unit = 2 * (sizes * (self.counts @ squares) - (self.counts @ ranks) ** 2) / (sizes - 1)
        observed = (by_unit * weights.T[self.group]).sum(axis=0)
        return observed, 2 * rating_counts * (marginals * squares).sum(axis=0)
