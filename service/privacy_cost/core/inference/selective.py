"""How far the rates could be off if answering depends on the outcome."""

from dataclasses import dataclass

from ..numerics.arrays import Array
from .bounds import Bounds


@dataclass(frozen=True, eq=False)
class SelectiveAnswering:
    """In each group, people with one outcome answer at most `ratio` times as often as people with the other."""

    ratio: Array

    def extremes(self, bounds: Bounds, z: float | Array) -> tuple[Bounds, Bounds]:
        """The rates as low and as high as that allows."""
        return _with_odds(bounds, 1 / self.ratio), _with_odds(bounds, self.ratio)


def _with_odds(bounds: Bounds, factor: Array) -> Bounds:
    """Answering r times as often after an event multiplies the observed odds by r; this undoes it."""
    rates = (values.clip(0, 1) for values in bounds[:3])
    estimate, low, high = (factor * rate / (factor * rate + (1 - rate)) for rate in rates)
    return Bounds(estimate, low, high, bounds.known)
