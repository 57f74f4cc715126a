"""Display orders of a task's responses, stored as indexes into their lexicographic sequence."""

import math
from collections.abc import Sequence
from functools import lru_cache


@lru_cache(maxsize=2**12)
def get_permutation(response_count: int, permutation_index: int) -> Sequence[int]:
    """Return the responses' positions in display order. Index 0 is the stored order.

    The index is taken modulo the number of permutations, so a uniform index for one
    `response_count` is also uniform for every smaller one.
    """
    remaining = list(range(response_count))
    return tuple(
        remaining.pop(permutation_index // math.factorial(count - 1) % count)
        for count in range(response_count, 0, -1)
    )


def get_permutation_index(permutation: Sequence[int]) -> int:
    """The inverse of `get_permutation`."""
    return sum(
        sum(later < position for later in permutation[index + 1 :])
        * math.factorial(len(permutation) - index - 1)
        for index, position in enumerate(permutation)
    )


def get_williams_row(size: int, row_number: int) -> list[int]:
    """Return a row of a Williams design, a Latin square in which each element also precedes each
    other equally often. An odd `size` takes two squares for that, the second one mirrored.

    Each odd row is the reverse of the row before it, or for an odd `size` close to that.
    """
    square_number, number = divmod(row_number, size)
    shift = number // 2 + number % 2 * math.ceil(size / 2)
    row = [(shift + ((index + 1) // 2) * (1 if index % 2 else -1)) % size for index in range(size)]
    return row[::-1] if size % 2 and square_number % 2 else row


@lru_cache(maxsize=2**12)
def get_slot_permutation_index(response_count: int, first_index: int, slot_number: int) -> int:
    """Return the permutation index of a task's answer slot, given that of its slot 0. Each run of
    `response_count` slots displays every response once at every position."""
    if response_count < 2:
        return 0
    first_row, row = (get_williams_row(response_count, number) for number in (0, slot_number))
    positions = dict(zip(first_row, get_permutation(response_count, first_index), strict=True))
    return get_permutation_index([positions[element] for element in row])
