"""Power and sample size of a pairwise comparison, for fixed and sequential designs."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
lazy from scipy import special

from analysis.allocation import (
    AGREEMENT_ITEM_INTERVAL,
    StoppingRule,
    compute_judgements_per_item,
    get_look_sizes,
)
from analysis.arrays import FloatArray
from analysis.group_sequential import get_look_error_share
from analysis.means import MIN_T_TEST_CLUSTERS, ClusterSums, compute_p_values

MIN_ITEM_COUNT, MAX_ITEM_COUNT = 10, 100_000
MAX_ANNOTATOR_COUNT = 10_000
RUN_COUNT, SIMULATED_ITEM_COUNT = 2_000, 200_000
SCORE_VALUES = np.array([-1.0, 0.0, 1.0])
# The standard deviation of annotators' own margins in a published study with 120 participants.
DEFAULT_TASTE_SD = 0.1


@dataclass(frozen=True)
class EffectSize:
    """Win and lose rates as proportions of judgements, and the raters' agreement `kappa`."""

    win_rate: float
    lose_rate: float
    kappa: float

    @property
    def probabilities(self) -> FloatArray:
        """The probability of each of `SCORE_VALUES`."""
        return np.array([self.lose_rate, max(0, 1 - self.win_rate - self.lose_rate), self.win_rate])

    def compute_variance(self, rater_count: int) -> float:
        """Return the variance of an item's mean score over `rater_count` votes."""
        vote_variance = self.win_rate + self.lose_rate - (self.win_rate - self.lose_rate) ** 2
        return vote_variance * (1 + (rater_count - 1) * self.kappa) / rater_count


def compute_t_test_power(
    margin: float, variance: float, degrees_of_freedom: int, level: float
) -> float:
    """Return two-sided power at `level`, by a normal approximation to the noncentral t.
    `variance` is that of the estimated margin."""
    noncentrality = abs(margin) / math.sqrt(max(variance, 1e-18))
    critical_t = special.stdtrit(degrees_of_freedom, 1 - level / 2)
    scale = math.sqrt(1 + critical_t**2 / (2 * degrees_of_freedom))
    upper_tail = special.ndtr((noncentrality - critical_t) / scale)
    return float(upper_tail + special.ndtr((-noncentrality - critical_t) / scale))


@lru_cache(maxsize=8)
def simulate_item_scores(
    effect: EffectSize, rater_counts: tuple[int, ...]
) -> tuple[FloatArray, FloatArray]:
    """Return the possible mean scores of an item and their simulated probabilities.

    A rater copies the item's latent outcome with probability `sqrt(effect.kappa)`, and otherwise
    draws an independent one. Items cycle through `rater_counts`.
    """
    rng, copy_rate = np.random.default_rng(0), math.sqrt(effect.kappa)
    latent = np.eye(3)[rng.choice(3, SIMULATED_ITEM_COUNT, p=effect.probabilities)]
    sizes = np.resize(rater_counts, SIMULATED_ITEM_COUNT)
    votes = rng.multinomial(sizes, copy_rate * latent + (1 - copy_rate) * effect.probabilities)
    scores, counts = np.unique(votes @ SCORE_VALUES / sizes, return_counts=True)
    return scores, counts / SIMULATED_ITEM_COUNT


def compute_power(
    effect: EffectSize, item_count: int, rater_counts: tuple[int, ...], level: float
) -> float:
    """Return the power of `compute_p_values` at `level`. Items cycle through `rater_counts`.

    With few untied items that test includes a sign test, so it is simulated.
    """
    if item_count * (effect.win_rate + effect.lose_rate) >= 2 * MIN_T_TEST_CLUSTERS:
        variance = float(np.mean([*map(effect.compute_variance, rater_counts)]))
        return compute_t_test_power(
            effect.win_rate - effect.lose_rate, variance / item_count, item_count - 1, level
        )
    scores, probabilities = simulate_item_scores(effect, rater_counts)
    run_counts = np.random.default_rng(0).multinomial(item_count, probabilities, RUN_COUNT)
    score_sums = np.array(ClusterSums.from_clusters(scores, np.ones_like(scores)))
    return float(np.mean(compute_p_values(ClusterSums(*score_sums @ run_counts.T)) < level))


def compute_fixed_power(effect: EffectSize, item_count: int, rule: StoppingRule) -> float:
    """Return a fixed design's power at the level of Holm's strictest step."""
    level = rule.error_rate / rule.hypothesis_count
    return compute_power(effect, item_count, (rule.rater_count,), level)


def compute_sequential_power(effect: EffectSize, item_count: int, rule: StoppingRule) -> float:
    """Return the power of the final test alone, a lower bound for the sequential design."""
    level = (1 - rule.early_error_share) * rule.error_rate / rule.hypothesis_count
    rater_counts = (rule.rater_count, *[1] * (AGREEMENT_ITEM_INTERVAL - 1))
    return compute_power(effect, item_count, rater_counts, level)


def find_required_item_count(power: float, power_curve: Callable[[int], float]) -> int | None:
    """Return the smallest item count at which `power_curve` reaches `power`, or None."""
    item_counts = range(MIN_ITEM_COUNT, MAX_ITEM_COUNT + 1)
    index = bisect_left(item_counts, power, key=power_curve)
    return item_counts[index] if index < len(item_counts) else None


def compute_team_power(
    effect: EffectSize, item_count: int, annotator_count: int, taste_sd: float, rule: StoppingRule
) -> float:
    """Return a fixed design's power for a population verdict, if annotators share the work evenly
    and their own margins have the standard deviation `taste_sd`."""
    variance = (
        effect.compute_variance(rule.rater_count) / item_count + taste_sd**2 / annotator_count
    )
    degrees_of_freedom = min(annotator_count, item_count) - 1
    if not degrees_of_freedom:
        return 0.0
    margin, level = effect.win_rate - effect.lose_rate, rule.error_rate / rule.hypothesis_count
    team_power = compute_t_test_power(margin, variance, degrees_of_freedom, level)
    return min(team_power, compute_fixed_power(effect, item_count, rule))


def find_required_annotator_count(
    effect: EffectSize, item_count: int, power: float, taste_sd: float, rule: StoppingRule
) -> int | None:
    """Return the smallest team that reaches `power` on `item_count` items, or None."""
    counts = range(max(2, rule.rater_count), MAX_ANNOTATOR_COUNT + 1)
    index = bisect_left(
        counts,
        power,
        key=lambda count: compute_team_power(effect, item_count, count, taste_sd, rule),
    )
    return counts[index] if index < len(counts) else None


def estimate_judgement_count(effect: EffectSize, item_count: int, rule: StoppingRule) -> int:
    """Estimate a sequential design's mean judgement count with a crowd, by simulating its looks."""
    sizes = np.array([*(size for size in get_look_sizes(rule) if size < item_count), item_count])
    rng, shape = np.random.default_rng(0), (RUN_COUNT, len(sizes))
    counts = rng.multinomial(np.diff(sizes, prepend=0), effect.probabilities, shape).cumsum(axis=1)
    score_sums = np.array(ClusterSums.from_clusters(SCORE_VALUES, np.ones(3)))
    p_values = compute_p_values(ClusterSums(*np.moveaxis(counts @ score_sums.T, -1, 0)))
    is_stopped = p_values < rule.error_rate * get_look_error_share(rule) / rule.hypothesis_count
    is_stopped[:, -1] = True
    mean_item_count = sizes[is_stopped.argmax(axis=1)].mean()
    return round(mean_item_count * compute_judgements_per_item(rule.rater_count))
