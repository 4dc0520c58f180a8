"""Where things go in a chart. The templates draw them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Iterable[float | None], ticks: int = 6) -> "Axis":
        """The smallest axis with round ends that holds the values."""
        known = [value for value in values if value is not None] or [0.0]
        low, high = min(known), max(known)
        rough = (high - low or abs(high) or 1) / ticks
        unit = 10 ** math.floor(math.log10(rough))
        step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * (1 - 1e-9))
        start = math.floor(low / step + 1e-9)
        return cls(start * step, max(math.ceil(high / step - 1e-9), start + 1) * step, step)

    @property
    def ticks(self) -> list[float]:
        return [
            round(self.low + index * self.step, 12) + 0.0
            for index in range(round((self.high - self.low) / self.step) + 1)
        ]

    def at(self, value: float) -> float:
        """From 0 to 100. What is beyond the axis is drawn at its end."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)
