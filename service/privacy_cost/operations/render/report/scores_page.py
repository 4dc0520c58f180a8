"""A score's curves, as the report's template shows them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ....core.data.suppression import is_small
from ....schemas import AuditRate, ScoresRequest, ScoresResult
from ..numbers import level
from .charts import Axis, Chart, Point
from .disclosure import Disclosure, group_in, without_revealing_warnings
from .pages import Page, plain_warnings, render
from .style import Style

_UNIT = Axis(0, 1, 0.25)


def scores_page(asked: ScoresRequest, result: ScoresResult, curves: ScoresResult, disclosure: Disclosure) -> Page:
    """`curves` is against the highest rate, with the selection rate and the two positive rates."""
    withheld = _groups_with_few_labels(asked, disclosure)
    shown = [group for group in result.groups if group not in withheld]
    own = {group: _without_small_steps(curves, group) if disclosure.withholds else curves for group in shown}
    scores = Axis.around([curves.calibration[0].lowest, curves.calibration[-1].highest], ticks=4)
    base = result.reference
    charts = {}
    for group in shown:
        has_base = base in shown and group != base
        charts[group] = (
            Chart(_UNIT, _UNIT, _roc(own[group], group), _roc(own[base], base) if has_base else ()),
            Chart(scores, _UNIT, _calibration(own[group], group), _calibration(own[base], base) if has_base else ()),
            Chart(scores, _UNIT, () if withheld else _impact(own[group], group)),
        )
    facts: dict[str, Any] = {
        "verdict": None,
        "summary": "Some groups are too small for their figures to be shown." if withheld else result.summary,
        "style": Style(binary=True, by_ratio=False, band=None),
        "level": level(result.confidence),
        "gaps": {gap.group: gap for gap in result.auc_gaps},
        "withheld_groups": withheld,
        "withholds_gaps": base in withheld or bool(withheld and asked.compare_to in ("overall", "highest")),
        "charts": charts,
        "warnings": plain_warnings(without_revealing_warnings(result.warnings, withheld)),
    }
    thinned = [group for group in shown if own[group] != curves]
    return render("scores.html", asked, result, disclosure, withheld + thinned, **facts)


def _groups_with_few_labels(asked: ScoresRequest, disclosure: Disclosure) -> list[str]:
    labels = Counter[tuple[str | None, str]]()
    for count in disclosure.counts if disclosure.withholds else ():
        for label in ("positives", "negatives"):
            labels[group_in(asked, count.row), label] += count.row[label]
    return list(dict.fromkeys(group for (group, _), people in labels.items() if group and is_small(people)))


def _without_small_steps(curves: ScoresResult, group: str) -> ScoresResult:
    """Two thresholds differ by the people between them, who must be none or enough, as must those of a band."""
    thresholds = []
    above_the_last = None
    for threshold in curves.thresholds:
        selected = _rate(threshold.rates, group, "selection_rate")
        people = selected.people or 0
        above = people * (selected.estimate or 0)
        between = (people if above_the_last is None else above_the_last) - above
        if not (is_small(round(between)) or is_small(round(above))):
            thresholds.append(threshold)
            above_the_last = above
    bands = [band for band in curves.calibration if not is_small(_rate(band.rates, group).people or 0)]
    return curves.model_copy(update={"thresholds": thresholds, "calibration": bands})


def _rate(rates: Sequence[AuditRate], group: str, metric: str | None = None) -> AuditRate:
    return next(rate for rate in rates if (rate.group, rate.metric) == (group, metric))


def _roc(curves: ScoresResult, group: str) -> list[Point]:
    points = []
    for threshold in curves.thresholds:
        false, true = (_rate(threshold.rates, group, f"{kind}_positive_rate") for kind in ("false", "true"))
        points.append(Point(false.estimate, true.estimate, true.low, true.high))
    return [Point(1, 1, 1, 1), *points, Point(0, 0, 0, 0)] if any(None not in point for point in points) else []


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
