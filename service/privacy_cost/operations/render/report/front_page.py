"""What an audit's first page says in words. Its figures are those of the tables that follow."""

from collections.abc import Iterator

from ....definitions.names import listing
from ....schemas import AuditGap, AuditRequest, AuditResult, Deciding
from ...blanks import rows_without_factors
from ..audit_summary import comparison_in_words
from ..numbers import counted
from ..trouble import withheld_in_words
from .small_cells import Table


def lead_of(table: Table) -> str:
    """What decides this table's verdict. An inconclusive one opens with what it could settle."""
    result = table.result
    sentences = list(_settled(result)) if result.verdict == "inconclusive" and not result.withheld else []
    if result.deciding:
        sentences += _deciding(table.request, result, result.deciding)
    elif table.withheld and result.verdict:
        sentences.append("The figures of the deciding comparison are withheld.")
    elif table.withheld:
        sentences.append("The tables have the figures that can be shown.")
    return " ".join(sentences) or summary_of(table)


def summary_of(table: Table) -> str:
    """The answer's own, with this page's lead. The reason for a withheld verdict stands above it already."""
    result = table.result
    if table.withheld:
        return lead_of(table)
    summary = result.summary.removeprefix(withheld_in_words(result.withheld or ())).lstrip()
    if result.deciding is None:
        return summary
    return summary.replace(comparison_in_words(table.request, result.deciding, bool(result.binary)), lead_of(table), 1)


def _settled(result: AuditResult) -> Iterator[str]:
    if result.segments:
        passing = [segment.segment for segment in result.segments if segment.verdict == "pass"]
        if passing:
            yield f"Within the tolerance: the {'segments' if len(passing) > 1 else 'segment'} {listing(passing)}."
        return
    gaps = [gap for gap in _judged_gaps(result, None) if gap.group != result.reference]
    unsettled = {gap.group for gap in gaps if gap.verdict != "pass"}
    passing = list(dict.fromkeys(gap.group for gap in gaps if gap.group not in unsettled))
    if passing:
        yield f"Taken alone, {listing(passing)} {'are' if len(passing) > 1 else 'is'} within the tolerance."


def _deciding(request: AuditRequest, result: AuditResult, deciding: Deciding) -> list[str]:
    """The verdict is over every pair, while an impact ratio is against the highest rate."""
    binary = bool(result.binary)
    lower, higher = deciding.groups
    gaps = {gap.group: gap for gap in _judged_gaps(result, deciding.segment) if gap.metric == deciding.metric}
    highest = [group for group, gap in gaps.items() if gap.estimate == 0 and gap.verdict is not None]
    if request.compare_to != "highest" or higher in highest or not highest or lower not in gaps:
        return [comparison_in_words(request, deciding, binary)]
    figures = gaps[lower].model_dump(include=set(Deciding.model_fields))
    as_in_the_table = deciding.model_copy(
        update=figures | {"groups": [lower, highest[0]], "confidence": result.confidence}
    )
    return [
        comparison_in_words(request, as_in_the_table, binary),
        f"The verdict turns on the comparison of '{lower}' with '{higher}'.",
    ]


def _judged_gaps(result: AuditResult, segment: str | None) -> list[AuditGap]:
    part = next((part for part in result.segments or () if part.segment == segment), result)
    return part.gaps if part.adjusted_gaps is None else part.adjusted_gaps


def left_out_people(request: AuditRequest) -> list[str]:
    """Those who are in the data and not in the figures, with the reason."""
    rows = [vars(row) for row in request.population.groups]
    reasons = {"omitted_rows": "with no outcome", "rows_without_controls": "lacking a control"}
    people = {reason: sum(row.get(field) or 0 for row in rows) for field, reason in reasons.items()}
    people["lacking a factor"] = rows_without_factors(request)
    return [f"{counted(count, 'row')} {reason}" for reason, count in people.items() if count]
