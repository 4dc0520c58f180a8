"""Tipping points: the smallest value of a sensitivity option at which a pass is lost."""

from collections.abc import Callable, Collection
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..inference.verdict import Tolerance, along_grid
from ..numerics.arrays import Array, divide
from .audit import Audit
from .gaps import Gaps
from .spec import MAX_MISREPORT
from .widening import Widening

MAX_RESPONSE_RATIO = 100.0
_RESPONSE_RATIOS = np.append(1, 1 + np.geomspace(0.02, MAX_RESPONSE_RATIO - 1, 9))
_MISREPORTS = np.append(0, np.geomspace(0.002, MAX_MISREPORT, 9))
_REFINED = np.linspace(0, 1, 13)
_MOST_REFINEMENTS = 3
_DECIMALS = 4
# A large audit goes through the grid in parts, each of about so many numbers.
_MOST_NUMBERS = 1_000_000


class TippingPoints(NamedTuple):
    """For each data set. Either is None if it was not sought, and infinite where there is no pass."""

    response_ratio: Any = None
    misreport: Any = None


def tipping_points(
    judged: Collection[Gaps[Any] | Widening],
    tolerance: Tolerance,
    passed: Array,
    of_nonresponse: bool,
    of_misreporting: bool,
) -> TippingPoints:
    """Each with the other option as it was given. `passed` has the batch's shape."""
    if not passed.any():
        return TippingPoints()
    tolerance = along_grid(tolerance)
    first = next(iter(judged))
    strata = (1,) * (first.weighted.sums.g.ndim - 1 - passed.ndim)
    size = first.weighted.sums.g.size * (len(first.weighted.groups) + len(first.contrast.judged[0]))

    def search(excess_of: Callable[[Any, Array], Array], grid: Array) -> Array:
        def excess(values: Array) -> Array:
            each = [excess_of(gaps, values.reshape(*values.shape, *strata)) for gaps in judged]
            return np.asarray(np.max(each, axis=0).reshape(*values.shape, -1).max(axis=-1))

        return np.where(passed, _first_loss(excess, grid, passed.shape, max(_MOST_NUMBERS // size, 1)), np.inf)

    def under_nonresponse(audit: Audit | Widening, ratios: Array) -> Array:
        return audit.pass_excess_at(tolerance, ratios)

    def under_misreporting(gaps: Gaps[Any] | Widening, shares: Array) -> Array:
        return gaps.misreported(shares).pass_excess(tolerance)

    return TippingPoints(
        search(under_nonresponse, _RESPONSE_RATIOS) if of_nonresponse else None,
        search(under_misreporting, _MISREPORTS) if of_misreporting else None,
    )


class _Step(NamedTuple):
    """For each data set, the step of a grid in which its pass is lost."""

    low: Array
    high: Array
    crossing: Array
    """By linear interpolation."""
    is_bent: Array
    """Whether the excess rises unlike in the step beside it, so that the interpolation may be off."""


def _first_loss(excess: Callable[[Array], Array], grid: Array, batch: tuple[int, ...], at_once: int) -> Array:
    """Where the excess first rises above 0, or else the grid's end."""

    def step_of(points: Array) -> _Step:
        values = np.empty((0, prod(batch)))
        while len(values) < len(points) and not (values > 0).any(axis=0).all():
            more = points[len(values) : len(values) + at_once]
            values = np.concatenate([values, excess(more.reshape(-1, *batch)).reshape(len(more), -1)])
        return _losing_step(points, values.clip(-1e100, 1e100))

    step = step_of(grid[:, None].repeat(prod(batch), axis=1))
    unsure = step.low < step.high
    for _ in range(_MOST_REFINEMENTS):
        if not unsure.any():
            break
        finer = step_of(step.low + _REFINED[:, None] * (step.high - step.low))
        step = _Step(*np.where(unsure, finer, step))
        unsure = unsure & finer.is_bent
    return np.asarray(np.ceil(step.crossing * 10**_DECIMALS - 1e-6) / 10**_DECIMALS).reshape(batch)


def _losing_step(points: Array, excess: Array) -> _Step:
    lost = excess > 0
    entries = np.arange(excess.shape[1])
    after = np.where(lost.any(axis=0), lost.argmax(axis=0), len(excess) - 1)
    before = np.where(lost.any(axis=0), np.maximum(after - 1, 0), after)
    low = points[before, entries]
    high = points[after, entries]
    at_low = excess[before, entries]
    rise = excess[after, entries] - at_low
    neighbour = np.where(before > 0, before, min(2, len(excess) - 1))
    other_rise = excess[neighbour, entries] - excess[np.maximum(neighbour - 1, 0), entries]
    return _Step(low, high, low + (high - low) * divide(-at_low, rise, 0.0), np.abs(rise - other_rise) > 0.25 * rise)
