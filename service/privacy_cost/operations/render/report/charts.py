"""Where things go in a chart. The templates draw them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Iterable[float | None], ticks: int = 6) -> "Axis":
        """The smallest axis with round ends that holds the values."""
        known = [value for value in values if value is not None] or [0.0]
        low = min(known)
        high = max(known)
        rough = (high - low or abs(high) or 1) / ticks
        unit = 10 ** math.floor(math.log10(rough))
        step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * (1 - 1e-9))
        start = math.floor(low / step + 1e-9)
        return cls(start * step, max(math.ceil(high / step - 1e-9), start + 1) * step, step)

    @property
    def ticks(self) -> list[float]:
        return [
            round(self.low + index * self.step, 12) + 0.0
            for index in range(int((self.high - self.low) / self.step + 1e-6) + 1)
        ]

    def at(self, value: float) -> float:
        """From 0 to 100. What is beyond the axis is drawn at its end."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


class Point(NamedTuple):
    """With no estimate the line has a break, and a limit that is None is beyond the axis."""

    x: float | None
    estimate: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Chart:
    """A line with its band, in a box from 0 to 100 each way."""

    x: Axis
    y: Axis
    points: Sequence[Point]
    beside: Sequence[Point] = ()
    """A dashed line to compare it with."""
    x_label: Callable[[float], str] = "{:g}".format
    y_label: Callable[[float], str] = "{:g}".format

    def line(self, points: Sequence[Point]) -> str:
        # A lone point is a line of no length, which round ends show as a dot.
        return "".join(f"M{'L'.join(self._at(point.x, point.estimate) for point in run)}h0" for run in _runs(points))

    @property
    def band(self) -> str:
        paths = []
        for run in _runs(self.points):
            lows = [self._at(point.x, self.y.low if point.low is None else point.low) for point in run]
            highs = [self._at(point.x, self.y.high if point.high is None else point.high) for point in reversed(run)]
            paths.append(f"M{'L'.join(lows + highs)}Z")
        return "".join(paths)

    def _at(self, x: float | None, y: float | None) -> str:
        return f"{self.x.at(x or 0):g} {100 - self.y.at(y or 0):.4g}"


def _runs(points: Sequence[Point]) -> list[list[Point]]:
    return [list(run) for known, run in groupby(points, lambda point: None not in (point.x, point.estimate)) if known]
