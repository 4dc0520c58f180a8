"""How a report writes its numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ....schemas import AuditGap, AuditRequest
from ..numbers import digits_to_tell, plain_digits

_UNKNOWN = "can't tell"


@dataclass(frozen=True)
class Style:
    """How numbers are written: rates as percentages and their gaps in points, and a loss in its own units."""

    binary: bool
    by_ratio: bool
    band: tuple[float, float] | None

    @classmethod
    def of(cls, asked: AuditRequest, binary: bool) -> "Style":
        if asked.min_ratio is not None:
            largest_ratio = 1 if asked.compare_to == "highest" else 1 / asked.min_ratio
            return cls(binary, by_ratio=True, band=(asked.min_ratio, largest_ratio))
        if asked.max_gap is not None:
            return cls(binary, by_ratio=False, band=(-asked.max_gap, asked.max_gap))
        return cls(binary, by_ratio=asked.compare_to == "highest", band=None)

    def drawn(self, gap: AuditGap) -> tuple[float | None, float | None, float | None]:
        """The ratio or the gap, with its interval. The verdict goes by the sensitivity range, where there is one."""
        widened = gap.sensitivity_low is not None
        if self.by_ratio and widened:
            return gap.ratio, gap.sensitivity_ratio_low, gap.sensitivity_ratio_high
        if self.by_ratio:
            return gap.ratio, gap.ratio_low, gap.ratio_high
        if widened:
            return gap.estimate, gap.sensitivity_low, gap.sensitivity_high
        return gap.estimate, gap.low, gap.high

    def rate(self, value: float | None, missing: str = _UNKNOWN) -> str:
        if value is None:
            return missing
        if self.binary:
            return _percent(value)
        return self.count(value) if 1000 <= abs(value) < 1e15 else f"{value:.4g}".replace("-", "−")

    def figure(self, value: float | None, missing: str = _UNKNOWN) -> str:
        if value is None:
            return missing
        digits = digits_to_tell([value], self.band or ())
        if self.by_ratio:
            return f"{value:.{digits}f}"
        if abs(value) >= 1000:
            digits += 1
        return plain_digits(value * self.unit, f"+.{digits}g").replace("-", "−")

    def tick(self, value: float) -> str:
        return plain_digits(value * self.unit).replace("-", "−")

    def labelled(self, ticks: Sequence[float]) -> Sequence[float]:
        """Those whose labels fit beside a table, which has room for about 20 characters."""
        width = max(len(self.tick(tick)) for tick in ticks) + 1.5
        fitting = (ticks[::step] for step in range(1, len(ticks)) if len(ticks[::step]) * width <= 24)
        return next(fitting, [ticks[0], ticks[-1]])

    @property
    def unit(self) -> int:
        return 100 if self.binary and not self.by_ratio else 1

    @staticmethod
    def count(value: float | None) -> str:
        return "" if value is None else f"{value:z,.0f}".replace("-", "−")

    @staticmethod
    def share(value: float) -> str:
        return _percent(value)


def _percent(fraction: float) -> str:
    """With enough decimals to tell it from 0% and from 100%."""
    room = 100 * min(fraction, 1 - fraction)
    decimals = min(1 - math.floor(math.log10(room)), 8) if 0 < room < 1 else 1
    return f"{100 * fraction:z.{decimals}f}%"
