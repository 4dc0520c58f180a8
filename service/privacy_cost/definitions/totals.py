"""The one rule that tells a total from a group. Each row is its number of people, and then any other sums."""

import math
import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

Sums = Sequence[float]
_MOST_ROWS_FOR_SUBTOTALS, _MOST_NAMED = 11, 50
_TOTAL = re.compile(r".*\b(sub)?totals?\b.*|all|all (groups|others?|\w+s)|overall|everyone|sum|combined")


class Total(NamedTuple):
    """A row whose sums are those of several others together."""

    row: int
    named: bool
    """Whether it is also named like a total. If not, it may be a real group."""
    of_all: bool

    @property
    def is_certain(self) -> bool:
        """A reader leaves such a row out, with a note. It stops at any other total."""
        return self.named and self.of_all


def named_like_a_total(name: str | None) -> bool:
    return name is not None and _TOTAL.fullmatch(name.casefold().strip("()[]: ")) is not None


def totals_among(rows: Sequence[Sums], named: Sequence[int], unnamed_subtotals: bool = False) -> list[Total]:
    """`named` are the rows that are named like a total. Another row counts only where chance hardly explains its match.

    Looking for `unnamed_subtotals` is too slow for a batch.
    """
    found, suspects = [], {*named}
    unnamed = [row for at, row in enumerate(rows) if at not in suspects] if named else []
    for at in named[:_MOST_NAMED]:
        others = [*rows[:at], *rows[at + 1 :]]
        of_all = _adds_up(rows[at], unnamed) or _adds_up(rows[at], others)
        if of_all or _is_subtotal(rows[at], others):
            found.append(Total(at, True, of_all))
    if found or len(rows) < 3:
        return found
    largest = max(range(len(rows)), key=lambda at: rows[at][0])
    for at in range(len(rows)) if unnamed_subtotals and len(rows) <= _MOST_ROWS_FOR_SUBTOTALS else [largest]:
        others = [*rows[:at], *rows[at + 1 :]]
        if _beyond_chance(rows[at], len(rows)) and _adds_up(rows[at], others):
            found.append(Total(at, False, True))
        elif unnamed_subtotals and _beyond_chance(rows[at], len(rows) << len(rows)) and _is_subtotal(rows[at], others):
            found.append(Total(at, False, False))
    return found


def _adds_up(row: Sums, parts: Sequence[Sums]) -> bool:
    """Sums that are not counts may have been rounded for printing."""
    if not math.isclose(row[0], sum(part[0] for part in parts), rel_tol=1e-14) or sum(map(any, parts)) < 2:
        return False
    return all(
        math.isclose(whole, sum(terms), rel_tol=1e-6, abs_tol=1e-9) for whole, *terms in zip(row, *parts, strict=True)
    )


def _is_subtotal(row: Sums, others: Sequence[Sums]) -> bool:
    parts = [one for one in others if one[0]] if len(others) < _MOST_ROWS_FOR_SUBTOTALS else []
    return any(_adds_up(row, some) for size in range(2, len(parts)) for some in combinations(parts, size))


def _beyond_chance(row: Sums, tries: int) -> bool:
    """One sum matches a count of n and its events by chance about once in n^1.5 tries."""
    return bool(abs(row[0]) ** 1.5 > 100 * tries)
