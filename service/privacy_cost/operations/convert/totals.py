"""Rows that are totals of other rows, and would count their people twice."""

from collections.abc import Iterator

import numpy as np

from ... import core
from ...definitions.totals import is_total, named_like_a_total, total_of_all
from ...schemas.common import Notice
from ..problems import Refusal
from ..render.warnings import notice
from .names import row_pointer


def refuse_totals(tally: core.Tally) -> None:
    """A group can be the sum of the others by chance, so only one that stands where a total would is refused."""
    for key, name, sure in _totals(tally):
        if sure:
            message = f"The sums of '{name}' are those of several others together. Remove that total."
            message += "" if named_like_a_total(name) else " If it really is none, list it first."
            raise Refusal(row_pointer(tally.keys[key].index(name)), "total_row", message)


def total_warnings(tally: core.Tally) -> list[Notice]:
    shown = [f"'{name}'" if name else "the row with no report" for _, name, _ in _totals(tally)]
    return [notice("possible_total", name=name) for name in shown]


def _totals(tally: core.Tally) -> Iterator[tuple[str, str, bool]]:
    for key in ("report", "segment"):
        if key not in tally.keys or len(labels := tally.labels(key)) < 3:
            continue
        sums = next(iter(tally.table(**{key: labels}).values()))
        rows = np.transpose([sums.count, sums.g, sums.h, sums.gg]).tolist()
        if sums.count.max() == sums.count.min():
            continue
        named = [at for at, name in enumerate(labels) if name and named_like_a_total(name)][:3]
        if found := [at for at in named if is_total(rows, at, subtotals=True)]:
            yield key, labels[found[0]], True
        # Where all rates are the same, as in made-up data, any sum of the counts matches.
        elif (at := total_of_all(rows)) is not None and not np.allclose(sums.g, sums.pooled_rate() * sums.h, rtol=1e-9):
            yield key, labels[at], key == "report" and labels[at] is not None and not any(labels[at + 1 :])
