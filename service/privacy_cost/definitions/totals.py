"""Telling a total from a group. Each row is its number of people, and then any other sums."""

import math
import re
from collections.abc import Sequence
from itertools import combinations

Sums = Sequence[float]
_MOST_ROWS_FOR_SUBTOTALS = 11
_TOTAL = re.compile(r".*\b(sub)?totals?\b.*|all|all (groups|others?|\w+s)|overall|everyone|sum|combined")


def named_like_a_total(name: str) -> bool:
    return _TOTAL.fullmatch(name.casefold().strip("()[]: ")) is not None


def adds_up(row: Sums, parts: Sequence[Sums]) -> bool:
    """Sums that are not counts may have been rounded for printing."""
    if len(parts) < 2 or row[0] != sum(part[0] for part in parts):
        return False
    return all(
        math.isclose(whole, sum(terms), rel_tol=1e-6, abs_tol=1e-9) for whole, *terms in zip(row, *parts, strict=True)
    )


def is_total(rows: Sequence[Sums], index: int, subtotals: bool = False) -> bool:
    """Whether this row is the sum of all the others or, with `subtotals`, of several."""
    others = [row for at, row in enumerate(rows) if at != index and row[0]]
    if adds_up(rows[index], others):
        return True
    sizes = range(2, len(others)) if subtotals and len(rows) <= _MOST_ROWS_FOR_SUBTOTALS else ()
    return any(adds_up(rows[index], parts) for size in sizes for parts in combinations(others, size))


def unlikely_by_chance(row: Sums, tries: int) -> bool:
    """One sum matches a count of n and its events by chance about once in n^1.5 tries."""
    return bool(row[0] ** 1.5 > 100 * tries)


def total_of_all(rows: Sequence[Sums]) -> int | None:
    """The row that is the sum of all the others, which chance would hardly explain."""
    largest = max(range(len(rows)), key=lambda index: rows[index][0])
    return largest if is_total(rows, largest) and unlikely_by_chance(rows[largest], len(rows)) else None
