"""Means of scores whose items and raters are both random samples, crossed with each other.

The variance is the cluster-robust variance over items, plus any excess of the rater-clustered
variance over its expectation for interchangeable raters. The degrees of freedom follow the
effective number of raters, `1 / sum(share ** 2)`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis import means
from analysis.allocation import Inference
from analysis.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    combine_codes,
    divide_or_nan,
    get_group_values,
    sum_by_group,
)
from analysis.means import ClusterSums, RaterEffects

NO_RATER = -1  # the rater code of an automatic tie


class MeanEstimates(NamedTuple):
    """One estimate per sample. `rater_effects` is None if the raters are not identified."""

    sums: ClusterSums
    rater_effects: RaterEffects | None
    # The same means under other assumptions about missing scores. A test must hold under each.
    alternatives: tuple[MeanEstimates, ...] = ()

    def get_effects(self, inference: Inference) -> RaterEffects | None:
        return self.rater_effects if inference == "population" else None

    def compute_p_values(self, inference: Inference) -> FloatArray:
        """Return two-sided p-values for a mean of 0. With one rater, a population's is NaN.

        Each of `alternatives` adds a one-sided test in the same direction, and the largest p-value
        counts: an intersection-union test.
        """
        p_values = means.compute_p_values(self.sums, self.get_effects(inference))
        for other in self.alternatives:
            tail = other.compute_p_values(inference) / 2
            has_same_sign = other.sums.total * self.sums.total > 0
            p_values = np.maximum(p_values, np.where(has_same_sign, tail, 1 - tail))
        return p_values

    def compute_intervals(
        self,
        inference: Inference,
        min_score: float,
        max_score: float,
        error_rate: float = means.SIGNIFICANCE_LEVEL,
    ) -> FloatArray:
        """Return intervals with shape (samples, 2). With one rater, a population's is NaN."""
        effects = self.get_effects(inference)
        return means.compute_intervals(self.sums, min_score, max_score, error_rate, effects)


class Grouping(NamedTuple):
    codes: IntArray  # the group of each row
    samples: IntArray  # the sample of each group


@dataclass(frozen=True)
class CrossedDesign:
    """Who scored what, as parallel columns of integer codes with one row per score.

    A sample is a set of units with a mean of its own, such as a pair of systems. A unit belongs to
    one sample and one cluster. Units have equal weight, however many rows they have.
    """

    sample: IntArray
    unit: IntArray
    cluster: IntArray
    rater: IntArray | None
    sample_count: int

    def group_within_samples(self, codes: IntArray) -> Grouping:
        group = combine_codes(self.sample, codes)
        return Grouping(group, get_group_values(group, self.sample))

    @cached_property
    def clusters(self) -> Grouping:
        return self.group_within_samples(self.cluster)

    @cached_property
    def raters(self) -> Grouping:
        assert self.rater is not None
        return self.group_within_samples(self.rater - NO_RATER)

    @cached_property
    def cells(self) -> tuple[IntArray, IntArray, IntArray]:
        """Each row's (rater, cluster) cell, and each cell's rater group and cluster group."""
        rater, cluster = self.raters.codes, self.clusters.codes
        cell = combine_codes(rater, cluster)
        return cell, get_group_values(cell, rater), get_group_values(cell, cluster)

    def sum_by_sample(self, sample: IntArray, values: FloatArray) -> FloatArray:
        if self.sample_count == 1:  # several times faster than counting into one bin
            return np.array([values.sum()], float)
        return sum_by_group(sample, values, self.sample_count)

    def compute_weights(self, is_included: BoolArray | None = None) -> FloatArray:
        """Return row weights that add up to 1 in each unit, and are 0 for excluded rows."""
        counts = np.ones(len(self.unit)) if is_included is None else is_included.astype(float)
        return counts / np.maximum(sum_by_group(self.unit, counts), 1)[self.unit]

    def sum_clusters(self, weighted_scores: FloatArray, weights: FloatArray) -> ClusterSums:
        cluster, samples = self.clusters
        sizes = np.rint(sum_by_group(cluster, weights))
        sums = ClusterSums.from_clusters(sum_by_group(cluster, weighted_scores), sizes)
        return sums.merge_samples(samples, self.sample_count)

    def estimate_means(
        self, scores: FloatArray, is_included: BoolArray | None = None
    ) -> MeanEstimates:
        """Estimate each sample's mean of unit means, from the rows where `is_included`."""
        weights = self.compute_weights(is_included)
        sums = self.sum_clusters(weights * scores, weights)
        influence = weights * scores / np.maximum(sums.item_count, 1)[self.sample]
        return MeanEstimates(sums, self.estimate_rater_effects(influence, weights))

    def estimate_rater_effects(
        self, influence: FloatArray, weights: FloatArray
    ) -> RaterEffects | None:
        """Estimate what raters add to the variance of each sample's total `influence`.

        `weights` give each row's part in its rater's share. If raters are interchangeable, the
        terms of one rater in different clusters are uncorrelated, so the excess variance is the
        sum of their cross products.
        """
        if self.rater is None:
            return None
        (rater, rater_samples), (cluster, cluster_samples) = self.raters, self.clusters
        cell, cell_rater, cell_cluster = self.cells
        has_rater = self.rater != NO_RATER
        weights, influence = weights * has_rater, influence * has_rater
        total_weights = np.maximum(self.sum_by_sample(self.sample, weights), means.TOLERANCE)
        centres = self.sum_by_sample(self.sample, influence) / total_weights
        residuals = influence - weights * centres[self.sample]

        shares = sum_by_group(rater, weights) / total_weights[rater_samples]
        cell_totals, cluster_totals = (
            sum_by_group(cell, residuals),
            sum_by_group(cluster, residuals),
        )
        # The sum over all clusters of (cell total - share * cluster total) ** 2, for each rater.
        cell_terms = cell_totals - 2 * shares[cell_rater] * cluster_totals[cell_cluster]
        expected_squares = sum_by_group(cell_rater, cell_totals * cell_terms)
        cluster_squares = self.sum_by_sample(cluster_samples, cluster_totals**2)
        expected_squares += shares**2 * cluster_squares[rater_samples]
        excess = divide_or_nan(sum_by_group(rater, residuals) ** 2 - expected_squares, 1 - shares)
        return RaterEffects(
            np.maximum(self.sum_by_sample(rater_samples, np.nan_to_num(excess)), 0),
            divide_or_nan(1, self.sum_by_sample(rater_samples, shares**2)),
        )
