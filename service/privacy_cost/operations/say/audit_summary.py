"""An audit in a sentence or two."""

from ... import core
from ...schemas import AuditRequest, AuditResult
from ...schemas.audit import AuditGap
from ...terms.metrics import in_words
from .numbers import gap_size, level


def audit_summary(request: AuditRequest, result: AuditResult, decision: core.Decision | None, binary: bool) -> str:
    if result.adjusted_gaps is not None:
        opening = _largest_gap(request, result, result.adjusted_gaps, "adjusted gap", binary)
    else:
        opening = _largest_gap(
            request, result, result.gaps, "gap over all segments" if result.segments else "gap", binary
        )
    return f"{opening} {_conclusion(request, result, decision, binary)}"


def _largest_gap(request: AuditRequest, result: AuditResult, gaps: list[AuditGap], noun: str, binary: bool) -> str:
    gap = max(gaps, key=lambda one: -1 if one.estimate is None else abs(one.estimate))
    if gap.estimate is None or gap.low is None or gap.high is None:
        return f"The data can't tell any {noun}."
    against = "everyone" if request.compare_to == "overall" else f"'{result.reference}'"
    which = "The" if len(gaps) == 1 else "The largest measured"
    rate = f" in the {in_words(gap.metric)}" if gap.metric else ""
    unit = 100 if binary else 1
    naive = None if request.mechanism.type == "none" else gap.naive
    return (
        f"{which} {noun}{rate}, '{gap.group}' minus {against}, is {gap_size(gap.estimate, binary, '+.3g')} "
        f"({level(result.confidence)} interval {unit * gap.low:+.3g} to {unit * gap.high:+.3g})"
        + ("." if naive is None else f"; the reports at face value show {unit * naive:+.3g}.")
    )


def _conclusion(request: AuditRequest, result: AuditResult, decision: core.Decision | None, binary: bool) -> str:
    if decision is None:
        p_value = result.equality_test.p_value
        if p_value is None:
            return "There are no two groups to compare."
        shown = "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"
        caveat = "" if request.max_response_ratio is None else ", before allowing for selective answering"
        if p_value < 1 - result.confidence:
            return f"The groups' rates differ ({shown}){caveat}."
        return f"The data do not show that the groups' rates differ ({shown}), which is not proof that they are equal."
    first, second = decision.groups
    pair = f"'{first}' and " + ("everyone" if request.compare_to == "overall" else f"'{second}'")
    pair += "" if decision.segment is None else f" in the segment '{decision.segment}'"
    rule = (
        f"a gap of at most {gap_size(request.max_gap, binary)}"
        if request.max_gap is not None
        else f"a ratio of at least {request.min_ratio:g}"
    )
    return {
        "pass": f"The model passes the tolerance of {rule}.",
        "fail": f"The model fails the tolerance of {rule}, between {pair}.",
        "inconclusive": f"The data can't settle whether the model meets the tolerance of {rule}, between {pair}.",
    }[decision.outcome]
