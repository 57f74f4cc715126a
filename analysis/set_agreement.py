"""Krippendorff's alpha for sets of labels, with the MASI distance (Passonneau, 2006)."""

import numpy as np

from analysis import arrays
from analysis.alpha import CoincidenceTable
from analysis.arrays import BoolArray, FloatArray, Interval
from analysis.bootstrap import compute_percentile_interval, iterate_weight_batches, pool_clusters
from analysis.ratings import Ratings

MAX_DISTINCT_SET_COUNT = 2_000  # the distance matrix has a cell for each pair


def compute_masi_distances(sets: BoolArray) -> FloatArray:
    """Return the distance between each two rows of `sets`, which has a column for each label."""
    shared = sets.astype(float) @ sets.T
    sizes = sets.sum(axis=1)
    union = sizes[:, None] + sizes - shared
    is_subset = shared == np.minimum(sizes[:, None], sizes)
    similarity = shared / np.maximum(union, 1) * np.where(is_subset, 2 / 3, 1 / 3)
    return np.where(shared == union, 0, 1 - similarity)


def estimate_set_alpha(ratings: Ratings, sets: BoolArray) -> tuple[float | None, Interval | None]:
    """Return alpha and its cluster bootstrap interval. `ratings.label` indexes rows of `sets`."""
    unit_cluster = arrays.get_group_values(ratings.unit, ratings.cluster)
    group = pool_clusters(unit_cluster[ratings.pairable_units])
    table, distances = CoincidenceTable(ratings, group), compute_masi_distances(sets)
    group_count = arrays.count_groups(group)
    alpha = arrays.finite_or_none(table.apply_distances(np.ones((1, group_count)), distances)[0])
    if group_count < 2:
        return alpha, None
    batches = iterate_weight_batches(group_count, table.cells_per_resample)
    alphas = [table.apply_distances(weights, distances) for weights in batches]
    return alpha, compute_percentile_interval(np.concatenate(alphas))
