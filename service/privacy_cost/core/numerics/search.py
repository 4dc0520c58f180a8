"""The bounded searches behind every inverse."""

from collections.abc import Callable

import numpy as np

from .arrays import Array, divide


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
    at_low = rising(low)
    at_high = rising(high)
    moved = 0
    for _ in range(60):
        if at_low >= 0 or at_high <= precision or high - low <= precision:
            break
        middle = (low * at_high - high * at_low) / (at_high - at_low)
        value = rising(middle)
        if value >= 0:
            high = middle
            at_high = value
            if moved > 0:
                at_low /= 2
            moved = 1
        else:
            low = middle
            at_low = value
            if moved < 0:
                at_high /= 2
            moved = -1
    return low if at_low >= 0 else high


# Around the estimate of a root, as parts of its bracket; and across the bracket, for a function that jumps.
_NEAR = np.array([-(2.0**-4), -(2.0**-10), -(2.0**-20), 2.0**-20, 2.0**-10, 2.0**-4])
_ACROSS = np.linspace(0, 1, 5)


def last_root(falling: Callable[[Array], Array], guess: Array, highest: float, precision: float) -> Array:
    """For each entry, the x in [0, highest] from which `falling` stays at or below 0; `highest` if there is none.

    `falling` gets candidates along a new first axis. A smooth one takes about three rounds of the secant method.
    """
    low = np.zeros(guess.size)
    high = np.full(guess.size, highest)
    root = guess.ravel().clip(0, highest)
    entries = np.arange(guess.size)
    while (high - low).max(initial=0) > precision:
        width = high - low
        near = np.minimum(np.maximum(root + _NEAR[:, None] * width, low), high)
        points = np.sort(np.concatenate([near, low + _ACROSS[:, None] * width]), axis=0)
        values = np.maximum(falling(points.reshape(-1, *guess.shape)), -1e100).reshape(points.shape)
        below = (np.arange(1, len(points) + 1)[:, None] * (values > 0)).max(axis=0)
        before = np.maximum(below - 1, 0)
        after = np.minimum(below, len(points) - 1)
        low = points[before, entries]
        high = points[after, entries]
        at_low = values[before, entries]
        root = low + (high - low) * divide(at_low, at_low - values[after, entries], 0.0)
    return root.reshape(guess.shape)
