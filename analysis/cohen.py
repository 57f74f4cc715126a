"""Cohen's kappa for pairs of raters, on the units that both rated."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from analysis.agreement import compute_kappa
from analysis.arrays import FloatArray, IntArray, count_groups, divide_or_nan, finite_or_none
from analysis.ratings import Ratings

OVERLAPS_PER_BLOCK = 250_000


class CohenKappa(NamedTuple):
    first_rater: int
    second_rater: int
    shared_unit_count: int
    agreement: float
    kappa: float | None
    weighted_kappa: float | None  # with quadratic weights on the scale values


def compute_pairwise_kappas(
    ratings: Ratings, min_overlap: int, limit: int
) -> tuple[list[CohenKappa], int]:
    """Return kappas for the `limit` rater pairs with the most shared units, and the pair count.

    Only pairs that share at least `min_overlap` units are considered or counted.
    """
    shape = (count_groups(ratings.rater), count_groups(ratings.unit))
    label_matrix = csr_array((ratings.label + 1, (ratings.rater, ratings.unit)), shape=shape)
    incidence = (label_matrix > 0).astype(np.int32)
    incidence = incidence.multiply((np.diff(incidence.indptr) >= min_overlap)[:, None]).tocsr()
    incidence.eliminate_zeros()
    top_pairs, pair_count = np.empty((0, 3), np.int64), 0
    for pairs in iterate_overlaps(incidence, min_overlap):
        pair_count += len(pairs)
        if len(top_pairs) == limit > 0:  # ties go to lower rater codes, so to earlier blocks
            pairs = pairs[pairs[:, 2] > top_pairs[-1, 2]]
        pairs = np.concatenate([top_pairs, pairs])
        top_pairs = pairs[np.lexsort((pairs[:, 1], pairs[:, 0], -pairs[:, 2]))[:limit]]
    rater_pairs = top_pairs[:, :2].tolist()
    return [compare_raters(label_matrix, ratings.values, pair) for pair in rater_pairs], pair_count


def iterate_overlaps(incidence: csr_array, min_overlap: int) -> Iterator[IntArray]:
    """Yield (first rater, second rater, shared unit count) rows, for one block of raters at a time.

    `incidence` is a 0/1 matrix with shape (raters, units). Its full product with its transpose is
    quadratic in the number of raters.
    """
    by_unit, rater_count = incidence.T.tocsr(), incidence.shape[0]
    max_pair_counts = np.minimum(incidence @ np.diff(by_unit.indptr).astype(np.int64), rater_count)
    starts = np.unique(max_pair_counts.cumsum() // OVERLAPS_PER_BLOCK, return_index=True)[1]
    for start, stop in pairwise([*starts.tolist(), rater_count]):
        overlap = (incidence[start:stop] @ by_unit).tocoo()
        first_rater = overlap.row.astype(np.int64) + start
        mask = (first_rater < overlap.col) & (overlap.data >= min_overlap)
        yield np.column_stack([first_rater[mask], overlap.col[mask], overlap.data[mask]])


def compare_raters(label_matrix: csr_array, values: FloatArray, raters: list[int]) -> CohenKappa:
    """Compute the kappas of two `raters`. `label_matrix[rater, unit]` is the label code plus 1."""
    rows = [slice(label_matrix.indptr[rater], label_matrix.indptr[rater + 1]) for rater in raters]
    units_a, units_b = (label_matrix.indices[row] for row in rows)
    _, *indices = np.intersect1d(units_a, units_b, assume_unique=True, return_indices=True)
    labels = [label_matrix.data[row][index] - 1 for row, index in zip(rows, indices, strict=True)]
    unit_count, observed = len(labels[0]), float((labels[0] == labels[1]).mean())
    counts_a, counts_b = (np.bincount(codes, minlength=len(values)) for codes in labels)
    kappa = compute_kappa(observed, counts_a @ counts_b / unit_count**2)
    weighted_kappa = compute_quadratic_kappa(values[labels[0]], values[labels[1]])
    return CohenKappa(raters[0], raters[1], unit_count, observed, kappa, weighted_kappa)


def compute_quadratic_kappa(x: FloatArray, y: FloatArray) -> float | None:
    """Return quadratically weighted kappa for two raters' scale values on the same units."""
    expected_disagreement = x.var() + y.var() + (x.mean() - y.mean()) ** 2
    return finite_or_none(1 - divide_or_nan(((x - y) ** 2).mean(), expected_disagreement))
