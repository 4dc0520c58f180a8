"""A monitor's figures, as the report's template shows them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from .... import core
from ....core.data.tally import first_metric
from ....definitions.metrics import in_words
from ....schemas import AuditGap, MonitorRequest, MonitorResult, ReportRequest
from ....schemas.encoding import canonical
from ....schemas.monitor import MonitorPeriod, MonitorSegment
from ..audit_summary import rule_in_words
from ..monitor_tables import gaps_over_time
from ..numbers import level
from .charts import Axis, Chart, Point
from .pages import plain_warnings, render
from .style import Style

_TABLED_PERIODS = 6
_MOST_CHARTS = 60


class Line(NamedTuple):
    """One comparison that is followed over time. `other` is None for the answer's own reference."""

    group: str
    metric: str | None
    segment: str | None
    other: str | None = None


def monitor_page(request: ReportRequest, asked: MonitorRequest, result: MonitorResult, monitor: core.Monitor) -> str:
    sums, periods = first_metric(monitor.tally.sums), [one.period for one in result.periods]
    style, lines = Style.of(asked, sums.binary), defaultdict[Line, dict[int | str, Point]](dict)
    for period, line, gap in (*_alarms_pair(asked, result, monitor), *_judged_gaps(result)):
        lines[line][period] = Point(_position(period), *style.drawn(gap))
    start, end = _position(periods[0]), _position(periods[-1])
    time = Axis(start, max(end, start + 1), max((end - start) // 4, 1))

    def named(position: float) -> str:
        return date.fromordinal(int(position)).isoformat() if isinstance(periods[0], str) else f"{position:.0f}"

    alarmed = [line for line in lines if _raised_the_alarm(line, result)][:1]
    shown = list(dict.fromkeys([*alarmed, *lines]))
    facts = {
        "asked": asked,
        "result": result,
        "verdict": result.verdict,
        "rule": rule_in_words(monitor.tolerance, sums.binary),
        "measure": ", ".join(map(in_words, monitor.tally.sums)) if sums.binary else "mean",
        "style": style,
        "level": level(monitor.confidence),
        "adjusted": monitor.judged[0].is_adjusted,
        "alarmed": alarmed,
        "lines": {line: lines[line] for line in shown},
        "tabled": _tabled(periods, result.alarm_period),
        "charts": {
            line: Chart(time, _axis(points := [*lines[line].values()], style), points, (), named, style.tick)
            for line in shown[:_MOST_CHARTS]
        },
        "window": [_position(one) for one in (result.since_period, result.alarm_period) if one is not None],
        "warnings": plain_warnings(result.warnings),
        "request_text": canonical(asked),
    }
    return render("monitor.html", request, **facts)


def _judged_gaps(result: MonitorResult) -> Iterator[tuple[int | str, Line, AuditGap]]:
    for period in result.periods:
        parts: Sequence[MonitorSegment | MonitorPeriod] = period.segments or [period]
        for part in parts:
            for gap in part.adjusted_gaps or part.gaps:
                yield period.period, Line(gap.group, gap.metric, getattr(part, "segment", None)), gap


def _alarms_pair(
    asked: MonitorRequest, result: MonitorResult, monitor: core.Monitor
) -> Iterator[tuple[int | str, Line, AuditGap]]:
    """An alarm may be about two groups of which neither is the reference, and the answer lists no such gap."""
    alarm = monitor.alarm
    if (
        not alarm
        or asked.compare_to == "overall"
        or (result.reference in alarm.groups and asked.compare_to != "highest")
    ):
        return
    group, other = alarm.groups
    judged = replace(monitor, reference=other, compare_to="reference").judged
    series = next(one for one in judged if one.segment == alarm.segment)
    for period, gaps in zip(monitor.periods, gaps_over_time(series, with_sensitivity=True), strict=True):
        for gap in gaps:
            if (gap["group"], gap["metric"]) == (group, alarm.metric):
                yield period, Line(group, alarm.metric, alarm.segment, other), AuditGap(**gap)


def _raised_the_alarm(line: Line, result: MonitorResult) -> bool:
    alarm = result.deciding
    return bool(alarm and line.group in alarm.groups and (line.metric, line.segment) == (alarm.metric, alarm.segment))


def _tabled(periods: Sequence[int | str], alarm: int | str | None) -> list[int | str]:
    """A few that are evenly spread, with the last and the alarm's."""
    step = -(-len(periods) // (_TABLED_PERIODS - 1))
    return [period for at, period in enumerate(periods, 1) if at % step == 0 or period in (alarm, periods[-1])]


def _position(period: int | str) -> int:
    return date.fromisoformat(period).toordinal() if isinstance(period, str) else period


def _axis(points: list[Point], style: Style) -> Axis:
    """The first looks' intervals are so wide that they would flatten the rest."""
    values = [value for point in points[len(points) // 8 :] if point.estimate is not None for value in point[1:]]
    kept = [min(value, 3) if style.by_ratio else value for value in values if value is not None]
    return Axis.around([*kept, *(style.band or ())], ticks=5)
