"""Numbers, as an answer gives them."""

import math


def percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def amount(value: float) -> str:
    return f"{value:,.0f}" if 999 < value < 1e12 else f"{value:.3g}"


def level(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def finite(value: float) -> float | None:
    return value if value < math.inf else None


def gap_size(gap: float, binary: bool, style: str = "g") -> str:
    """A 0/1 metric's gap in percentage points, and any other in its own units."""
    return f"{100 * gap:{style}} point{'' if abs(100 * gap) == 1 else 's'}" if binary else f"{gap:{style}}"
