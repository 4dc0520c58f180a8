"""Rows that are totals of other rows, and would count their people twice."""

from collections.abc import Sequence

import numpy as np

from ... import core
from ...core.data.tally import first_metric
from ...definitions.totals import Sums, is_total, named_like_a_total, total_of_all
from ...schemas.common import Notice
from ..problems import Refusal
from ..render.warnings import notice
from .names import row_pointer


def check_totals(tally: core.Tally) -> list[list[Notice]]:
    """The warnings for each data set. A group can be the sum of the others by chance, so only one that is named like a
    total, or stands where one would, is refused."""
    warnings: list[list[Notice]] = [[] for _ in np.atleast_2d(tally.counts)]
    for key in ("report", "segment"):
        if key not in tally.keys or len(labels := tally.labels(key)) < 3:
            continue
        sums = first_metric(tally.table(**{key: labels}))
        tables = np.stack([sums.count, sums.g, sums.h, sums.gg], -1).reshape(-1, len(labels), 4).tolist()
        named = [at for at, name in enumerate(labels) if name and named_like_a_total(name)][:3]
        for rows, found in zip(tables, warnings, strict=True):
            if (at := _total_among(rows, named)) is None:
                continue
            name, is_last = labels[at], not any(labels[at + 1 :])
            if at in named or (key == "report" and name is not None and is_last):
                message = "The sums of '{name}' are those of several others together. Remove that total."
                message += "" if at in named else " If it really is none, list it first."
                raise Refusal(row_pointer(tally.keys[key].index(name)), "total_row", message, name=name)
            found.append(notice("possible_total", name=f"'{name}'" if name else "the row with no report"))
    return warnings


def _total_among(rows: Sequence[Sums], named: list[int]) -> int | None:
    if len({row[0] for row in rows}) == 1:
        return None
    if found := [at for at in named if is_total(rows, at, subtotals=True)]:
        return found[0]
    if (at := total_of_all(rows)) is None:
        return None
    # Where all rates are the same, as in made-up data, any sum of the counts matches.
    _, g, h, _ = np.transpose(rows)
    return None if np.allclose(g, h * (g.sum() / h.sum() if h.sum() > 0 else 0), rtol=1e-9) else at
