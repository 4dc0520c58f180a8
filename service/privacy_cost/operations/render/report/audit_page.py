"""An audit's figures, as the report's templates show them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .... import core
from ....definitions.metrics import in_words
from ....definitions.names import listing
from ....definitions.verdicts import gravest, table_title, warnings_by_table
from ....schemas import Assumption, AuditGap, AuditRate, AuditRequest, AuditResult, AuditSegment, ReportRequest
from ....schemas.encoding import canonical
from ..audit_summary import rule_in_words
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
        listed = [one.model_copy(update={"tipping_point": None}) for one in listed]
    return [
        min((one for one in listed if one.code == code), key=lambda one: one.tipping_point or 0)
        for code in dict.fromkeys(one.code for one in listed)
    ]


def _blocks(table: Table, style: Style) -> Iterator[Block]:
    result = table.result
    whole = "All segments together" if table.request.segments else ""
    parts = [*_parts(whole, None, result, judged=not result.segments)]
    parts += [
        part for one in result.segments or () for part in _parts(f"Segment {one.segment}", one.verdict, one, True)
    ]
    metrics = list(dict.fromkeys(rate.metric for rate in result.rates))
    for caption, verdict, rates, gaps, judged in parts:
        for metric in metrics:
            by_group = {gap.group: gap for gap in gaps if gap.metric == metric}
            rows = [_row(rate, by_group.get(rate.group), style) for rate in rates if rate.metric == metric]
            name = in_words(metric).capitalize() if len(metrics) > 1 else ""
            yield Block(": ".join(filter(None, (caption, name))), verdict, rows, _axis(rows, style), judged)


def _parts(
    caption: str, verdict: str | None, audit: AuditResult | AuditSegment, judged: bool
) -> Iterator[tuple[str, str | None, list[AuditRate], list[AuditGap], bool]]:
    """The raw gaps, and then any adjusted and linear ones, which stand beside the raw rates."""
    if audit.adjusted_gaps is None:
        yield caption, verdict, audit.rates, audit.gaps, judged
        return
    yield f"{caption}, raw" if caption else "Raw", None, audit.rates, audit.gaps, False
    opening = "Adjusted" if isinstance(audit, AuditResult) else f"{caption}, adjusted"
    factors = "controls" if audit.linear_gaps else "segments"
    yield f"{opening} for the {factors}, beside the raw rates", verdict, audit.rates, audit.adjusted_gaps, True
    if audit.linear_gaps:
        yield f"{opening} with linear terms alone, for comparison", None, audit.rates, audit.linear_gaps, False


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
