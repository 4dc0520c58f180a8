"""The one rule that tells a total from a group or a segment."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from ..definitions.metrics import CELLS
from ..definitions.names import NAME_SEPARATOR
from .rows import BLANK_SEGMENT, Row, size_of, values_of

Sums = list[float]
"""A number of people, and then what else they add up to."""

_SUMMED = (*CELLS, "sum_g", "sum_h", "sum_gg", "positives")
_LIKE_A_TOTAL = re.compile(r".*\b(sub)?totals?\b.*|all|all (groups|others?|\w+s)|overall|everyone|both|sum|combined")
_MOST_LABELS_FOR_SUBTOTALS = 11
_MOST_NAMED = 50


class Total(NamedTuple):
    """A label whose rows are the sums of others."""

    label: str
    rows: list[int]
    is_certain: bool
    """Whether it is named like a total, and is the sum of all the others."""


@lru_cache(maxsize=4096)
def named_like_a_total(label: str) -> bool:
    return _LIKE_A_TOTAL.fullmatch(label.casefold().strip("()[]: ")) is not None


def find_totals(
    rows: Sequence[Row], real_labels: Collection[str] = (), of_groups: bool = True, subtotals: bool = False
) -> Iterator[Total]:
    """Among the labels of each attribute and each part of the segments.

    A label that is not named like a total counts only where chance hardly explains its match. Looking for such labels
    that are `subtotals` of only some others is too slow for a batch.
    """
    if len(rows) < 3:
        return
    attributes = _columns([values_of(row) for row in rows])
    dimensions = attributes + _columns([_segment_parts(row) for row in rows])
    sizes = [size_of(row) for row in rows]
    for at in range(0 if of_groups else len(attributes), len(dimensions)):
        labels = dimensions[at]
        others = dimensions[:at] + dimensions[at + 1 :]
        contexts = list(zip(*others, strict=True)) if others else [()] * len(rows)
        for label in _suspects(labels, sizes, subtotals, has_margins=len(attributes) > 1):
            if label in real_labels:
                continue
            total = _as_total(label, rows, labels, contexts, subtotals)
            if total:
                yield total


def _segment_parts(row: Row) -> list[str]:
    parts = [part for key in ("segment", "stratum") if row.get(key) for part in row[key].split(NAME_SEPARATOR)]
    return ["" if part == BLANK_SEGMENT else part for part in parts]


def _columns(labels_by_row: Sequence[Sequence[str]]) -> list[list[str]]:
    width = max(map(len, labels_by_row))
    return [[labels[at] if at < len(labels) else "" for labels in labels_by_row] for at in range(width)]


def _suspects(labels: Sequence[str], sizes: Sequence[int], subtotals: bool, has_margins: bool) -> list[str]:
    people = dict.fromkeys(labels, 0)
    for label, size in zip(labels, sizes, strict=True):
        people[label] += size
    if len(people) < 3:
        return []
    named = [label for label in people if named_like_a_total(label)][:_MOST_NAMED]
    if subtotals and len(people) <= _MOST_LABELS_FOR_SUBTOTALS:
        return list(dict.fromkeys([*named, *people]))
    # The margins of an intersection may have an empty cell in place of a name.
    everyone = sum(sizes)
    return named + [label for label, size in people.items() if 2 * size == everyone or (has_margins and not label)]


def _as_total(
    label: str, rows: Sequence[Row], labels: Sequence[str], contexts: Sequence[tuple[str, ...]], subtotals: bool
) -> Total | None:
    """It may be a margin, of the rows that share its other labels; or a grand total."""
    own = [at for at, other in enumerate(labels) if other == label]
    shared = {contexts[at] for at in own}
    beside = [at for at, context in enumerate(contexts) if context in shared]
    is_named = named_like_a_total(label)
    if not is_named and _have_one_rate(rows):
        return None
    for part in (beside, range(len(rows))):
        sums = _sums_by_label([rows[at] for at in part], [labels[at] for at in part])
        whole = sums.pop(label)
        plain = [other for name, other in sums.items() if not named_like_a_total(name)]
        if _adds_up(whole, plain) or _adds_up(whole, list(sums.values())):
            return Total(label, own, is_named) if is_named or _beyond_chance(whole, len(sums) + 1) else None
        tries = (len(sums) + 1) * 2 ** min(len(sums) + 1, _MOST_LABELS_FOR_SUBTOTALS)
        if (is_named or (subtotals and _beyond_chance(whole, tries))) and _is_subtotal(whole, plain):
            return Total(label, own, is_certain=False)
    return None


def _sums_by_label(rows: Sequence[Row], labels: Sequence[str]) -> dict[str, Sums]:
    sums: dict[str, Sums] = {}
    for row, label in zip(rows, labels, strict=True):
        figures = [size_of(row), *(row.get(field) or 0 for field in _SUMMED), sum(row.get("predicted") or ())]
        earlier = sums.get(label, [0] * len(figures))
        sums[label] = [first + second for first, second in zip(earlier, figures, strict=True)]
    return sums


def _have_one_rate(rows: Sequence[Row]) -> bool:
    """Where all rows are alike, as in made-up data, any sum of their sizes matches."""
    filled = [row for row in rows if size_of(row)]
    by_row = _sums_by_label(filled, [str(at) for at in range(len(filled))]).values()
    means = [[figure / sums[0] for figure in sums] for sums in by_row]
    return all(math.isclose(first, other) for mean in means for first, other in zip(means[0], mean, strict=True))


def _adds_up(whole: Sums, parts: Sequence[Sums]) -> bool:
    """Sums that are not counts may have been rounded for printing."""
    if whole[0] != sum(part[0] for part in parts) or sum(1 for part in parts if part[0]) < 2:
        return False
    columns = zip(whole, *parts, strict=True)
    return all(math.isclose(total, sum(terms), rel_tol=1e-6, abs_tol=1e-9) for total, *terms in columns)


def _is_subtotal(whole: Sums, others: Sequence[Sums]) -> bool:
    if len(others) >= _MOST_LABELS_FOR_SUBTOTALS:
        return False
    parts = [other for other in others if other[0]]
    return any(_adds_up(whole, some) for size in range(2, len(parts)) for some in combinations(parts, size))


def _beyond_chance(whole: Sums, tries: int) -> bool:
    """One sum matches a count of n and its events by chance about once in n^1.5 tries."""
    return bool(whole[0] ** 1.5 > 100 * tries)
