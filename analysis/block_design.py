"""Balanced incomplete block designs: which systems share a task, and at which positions."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

lazy import numpy as np
lazy from scipy.optimize import linear_sum_assignment


class BlockPlanner:
    """Chooses subsets of systems greedily, so that every pair meets about equally often."""

    def __init__(self, block_size: int, rng: random.Random) -> None:
        self.block_size, self.rng = block_size, rng
        # Symmetric. The diagonal counts the blocks of each system.
        self.meeting_counts: dict[str, Counter[str]] = defaultdict(Counter)

    def record_block(self, block: Collection[str]) -> None:
        for system in block:
            self.meeting_counts[system].update(block)

    def choose_block(self, first_candidates: Sequence[str], candidates: Sequence[str]) -> list[str]:
        """Start from the least used of `first_candidates`, and keep adding the candidate that has
        met the chosen systems least. Ties are broken at random."""
        counts = self.meeting_counts
        block = [min(first_candidates, key=lambda name: counts[name][name] + self.rng.random())]
        costs = {name: self.rng.random() for name in candidates if name != block[0]}
        while costs and len(block) < self.block_size:
            for name in costs:
                costs[name] += counts[block[-1]][name]
            block.append(min(costs, key=costs.__getitem__))
            del costs[block[-1]]
        self.record_block(block)
        return block

    def plan_item(
        self, systems: Sequence[str], shown: Collection[str] = (), required: Collection[str] = ()
    ) -> Iterator[list[str]]:
        """Yield the new blocks of an item that has responses from `systems`.

        An item with no `shown` system gets as many disjoint blocks as it can fill, at least one.
        Further blocks are added until each of its `required` systems is shown.
        """
        unshown = [name for name in systems if name not in shown]
        disjoint_count = 0 if shown else max(1, len(systems) // self.block_size)
        while len(systems) > 1:
            missing = [name for name in unshown if name in required]
            if not missing and disjoint_count <= 0:
                return
            block = self.choose_block(
                missing or unshown, unshown if disjoint_count > 0 else systems
            )
            unshown = [name for name in unshown if name not in block]
            disjoint_count -= 1
            yield block


def balance_positions(
    tasks: Iterable[Sequence[Sequence[str]]], rng: random.Random
) -> Iterator[list[int]]:
    """Yield a display order for each task, which lists the systems behind each of its responses.

    Each order is the assignment that puts the systems where they have been least often, among
    tasks of that size. Ties are broken at random, so the orders have no pattern to learn.
    """
    generator = np.random.default_rng(rng.getrandbits(64))
    position_counts: dict[tuple[str, int], list[int]] = {}
    for responses in tasks:
        size = len(responses)
        rows = [
            [position_counts.setdefault((system, size), [0] * size) for system in systems]
            for systems in responses
        ]
        costs = np.array([list(map(sum, zip(*counts, strict=True))) for counts in rows])
        _, order = linear_sum_assignment(costs.T + generator.random((size, size)) / size)
        for position, index in enumerate(order):
            for counts in rows[index]:
                counts[position] += 1
        yield order.tolist()
