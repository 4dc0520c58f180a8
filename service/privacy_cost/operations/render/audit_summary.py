"""An audit in a few sentences: what decides the verdict, the verdict, and what it turned on."""

from collections.abc import Iterator

from ... import core
from ...core.auditing.figures import AuditFigures
from ...definitions.metrics import in_words
from ...definitions.names import listing
from ...schemas import AuditGap, AuditRequest, AuditResult, Deciding
from .assumptions import is_adjusted, weakest_point
from .numbers import digits_to_tell, gap_size, level, plain_digits


def audit_summary(
    request: AuditRequest, result: AuditResult, figures: AuditFigures, tolerance: core.Tolerance | None
) -> str:
    lead = result.deciding or _clearest(request, result, figures)
    binary = figures.binary
    opening = "The data can't tell any gap." if lead is None else comparison_in_words(request, lead, binary)
    if getattr(request.population.groups[0], "logged_rows", None):
        opening += " Gaps are in logarithms, and ratios are of geometric means."
    if tolerance is None and figures.controls:  # The test of equal rates is about the raw ones.
        return opening
    if tolerance is None:
        return f"{opening} {_equality(request, result)}"
    return " ".join([opening, _verdict(request, result, tolerance), *_reasons(request, result, figures)])


def rule_in_words(tolerance: core.Tolerance, binary: bool) -> str:
    if tolerance.max_gap is not None:
        return f"the tolerance of {gap_size(tolerance.max_gap, binary)}"
    return f"the minimum ratio of {tolerance.min_ratio:g}"


def _judged_gaps(result: AuditResult) -> dict[str | None, list[AuditGap]]:
    if result.segments:
        return {part.segment: part.adjusted_gaps or part.gaps for part in result.segments}
    return {None: result.adjusted_gaps or result.gaps}


def _clearest(request: AuditRequest, result: AuditResult, figures: AuditFigures) -> Deciding | None:
    """With no tolerance, the gap whose interval is farthest from 0, and not the largest, which may be noise."""
    highest = request.compare_to == "highest"
    measured = [
        (max(gap.low, -gap.high), gap, segment)
        for segment, gaps in _judged_gaps(result).items()
        for gap in gaps
        if gap.estimate is not None and gap.low is not None and gap.high is not None
        if gap.group not in figures.excluded and not (highest and gap.estimate == 0)
    ]
    if not measured:
        return None
    _, gap, segment = max(measured, key=lambda entry: entry[0])
    fields = gap.model_dump(include=set(Deciding.model_fields))
    return Deciding(groups=[gap.group, result.reference], segment=segment, confidence=result.confidence, **fields)


def comparison_in_words(request: AuditRequest, lead: Deciding, binary: bool) -> str:
    first = f"'{lead.groups[0]}'"
    second = "everyone" if request.compare_to == "overall" else f"'{lead.groups[1]}'"
    if request.compare_to == "highest" and request.max_gap is None and request.min_ratio is None:
        second = "the highest"
    kind = "adjusted " if is_adjusted(request) else ""
    where = f" in the {in_words(lead.metric)}" if lead.metric else ""
    if lead.segment:
        where += f" in the segment '{lead.segment}'"
    if lead.estimate is None:
        return f"The data can't tell the {kind}gap{where} between {first} and {second}."
    unit = 100 if binary else 1
    interval = (
        f"{100 * lead.confidence:.4g}% interval"
        if lead.confidence < 0.9999
        else f"{level(round(lead.confidence, 9))} interval"
    )
    naive = (
        ""
        if lead.naive is None or request.mechanism.type == "none"
        else f"; the reports at face value show {plain_digits(unit * lead.naive, '+.3g')}"
    )
    if request.min_ratio is not None and lead.ratio is not None:
        ends = lead.ratio_low, lead.ratio_high
        digits = digits_to_tell((lead.ratio, *ends), (request.min_ratio, 1 / request.min_ratio))
        return (
            f"The {kind}ratio{where}, {first} over {second}, is {lead.ratio:.{digits}g} ({interval}"
            f" {_span(*ends, f'.{digits}g')}), a gap of {gap_size(lead.estimate, binary, '+.3g')}{naive}."
        )
    low, high = (end and unit * end for end in (lead.low, lead.high))
    edge = unit * (request.max_gap or 0)
    style = f"+.{digits_to_tell((unit * lead.estimate, low, high), (edge, -edge))}g"
    return (
        f"The {kind}gap{where}, {first} minus {second}, is {gap_size(lead.estimate, binary, style)} ({interval}"
        f" {_span(low, high, style)}){naive}."
    )


