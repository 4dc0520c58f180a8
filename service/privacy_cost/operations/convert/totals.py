"""Rows that are totals of other rows, and would count their people twice."""

from collections.abc import Sequence

import numpy as np

from ... import core
from ...core.data.tally import first_metric
from ...definitions.totals import Sums, named_like_a_total, totals_among
from ...schemas.common import Notice, notice
from ...schemas.populations import CountedPopulation
from ..problems import Refusal
from .names import row_pointer


def check_totals(tally: core.Tally, population: CountedPopulation, to_sign: bool = False) -> list[list[Notice]]:
    """The warnings for each data set. A group can be the sum of the others by chance, so only one that is named like a
    total, or stands where one would, is refused. A report `to_sign` also refuses a row with no name, which would
    double the people that it states."""
    warnings: list[list[Notice]] = [[] for _ in np.atleast_2d(tally.counts)]
    for key in ("report", "segment"):
        if key not in tally.keys or len(labels := tally.labels(key)) < 3 or population.no_totals:
            continue
        sums = first_metric(tally.table(**{key: labels}))
        tables = np.stack([sums.count, sums.g, sums.h, sums.gg], -1).reshape(-1, len(labels), 4).tolist()
        named = [at for at, name in enumerate(labels) if named_like_a_total(name)][:3]
        for rows, found in zip(tables, warnings, strict=True):
            for total in totals_among(rows, named)[:1]:
                name, is_last = labels[total.row], not any(labels[total.row + 1 :])
                if not total.named and _has_one_rate(rows):
                    continue
                if to_sign and key == "report" and name is None:
                    message = "The row with no name is the sum of all the others. Remove that total."
                    message += " If those really are people who gave no group, say so with `no_totals`."
                    raise Refusal(row_pointer(tally.keys[key].index(name)), "total_row", message)
                if total.named or (key == "report" and name is not None and is_last):
                    message = "The sums of '{name}' are those of several others together. Remove that total."
                    message += "" if total.named else " If it really is none, list it first."
                    raise Refusal(row_pointer(tally.keys[key].index(name)), "total_row", message, name=name)
                found.append(notice("possible_total", name=f"'{name}'" if name else "the row with no report"))
    return warnings


def _has_one_rate(rows: Sequence[Sums]) -> bool:
    """Where all rates are the same, as in made-up data, any sum of the counts matches."""
    _, g, h, _ = np.transpose(rows)
    return bool(np.allclose(g, h * (g.sum() / h.sum() if h.sum() > 0 else 0), rtol=1e-9))
