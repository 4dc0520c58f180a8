"""A score's curves, as the report's template shows them."""

from collections.abc import Sequence

from ....schemas import AuditRate, ReportRequest, ScoresRequest, ScoresResult
from ....schemas.encoding import canonical
from ..numbers import level
from .charts import Axis, Chart, Point
from .pages import plain_warnings, render
from .style import Style

_UNIT = Axis(0, 1, 0.25)


def scores_page(request: ReportRequest, asked: ScoresRequest, result: ScoresResult, curves: ScoresResult) -> str:
    """`curves` is against the highest rate, with the selection rate and the two positive rates."""
    scores = Axis.around([curves.calibration[0].lowest, curves.calibration[-1].highest], ticks=4)
    charts = {}
    for group in result.groups:
        base = result.reference
        charts[group] = (
            Chart(_UNIT, _UNIT, _roc(curves, group), _roc(curves, base) if group != base else ()),
            Chart(scores, _UNIT, _calibration(curves, group), _calibration(curves, base) if group != base else ()),
            Chart(scores, _UNIT, _impact(curves, group)),
        )
    facts = {
        "asked": asked,
        "result": result,
        "verdict": None,
        "style": Style(True, False, None),
        "level": level(result.confidence),
        "gaps": {gap.group: gap for gap in result.auc_gaps},
        "charts": charts,
        "warnings": plain_warnings(result.warnings),
        "request_text": canonical(asked),
    }
    return render("scores.html", request, **facts)


def _rate(rates: Sequence[AuditRate], group: str, metric: str | None = None) -> AuditRate:
    return next(rate for rate in rates if (rate.group, rate.metric) == (group, metric))


def _roc(curves: ScoresResult, group: str) -> list[Point]:
    points = []
    for threshold in curves.thresholds:
        false, true = (_rate(threshold.rates, group, f"{kind}_positive_rate") for kind in ("false", "true"))
        points.append(Point(false.estimate, true.estimate, true.low, true.high))
    return [Point(1, 1, 1, 1), *points, Point(0, 0, 0, 0)] if any(None not in one for one in points) else []


def _calibration(curves: ScoresResult, group: str) -> list[Point]:
    rates = ((band.mean_score, _rate(band.rates, group)) for band in curves.calibration)
    return [Point(score, rate.estimate, rate.low, rate.high) for score, rate in rates]


def _impact(curves: ScoresResult, group: str) -> list[Point]:
    return [
        Point(threshold.threshold, gap.ratio, gap.ratio_low, gap.ratio_high)
        for threshold in curves.thresholds
        for gap in threshold.gaps
        if (gap.group, gap.metric) == (group, "selection_rate")
    ]
