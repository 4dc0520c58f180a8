"""The monitor."""

from ... import core
from ...core.auditing.figures import audit_figures
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import answering_checks
from ...core.auditing.robustness import Robustness, what_a_pass_hides
from ...core.data.slicing import as_batch
from ...definitions.names import listing
from ...definitions.support import Feature
from ...schemas import Deciding, MonitorRequest, MonitorResult
from ...schemas.common import Notice, notice
from ..convert.audits import PLACES, AuditCase, has_sensitivity, read_audit
from ..convert.counts import Counts
from ..convert.mechanisms import domain_of
from ..convert.tallies import row_error_location, single_tally
from ..limits import Limits
from ..problems import Json, Refusal
from ..render.assumptions import is_reported, weakest_point
from ..render.audit_summary import comparison_in_words, rule_in_words, subject_that
from ..render.monitor_tables import period_name, period_rows
from ..render.numbers import counted, finite, level
from ..render.trouble import complete_summary
from ..render.unstacking import unstacked_together
from .audit import provenance
from .caveats import audit_caveats, withhold_from
from .evidence import Audited


def answer(request: MonitorRequest, limits: Limits) -> MonitorResult:
    return monitored(request, limits)[1]


def monitored(request: MonitorRequest, limits: Limits) -> tuple[core.Monitor, MonitorResult]:
    case = read_audit(request, limits)
    if case.tolerance is None:
        raise Refusal("/max_gap", "missing_field", "A monitor needs a tolerance: `max_gap` or `min_ratio`.")
    counts = case.data.counts
    source = case.data.source
    declared = domain_of(request.mechanism, limits)
    if "period" in counts.keys and source.reports == source.groups and not source.mechanism.set_valued:
        source = source.in_order(declared or _by_first_period(counts, source))
    case = case._replace(data=case.data._replace(source=source))
    with row_error_location(counts, **PLACES):
        monitor = _monitor_of(case)
        return monitor, _result(request, monitor, case)


def _monitor_of(case: AuditCase) -> core.Monitor:
    request = case.request
    assert isinstance(request, MonitorRequest)
    assert case.tolerance is not None
    names_its_groups = request.mechanism.type != "none" or request.mechanism.groups or request.population.proxy_groups
    return core.Monitor(
        single_tally(case.data.counts),
        case.data.source,
        case.tolerance,
        request.horizon or core.Monitor.horizon,
        open_groups=not names_its_groups,
        same_people=bool(request.same_people),
        **vars(case.spec),
    )


def _verdict_of(case: AuditCase) -> str:
    return str(_monitor_of(case).verdicts[-1])


def _result(request: MonitorRequest, monitor: core.Monitor, case: AuditCase) -> MonitorResult:
    verdict = str(monitor.verdicts[-1])
    by_period = period_rows(monitor, has_sensitivity(request))
    audited = _as_one_audit(monitor, case, verdict == "pass")
    figures = audited.figures
    caveats = audit_caveats(audited, verdict)
    warnings = caveats.warnings + _own_warnings(request, monitor, by_period[-1])
    alarm = None if caveats.withheld else monitor.alarm
    deciding = alarm and Deciding(
        groups=alarm.groups,
        metric=alarm.metric,
        segment=alarm.segment,
        **{name: value and finite(value) for name, value in alarm.comparison._asdict().items()},
    )
    result = MonitorResult(
        summary="",
        warnings=warnings,
        assumptions=caveats.assumptions,
        alarm=alarm is not None,
        alarm_period=alarm and monitor.periods[alarm.at],
        since_period=alarm and monitor.periods[alarm.since],
        verdict=caveats.verdict,
        withheld=caveats.withheld,
        deciding=deciding,
        groups=monitor.groups,
        reference=monitor.groups[monitor.reference_index],
        epsilon=case.data.epsilon,
        sample_size=float(monitor.tally.counts.sum()),
        binary=figures.binary,
        horizon=monitor.horizon,
        periods=by_period,
        provenance=provenance(case, list(monitor.tally.sums), figures.excluded, warnings),
    )
    if not any(figures.lack_of_fit) or verdict == "pass":  # The core has dealt with a lack of fit, look by look.
        withhold_from(result.periods, caveats)
    weakest = weakest_point(caveats.assumptions, figures.data) if result.verdict == "pass" else ()
    result.summary = " ".join([_summary(request, result, monitor.tolerance), *weakest])
    complete_summary(result, request, caveats.withheld)
    return result


