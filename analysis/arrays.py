"""Array type aliases, integer encoding of columns, and grouped reductions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
Interval = tuple[float, float]
MAX_LOOKUP_RATIO = 8  # of a lookup table's length to the number of rows


class EncodedColumn(NamedTuple):
    """A categorical column in which row `i` has the value `names[codes[i]]`."""

    codes: IntArray
    names: list[Any]

    def get_name(self, row: int) -> Any:
        return self.names[self.codes[row]]

    def select_rows(self, rows: IntArray) -> EncodedColumn:
        """Return `rows`, without the names that none of them has."""
        codes = self.codes[rows]
        used_codes = np.flatnonzero(np.bincount(codes)).tolist()
        return EncodedColumn(renumber_codes(codes), [self.names[code] for code in used_codes])


def encode_column(values: Sequence[Any]) -> EncodedColumn:
    """Encode `values` as integers. Names are sorted, so codes do not depend on row order."""
    names = sorted(set(values))
    code_by_name = {name: code for code, name in enumerate(names)}
    codes = np.fromiter(map(code_by_name.__getitem__, values), np.int64, len(values))
    return EncodedColumn(codes, names)


def renumber_codes(codes: IntArray) -> IntArray:
    """Map `codes` to consecutive integers from 0, preserving their order."""
    code_count = count_groups(codes)
    if not 0 < code_count <= MAX_LOOKUP_RATIO * len(codes) or codes.min() < 0:
        return np.unique(codes, return_inverse=True)[1]
    is_used = np.zeros(code_count, bool)  # a lookup table is faster than a sort
    is_used[codes] = True
    return np.cumsum(is_used)[codes] - 1


def combine_codes(first: IntArray, second: IntArray) -> IntArray:
    """Return one consecutive code for each distinct `(first[i], second[i])`."""
    return renumber_codes(first * count_groups(second) + second)


def count_groups(codes: IntArray) -> int:
    """Return the largest code plus one, or 0 if `codes` is empty."""
    return int(codes.max(initial=-1)) + 1


def get_group_values(group: IntArray, values: NDArray[Any]) -> NDArray[Any]:
    """Return one value per group code. `values` must be constant within each group."""
    group_values = np.zeros(count_groups(group), values.dtype)
    group_values[group] = values
    return group_values


def sum_by_group(group: IntArray, values: NDArray[Any], min_length: int = 0) -> FloatArray:
    """Return the sum of `values` for each group code, padded with zeros to `min_length`."""
    return np.bincount(group, values, min_length).astype(float, copy=False)


def split_rows_by_group(group: IntArray) -> list[IntArray]:
    """Return the ascending row indices of each group code."""
    order = np.argsort(group, kind="stable")
    return np.split(order, np.cumsum(np.bincount(group))[:-1]) if len(group) else []


def divide_or_nan(numerator: Any, denominator: Any) -> Any:
    """Divide elementwise, giving NaN where `denominator` is within 1e-12 of zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.abs(denominator) > 1e-12, np.divide(numerator, denominator), np.nan)


def finite_or_none(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
