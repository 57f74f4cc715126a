"""Shortening a prompt until it fits a model's context window."""

from collections.abc import Callable

from inference.backends.base import WindowCheck
from inference.completions import Messages


def find_longest_fit(
    build_messages: Callable[[int], Messages], max_removals: int, fits_window: WindowCheck
) -> Messages | None:
    """Find the fewest removals that pass `fits_window`, by binary search. 0 is known to fail."""
    low, high = 0, max_removals
    if not fits_window(build_messages(high)):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fits_window(build_messages(middle)) else (middle, high)
    return build_messages(high)
