"""Evidence in the data against a verdict. Each check is a function of the finished audit, and yields what it finds.

`definitions/trouble.py` says which verdicts each kind withholds.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from ... import core
from ...core.auditing.figures import AuditFigures
from ...core.auditing.proxy_checks import ProxyFigures
from ...core.auditing.robustness import Departure, Robustness
from ...core.safeguards import MIN_EVENTS, few_rows
from ...definitions.metrics import in_words
from ...definitions.names import listing, names_where
from ...definitions.trouble import TROUBLE, Way
from ...schemas import AuditRequest, MonitorRequest
from ...schemas.common import Notice, notice
from ...tables.rows import Row, group_of, size_of
from ..blanks import people_left_out
from ..convert.audits import AuditCase, read_audit
from ..convert.counts import with_rounding_undone
from ..convert.left_out import with_everyone, with_the_left_out_alone
from ..problems import Refusal
from ..render.audit_warnings import flagged_groups
from ..render.numbers import percent

_LEAST_OVERLAP = 0.5
# Crossing factors leaves out whoever is alone in a cell, and those are seldom typical.
_LEAST_OVERLAP_OF_CROSSED_FACTORS = 0.9
_NEGLIGIBLE_SHARE = 0.01
_LARGE_SHARE = 0.1


class Audited(NamedTuple):
    """One data set, and all that the core found in it."""

    case: AuditCase
    figures: AuditFigures
    robustness: Robustness
    proxy: ProxyFigures | None
    verdict_of: Callable[[AuditCase], str | None]
    """For a second analysis: the verdict that the same route gives to a changed case."""


class Evidence(NamedTuple):
    way: Way
    notice: Notice


def evidence_against(verdict: str | None, audited: Audited) -> Iterator[Evidence]:
    checks = [_little_overlap, _heavy_tails, _constant_outcome, _contradicted_answering, _depends_on_form]
    if verdict == "pass":
        checks += [_hidden_fails, _unchecked_tails, _selective_answering]
    for check in checks:
        yield from check(audited)
    if verdict in ("pass", "fail"):
        yield from _rounded_rates(audited, verdict)
        yield from _rows_left_out(audited, verdict)


def _found(key: str, **facts: Hashable) -> Evidence:
    return Evidence(TROUBLE[key].way, notice(key, **facts))


def _hidden_fails(audited: Audited) -> Iterator[Evidence]:
    robustness = audited.robustness
    segments = [segment for segment, fails in (robustness.failing_segments or {}).items() if fails]
    ranges = [name for name, is_penalized in (robustness.penalized_ranges or {}).items() if is_penalized]
    if segments:
        opening = "each of the segments" if len(segments) > 1 else "the segment"
        yield _found("segment_fails", names=f"{opening} {listing(segments)}")
    elif ranges:
        yield _found("segment_fails.range", range=ranges[0])
    members = [member for member, fails in (robustness.failing_members or {}).items() if fails]
    if members:
        yield _found("member_fails", names=listing(members))
    if robustness.members_unchecked:
        yield _found("member_fails.unchecked")


def _little_overlap(audited: Audited) -> Iterator[Evidence]:
    figures = audited.figures
    case = audited.case
    is_crossed = isinstance(case.request, MonitorRequest) or case.request.population.type == "noisy_counts"
    least = _LEAST_OVERLAP_OF_CROSSED_FACTORS if is_crossed and case.spec.factors > 1 else _LEAST_OVERLAP
    if figures.least_compared is not None and figures.least_compared < least:
        yield _found("little_overlap", share=percent(figures.least_compared))
    for names in flagged_groups(figures, "far_apart"):
        yield _found("little_overlap.controls", names=names)


def _heavy_tails(audited: Audited) -> Iterator[Evidence]:
    for names in flagged_groups(audited.figures, "heavy_tails"):
        yield _found("heavy_tails", names=names)


def _unchecked_tails(audited: Audited) -> Iterator[Evidence]:
    if audited.figures.unchecked_tails and not audited.figures.binary:
        yield _found("heavy_tails.unchecked")


def _depends_on_form(audited: Audited) -> Iterator[Evidence]:
    for names in flagged_groups(audited.figures, "depends_on_form"):
        yield _found("depends_on_form", names=names)


def _rows_left_out(audited: Audited, verdict: str) -> Iterator[Evidence]:
    """The verdict must also hold with those people as a segment of their own. A pass needs more of that segment: it
    must not fail alone, nor be much of one group and hardly anyone else."""
    request = audited.case.request
    rows = [vars(row) for row in request.population.groups]
    people = sum(people_left_out(request, row) for row in rows)
    if not people:
        return
    if any(row.get("rows_without_controls") and not row.get("sums_without_controls") for row in rows):
        if people > _NEGLIGIBLE_SHARE * audited.figures.data.rows:
            yield _found("rows_left_out.unchecked", people=people)
        return
    second = _second_verdict(audited, with_everyone(request))
    if second != verdict:
        yield _found("rows_left_out", people=people, outcome=f"the verdict would be {second}")
    elif verdict == "pass" and _second_verdict(audited, with_the_left_out_alone(request)) == "fail":
        yield _found("rows_left_out", people=people, outcome="that segment fails")
    elif verdict == "pass" and _are_of_one_group(request, rows):
        yield _found(
            "rows_left_out", people=people, outcome="they are of one group, and have nobody to be compared with"
        )


def _second_verdict(audited: Audited, request: AuditRequest) -> str | None:
    """Among the same groups. The tails were checked on the first analysis."""
    first = audited.case
    try:
        case = read_audit(request, first.limits, keeps_blanks=True)
        spec = replace(case.spec, exclude=audited.figures.excluded, exclude_below=0.0, allow_heavy_tails=True)
        return audited.verdict_of(case._replace(spec=spec))
    except (Refusal, core.InputError):
        return "inconclusive"


def _are_of_one_group(request: AuditRequest, rows: Sequence[Row]) -> bool:
    left_out = Counter[str]()
    everyone = Counter[str]()
    for row in filter(group_of, rows):
        left_out[group_of(row)] += people_left_out(request, row)
        everyone[group_of(row)] += size_of(row) + (row.get("rows_without_controls") or 0)
    group, people = max(left_out.items(), key=itemgetter(1), default=("", 0))
    return people > _LARGE_SHARE * everyone[group] and left_out.total() - people < MIN_EVENTS <= people


def _constant_outcome(audited: Audited) -> Iterator[Evidence]:
    figures = audited.figures
    values = {metric: diagnostics["constant_rate"] for metric, diagnostics in figures.diagnostics.items()}
    if None not in values.values():
        metric, value = next(iter(values.items()))
        rate, shown = (in_words(metric), percent(value)) if figures.binary else ("value", f"{value:g}")
        yield _found("constant_outcome", rate=rate, value=shown)
    elif audited.robustness.has_deciding_factor:
        yield _found("constant_outcome.factor")
    elif audited.robustness.has_deciding_controls:
        yield _found("constant_outcome.controls")
    elif not figures.binary:
        rates = next(iter(figures.rates.values()))
        columns = zip(rates["standard_error"], rates["people"], rates["excluded"], strict=True)
        unspread = [error == 0 and few_rows(people) and not excluded for error, people, excluded in columns]
        if any(unspread):
            yield _found("constant_outcome.group", names=listing(names_where(figures.groups, unspread)))


def _contradicted_answering(audited: Audited) -> Iterator[Evidence]:
    """With no `answering`, a verdict must hold under both assumptions anyway."""
    request = audited.case.request
    proxy = audited.proxy
    if proxy and request.answering and any(proxy.contradicted or ()):
        yield _found("answering_contradicted", names=listing(names_where(audited.figures.groups, proxy.contradicted)))
    if proxy and proxy.respondents_differ:
        yield _found("answering_contradicted.outcome")
    weighs_groups = request.compare_to == "overall" or request.combine
    if audited.case.data.source.response_rates and weighs_groups and audited.figures.data.implied_rows is not None:
        yield _found("answering_contradicted.rates")


def _selective_answering(audited: Audited) -> Iterator[Evidence]:
    """A pass must also hold under as much selective answering as the data show. A user's own bound replaces that."""
    case = audited.case
    departure = audited.robustness.departure
    if departure is None or departure.shift == 0 or case.request.max_response_ratio is not None:
        return
    if audited.robustness.bounds_nonresponse:
        bounded = case._replace(spec=replace(case.spec, max_response_ratio=departure.odds_ratio))
        if audited.verdict_of(bounded) != "pass":
            yield _found("selective_answering", ratio=departure.odds_ratio)
    elif case.tolerance is not None:
        tolerance = _tightened(case.tolerance, departure)
        if tolerance is None or audited.verdict_of(case._replace(tolerance=tolerance)) != "pass":
            yield _found("selective_answering.shift")


def _tightened(tolerance: core.Tolerance, departure: Departure) -> core.Tolerance | None:
    """What is left of it if two groups' rates are each off by that shift, in opposite directions."""
    if tolerance.min_ratio is None:
        max_gap = (tolerance.max_gap or 0.0) - 2 * departure.shift
        return core.Tolerance(max_gap=max_gap) if max_gap > 0 else None
    lower = 1 - departure.relative_shift
    higher = 1 + departure.relative_shift
    min_ratio = tolerance.min_ratio * higher / lower if lower > 0 else 1
    return core.Tolerance(min_ratio=min_ratio) if min_ratio < 1 else None


def _rounded_rates(audited: Audited, verdict: str) -> Iterator[Evidence]:
    case = audited.case
    if not any(vars(row).get("rounding") for row in case.data.counts.population.groups):
        return
    for direction in (1, -1):
        counts = with_rounding_undone(case.data.counts, direction, by_segment=case.spec.segments == "each")
        try:
            holds = audited.verdict_of(case._replace(data=case.data._replace(counts=counts))) == verdict
        except Refusal:  # With sample weights, no data may have the shifted sums.
            holds = False
        if not holds:
            yield _found("rounded_rates")
            return
