"""Numbers, as an answer gives them."""

import math
from collections.abc import Iterable
from itertools import product


def percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def at_most(fraction: float) -> str:
    """As a percentage, rounded up."""
    unit = 10.0 ** (math.floor(math.log10(fraction)) - (1 if fraction < 0.1 else 2))
    return percent(math.ceil(fraction / unit - 1e-9) * unit)


def amount(value: float) -> str:
    return f"{value:,.0f}" if 999 < value < 1e12 else f"{value:.3g}"


def level(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def finite(value: float) -> float | None:
    return value if abs(value) < math.inf else None


def plain_digits(value: float, style: str = "g") -> str:
    """Rounded as the `g` style says, but with thousands written out: -16,300."""
    rounded = float(text := format(value, style))
    return format(rounded, f"{'+' * style.startswith('+')},.15g") if 1000 <= abs(rounded) < 1e15 else text


def gap_size(gap: float, binary: bool, style: str = "g") -> str:
    """A 0/1 metric's gap in percentage points, and any other in its own units."""
    return f"{100 * gap:{style}} point{'' if abs(100 * gap) == 1 else 's'}" if binary else plain_digits(gap, style)


def digits_to_tell(values: Iterable[float | None], edges: Iterable[float]) -> int:
    """Enough significant digits that no value is shown on an edge, or beyond one, where it is not."""
    # Rounding moves a value by far less than a hundredth of itself.
    pairs = [
        (one, edge)
        for one, edge in product(values, edges)
        if one is not None and abs(one - edge) <= abs(one) / 100 + 1e-12
    ]
    for digits in range(3, 12):
        if all(
            abs(value - edge) < 1e-12 or (float(f"{value:.{digits}g}") - edge) * (value - edge) > 1e-24
            for value, edge in pairs
        ):
            return digits
    return 12
