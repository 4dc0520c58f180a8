"""The monitor."""

from ... import core
from ...core.auditing.figures import DataFigures, data_figures
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import answering_checks
from ...core.data.tally import first_metric
from ...core.sources.noisy_counts import with_noise_variance
from ...definitions.names import listing
from ...definitions.support import Feature
from ...schemas import Deciding, MonitorRequest, MonitorResult
from ...schemas.common import Notice
from ..convert.audits import PLACES, has_sensitivity, read_audit
from ..convert.data import Data, data_warnings
from ..convert.mechanisms import domain_of
from ..convert.names import group_warnings
from ..convert.partial_answers import partial_answer_warnings
from ..convert.tallies import row_error_location, single_tally
from ..convert.totals import check_totals
from ..limits import Limits
from ..problems import Json, Refusal
from ..render.assumptions import assumptions, fragility_warnings, is_reported, weakest_point
from ..render.audit_summary import comparison_in_words, rule_in_words, subject_that
from ..render.audit_warnings import assumption_warnings
from ..render.monitor_tables import period_rows
from ..render.numbers import finite, level
from ..render.proxies import answering_warnings
from ..render.unstacking import unstacked
from ..render.warnings import notice
from .audit import provenance


def answer(request: MonitorRequest, limits: Limits) -> MonitorResult:
    return monitored(request, limits)[1]


def monitored(request: MonitorRequest, limits: Limits) -> tuple[core.Monitor, MonitorResult]:
    _, (counts, source), spec, tolerance = read_audit(request, limits)
    tally = single_tally(counts)
    (of_totals,) = check_totals(tally, request.population)
    if tolerance is None:
        raise Refusal("/max_gap", "missing_field", "A monitor needs a tolerance: `max_gap` or `min_ratio`.")
    with row_error_location(counts, **PLACES):
        # A monitor has no field for some of an audit's options, which must be refused and not passed over.
        Pipeline(tally, source, spec, Feature.MONITOR)
    if "period" not in tally.keys:
        raise Refusal("/population/groups/0/period", "missing_field", "Give every row its period.")
    declared = domain_of(request.mechanism, limits)
    if source.reports == source.groups and not source.mechanism.set_valued:
        source = source.in_order(declared or _by_first_period(tally, source))
    with row_error_location(counts, **PLACES):
        monitor = core.Monitor(
            tally,
            source,
            tolerance,
            request.horizon or core.Monitor.horizon,
            open_groups=request.mechanism.type == "none" and not (declared or request.population.proxy_groups),
            same_people=bool(request.same_people),
            **spec.options_for(core.Monitor),
        )
        return monitor, build_response(request, monitor, Data(counts, source), of_totals)


def build_response(
    request: MonitorRequest, monitor: core.Monitor, data: Data, of_totals: list[Notice]
) -> MonitorResult:
    reference, alarm, periods, verdicts = monitor.base, monitor.alarm, monitor.periods, monitor.verdicts.tolist()
    deciding = alarm and Deciding(
        groups=alarm.groups,
        metric=alarm.metric,
        segment=alarm.segment,
        **{name: value and finite(value) for name, value in alarm.comparison._asdict().items()},
    )
    by_period = period_rows(monitor, has_sensitivity(request))
    excluded = [name for name, included in zip(monitor.groups, monitor.included, strict=True) if not included]
    reported = with_noise_variance(first_metric(data.source.weigh(monitor.tally)))
    (figures,) = unstacked(data_figures(reported), 1)
    (tipping,) = unstacked(monitor.tipping_points(figures.has_nonrespondents, is_reported(request)), 1)
    (proxy,) = unstacked(answering_checks(monitor.pipeline), 1)
    rests_on = assumptions(request, data.source, figures, tipping, proxy)
    weakest = weakest_point(rests_on, figures) if verdicts[-1] == "pass" else ()
    return MonitorResult(
        summary=" ".join([_summary(request, monitor, deciding, excluded), *weakest]),
        warnings=[
            *of_totals,
            *_warnings(request, monitor, data, figures, by_period[-1]),
            *answering_warnings(proxy),
            *fragility_warnings(rests_on),
        ],
        assumptions=rests_on,
        alarm=alarm is not None,
        alarm_period=alarm and periods[alarm.at],
        since_period=alarm and periods[alarm.since],
        verdict=verdicts[-1],
        deciding=deciding,
        groups=monitor.groups,
        reference=monitor.groups[reference],
        epsilon=finite(float(data.source.mechanism.epsilon)),
        sample_size=float(monitor.tally.counts.sum()),
        binary=first_metric(monitor.tally.sums).binary,
        horizon=monitor.horizon,
        periods=by_period,
        provenance=provenance(request, data.source, [*monitor.tally.sums], excluded),
    )


def _by_first_period(tally: core.Tally, source: core.Reporting) -> list[str]:
    """An order that neither the rows' own nor a later period can change."""
    rows = sorted(row for row in zip(tally.keys["period"], tally.keys["report"], strict=True) if row[1] is not None)
    return list(dict.fromkeys([*(name for _, name in rows), *source.groups]))


def _summary(request: MonitorRequest, monitor: core.Monitor, deciding: Deciding | None, excluded: list[str]) -> str:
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


def _warnings(
    request: MonitorRequest, monitor: core.Monitor, data: Data, figures: DataFigures, latest: Json
) -> list[Notice]:
    warnings = data_warnings(data, figures) + group_warnings(monitor.groups, request.response_rates)
    warnings += assumption_warnings(request, data.source, figures, first_metric(monitor.tally.sums).binary)
    warnings += partial_answer_warnings(request) + _tail_warnings(monitor)
    warnings += [notice("overdispersion", ratio=ratio)] if (ratio := monitor.overdispersion) else []
    warnings += [notice("mechanism_mismatch", names=listing(monitor.misfit))] if monitor.misfit else []
    judged = (row for part in latest["segments"] or [latest] for row in part["adjusted_gaps"] or part["gaps"])
    if unknown := [*dict.fromkeys(row["group"] for row in judged if row["estimate"] is None)]:
        warnings.append(notice("undetermined_rate.periods", names=listing(unknown)))
    if len(monitor.periods) > 0.9 * monitor.horizon and request.horizon is None:
        warnings.append(notice("near_horizon", left=monitor.horizon - len(monitor.periods)))
    return warnings


def _tail_warnings(monitor: core.Monitor) -> list[Notice]:
    audits = [audit for series in monitor.judged if series.eras for audit in series.eras[-1].running.values()]
    if not (audits and audits[0].needs_fourth_powers):
        return []
    if not audits[0].weighted.sums.fourth_powers:
        return [notice("heavy_tails.unchecked")] if monitor.verdicts[-1] == "pass" else []
    heavy = [name for at, name in enumerate(monitor.groups) if any(audit.heavy_tails[-1, at] for audit in audits)]
    return [notice("heavy_tails", names=listing(heavy))] if heavy else []
