"""The monitor."""

from collections.abc import Sequence

from ... import core
from ...core.auditing.figures import audit_figures
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import answering_checks
from ...core.auditing.robustness import Robustness, hidden_fails
from ...core.data.slicing import as_batch
from ...core.data.tally import first_metric
from ...definitions.names import listing
from ...definitions.support import Feature
from ...schemas import Deciding, MonitorRequest, MonitorResult
from ...schemas.common import Notice, notice
from ..convert.audits import PLACES, AuditCase, has_sensitivity, read_audit
from ..convert.data import Data
from ..convert.mechanisms import domain_of
from ..convert.tallies import row_error_location, single_tally
from ..convert.totals import check_totals
from ..limits import Limits
from ..problems import Json, Refusal
from ..render.assumptions import is_reported, weakest_point
from ..render.audit_summary import comparison_in_words, rule_in_words, subject_that
from ..render.monitor_tables import period_rows
from ..render.numbers import finite, level
from ..render.unstacking import unstacked
from .audit import provenance
from .caveats import Audited, audit_caveats


def answer(request: MonitorRequest, limits: Limits) -> MonitorResult:
    return monitored(request, limits)[1]


def monitored(request: MonitorRequest, limits: Limits) -> tuple[core.Monitor, MonitorResult]:
    case = read_audit(request, limits)
    counts, source = case.data
    tally = single_tally(counts)
    (of_totals,) = check_totals(tally, request.population)
    if case.tolerance is None:
        raise Refusal("/max_gap", "missing_field", "A monitor needs a tolerance: `max_gap` or `min_ratio`.")
    declared = domain_of(request.mechanism, limits)
    if "period" in tally.keys and source.reports == source.groups and not source.mechanism.set_valued:
        source = source.in_order(declared or _by_first_period(tally, source))
    with row_error_location(counts, **PLACES):
        monitor = core.Monitor(
            tally,
            source,
            case.tolerance,
            request.horizon or core.Monitor.horizon,
            open_groups=request.mechanism.type == "none" and not (declared or request.population.proxy_groups),
            same_people=bool(request.same_people),
            **vars(case.spec),
        )
        return monitor, _result(request, monitor, case._replace(data=Data(counts, source)), of_totals)


def _result(request: MonitorRequest, monitor: core.Monitor, case: AuditCase, of_totals: list[Notice]) -> MonitorResult:
    alarm = monitor.alarm
    verdict = monitor.verdicts.tolist()[-1]
    by_period = period_rows(monitor, has_sensitivity(request))
    audited = _as_one_audit(monitor, case, verdict == "pass")
    figures = audited.figures
    warnings, rests_on = audit_caveats(audited, verdict == "pass")
    deciding = alarm and Deciding(
        groups=alarm.groups,
        metric=alarm.metric,
        segment=alarm.segment,
        **{name: value and finite(value) for name, value in alarm.comparison._asdict().items()},
    )
    weakest = weakest_point(rests_on, figures.data) if verdict == "pass" else ()
    return MonitorResult(
        summary=" ".join([_summary(request, monitor, deciding, figures.excluded), *weakest]),
        warnings=of_totals + warnings + _own_warnings(request, monitor, by_period[-1]),
        assumptions=rests_on,
        alarm=alarm is not None,
        alarm_period=alarm and monitor.periods[alarm.at],
        since_period=alarm and monitor.periods[alarm.since],
        verdict=verdict,
        deciding=deciding,
        groups=monitor.groups,
        reference=monitor.groups[monitor.base],
        epsilon=finite(float(case.data.source.mechanism.epsilon)),
        sample_size=float(monitor.tally.counts.sum()),
        binary=figures.binary,
        horizon=monitor.horizon,
        periods=by_period,
        provenance=provenance(request, case.data.source, [*monitor.tally.sums], figures.excluded),
    )


def _as_one_audit(monitor: core.Monitor, case: AuditCase, passed: bool) -> Audited:
    """The rows that the verdict is about, with the monitor's own lack of fit and tipping points."""
    tally = monitor.tally
    if monitor.same_people and passed:
        tally = tally.where(period=monitor.periods[-1])
    pipeline = Pipeline(as_batch(tally), monitor.source, case.spec, Feature.MONITOR)
    findings = pipeline.findings()
    figures = audit_figures(findings, None, with_sensitivity=False)
    withstood = hidden_fails(pipeline, findings, monitor.tolerance) if passed else Robustness()
    tipping = monitor.tipping_points(bool(figures.data.has_nonrespondents[0]), is_reported(case.request))
    arrays = (figures, withstood._replace(tipping=tipping), answering_checks(pipeline))
    figures, withstood, proxy = (unstacked(batch, 1)[0] for batch in arrays)
    misfit = monitor.misfit
    figures = figures._replace(lack_of_fit=[group in misfit for group in monitor.source.groups])
    return Audited(case, figures, withstood, proxy)


def _by_first_period(tally: core.Tally, source: core.Reporting) -> list[str]:
    """An order that neither the rows' own nor a later period can change."""
    rows = sorted(row for row in zip(tally.keys["period"], tally.keys["report"], strict=True) if row[1] is not None)
    return list(dict.fromkeys([*(name for _, name in rows), *source.groups]))


def _summary(request: MonitorRequest, monitor: core.Monitor, deciding: Deciding | None, excluded: Sequence[str]) -> str:
    alarm, periods, binary = monitor.alarm, monitor.periods, first_metric(monitor.tally.sums).binary
    rule, left_out = (
        rule_in_words(monitor.tolerance, binary),
        f" It leaves out {listing(excluded, 3)}." * bool(excluded),
    )
    if alarm and deciding:
        first, last = (_named(periods[at]) for at in (alarm.since, alarm.at))
        window = f"{last} alone" if first == last else f"{first} to {last}"
        figures = comparison_in_words(request, deciding, binary)
        return (
            f"Alarm at {last}: the data of {window} show that {rule} is broken. {figures} The gap may have begun"
            f" earlier, and may still be there.{left_out}"
        )
    opening = f"No alarm in {len(periods):,} period{'s' * (len(periods) > 1)}, up to {_named(periods[-1])}."
    if monitor.verdicts[-1] == "pass":
        sureness = f"with {level(monitor.confidence)} confidence however often one looks"
        span = "In the last of them" if monitor.same_people else "Over all of them together"
        where = {"each": " in every segment", "adjust": " once adjusted"}.get(monitor.segments or "", "")
        return f"{opening} {span} {subject_that('pass', request)} {rule}{where}, {sureness}.{left_out}"
    meets = subject_that("meet", request)
    return f"{opening} That is no pass: the data can't yet settle whether {meets} {rule}.{left_out}"


def _named(period: int | str) -> str:
    return period if isinstance(period, str) else f"period {period}"


def _own_warnings(request: MonitorRequest, monitor: core.Monitor, latest: Json) -> list[Notice]:
    ratio = monitor.overdispersion
    warnings = [notice("overdispersion", ratio=ratio)] if ratio else []
    judged = (row for part in latest["segments"] or [latest] for row in part["adjusted_gaps"] or part["gaps"])
    if unknown := [*dict.fromkeys(row["group"] for row in judged if row["estimate"] is None)]:
        warnings.append(notice("undetermined_rate.periods", names=listing(unknown)))
    if len(monitor.periods) > 0.9 * monitor.horizon and request.horizon is None:
        warnings.append(notice("near_horizon", left=monitor.horizon - len(monitor.periods)))
    return warnings
