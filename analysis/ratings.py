"""The input of the agreement coefficients: labels that raters gave to units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy import sparse

from analysis.arrays import FloatArray, IntArray, count_groups, divide_or_nan


@dataclass(frozen=True)
class Ratings:
    """Parallel columns of integer codes, one row per rating. `(unit, rater)` is unique."""

    unit: IntArray
    rater: IntArray
    label: IntArray
    cluster: IntArray  # shared by units that are not independent
    values: FloatArray  # shape (labels,): the ascending scale value of each label code

    @cached_property
    def label_counts(self) -> sparse.csr_array:
        """Rating counts with shape (units, labels)."""
        shape = (count_groups(self.unit), len(self.values))
        return sparse.csr_array((np.ones(len(self.unit)), (self.unit, self.label)), shape=shape)

    @cached_property
    def unit_sizes(self) -> IntArray:
        """The number of ratings of each unit."""
        return np.bincount(self.unit)

    @cached_property
    def unit_agreement(self) -> FloatArray:
        """The proportion of each unit's rating pairs that agree; NaN if it has no pair."""
        agreeing_counts = self.label_counts.power(2).sum(axis=1) - self.unit_sizes
        return divide_or_nan(agreeing_counts, self.unit_sizes * (self.unit_sizes - 1.0))

    @cached_property
    def pairable_units(self) -> IntArray:
        """The codes of units with at least two ratings."""
        return np.flatnonzero(self.unit_sizes > 1)

    def add_mirrored_units(self, mirrored_labels: IntArray) -> Ratings:
        """Return a copy that repeats each unit with labels mapped through `mirrored_labels`."""
        return Ratings(
            np.concatenate([self.unit, self.unit + count_groups(self.unit)]),
            np.tile(self.rater, 2),
            np.concatenate([self.label, mirrored_labels[self.label]]),
            np.tile(self.cluster, 2),
            self.values,
        )
