"""Sensitivity analysis for pairwise votes that come from best-worst choices.

A screen does not order two middle responses, and those pairs are not missing at random. Scoring
them 0 penalizes a system with rare failures, and so does dropping them. They are therefore imputed
twice: from the pairs that only a best choice ordered, and from those that only a worst choice did.
"""

import numpy as np

from analysis.arrays import FloatArray, IntArray, divide_or_nan, sum_by_group

# How many of a pair's two responses were middle ones, and which end of the screen ordered them.
NO_MIDDLE, BEST_AND_MIDDLE, MIDDLE_AND_WORST, BOTH_MIDDLE = range(4)


def impute_middle_pairs(
    scores: FloatArray, weights: FloatArray, pair: IntArray, pattern: IntArray, donor_pattern: int
) -> FloatArray:
    """Return scores whose mean, for each `pair` of systems, is what it would be if the votes with
    `BOTH_MIDDLE` had the mean of those with `donor_pattern`.

    The donors are weighted up, so that the variance reflects their number. If there is none, the
    missing votes all go against the leader.
    """
    is_donor, is_missing = pattern == donor_pattern, pattern == BOTH_MIDDLE
    ratios = divide_or_nan(*(sum_by_group(pair, weights * mask) for mask in (is_missing, is_donor)))
    leaders = np.sign(sum_by_group(pair, weights * scores))[pair]
    worst_case = np.where(is_missing, -leaders, scores)
    return np.where(np.isnan(ratios[pair]), worst_case, scores * (1 + is_donor * ratios[pair]))
