"""Krippendorff's alpha and its cluster bootstrap interval."""

from typing import Literal

import numpy as np
lazy import krippendorff
lazy from scipy import sparse

from analysis import arrays
from analysis.arrays import FloatArray, IntArray, Interval, divide_or_nan, finite_or_none
from analysis.bootstrap import compute_percentile_interval, iterate_weight_batches, pool_clusters
from analysis.continuous_alpha import MomentTable
from analysis.ratings import Ratings

MeasurementLevel = Literal["nominal", "ordinal", "interval", "ratio"]
MEASUREMENT_LEVELS: tuple[MeasurementLevel, ...] = ("nominal", "ordinal", "interval", "ratio")
# The `krippendorff` package allocates several dense (units, labels, labels) arrays.
MAX_DENSE_CELLS = 1_000_000
MAX_DISCRETE_LABEL_COUNT = 500  # with more, no array has a cell for each pair of labels


def compute_alpha(ratings: Ratings, level: MeasurementLevel) -> float | None:
    """Return alpha at `level`, or None if the pairable units have fewer than two labels."""
    counts = ratings.label_counts[ratings.pairable_units]
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        return None
    unit_count, label_count = counts.shape
    if unit_count * label_count**2 > MAX_DENSE_CELLS:
        table = build_table(ratings, np.zeros(unit_count, np.int64), [level])
        return finite_or_none(table.compute_alphas(np.ones((1, 1)), level)[0])
    dense_counts = counts.toarray().astype(np.int64)
    alpha = krippendorff.alpha(
        value_counts=dense_counts, value_domain=ratings.values, level_of_measurement=level
    )
    return finite_or_none(alpha)


def bootstrap_intervals(ratings: Ratings, levels: list[MeasurementLevel]) -> list[Interval | None]:
    """Return a 95% cluster bootstrap interval of alpha for each of `levels`, None if undefined."""
    unit_cluster = arrays.get_group_values(ratings.unit, ratings.cluster)
    group = pool_clusters(unit_cluster[ratings.pairable_units])
    if (group_count := arrays.count_groups(group)) < 2:
        return [None] * len(levels)
    table = build_table(ratings, group, levels)
    batches = list(iterate_weight_batches(group_count, table.cells_per_resample))
    estimates = ([table.compute_alphas(weights, level) for weights in batches] for level in levels)
    return [compute_percentile_interval(np.concatenate(alphas)) for alphas in estimates]


def build_table(
    ratings: Ratings, group: IntArray, levels: list[MeasurementLevel]
) -> CoincidenceTable | MomentTable:
    is_continuous = len(ratings.values) > MAX_DISCRETE_LABEL_COUNT and "nominal" not in levels
    return (MomentTable if is_continuous else CoincidenceTable)(ratings, group)


class CoincidenceTable:
    """Krippendorff's coincidence matrix for each group of units, additive across groups.

    `marginals` has shape (labels, groups). `disagreements` has shape (label pairs, groups), and
    its row `i` sums both off-diagonal cells of `low_labels[i]` and `high_labels[i]`.
    """

    def __init__(self, ratings: Ratings, group: IntArray) -> None:
        """`group` has one code for each of `ratings.pairable_units`."""
        self.values = ratings.values
        label_count, group_count = len(ratings.values), arrays.count_groups(group)
        counts = ratings.label_counts[ratings.pairable_units].tocoo()
        entry_group = group[counts.row]
        self.marginals = sparse.csr_array(
            (counts.data, (counts.col, entry_group)), shape=(label_count, group_count)
        )

        weights = counts.data / (ratings.unit_sizes[ratings.pairable_units] - 1)[counts.row]
        weighted_counts = sparse.csr_array(
            (weights, (entry_group * label_count + counts.col, counts.row)),
            shape=(group_count * label_count, len(group)),
        )
        cells = (weighted_counts @ counts).tocoo()
        cell_group, cell_label = np.divmod(cells.row.astype(np.int64), label_count)
        is_above_diagonal = cell_label < cells.col
        pair_codes = (cell_label * label_count + cells.col)[is_above_diagonal]
        label_pairs, cell_pair = np.unique(pair_codes, return_inverse=True)
        self.low_labels, self.high_labels = np.divmod(label_pairs, label_count)
        self.disagreements = sparse.csr_array(
            (2 * cells.data[is_above_diagonal], (cell_pair, cell_group[is_above_diagonal])),
            shape=(len(label_pairs), group_count),
        )

    @property
    def cells_per_resample(self) -> int:
        return len(self.low_labels) + len(self.values)

    def compute_alphas(self, weights: FloatArray, level: MeasurementLevel) -> FloatArray:
        """Return alpha for each row of `weights`, which has shape (resamples, groups)."""
        if level != "ordinal":
            return self.apply_distances(weights, compute_label_distances(self.values, level))
        marginals, disagreements = self.sum_groups(weights)
        rating_counts = marginals.sum(axis=1)
        ranks = marginals.cumsum(axis=1) - marginals / 2 - rating_counts[:, None] / 2
        distances = (ranks[:, self.low_labels] - ranks[:, self.high_labels]) ** 2
        observed = (disagreements * distances).sum(axis=1)
        expected = 2 * rating_counts * (marginals * ranks**2).sum(axis=1)
        return 1 - divide_or_nan(observed * (rating_counts - 1), expected)

    def apply_distances(self, weights: FloatArray, distances: FloatArray) -> FloatArray:
        """Return alpha for each row of `weights`, given `distances` of shape (labels, labels)."""
        marginals, disagreements = self.sum_groups(weights)
        observed = disagreements @ distances[self.low_labels, self.high_labels]
        expected = (marginals @ distances * marginals).sum(axis=1)
        return 1 - divide_or_nan(observed * (marginals.sum(axis=1) - 1), expected)

    def sum_groups(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        return (self.marginals @ weights.T).T, (self.disagreements @ weights.T).T


def compute_label_distances(values: FloatArray, level: MeasurementLevel) -> FloatArray:
    """Return the nominal, interval or ratio difference function, with shape (labels, labels)."""
    differences = values[:, None] - values
    if level == "nominal":
        return (differences != 0).astype(float)
    if level == "ratio":
        return np.nan_to_num(divide_or_nan(differences, values[:, None] + values)) ** 2
    return (differences / np.ptp(values)) ** 2 if len(values) > 1 else differences