def _span(low: float | None, high: float | None, style: str) -> str:
    start = "-∞" if low is None else plain_digits(low, style)
    end = "∞" if high is None else plain_digits(high, style)
    return f"{start} to {end}"


def _equality(request: AuditRequest, result: AuditResult) -> str:
    p_value = result.equality_test.p_value
    if p_value is None:
        return "There are no two groups to compare."
    shown = "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"
    rates = "rates" if result.binary else "means"
    if request.segments:
        rates += " over all segments together"
    caveat = "" if request.max_response_ratio is None else ", before allowing for outcome-dependent nonresponse"
    if p_value < 1 - result.confidence:
        return f"The groups' {rates} differ ({shown}){caveat}."
    return f"The data do not show that the groups' {rates} differ ({shown}), which is not proof that they are equal."


def subject_that(verb: str, request: AuditRequest) -> str:
    """Only predictions beside labels are sure to be a model's. Hires and salaries may be an employer's own."""
    if request.population.type == "confusion_counts":
        return f"the model {verb}{'es' if verb.endswith('s') else 's'}"
    return f"the outcomes {verb}"


def _verdict(request: AuditRequest, result: AuditResult, tolerance: core.Tolerance) -> str:
    rule = rule_in_words(tolerance, bool(result.binary))
    if result.verdict == "pass":
        alone = len(result.gaps) == 1 and not result.segments
        passes = subject_that("pass", request).capitalize()
        return f"{passes} {rule}{'' if alone else '; no comparison comes nearer to it'}."
    if result.verdict == "fail":
        return f"{subject_that('fail', request).capitalize()} {rule}."
    if result.withheld:
        return f"So this does not show whether {subject_that('meet', request)} {rule}."
    return f"The data can't settle whether {subject_that('meet', request)} {rule}."


def _reasons(request: AuditRequest, result: AuditResult, figures: AuditFigures) -> Iterator[str]:
    if result.withheld:
        return
    assert figures.verdict is not None
    if result.verdict == "inconclusive":
        yield from _why_unsettled(result, figures.verdict.deciding_alone)
    plain = figures.verdict.without_sensitivity
    if plain:
        options = {
            "outcome-dependent nonresponse": (request.max_response_ratio or 1) > 1,
            "misreporting": request.max_misreport,
        }
        allowed = " and ".join(name for name, value in options.items() if value)
        changed = "" if plain == result.verdict else f"; without that, the verdict would be {plain}"
        yield f"The interval allows for {allowed}{changed}."
    whole = figures.verdict.with_everyone
    if whole:
        changed = "" if whole == result.verdict else f"; with every group, the verdict would be {whole}"
        yield f"The verdict leaves out {listing(figures.excluded, 3)}{changed}."
    if result.verdict == "pass":
        yield from weakest_point(result.assumptions or (), figures.data)


def _why_unsettled(result: AuditResult, deciding_alone: str) -> Iterator[str]:
    """Where a figure, taken alone, suggests a pass or a fail."""
    failing = [gap.group for gaps in _judged_gaps(result).values() for gap in gaps if gap.verdict == "fail"]
    if deciding_alone == "pass":
        yield "That interval is inside it, but a pass needs a wider margin where events are few or values are skewed."
    elif deciding_alone == "fail":
        yield "That interval is outside it, but a fail also needs the test that the groups differ, which falls short."
    elif failing:
        groups = listing(list(dict.fromkeys(failing)), 3)
        yield (
            f"Taken alone, the {level(result.confidence)} interval of {groups} is outside it, but that is"
            " not enough for a fail once the number of comparisons and of events is allowed for."
        )
