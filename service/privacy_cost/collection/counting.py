"""Counts with noise, which hide each person's group from whoever gets them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

from ..core.sources.central import SENSITIVITY, CentralNoise
from ..definitions.errors import QuestionError
from ..definitions.metrics import EQUALIZED_ODDS, FPR_COUNTS, RATES, rate_names
from ..definitions.missing import is_non_answer, looks_missing
from ..definitions.names import folded
from ..definitions.support import Feature, first_conflict
from ..schemas.common import Notice, notice
from ..schemas.fields import MAX_REPORT_ROWS
from ..tables.aggregation import Aggregation
from ..tables.errors import accepted_among, optional_module
from ..tables.rows import Json, Reading, Row, added, group_of, size_of, values_of
from .domains import Domain

# A job's log is output too. Whether these warnings are given, and what they say, depend on nobody's group.
_BLIND_TO_GROUPS = {
    "counted_as_no",
    "filtered_rows",
    "forgotten_count",
    "hidden_sheet",
    "label_only",
    "missing_code",
    "partial_period",
    "periods_as_numbers",
    "repeated_people",
    "rows_kept",
    "threshold_outside",
    "total_left_out",
    "unmatched_value",
}


class CountRelease:
    """It is checked when it is made, which is before the table is read."""

    def __init__(self, aggregation: Aggregation, epsilon: float, groups: Sequence[str]) -> None:
        _check(aggregation, epsilon)
        self._aggregation = aggregation
        self._epsilon = epsilon
        self._domain = Domain(groups, aggregation.group)
        self._rates = rate_names(aggregation.metric or "selection_rate")
        self._is_complete = aggregation.keyed_by == "true_group"

    @property
    def group_values(self) -> list[str]:
        return [value for values in self._domain.values for value in values]

    def of(self, exact: Reading) -> Reading:
        rows = exact.population.get("groups")
        _check_rows(rows)
        population: Json = {
            "type": "noisy_counts",
            "noise_deviation": math.sqrt(CentralNoise(self._epsilon, len(self._domain.groups)).variance),
            "metric": EQUALIZED_ODDS if len(self._rates) > 1 else self._rates[0],
            "groups": self._noisy_rows(exact.population["groups"]),
        }
        blind = [warning for warning in exact.warnings if warning.code in _BLIND_TO_GROUPS]
        known = {
            "keep_group": list(dict.fromkeys(filter(looks_missing, self.group_values))),
            "accepted": accepted_among(blind),
        }
        population |= {field: value for field, value in known.items() if value}
        return Reading(population, blind + self._warnings())

    def _noisy_rows(self, rows: list[Row]) -> list[Row]:
        slicing = [key for key in ("segment", "stratum", "period") if any(row.get(key) is not None for row in rows)]
        fields = ("events", "others", *FPR_COUNTS)[: 2 * len(self._rates)]
        counts = defaultdict[tuple[tuple[Any, ...], int | None], list[int]](lambda: [0] * len(fields))
        for row in rows:
            position = self._position(row)
            cell = (tuple(map(row.get, slicing)), position)
            counts[cell] = added(counts[cell], _events_and_others(row, self._rates))

        # Which rows there are, and their order, must not depend on anyone's group.
        positions: list[int | None] = list(range(len(self._domain.groups)))
        if not self._is_complete:
            positions.append(None)
        slices = sorted({tuple(map(row.get, slicing)) for row in rows if not slicing or size_of(row)})
        if len(slices) * len(positions) > MAX_REPORT_ROWS:
            template = "There are more than {limit:,} combinations of group and {part}."
            raise QuestionError(template, limit=MAX_REPORT_ROWS, part=" and ".join(slicing))
        cells = list(product(slices, positions))
        noisy = iter(with_noise([count for cell in cells for count in counts[cell]], self._epsilon))
        return [
            _named(self._domain, position)
            | dict(zip(slicing, labels, strict=True))
            | {key: next(noisy) for key in fields}
            for labels, position in cells
        ]

    def _position(self, row: Row) -> int | None:
        """None for the people who gave no group."""
        values = values_of(row)
        has_declined = values not in self._domain and any(map(is_non_answer, values))
        return None if has_declined or not group_of(row) else self._domain.position(values)

    def _warnings(self) -> list[Notice]:
        warnings = [notice("noise_spent", epsilon=self._epsilon)]
        if self._aggregation.missing_outcome:
            warnings.append(notice("noise_spent.no_outcome"))
        if self._is_complete:
            warnings.append(notice("noise_spent.no_group"))
        return warnings


def _check_rows(rows: Any) -> None:
    if not (isinstance(rows, list) and all("count" in row or "tp" in row for row in rows)):
        raise QuestionError("`central_epsilon` needs a table, or a query's counts.")
    if not all(map(_counts_people, rows)):
        raise QuestionError(
            "`central_epsilon` protects a person who adds one to one count, and these are sums of a loss, of weights "
            "or of a person's rows. Make the query again without them."
        )
    if any(row.get("invalid_rows") for row in rows):
        raise QuestionError("The query could not read some rows. Mend them, and run it again.")


def _events_and_others(row: Json, rates: Sequence[str]) -> list[int]:
    """For each rate in turn. No person is in two of these counts."""
    if "count" in row and rates[1:]:
        raise QuestionError("These counts are of one rate. Make them again with `metric=equalized_odds`.")
    pairs = [
        (row["sum_g"], row["count"]) if "count" in row else [sum(map(row.__getitem__, cells)) for cells in RATES[rate]]
        for rate in rates
    ]
    return [round(count) for events, eligible in pairs for count in (events, eligible - events)]


def _counts_people(row: Json) -> bool:
    """The flags need not say what a query's result holds, so its sums are checked too."""
    if "count" not in row:
        return True
    count = row["count"]
    events = row["sum_g"]
    unweighted = row.get("sum_h", count) == row.get("sum_hh", count) == count
    return bool(unweighted and row["sum_gg"] == events == round(events))


def with_noise(counts: list[int], epsilon: float) -> list[int]:
    """OpenDP's discrete Laplace, which is exact and draws from the system's randomness."""
    opendp = optional_module("opendp.prelude", "central")
    opendp.enable_features("contrib")
    space = opendp.vector_domain(opendp.atom_domain(T="i64")), opendp.l1_distance(T="i64")
    return list(opendp.m.make_laplace(*space, scale=math.nextafter(SENSITIVITY / epsilon, math.inf))(counts))


def _check(aggregation: Aggregation, epsilon: float) -> None:
    if not 1e-6 <= epsilon <= 100:
        raise QuestionError("`central_epsilon` must be from 0.000001 to 100.")
    conflict = first_conflict({Feature.NOISY_COUNTS, *aggregation.features})
    if conflict:
        raise QuestionError(conflict.message)
    filtered = [column for column in aggregation.where if folded(column) in map(folded, aggregation.group)]
    if filtered:
        raise QuestionError("`where` can't be used on {column!r}, which the noise protects.", column=filtered[0])
    if aggregation.patterns:
        raise QuestionError("`central_epsilon` needs the true groups, so it can't be combined with `patterns=True`.")


def _named(domain: Domain, position: int | None) -> Json:
    if position is not None and len(domain.values[position]) > 1:
        return {"values": domain.values[position]}
    return {"name": None if position is None else domain.groups[position]}
