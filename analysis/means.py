"""Cluster-robust tests and confidence intervals for the mean of item scores."""

from typing import NamedTuple

import numpy as np
lazy from scipy import special

from analysis.arrays import BoolArray, FloatArray, IntArray, divide_or_nan, sum_by_group

MIN_T_TEST_CLUSTERS = 30  # with a non-zero total
SIGNIFICANCE_LEVEL = 0.05
TOLERANCE = 1e-9


class ClusterSums(NamedTuple):
    """Sufficient statistics of a clustered mean. Each field has one entry per sample.

    With `t` a cluster's total score and `n` its item count, each field is a sum over clusters.
    """

    cluster_count: FloatArray
    item_count: FloatArray  # n
    total: FloatArray  # t
    total_squared: FloatArray  # t ** 2
    total_times_size: FloatArray  # t * n
    size_squared: FloatArray  # n ** 2
    positive_count: FloatArray  # t > 0
    negative_count: FloatArray  # t < 0

    @classmethod
    def from_clusters(cls, total: FloatArray, size: FloatArray) -> ClusterSums:
        """Make one sample of each cluster, from its `total` score and its item count `size`."""
        signs = total > TOLERANCE, total < -TOLERANCE
        return cls(*np.array([size > 0, size, total, total**2, total * size, size**2, *signs]))

    def merge_samples(self, group: IntArray, group_count: int) -> ClusterSums:
        """Add up the samples that have the same `group` code."""
        return ClusterSums(*(sum_by_group(group, field, group_count) for field in self))

    @property
    def mean(self) -> FloatArray:
        return divide_or_nan(self.total, self.item_count)

    @property
    def standard_error(self) -> FloatArray:
        return self.compute_standard_error(self.sum_squared_residuals(self.mean), self.item_count)

    @property
    def needs_sign_test(self) -> BoolArray:
        """Whether there are too few untied clusters, or too little variance, for a t-test."""
        is_constant = self.sum_squared_residuals(self.mean) < TOLERANCE
        return (self.positive_count + self.negative_count < MIN_T_TEST_CLUSTERS) | is_constant

    def sum_squared_residuals(self, centre: FloatArray) -> FloatArray:
        """Return the sum over clusters of `(t - centre * n) ** 2`."""
        cross_term = 2 * centre * self.total_times_size
        return np.maximum(self.total_squared - cross_term + centre**2 * self.size_squared, 0)

    def compute_standard_error(self, squares: FloatArray, item_count: FloatArray) -> FloatArray:
        """Return the cluster-robust standard error, given the residual sum of `squares`."""
        correction = divide_or_nan(self.cluster_count, self.cluster_count - 1)
        return divide_or_nan(np.sqrt(squares * correction), item_count)


class RaterEffects(NamedTuple):
    """What treating the raters as a sample adds to each estimate."""

    variance: FloatArray
    effective_rater_count: FloatArray  # NaN if no score has a rater


def add_rater_effects(
    sums: ClusterSums, standard_error: FloatArray, effects: RaterEffects | None
) -> tuple[FloatArray, FloatArray]:
    """Return the standard error and degrees of freedom. The latter is NaN with one rater."""
    degrees_of_freedom = np.maximum(sums.cluster_count - 1, 1)
    if effects is None:
        return standard_error, degrees_of_freedom
    rater_degrees = np.fmin(effects.effective_rater_count - 1, degrees_of_freedom)
    combined_error = np.sqrt(standard_error**2 + effects.variance)
    return combined_error, np.where(rater_degrees > TOLERANCE, rater_degrees, np.nan)


def compute_p_values(sums: ClusterSums, effects: RaterEffects | None = None) -> FloatArray:
    """Return each sample's two-sided p-value for a mean of 0, by a cluster-robust t-test.

    Where `sums.needs_sign_test`, return the larger of that p-value and the sign test's.
    The result is NaN where `effects` has only one rater.
    """
    standard_error, degrees_of_freedom = add_rater_effects(sums, sums.standard_error, effects)
    t = divide_or_nan(np.abs(sums.mean), standard_error)
    t_test_p = np.nan_to_num(2 * special.stdtr(degrees_of_freedom, -t))
    untied_count = np.rint(sums.positive_count + sums.negative_count).astype(np.int64)
    minority_count = np.rint(np.minimum(sums.positive_count, sums.negative_count))
    sign_test_p = np.minimum(2 * special.bdtr(minority_count, untied_count, 0.5), 1)
    p_values = np.where(sums.needs_sign_test, np.maximum(t_test_p, sign_test_p), t_test_p)
    return np.where(np.isnan(degrees_of_freedom), np.nan, p_values)


def compute_intervals(
    sums: ClusterSums,
    min_score: float,
    max_score: float,
    error_rate: float = SIGNIFICANCE_LEVEL,
    effects: RaterEffects | None = None,
) -> FloatArray:
    """Return t intervals for the mean at confidence `1 - error_rate`, with shape (samples, 2).

    Pseudo-observations at `min_score` and `max_score` prevent a degenerate interval for a small or
    unanimous sample, as in Bonett and Price's interval for paired proportions.
    """
    item_count = sums.item_count + 2
    centre = (sums.total + min_score + max_score) / item_count
    squares = sums.sum_squared_residuals(centre)
    squares = squares + (min_score - centre) ** 2 + (max_score - centre) ** 2
    standard_error, degrees_of_freedom = add_rater_effects(
        sums, sums.compute_standard_error(squares, item_count), effects
    )
    half_width = special.stdtrit(degrees_of_freedom, 1 - error_rate / 2) * standard_error
    return np.clip([centre - half_width, centre + half_width], min_score, max_score).T


def apply_holm_correction(p_values: FloatArray) -> FloatArray:
    """Return Holm-adjusted p-values. The last axis is the family of hypotheses. A NaN, for a test
    that cannot be made, counts in the family and stays NaN."""
    order = np.argsort(p_values, axis=-1)
    scaled = np.take_along_axis(p_values, order, -1) * np.arange(p_values.shape[-1], 0, -1)
    adjusted = np.empty_like(p_values)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(scaled, -1), 1), -1)
    return adjusted
