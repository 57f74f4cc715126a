"""Position bias: whether raters prefer the response on the left."""

from typing import NamedTuple

import numpy as np

from analysis.arrays import BoolArray, IntArray, Interval, count_groups, divide_or_nan, sum_by_group
from analysis.comparison import LOSE, WIN, Votes

Z_95 = 1.959963984540054  # the 0.975 quantile of the standard normal distribution


class PositionEffect(NamedTuple):
    left_count: int
    right_count: int
    interval: Interval  # of the left share
    expected_left_share: float  # without bias: 0.5, unless the better system's sides are unbalanced


def estimate_effect(
    votes: Votes, is_a_left: BoolArray, screen: IntArray | None = None
) -> PositionEffect | None:
    """Estimate position bias from untied votes. `is_a_left` has one entry per vote, as does
    `screen`, whose code is shared by the votes of one answer.

    Only pairs with untied votes in both orientations are used, because position and quality are
    confounded in the others. Return None if there is no such pair.
    """
    is_untied, is_win = np.isin(votes.outcome, [WIN, LOSE]), votes.outcome == WIN
    cell, cell_count = 2 * votes.pair + is_a_left, 2 * count_groups(votes.pair)
    win_counts = sum_by_group(cell, is_win, cell_count)
    cell_win_rates = divide_or_nan(win_counts, sum_by_group(cell, is_untied, cell_count))
    win_rates = cell_win_rates.reshape(-1, 2).mean(axis=1)[votes.pair]
    is_used = is_untied & np.isfinite(win_rates)
    if not is_used.any():
        return None
    is_left = (is_win == is_a_left)[is_used]
    expected = np.where(is_a_left, win_rates, 1 - win_rates)[is_used].mean()
    rater = np.arange(len(is_left)) if votes.rater is None else votes.rater[is_used]
    design_effect = compute_design_effect(is_left, rater)
    if screen is not None and np.bincount(screen[is_used]).max() > 1:
        # A few raters are too few clusters to reveal the dependence within a screen.
        design_effect = max(design_effect, compute_design_effect(is_left, screen[is_used]))
    interval = compute_wilson_interval(float(is_left.mean()), len(is_left) / design_effect)
    return PositionEffect(int(is_left.sum()), int((~is_left).sum()), interval, float(expected))


def compute_design_effect(is_success: BoolArray, cluster: IntArray) -> float:
    """Return the factor, at least 1, by which clustering inflates the variance of a share."""
    share, cluster_count = float(is_success.mean()), np.count_nonzero(np.bincount(cluster))
    if cluster_count < 2 or share in (0, 1):
        return 1.0
    residuals = sum_by_group(cluster, is_success - share)
    clustered_variance = (residuals**2).sum() * cluster_count / (cluster_count - 1)
    return max(1.0, float(clustered_variance) / (len(is_success) * share * (1 - share)))


def compute_wilson_interval(share: float, sample_size: float) -> Interval:
    """Return Wilson's 95% interval, for an effective `sample_size`."""
    denominator = sample_size + Z_95**2
    centre = (share * sample_size + Z_95**2 / 2) / denominator
    half_width = Z_95 * (sample_size * share * (1 - share) + Z_95**2 / 4) ** 0.5 / denominator
    return max(0.0, centre - half_width), min(1.0, centre + half_width)
