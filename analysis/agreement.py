"""Multi-rater agreement other than Krippendorff's alpha: raw, Fleiss' kappa and Gwet's AC1."""

from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from analysis.arrays import FloatArray, IntArray, divide_or_nan, finite_or_none, sum_by_group
from analysis.ratings import Ratings


class FleissKappa(NamedTuple):
    kappa: float | None
    unit_count: int
    ratings_per_unit: int


def compute_raw_agreement(ratings: Ratings) -> float | None:
    """Return the mean proportion of agreeing rating pairs, or None without a pairable unit."""
    proportions = ratings.unit_agreement[ratings.pairable_units]
    return float(proportions.mean()) if len(proportions) else None


def compute_kappa(observed: float, expected: float) -> float | None:
    """Correct the `observed` agreement for the agreement `expected` by chance."""
    return finite_or_none(divide_or_nan(observed - expected, 1 - expected))


def compute_fleiss_kappa(ratings: Ratings) -> FleissKappa:
    """Compute Fleiss' kappa on the units with the modal number of ratings (the larger if tied)."""
    if not len(ratings.pairable_units):
        return FleissKappa(None, 0, 0)
    size_counts = np.bincount(ratings.unit_sizes[ratings.pairable_units])
    modal_size = int(np.flatnonzero(size_counts == size_counts.max())[-1])
    is_included = ratings.unit_sizes == modal_size
    labels = ratings.label[is_included[ratings.unit]]
    expected = ((np.bincount(labels) / len(labels)) ** 2).sum()
    kappa = compute_kappa(ratings.unit_agreement[is_included].mean(), expected)
    return FleissKappa(kappa, int(is_included.sum()), modal_size)


def compute_gwet_ac1(ratings: Ratings) -> float | None:
    """Compute Gwet's AC1, counting only the labels that occur as categories."""
    observed = compute_raw_agreement(ratings)
    weights = 1 / ratings.unit_sizes[ratings.unit]
    prevalence = sum_by_group(ratings.label, weights) / np.count_nonzero(ratings.unit_sizes)
    if observed is None or (category_count := np.count_nonzero(prevalence)) < 2:
        return None
    return compute_kappa(observed, (prevalence * (1 - prevalence)).sum() / (category_count - 1))


def compute_confusion_matrix(ratings: Ratings) -> FloatArray:
    """Count ordered pairs of ratings of the same unit. The shape is (labels, labels)."""
    counts = ratings.label_counts
    return (counts.T @ counts - sparse.diags_array(counts.sum(axis=0))).toarray()


def compute_rater_agreement(ratings: Ratings, rater_count: int) -> FloatArray:
    """Return, per rater, the mean proportion of a unit's other raters who gave the same label.

    The shape is (rater_count,), with NaN for a rater who shares no unit.
    """
    is_pairable = ratings.unit_sizes[ratings.unit] > 1
    unit, rater = ratings.unit[is_pairable], ratings.rater[is_pairable]
    if not len(unit):
        return np.full(rater_count, np.nan)
    match_counts = ratings.label_counts[unit, ratings.label[is_pairable]] - 1
    totals = sum_by_group(rater, match_counts / (ratings.unit_sizes[unit] - 1), rater_count)
    return divide_or_nan(totals, np.bincount(rater, minlength=rater_count))


def find_disputed_units(ratings: Ratings, is_ordered: bool, limit: int) -> IntArray:
    """Return up to `limit` unit codes by descending disagreement, then by number of ratings.

    Disagreement is the sample variance of the scale values if `is_ordered`, and otherwise the
    proportion of rating pairs that differ.
    """
    units = np.flatnonzero(ratings.unit_agreement < 1)
    sizes, disagreement = ratings.unit_sizes[units], 1 - ratings.unit_agreement[units]
    if is_ordered:
        counts = ratings.label_counts[units]
        sum_of_squares = counts @ ratings.values**2 - (counts @ ratings.values) ** 2 / sizes
        disagreement = sum_of_squares / (sizes - 1)
    return units[np.lexsort((-sizes, -disagreement.round(9)))[:limit]]
