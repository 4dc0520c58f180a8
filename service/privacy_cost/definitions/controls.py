"""The terms of a regression on controls, in the order in which their cross-products are written and read."""

from itertools import combinations_with_replacement

MAX_CONTROLS = 8
MAX_LINEAR_CONTROLS = 30


def terms(controls: int, linear: bool) -> list[tuple[int, ...]]:
    """Each is the positions of the controls that it multiplies: the constant, the controls, and then their products."""
    return [
        term for degree in range(2 if linear else 3) for term in combinations_with_replacement(range(controls), degree)
    ]


def product_count(controls: int, linear: bool) -> int:
    """The entries in the upper triangle of the cross-products of the terms and the outcome."""
    size = len(terms(controls, linear)) + 1
    return size * (size + 1) // 2