def _as_one_audit(monitor: core.Monitor, case: AuditCase, passed: bool) -> Audited:
    """The rows that the verdict is about, with the monitor's own lack of fit and tipping points."""
    tally = monitor.tally
    if monitor.same_people and passed:
        tally = tally.where(period=monitor.periods[-1])
    pipeline = Pipeline(as_batch(tally), monitor.source, case.spec, Feature.MONITOR)
    findings = pipeline.findings()
    figures = audit_figures(findings, None, with_sensitivity=False)
    checks = what_a_pass_hides(pipeline, findings, figures, monitor.tolerance) if passed else Robustness()
    tipping = monitor.tipping_points(bool(figures.data.has_nonrespondents[0]), is_reported(case.request))
    arrays = (figures, checks._replace(tipping=tipping), answering_checks(pipeline))
    figures, checks, proxy = unstacked_together(arrays, 1)[0]
    misfitting_groups = monitor.groups_with_lack_of_fit
    figures = figures._replace(lack_of_fit=[group in misfitting_groups for group in monitor.source.groups])
    return Audited(case, figures, checks, proxy, _verdict_of)


def _by_first_period(counts: Counts, source: core.Reporting) -> list[str]:
    """An order that neither the rows' own nor a later period can change."""
    rows = zip(counts.keys["period"], counts.keys["report"], strict=True)
    dated = sorted((period, report) for period, report in rows if report is not None)
    return list(dict.fromkeys([*(report for _, report in dated), *source.groups]))


def _summary(request: MonitorRequest, result: MonitorResult, tolerance: core.Tolerance) -> str:
    rule = rule_in_words(tolerance, bool(result.binary))
    excluded = result.provenance.excluded
    left_out = f" It leaves out {listing(excluded, 3)}." if excluded else ""
    if result.deciding and result.since_period is not None and result.alarm_period is not None:
        first = _named(result.since_period, result)
        last = _named(result.alarm_period, result)
        window = f"{last} alone" if first == last else f"{first} to {last}"
        figures = comparison_in_words(request, result.deciding, bool(result.binary))
        return (
            f"Alarm at {last}: the data of {window} show that {rule} is broken. {figures} The gap may have begun"
            f" earlier, and may still be there.{left_out}"
        )
    latest = _named(result.periods[-1].period, result)
    opening = f"No alarm in {counted(len(result.periods), 'period')}, up to {latest}."
    if result.verdict == "pass":
        sureness = f"with {level(result.provenance.confidence)} confidence however often one looks"
        span = "In the last of them" if request.same_people else "Over all of them together"
        where = {"each": " in every segment", "adjust": " once adjusted"}.get(request.segments or "", "")
        return f"{opening} {span} {subject_that('pass', request)} {rule}{where}, {sureness}.{left_out}"
    meets = subject_that("meet", request)
    return f"{opening} That is no pass: the data can't yet settle whether {meets} {rule}.{left_out}"


def _named(period: int | str, result: MonitorResult) -> str:
    return period_name(period, result) if isinstance(period, str) else f"period {period}"


def _own_warnings(request: MonitorRequest, monitor: core.Monitor, latest: Json) -> list[Notice]:
    ratio = monitor.overdispersion
    warnings = [notice("overdispersion", ratio=ratio)] if ratio else []
    judged = (row for part in latest["segments"] or [latest] for row in part["adjusted_gaps"] or part["gaps"])
    unknown = list(dict.fromkeys(row["group"] for row in judged if row["estimate"] is None))
    if unknown:
        warnings.append(notice("undetermined_rate.periods", names=listing(unknown)))
    if len(monitor.periods) > 0.9 * monitor.horizon and request.horizon is None:
        warnings.append(notice("near_horizon", left=monitor.horizon - len(monitor.periods)))
    return warnings
