"""A monitor's figures for each period, as the answer lists them."""

from itertools import islice

from ... import core
from ...core.auditing.figures import gap_columns
from ...core.auditing.series import Series
from ...core.data.tally import first_metric
from ...schemas import MonitorResult
from ..problems import Json
from .audit_tables import table_rows
from .unstacking import unstacked


def period_rows(monitor: core.Monitor, with_sensitivity: bool) -> list[Json]:
    def gaps_of(series: Series) -> list[Json]:
        raw = gaps_over_time(monitor.unadjusted(series), with_sensitivity)
        adjusted = gaps_over_time(series, with_sensitivity) if series.is_adjusted else [None] * len(raw)
        return [{"gaps": unadjusted, "adjusted_gaps": other} for unadjusted, other in zip(raw, adjusted, strict=True)]

    each = monitor.segments == "each"
    overall = zip(
        monitor.periods, monitor.verdicts.tolist(), gaps_of(monitor.whole if each else monitor.judged[0]), strict=True
    )
    rows = [
        {"period": period, "verdict": verdict, "segments": [] if each else None, **gaps}
        for period, verdict, gaps in overall
    ]
    if not each:
        return rows
    for series in monitor.judged:
        own = zip(rows, series.verdicts.tolist(), gaps_of(series), strict=True)
        for row, verdict, gaps in islice(own, monitor.starts[series.segment], None):
            row["segments"].append({"segment": series.segment, "verdict": verdict, **gaps})
    return rows


def gaps_over_time(series: Series, with_sensitivity: bool) -> list[list[Json]]:
    gaps: list[list[Json]] = [[] for _ in series.seen]
    groups = series.pipeline.groups
    for stage in series.stages:
        compared = [groups[group] for group in first_metric(stage.running).compared]
        unseen = {name for name, seen in zip(groups, stage.seen, strict=True) if not seen}
        columns = gap_columns(stage.running, None, with_sensitivity, with_p_values=False)
        for look, table in zip(stage.looks.tolist(), unstacked(columns, len(stage.looks)), strict=True):
            gaps[look] = [row for row in table_rows(compared, table) if row["group"] not in unseen]
    return gaps


def period_name(period: int | str, result: MonitorResult) -> str:
    """Where every period starts a month, it is named as that month."""
    are_months = len(result.periods) > 1 and all(str(look.period).endswith("-01") for look in result.periods)
    return str(period).removesuffix("-01") if are_months else str(period)
