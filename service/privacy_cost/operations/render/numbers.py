"""Numbers, as an answer gives them."""

import math
from collections.abc import Iterable
from itertools import product


def percent(fraction: float) -> str:
    return f"{100 * fraction:z.3g}%"


def at_most(fraction: float) -> str:
    """As a percentage, rounded up."""
    unit = 10.0 ** (math.floor(math.log10(fraction)) - (1 if fraction < 0.1 else 2))
    return percent(math.ceil(fraction / unit - 1e-9) * unit)


def amount(value: float) -> str:
    return f"{value:,.0f}" if 999 < value < 1e12 else f"{value:.3g}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def level(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def finite(value: float) -> float | None:
    return value if abs(value) < math.inf else None


def plain_digits(value: float, style: str = "g") -> str:
    """Rounded as the `g` style says, but with thousands written out: -16,300."""
    text = format(value, style)
    rounded = float(text)
    if rounded == 0:
        return "0"
    if not 1000 <= abs(rounded) < 1e15:
        return text
    return format(rounded, "+,.15g" if style.startswith("+") else ",.15g")


def gap_size(gap: float, binary: bool, style: str = "g") -> str:
    """A 0/1 metric's gap in percentage points, and any other in its own units."""
    if not binary:
        return plain_digits(gap, style)
    points = plain_digits(round(100 * gap, 10), style)
    return f"{points} point" if points.lstrip("+-") == "1" else f"{points} points"


def digits_to_tell(values: Iterable[float | None], edges: Iterable[float]) -> int:
    """Enough significant digits that no value is shown on an edge, or beyond one, where it is not."""
    # Rounding moves a value by far less than a hundredth of itself.
    pairs = [
        (value, edge)
        for value, edge in product(values, edges)
        if value is not None and abs(value - edge) <= abs(value) / 100 + 1e-12
    ]
    for digits in range(3, 12):
        if all(
            abs(value - edge) < 1e-12 or (float(f"{value:.{digits}g}") - edge) * (value - edge) > 1e-24
            for value, edge in pairs
        ):
            return digits
    return 12
