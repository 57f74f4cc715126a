"""Character F1 between the annotators of marked spans.

F1 is twice the characters that two annotators both marked, over the sum of what each marked. Both
terms are summed over all units and pairs of annotators before dividing, so a unit on which nobody
marked anything has no weight, and one on which only one annotator did lowers the score. A
character under two spans of one annotator counts twice.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from analysis import bootstrap
from analysis.arrays import (
    FloatArray,
    IntArray,
    Interval,
    divide_or_nan,
    finite_or_none,
    get_group_values,
    sum_by_group,
)


class MarkedSpan(NamedTuple):
    answer: int  # an index into the answers
    start: int
    end: int


class OverlapSums(NamedTuple):
    """For each unit: the numerator and the denominator of F1."""

    shared: FloatArray
    marked: FloatArray

    def add_sums(self, other: OverlapSums) -> OverlapSums:
        return OverlapSums(self.shared + other.shared, self.marked + other.marked)

    @property
    def f1(self) -> float | None:
        return finite_or_none(divide_or_nan(self.shared.sum(), self.marked.sum()))


def count_shared_characters(spans: Iterable[MarkedSpan]) -> int:
    """Return the overlap of one unit's `spans`, summed over the pairs of answers, in one sweep."""
    events = sorted(
        event for answer, start, end in spans for event in ((start, 1, answer), (end, -1, answer))
    )
    depths: Counter[int] = Counter()  # each answer's number of open spans
    answer_counts: Counter[int] = Counter()  # by depth: the answers that are at least so deep
    total = pair_count = previous_offset = 0
    for offset, step, answer in events:
        total += pair_count * (offset - previous_offset)
        previous_offset = offset
        depth = depths[answer] + (step > 0)
        pair_count += answer_counts[depth] if step > 0 else 1 - answer_counts[depth]
        answer_counts[depth] += step
        depths[answer] += step
    return total


def sum_overlaps(unit: IntArray, spans: Iterable[MarkedSpan]) -> OverlapSums:
    """`unit` has the code of each answer, including those without spans."""
    units, answer_counts = unit.tolist(), np.bincount(unit)
    spans_by_unit = defaultdict(list)
    for span in spans:
        spans_by_unit[units[span.answer]].append(span)
    shared, lengths = np.zeros((2, len(answer_counts)))
    for code, unit_spans in spans_by_unit.items():
        if len(unit_spans) > 1:
            shared[code] = 2 * count_shared_characters(unit_spans)
        lengths[code] = sum(span.end - span.start for span in unit_spans)
    return OverlapSums(shared, lengths * (answer_counts - 1))


def bootstrap_f1(sums: OverlapSums, unit: IntArray, cluster: IntArray) -> Interval | None:
    """Resample clusters. `unit` and `cluster` have an element for each answer."""
    is_paired = np.bincount(unit) > 1
    clusters = get_group_values(unit, cluster)[is_paired]
    if len(np.unique(clusters)) < 2:
        return None
    group = bootstrap.pool_clusters(clusters)
    shared, marked = (sum_by_group(group, column[is_paired]) for column in sums)
    weights = bootstrap.draw_weights(len(shared))
    return bootstrap.compute_percentile_interval(divide_or_nan(weights @ shared, weights @ marked))
