"""A monitor's figures, as the report's template shows them."""

from collections import defaultdict
from datetime import date

from .... import core
from ....core.data.tally import first_metric
from ....definitions.metrics import in_words
from ....schemas import MonitorRequest, MonitorResult, ReportRequest
from ....schemas.encoding import canonical
from ..audit_summary import rule_in_words
from ..numbers import level
from .charts import Axis, Chart, Point
from .pages import plain_warnings, render
from .style import Style


def monitor_page(request: ReportRequest, asked: MonitorRequest, result: MonitorResult, monitor: core.Monitor) -> str:
    sums, first = first_metric(monitor.tally.sums), result.periods[0].period
    style, lines = Style.of(asked, sums.binary), defaultdict[tuple[str, str | None], list[Point]](list)
    for period in result.periods:
        for gap in period.gaps:
            lines[gap.group, gap.metric].append(Point(_position(period.period), *style.drawn(gap)))
    start, end = _position(first), _position(result.periods[-1].period)
    time = Axis(start, max(end, start + 1), max((end - start) // 4, 1))

    def named(position: float) -> str:
        return date.fromordinal(int(position)).isoformat() if isinstance(first, str) else f"{position:.0f}"

    alarmed = result.deciding.groups if result.deciding else ()
    facts = {
        "asked": asked,
        "result": result,
        "verdict": result.verdict,
        "rule": rule_in_words(monitor.tolerance, sums.binary),
        "measure": ", ".join(map(in_words, monitor.tally.sums)) if sums.binary else "mean",
        "style": style,
        "level": level(monitor.confidence),
        "charts": [
            (group, metric, Chart(time, _axis(points, style), points, (), named, style.tick))
            for (group, metric), points in sorted(lines.items(), key=lambda line: line[0][0] not in alarmed)
        ],
        "window": [_position(one) for one in (result.since_period, result.alarm_period) if one is not None],
        "warnings": plain_warnings(result.warnings),
        "request_text": canonical(asked),
    }
    return render("monitor.html", request, **facts)


def _position(period: int | str) -> int:
    return date.fromisoformat(period).toordinal() if isinstance(period, str) else period


def _axis(points: list[Point], style: Style) -> Axis:
    """The first looks' intervals are so wide that they would flatten the rest."""
    values = [value for point in points[len(points) // 8 :] if point.estimate is not None for value in point[1:]]
    kept = [min(value, 3) if style.by_ratio else value for value in values if value is not None]
    return Axis.around([*kept, *(style.band or ())], ticks=5)
