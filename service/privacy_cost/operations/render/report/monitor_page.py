"""A monitor's figures, as the report's template shows them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from .... import core
from ....core.data.suppression import is_small
from ....core.data.tally import first_metric
from ....definitions.metrics import in_words
from ....schemas import AuditGap, MonitorRequest, MonitorResult
from ....schemas.monitor import MonitorPeriod, MonitorSegment
from ..audit_summary import rule_in_words
from ..monitor_tables import gaps_over_time, period_name
from ..numbers import level
from .charts import Axis, Chart, Point
from .disclosure import Count, Disclosure, added_people, group_in, without_revealing_warnings
from .pages import Page, plain_warnings, render
from .style import Style

_TABLED_PERIODS = 6
_MOST_CHARTS = 60


class Line(NamedTuple):
    """One comparison that is followed over time. `other` is None for the answer's own reference."""

    group: str
    metric: str | None
    segment: str | None
    other: str | None = None


def monitor_page(asked: MonitorRequest, result: MonitorResult, monitor: core.Monitor, disclosure: Disclosure) -> Page:
    sums = first_metric(monitor.tally.sums)
    periods = [look.period for look in result.periods]
    style = Style.of(asked, sums.binary)
    lines = defaultdict[Line, dict[int | str, Point]](dict)
    for period, line, gap in (*_alarms_pair(asked, result, monitor), *_judged_gaps(result)):
        lines[line][period] = Point(_position(period), *style.drawn(gap))
    withheld = _withhold_small_steps(lines, asked, result, disclosure) if disclosure.withholds else []
    start = _position(periods[0])
    end = _position(periods[-1])
    time = Axis(start, max(end, start + 1), max((end - start) // 4, 1))

    def tick_name(position: float) -> str:
        return date.fromordinal(int(position)).isoformat() if isinstance(periods[0], str) else f"{position:.0f}"

    alarmed = [line for line in lines if _raised_the_alarm(line, result)][:1]
    shown = list(dict.fromkeys([*alarmed, *lines]))
    charted = {line: list(lines[line].values()) for line in shown[:_MOST_CHARTS]}
    facts: dict[str, Any] = {
        "verdict": result.verdict,
        "rule": rule_in_words(monitor.tolerance, sums.binary),
        "measure": ", ".join(map(in_words, monitor.tally.sums)) if sums.binary else "mean",
        "style": style,
        "level": level(monitor.confidence),
        "adjusted": monitor.judged[0].is_adjusted,
        "alarmed": alarmed,
        "lines": {line: lines[line] for line in shown},
        "tabled": _tabled(periods, result.alarm_period),
        "period_name": partial(period_name, result=result),
        "charts": {
            line: Chart(time, _axis(points, style), points, x_label=tick_name, y_label=style.tick)
            for line, points in charted.items()
        },
        "window": [_position(end) for end in (result.since_period, result.alarm_period) if end is not None],
        "warnings": plain_warnings(without_revealing_warnings(result.warnings, withheld)),
    }
    return render("monitor.html", asked, result, disclosure, withheld, **facts)


def _withhold_small_steps(
    lines: dict[Line, dict[int | str, Point]], asked: MonitorRequest, result: MonitorResult, disclosure: Disclosure
) -> list[str]:
    """Two looks differ by the people who came in between. So a point stays only if those are none or enough, in each
    group that it compares. Gives the groups whose lines lost a point."""
    arrivals = defaultdict[tuple[str | None, str | None], dict[int, list[Count]]](dict)
    for count in disclosure.counts:
        segment = count.row.get("segment") if asked.segments == "each" else None
        by_period = arrivals[segment, group_in(asked, count.row)]
        by_period.setdefault(_position(count.row["period"]), []).append(count)
    withheld = []
    for line, points in lines.items():
        groups = [line.group, line.other or result.reference]
        unshown: dict[str, list[Count]] = {group: [] for group in groups}
        for period in [look.period for look in result.periods]:
            for group, counts in unshown.items():
                counts += arrivals[line.segment, group].get(_position(period), [])
            is_revealing = any(is_small(people) for counts in unshown.values() for people in added_people(counts))
            if is_revealing and period in points:
                del points[period]
                withheld.append(line.group)
            if asked.same_people or not is_revealing:
                unshown = {group: [] for group in groups}
    return list(dict.fromkeys(withheld))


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
    if not alarm or asked.compare_to == "overall":
        return
    if result.reference in alarm.groups and asked.compare_to != "highest":
        return
    group, other = alarm.groups
    judged = replace(monitor, reference=other, compare_to="reference").judged
    series = next(series for series in judged if series.segment == alarm.segment)
    for period, gaps in zip(monitor.periods, gaps_over_time(series, with_sensitivity=True), strict=True):
        for gap in gaps:
            if (gap["group"], gap["metric"]) == (group, alarm.metric):
                yield period, Line(group, alarm.metric, alarm.segment, other), AuditGap(**gap)


def _raised_the_alarm(line: Line, result: MonitorResult) -> bool:
    alarm = result.deciding
    return bool(alarm and line.group in alarm.groups and (line.metric, line.segment) == (alarm.metric, alarm.segment))


def _tabled(periods: Sequence[int | str], alarm: int | str | None) -> list[int | str]:
    """A few that are evenly spread, with the last and the alarm's."""
    step = math.ceil(len(periods) / (_TABLED_PERIODS - 1))
    return [period for at, period in enumerate(periods, 1) if at % step == 0 or period in (alarm, periods[-1])]


def _position(period: int | str) -> int:
    return date.fromisoformat(period).toordinal() if isinstance(period, str) else period


def _axis(points: list[Point], style: Style) -> Axis:
    """The first looks' intervals are so wide that they would flatten the rest."""
    values = [value for point in points[len(points) // 8 :] if point.estimate is not None for value in point[1:]]
    kept = [min(value, 3) if style.by_ratio else value for value in values if value is not None]
    return Axis.around([*kept, *(style.band or ())], ticks=5)
