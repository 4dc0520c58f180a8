"""An audit's figures, as the report's templates show them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from .... import core
from ....definitions.metrics import in_words
from ....definitions.names import listing
from ....definitions.verdicts import gravest, table_title, warnings_by_table
from ....schemas import Assumption, AuditGap, AuditRate, AuditRequest, AuditResult, AuditSegment, ReportRequest
from ....schemas.encoding import canonical
from ..assumptions import is_adjusted
from ..audit_summary import comparison_in_words, rule_in_words
from ..numbers import level
from .charts import Axis
from .pages import checked_date, plain_warnings, render
from .style import Style


class Table(NamedTuple):
    attributes: Sequence[str]
    request: AuditRequest
    result: AuditResult

    @property
    def title(self) -> str:
        return table_title(self.attributes)


class Row(NamedTuple):
    """`estimate`, `low` and `high` are the figure that is drawn: the ratio or the gap."""

    rate: AuditRate
    gap: AuditGap | None
    estimate: float | None
    low: float | None
    high: float | None


class Block(NamedTuple):
    """The groups of one metric, over all rows, in one segment or adjusted."""

    caption: str
    verdict: str | None
    rows: list[Row]
    axis: Axis
    judged: bool
    with_rates: bool
    """A group's own rate is unadjusted, so it is not shown beside an adjusted gap."""


def audit_page(
    request: ReportRequest, tables: Sequence[Table], tolerance: core.Tolerance | None, sums: core.Moments
) -> str:
    """The last table is the audit as it was asked."""
    asked, result = tables[-1].request, tables[-1].result
    style = Style.of(asked, sums.binary)
    metrics = [in_words(name) for name in dict.fromkeys(rate.metric for rate in result.rates) if name]
    rate_name = "selection rate" if request.median_score is None else "scoring rate"
    facts: dict[str, Any] = {
        "rules": request.rules,
        "assumptions": _assumptions(tables),
        "distribution_date": request.distribution_date
        and checked_date(request.distribution_date, "/distribution_date"),
        "rate_name": rate_name,
        "asked": asked,
        "result": result,
        "tables": [(table, list(_blocks(table, style))) for table in tables],
        "deciding": [
            one.result.deciding and comparison_in_words(one.request, one.result.deciding, sums.binary) for one in tables
        ],
        "adjusted": is_adjusted(asked),
        "left_out": _left_out(tables, style),
        "widest_raw": _farthest([gap for one in result.segments or () for gap in one.gaps] or result.gaps, style),
        "verdict": gravest(table.result.verdict for table in tables),
        "measure": rate_name if request.rules else ", ".join(metrics) or ("rate" if sums.binary else "mean"),
        "rule": tolerance and rule_in_words(tolerance, sums.binary),
        "style": style,
        "level": level(result.confidence),
        "weighted": sums.has_sample_weights,
        "controls": getattr(asked.population, "controls", None),
        "strata": listing(
            [*dict.fromkeys(one for row in asked.population.groups if (one := vars(row).get("stratum")))]
        ),
        "logarithms": sums.logarithms,
        "clustered": sums.clustered,
        "warnings": warnings_by_table([(table.title, plain_warnings(table.result.warnings)) for table in tables]),
        "request_text": canonical(asked),
    }
    return render("audit.html", request, **facts)


def _assumptions(tables: Sequence[Table]) -> list[Assumption]:
    """A report passes only if every table does, so each tipping point is the least of theirs."""
    listed = [one for table in reversed(tables) for one in table.result.assumptions or ()]
    if any(table.result.verdict != "pass" for table in tables):
        listed = [one.model_copy(update={"tipping_point": None, "withstands": None}) for one in listed]
    return [
        min((one for one in listed if one.code == code), key=lambda one: one.tipping_point or 0)
        for code in dict.fromkeys(one.code for one in listed)
    ]


def _left_out(tables: Sequence[Table], style: Style) -> tuple[str, float | None] | None:
    """The groups that no verdict covers, and the farthest of their figures from equality."""
    names = dict.fromkeys(rate.group for table in tables for rate in table.result.rates if rate.excluded)
    gaps = [gap for table in tables for gap in table.result.gaps if gap.group in names]
    return (listing([*names], 4), _farthest(gaps, style)) if names else None


def _farthest(gaps: Sequence[AuditGap], style: Style) -> float | None:
    figures = [figure for gap in gaps if (figure := style.drawn(gap)[0]) is not None]
    return max(figures, key=lambda one: -min(one, 1 / max(one, 1)) if style.by_ratio else abs(one), default=None)


class _Part(NamedTuple):
    caption: str
    verdict: str | None
    audit: AuditResult | AuditSegment
    gaps: list[AuditGap]
    judged: bool


def _blocks(table: Table, style: Style) -> Iterator[Block]:
    """What the verdict is about comes first."""
    result = table.result
    parts = [part for one in result.segments or () for part in _parts(f"Segment {one.segment}", one.verdict, one)]
    if result.segments:
        parts.append(_Part("All segments together, not judged", None, result, result.gaps, False))
    else:
        parts += _parts("", result.verdict if result.adjusted_gaps else None, result)
    metrics = list(dict.fromkeys(rate.metric for rate in result.rates))
    for (caption, verdict, audit, gaps, judged), metric in product(parts, metrics):
        by_group = {gap.group: gap for gap in gaps if gap.metric == metric}
        rows = [_row(rate, by_group.get(rate.group), style) for rate in audit.rates if rate.metric == metric]
        title = ": ".join(filter(None, (caption, in_words(metric) if len(metrics) > 1 else "")))
        yield Block(title[:1].upper() + title[1:], verdict, rows, _axis(rows, style), judged, gaps is audit.gaps)


def _parts(caption: str, verdict: str | None, audit: AuditResult | AuditSegment) -> Iterator[_Part]:
    if audit.adjusted_gaps is None:
        yield _Part(caption, verdict, audit, audit.gaps, True)
        return
    opening = f"{caption}, " if caption else ""
    factors = "controls" if audit.linear_gaps else "strata" if caption else "segments"
    yield _Part(f"{opening}adjusted for the {factors}", verdict, audit, audit.adjusted_gaps, True)
    if audit.linear_gaps:
        yield _Part(f"{opening}adjusted with linear terms alone, not judged", None, audit, audit.linear_gaps, False)
    yield _Part(f"{opening}unadjusted, not judged", None, audit, audit.gaps, False)


def _row(rate: AuditRate, gap: AuditGap | None, style: Style) -> Row:
    if gap is None:
        return Row(rate, None, None, None, None)
    return Row(rate, gap, *style.drawn(gap))


def _axis(rows: Sequence[Row], style: Style) -> Axis:
    values = [
        value
        for row in rows
        if row.estimate is not None
        for value in (row.estimate, row.low, row.high)
        if value is not None
    ]
    # One wild ratio must not squeeze all the others into a corner.
    return Axis.around(
        [*(min(value, 3) if style.by_ratio else value for value in values), *(style.band or ()), int(style.by_ratio)]
    )
