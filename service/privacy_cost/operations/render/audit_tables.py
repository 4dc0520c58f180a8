"""An audit's arrays as the rows of its answer: one list for each segment, or just one."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ... import core
from ...core.auditing.gaps import Estimates, Gaps, GroupGaps
from ...core.data.tally import MetricName
from ...core.inference.verdict import Comparison
from ...core.numerics.arrays import Array
from ..problems import Json
from .numbers import finite

Tables: TypeAlias = list[list[Json]]
_SENSITIVITY = ("sensitivity_low", "sensitivity_high", "sensitivity_ratio_low", "sensitivity_ratio_high")


def rate_rows(audits: Mapping[MetricName, core.Audit]) -> Tables:
    first, tables = next(iter(audits.values())), []
    shares = dict(zip(("share", "share_low", "share_high"), first.shares, strict=True))
    for metric, found in audits.items():
        people, count, events = (values.round(9) + 0.0 for values in found.counts)
        counts = {"people": people, "count": count, "events": events if found.binary else None}
        excluded = np.broadcast_to(~found.contrast.included, count.shape)
        tables.append(
            _rows(found.weighted.groups, metric, {**shares, **counts, **_rate_columns(found), "excluded": excluded})
        )
    return _side_by_side(tables)


def estimate_rows(found: GroupGaps[Any]) -> list[Json]:
    return _rows(found.weighted.groups, None, _rate_columns(found))[0]


def deciding_figures(comparison: Comparison) -> Json:
    return {name: value and finite(value) for name, value in comparison._asdict().items()}


def _rate_columns(found: GroupGaps[Any]) -> dict[str, Array]:
    return {**_estimate_columns(found.rates, found.rate_standard_errors), "naive": found.naive_rates}


def gap_rows(
    audits: Mapping[MetricName, Gaps[Any]], tolerance: core.Tolerance | None, widened: bool, tested: bool = True
) -> Tables:
    tables = []
    for metric, found in audits.items():
        naive, naive_ratio = found.naive_gaps
        ranges = (*found.gap_sensitivity, *found.ratio_sensitivity) if widened else [None] * 4
        columns = {
            **_estimate_columns(found.gaps, found.gap_standard_errors),
            "naive": naive,
            "p_value": np.ma.MaskedArray(found.p_values, ~found.gaps.known) if tested else None,
            "ratio": found.ratios.estimate,
            "ratio_low": found.ratios.low,
            "ratio_high": found.ratios.high,
            "naive_ratio": naive_ratio,
            **dict(zip(_SENSITIVITY, ranges, strict=True)),
            "verdict": np.where(found.contrast.counted, found.gap_verdicts(tolerance), np.array(None))
            if tolerance
            else None,
        }
        tables.append(_rows([found.weighted.groups[group] for group in found.compared], metric, columns))
    return _side_by_side(tables)


def _estimate_columns(estimates: Estimates, errors: Array) -> dict[str, Array]:
    known_errors = np.ma.MaskedArray(errors, ~estimates.known)
    return {
        "estimate": estimates.estimate,
        "standard_error": known_errors,
        "low": estimates.low,
        "high": estimates.high,
    }


def _rows(groups: Sequence[str], metric: MetricName, columns: Mapping[str, Array | None]) -> Tables:
    """What is masked or infinite becomes null."""
    absent = {field: None for field, column in columns.items() if column is None}
    given = {field: _cells(column, len(groups)) for field, column in columns.items() if column is not None}
    return [
        [
            {"group": group, "metric": metric, **absent, **dict(zip(given, cells, strict=True))}
            for group, *cells in zip(groups, *table, strict=True)
        ]
        for table in zip(*given.values(), strict=True)
    ]


def _cells(column: Array, width: int) -> list[list[Any]]:
    values = np.ma.getdata(column)
    if values.dtype.kind == "f" and (absent := np.ma.getmask(column) | np.isinf(values)).any():
        values = np.where(absent, np.array(None), values)
    cells: list[list[Any]] = values.reshape(-1, width).tolist()
    return cells


def _side_by_side(tables: list[Tables]) -> Tables:
    return [[row for rows in metrics for row in rows] for metrics in zip(*tables, strict=True)]
