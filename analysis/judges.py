"""How far a model judge agrees with people, beside their agreement with each other.

Kappa is 1 less the ratio of observed to expected disagreement. Each label is embedded so that the
squared distance between two is their disagreement: 0 or 1 if nominal, and otherwise the squared
difference of their values. Both kinds then reduce to sums over units, which are cheap to resample.
"""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy import sparse

from analysis import bootstrap
from analysis.arrays import (
    FloatArray,
    IntArray,
    Interval,
    count_groups,
    divide_or_nan,
    finite_or_none,
    get_group_values,
)
from analysis.ratings import Ratings

MIN_INTERVAL_CLUSTERS = 10


class Estimate(NamedTuple):
    value: float | None
    ci: Interval | None


class Resampler:
    """Sums over units: the first for the sample itself, and then one for each cluster resample."""

    def __init__(self, cluster: IntArray) -> None:
        group = bootstrap.pool_clusters(cluster)
        self.group_count = count_groups(group)
        self.membership = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
        self.weights = np.vstack(
            [np.ones(self.group_count), bootstrap.draw_weights(self.group_count)]
        )

    def sum_values(self, values: Any) -> FloatArray:
        """`values` is a vector or a sparse matrix, with a row for each unit."""
        return self.weights @ (self.membership @ values)

    def summarize_replicates(self, replicates: FloatArray, is_used: Any) -> Estimate:
        """`is_used` marks the units that the statistic depends on."""
        has_interval = np.count_nonzero(self.membership @ is_used) >= MIN_INTERVAL_CLUSTERS
        interval = bootstrap.compute_percentile_interval(replicates[1:]) if has_interval else None
        return Estimate(finite_or_none(replicates[0]), interval)

    def estimate_percent(self, counts: Any, totals: Any) -> Estimate:
        shares = divide_or_nan(self.sum_values(counts), self.sum_values(totals))
        return self.summarize_replicates(100 * shares, totals > 0)


class SharedKappas(NamedTuple):
    """On the units that at least two people rated, each weighted equally."""

    judge: Estimate
    human: Estimate
    difference: Estimate


class JudgeComparison:
    """`human` and `judge` have the same units and labels. A judge's votes on one unit, such as one
    for each display order, share one vote's weight."""

    def __init__(self, human: Ratings, judge: Ratings) -> None:
        self.human, self.sizes = human, human.unit_sizes
        self.human_shares = sparse.diags_array(1 / self.sizes) @ human.label_counts
        self.judge_shares = sparse.diags_array(1 / judge.unit_sizes) @ judge.label_counts
        self.is_shared = (self.sizes > 1).astype(float)
        self.resampler = Resampler(get_group_values(human.unit, human.cluster))

    def compute_unit_agreement(self) -> FloatArray:
        return self.human_shares.multiply(self.judge_shares).sum(axis=1)

    def estimate_agreement(self) -> Estimate:
        """Return the percentage of people's votes that equal the judge's."""
        return self.resampler.estimate_percent(
            self.sizes * self.compute_unit_agreement(), self.sizes
        )

    def estimate_human_agreement(self) -> Estimate:
        agreement = np.nan_to_num(self.human.unit_agreement)
        return self.resampler.estimate_percent(agreement, self.is_shared)

    def count_sides(self, signs: FloatArray) -> tuple[FloatArray, ...]:
        """Return each unit's human votes for a and for b, and then the judge's. `signs` has 1 for
        each label that prefers a, and -1 for b."""
        return tuple(
            matrix @ (signs == sign).astype(float)
            for matrix in (self.human.label_counts, self.judge_shares)
            for sign in (1, -1)
        )

    def estimate_untied_agreement(self, signs: FloatArray) -> tuple[Estimate, Estimate]:
        """Return how often two votes that are not ties have one winner: the judge's and a
        person's, and two people's."""
        a, b, judge_a, judge_b = self.count_sides(signs)
        return (
            self.resampler.estimate_percent(
                a * judge_a + b * judge_b, (a + b) * (judge_a + judge_b)
            ),
            self.resampler.estimate_percent(a * (a - 1) + b * (b - 1), (a + b) * (a + b - 1)),
        )

    def compute_kappas(self, weights: Any, is_ordered: bool) -> tuple[FloatArray, FloatArray]:
        """Return replicates of the judge's Cohen kappa with a person, and of people's Fleiss
        kappa. The latter requires `weights` to be 0 where a unit has one rating."""
        values = self.human.values
        embedding = (
            sparse.csr_array((values - values.mean())[:, None] / (np.ptp(values) or 1))
            if is_ordered
            else sparse.eye_array(len(values), format="csr") / np.sqrt(2)
        )
        norms, totals = embedding.power(2).sum(axis=1), self.resampler.sum_values(weights)

        def compute_mean(unit_values: Any) -> FloatArray:
            sums = self.resampler.sum_values(sparse.diags_array(1.0 * weights) @ unit_values)
            return divide_or_nan(sums.T, totals).T

        human, judge = self.human_shares @ embedding, self.judge_shares @ embedding
        human_norms, judge_norms = self.human_shares @ norms, self.judge_shares @ norms
        human_mean, both_norms = compute_mean(human), compute_mean(human_norms + judge_norms)
        observed = both_norms - 2 * compute_mean(human.multiply(judge).sum(axis=1))
        expected = both_norms - 2 * (human_mean * compute_mean(judge)).sum(axis=1)
        variances = human_norms - human.power(2).sum(axis=1)
        human_observed = compute_mean(variances * self.sizes / np.maximum(self.sizes - 1, 1))
        human_expected = compute_mean(human_norms) - (human_mean**2).sum(axis=1)
        return (
            1 - divide_or_nan(observed, expected),
            1 - divide_or_nan(human_observed, human_expected),
        )

    def estimate_kappa(self, is_ordered: bool) -> Estimate:
        """Return Cohen's kappa over all votes, with quadratic weights if `is_ordered`."""
        replicates, _ = self.compute_kappas(self.sizes, is_ordered)
        return self.resampler.summarize_replicates(replicates, self.sizes)

    def estimate_shared_kappas(self, is_ordered: bool) -> SharedKappas:
        judge, human = self.compute_kappas(self.is_shared, is_ordered)
        return SharedKappas._make(
            self.resampler.summarize_replicates(replicates, self.is_shared)
            for replicates in (judge, human, judge - human)
        )
