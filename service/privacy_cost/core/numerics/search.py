"""The bounded search behind every inverse."""

from collections.abc import Callable

import numpy as np

from .arrays import Array


def threshold(
    holds: Callable[[Array], Array], low: Array, high: Array, *, points: int = 16, precision: float = 1e-10
) -> Array:
    """The smallest x in [low, high] from which `holds` stays true, approached from above.

    `holds` gets candidates along a new first axis and is taken to be true at `high`. The answer is always
    a point where it was true, or `high`, and lies within `precision` × (high − low) of a false one.
    """
    steps = np.arange(1, points).reshape(-1, *[1] * np.ndim(low))
    for _ in range(int(np.ceil(-np.log(precision) / np.log(points)))):
        step = (high - low) / points
        last_false = np.where(holds(low + steps * step), 0, steps).max(axis=0)
        high = np.where(last_false == points - 1, high, low + (last_false + 1) * step)
        low = low + last_false * step
    return high


def crossing(rising: Callable[[float], float], low: float, high: float, precision: float = 1e-9) -> float:
    """Where a function that is at least 0 at `high` reaches 0, approached from above by the Illinois method."""
    at_low, at_high, moved = rising(low), rising(high), 0
    for _ in range(60):
        if at_low >= 0 or at_high <= precision or high - low <= precision:
            break
        middle = (low * at_high - high * at_low) / (at_high - at_low)
        if (value := rising(middle)) >= 0:
            high, at_high, at_low, moved = middle, value, at_low / (1 + (moved > 0)), 1
        else:
            low, at_low, at_high, moved = middle, value, at_high / (1 + (moved < 0)), -1
    return low if at_low >= 0 else high
