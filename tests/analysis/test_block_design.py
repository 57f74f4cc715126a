"""Balanced subsets of systems, and balanced positions."""

import math
import random
from collections import Counter
from itertools import combinations, permutations

import pytest

from analysis.block_design import BlockPlanner, balance_positions
from annotation.permutations import (
    get_permutation,
    get_permutation_index,
    get_slot_permutation_index,
)


@pytest.mark.parametrize(("system_count", "size"), [(4, 3), (9, 8), (10, 5), (13, 5), (30, 4)])
def test_every_pair_meets_about_equally_often(system_count, size):
    systems = list(map(str, range(system_count)))
    planner, meetings = BlockPlanner(size, random.Random(1)), Counter()
    for _ in range(200):
        blocks = list(planner.plan_item(systems))
        assert [len(block) for block in blocks] == [size] * (system_count // size)
        assert max(Counter(name for block in blocks for name in block).values()) == 1
        meetings.update(pair for block in blocks for pair in combinations(sorted(block), 2))
    assert len(meetings) == math.comb(system_count, 2)
    assert max(meetings.values()) - min(meetings.values()) <= 6


def test_positions_are_balanced_at_every_stage():
    counts = Counter()
    orders = list(balance_positions([[["a"], ["b"], ["c"], ["d"], ["e"]]] * 100, random.Random(1)))
    for order in orders:
        counts.update(enumerate(order))
        assert max(counts.values()) - min(counts[cell, 0] for cell in range(5)) <= 1
    assert set(counts.values()) == {20}
    assert len(set(map(tuple, orders))) > 50


def test_permutation_indexes_are_lexicographic():
    for index, permutation in enumerate(permutations(range(4))):
        assert get_permutation(4, index) == get_permutation(4, index + 24) == permutation
        assert get_permutation_index(permutation) == index
    assert get_permutation(8, math.factorial(8) - 1) == (7, 6, 5, 4, 3, 2, 1, 0)


@pytest.mark.parametrize("size", range(2, 9))
def test_slots_form_latin_squares_and_balance_each_pair(size):
    orders = [
        get_permutation(size, get_slot_permutation_index(size, 1, number))
        for number in range(2 * size)
    ]
    assert orders[0] == get_permutation(size, 1)
    assert all(len(set(column)) == size for column in zip(*orders[:size], strict=True))
    precedences = Counter(pair for order in orders for pair in combinations(order, 2))
    assert set(precedences.values()) == {size}
