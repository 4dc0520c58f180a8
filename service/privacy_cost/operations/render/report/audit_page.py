"""An audit's figures, as the report's templates show them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from .... import core
from ....definitions.metrics import in_words
from ....definitions.names import listing
from ....definitions.verdicts import gravest, warnings_by_table
from ....schemas import Assumption, AuditGap, AuditRate, AuditResult, AuditSegment, ReportRequest
from ..assumptions import is_adjusted
from ..audit_summary import rule_in_words
from ..numbers import level
from ..trouble import accepted_codes, withheld_in_words
from .charts import Axis
from .disclosure import Disclosure
from .front_page import lead_of, left_out_people, summary_of
from .pages import Page, checked_date, plain_warnings, render
from .small_cells import Table, Withheld, without_small_cells
from .style import Style


class Row(NamedTuple):
    """`estimate`, `low` and `high` are the figure that is drawn: the ratio or the gap."""

    rate: AuditRate
    gap: AuditGap | None
    estimate: float | None
    low: float | None
    high: float | None
    rate_is_withheld: bool
    gap_is_withheld: bool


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
    request: ReportRequest,
    audits: Sequence[Table],
    tolerance: core.Tolerance | None,
    sums: core.Moments,
    disclosure: Disclosure,
) -> Page:
    """The last table is the audit as it was asked."""
    tables = without_small_cells(audits, disclosure)
    asked = tables[-1].request
    result = tables[-1].result
    style = Style.of(asked, sums.binary)
    metrics = [in_words(name) for name in dict.fromkeys(rate.metric for rate in result.rates) if name]
    rate_name = "selection rate" if request.median_score is None else "scoring rate"
    rows = [vars(row) for row in asked.population.groups]
    verdict = gravest(table.result.verdict for table in tables)
    reasons = [reason for table in reversed(tables) for reason in table.result.withheld or ()]
    first_used = request.distribution_date
    facts: dict[str, Any] = {
        "rules": request.rules,
        "assumptions": _assumptions(tables),
        "distribution_date": checked_date(first_used, "/distribution_date") if first_used else None,
        "rate_name": rate_name,
        "tables": [(table, list(_blocks(table, style))) for table in tables],
        "summary": " ".join([withheld_in_words(result.withheld or ()), lead_of(tables[-1])]).strip(),
        "leads": [lead_of(table) for table in tables],
        "summaries": [summary_of(table) for table in tables],
        "adjusted": is_adjusted(asked),
        "left_out": _left_out(tables, style),
        "known_shares": [_known_share(table) for table in tables],
        "left_out_people": left_out_people(asked),
        "widest_raw": _farthest([gap for part in result.segments or () for gap in part.gaps] or result.gaps, style),
        "verdict": verdict,
        "withheld_verdict": withheld_in_words(reasons) if verdict == "inconclusive" else "",
        "accepted": [code for table in tables for code in accepted_codes(table.request, table.result.warnings)],
        "measure": rate_name if request.rules else ", ".join(metrics) or ("rate" if sums.binary else "mean"),
        "rule": tolerance and rule_in_words(tolerance, sums.binary),
        "style": style,
        "level": level(result.confidence),
        "weighted": sums.has_sample_weights,
        "estimated": bool(
            asked.mechanism.type != "none" or asked.population.proxy_groups or sums.count_noise is not None
        ),
        "controls": getattr(asked.population, "controls", None),
        "strata": listing(list(dict.fromkeys(row["stratum"] for row in rows if row.get("stratum")))),
        "is_a_regression": bool(sums.cross_products or (rows[0].get("factors") or 1) > 1) and sums.count_noise is None,
        "leaves": len({row.get("leaf") for row in rows} - {None}),
        "logarithms": sums.logarithms,
        "clustered": sums.clustered,
        "warnings": warnings_by_table([(table.title, plain_warnings(table.result.warnings)) for table in tables]),
    }
    withheld = dict.fromkeys(group for table in tables for group in table.withheld_groups)
    return render("audit.html", asked, result, disclosure, withheld, **facts)


def _assumptions(tables: Sequence[Table]) -> list[Assumption]:
    """A report passes only if every table does, so each tipping point is the least of theirs."""
    listed = [assumption for table in reversed(tables) for assumption in table.result.assumptions or ()]
    if any(warning.code == "proxy_only" for warning in tables[-1].result.warnings):  # Nobody answered.
        listed = [assumption for assumption in listed if assumption.code != "proxy_response"]
    if any(table.result.verdict != "pass" for table in tables):
        listed = [assumption.model_copy(update={"tipping_point": None, "withstands": None}) for assumption in listed]
    weakest: dict[str, Assumption] = {}
    for assumption in listed:
        earlier = weakest.get(assumption.code)
        if earlier is None or (assumption.tipping_point or 0) < (earlier.tipping_point or 0):
            weakest[assumption.code] = assumption
    return list(weakest.values())


def _known_share(table: Table) -> float:
    """Of everyone, those whose group is known."""
    omitted = sum(vars(row).get("omitted_rows") or 0 for row in table.request.population.groups)
    everyone = table.result.sample_size + omitted
    return 1 - (table.result.unknown_count or 0) / max(everyone, 1)


def _left_out(tables: Sequence[Table], style: Style) -> tuple[str, float | None] | None:
    """The groups that no verdict covers, and the farthest of their figures from equality."""
    names = dict.fromkeys(rate.group for table in tables for rate in table.result.rates if rate.excluded)
    gaps = [gap for table in tables for gap in table.result.gaps if gap.group in names]
    return (listing(list(names), 4), _farthest(gaps, style)) if names else None


def _farthest(gaps: Sequence[AuditGap], style: Style) -> float | None:
    """From equal rates. A ratio and its inverse are equally far."""
    estimates = [style.drawn(gap)[0] for gap in gaps]
    known = [estimate for estimate in estimates if estimate is not None]
    if style.by_ratio:
        return min(known, key=lambda ratio: min(ratio, 1 / max(ratio, 1)), default=None)
    return max(known, key=abs, default=None)


class _Part(NamedTuple):
    caption: str
    verdict: str | None
    audit: AuditResult | AuditSegment
    gaps: list[AuditGap]
    judged: bool


def _blocks(table: Table, style: Style) -> Iterator[Block]:
    """What the verdict is about comes first."""
    result = table.result
    parts = [part for each in result.segments or () for part in _parts(f"Segment {each.segment}", each.verdict, each)]
    if not result.segments:
        parts += _parts("", None if result.adjusted_gaps is None else result.verdict, result)
    elif not table.withheld:
        parts.append(_Part("All segments together, not judged", None, result, result.gaps, judged=False))
    metrics = list(dict.fromkeys(rate.metric for rate in result.rates))
    for part, metric in product(parts, metrics):
        withheld = table.withheld.get(getattr(part.audit, "segment", None), Withheld())
        gaps = {gap.group: gap for gap in part.gaps if gap.metric == metric}
        rows = [_row(rate, gaps.get(rate.group), withheld, style) for rate in part.audit.rates if rate.metric == metric]
        title = ": ".join(filter(None, (part.caption, in_words(metric) if len(metrics) > 1 else "")))
        yield Block(
            caption=title[:1].upper() + title[1:],
            verdict=part.verdict,
            rows=rows,
            axis=_axis(rows, style),
            judged=part.judged,
            with_rates=part.gaps is part.audit.gaps,
        )


def _parts(caption: str, verdict: str | None, audit: AuditResult | AuditSegment) -> Iterator[_Part]:
    if audit.adjusted_gaps is None:
        yield _Part(caption, verdict, audit, audit.gaps, judged=True)
        return
    opening = f"{caption}, " if caption else ""
    factors = "strata" if caption else "segments"
    if audit.linear_gaps is not None:
        factors = "controls"
    yield _Part(f"{opening}adjusted for the {factors}", verdict, audit, audit.adjusted_gaps, judged=True)
    if audit.linear_gaps is not None:
        yield _Part(
            f"{opening}adjusted with linear terms alone, not judged", None, audit, audit.linear_gaps, judged=False
        )
    yield _Part(f"{opening}unadjusted, not judged", None, audit, audit.gaps, judged=False)


def _row(rate: AuditRate, gap: AuditGap | None, withheld: Withheld, style: Style) -> Row:
    is_withheld = rate.group in withheld.groups
    figures = style.drawn(gap) if gap else (None, None, None)
    return Row(rate, gap, *figures, rate_is_withheld=is_withheld, gap_is_withheld=is_withheld or withheld.all_gaps)


def _axis(rows: Sequence[Row], style: Style) -> Axis:
    values = [
        value
        for row in rows
        if row.estimate is not None
        for value in (row.estimate, row.low, row.high)
        if value is not None
    ]
    # One wild ratio must not squeeze all the others into a corner.
    if style.by_ratio:
        values = [min(value, 3) for value in values]
    equality = 1 if style.by_ratio else 0
    return Axis.around([*values, *(style.band or ()), equality])
