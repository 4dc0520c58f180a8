"""The cross-products of the controls' terms and the outcome.

Many entries are the same product of controls, so a cell keeps each product once. PostgreSQL has room for no more.
"""

from itertools import combinations_with_replacement

from ...definitions.controls import terms
from ..aggregation import Aggregation

CENTRING_ROWS = 1000
"""Each control is measured from its mean over the first rows, so that its fourth power keeps its digits. No estimate
depends on that mean."""
_OUTCOME = (-1,)
Product = tuple[int, ...]
"""The positions of the controls that it multiplies, with −1 for the outcome."""


def control_sums(aggregation: Aggregation) -> dict[str, str]:
    """What a cell keeps, with what one person adds. A class is known only later, so only a loss is multiplied here."""
    products = dict.fromkeys(_entries(aggregation) if aggregation.has_cross_products else ())
    return {
        _name(product, power): " * ".join(
            ["weight"] * power + ["loss" if at < 0 else f"control_{at}" for at in product]
        )
        or "1"
        for power in _powers(aggregation)
        for product in products
        if aggregation.is_loss or -1 not in product
    }


def product_lists(aggregation: Aggregation) -> dict[str, list[str]]:
    """`pc_g` is 1 for a cell of events, and `pc_h` for one that the metric counts."""

    def entry(product: Product, power: int) -> str:
        if aggregation.is_loss:
            return f"SUM(pc_h * {_name(product, power)})"
        factor = "pc_g" if -1 in product else "pc_h"
        return f"SUM({factor} * {_name(tuple(at for at in product if at >= 0), power)})"

    entries = _entries(aggregation)
    return {
        field: [entry(product, power) for product in entries]
        for field, power in zip(("cross_products", "squared_weight_products"), _powers(aggregation), strict=False)
    }


def _entries(aggregation: Aggregation) -> list[Product]:
    factors = [*terms(len(aggregation.control), aggregation.linear), _OUTCOME]
    return [tuple(sorted(first + second)) for first, second in combinations_with_replacement(factors, 2)]


def _powers(aggregation: Aggregation) -> tuple[int, ...]:
    """Of the sample weight."""
    return (1, 2) if aggregation.weight else (0,)


def _name(product: Product, power: int) -> str:
    return "_".join([f"w{power}", *("y" if at < 0 else f"x{at}" for at in product)])
