"""The monitor."""

from ... import core
from ...definitions.names import listing
from ...schemas import Deciding, MonitorRequest, MonitorResult
from ...schemas.common import Notice
from ..convert.audits import PLACES, Read, read_audit
from ..convert.mechanisms import domain_of
from ..convert.names import group_warnings
from ..convert.tallies import data_warnings, row_error_location
from ..limits import Limits, check_limit
from ..problems import Json, Refusal
from ..render.audit_summary import comparison_in_words, rule_in_words
from ..render.audit_tables import deciding_figures, gap_rows
from ..render.audit_warnings import assumption_warnings
from ..render.numbers import finite, level
from ..render.warnings import notice
from .audit import provenance

_NOT_YET = {
    "segments": "Run a monitor for each segment.",
    "exclude_below": "A share changes over time, so name the groups in `exclude`.",
}


def answer(request: MonitorRequest, limits: Limits) -> MonitorResult:
    return build_response(request, watched(request, limits))


def watched(request: MonitorRequest, limits: Limits) -> core.Monitor:
    for field, remedy in _NOT_YET.items():
        if getattr(request, field):
            raise Refusal(
                f"/{field}",
                "conflicting_fields",
                "A monitor can't take `{option}` yet. {remedy}",
                option=field,
                remedy=remedy,
            )
    if segmented := [at for at, row in enumerate(request.population.groups) if getattr(row, "segment", None)]:
        raise Refusal(
            f"/population/groups/{segmented[0]}/segment",
            "conflicting_fields",
            "A monitor can't take segments yet. {name}",
            name=_NOT_YET["segments"],
        )
    tally, source, tolerance = read = read_audit(request, limits)
    if tolerance is None:
        raise Refusal("/max_gap", "missing_field", "A monitor needs a tolerance: `max_gap` or `min_ratio`.")
    if "period" not in tally.keys:
        raise Refusal("/population/groups/0/period", "missing_field", "Give every row its period.")
    _check_size(read, limits)
    declared = domain_of(request.mechanism, limits)
    open_groups = request.mechanism.type == "none" and not declared
    if source.reports == source.groups and not source.mechanism.set_valued:
        source = source.in_order(declared or _by_first_period(tally))
    with row_error_location(request.population, tally.keys["report"], **PLACES):
        monitor = core.Monitor(
            tally,
            source,
            tolerance,
            request.horizon or core.Monitor.horizon,
            request.reference,
            request.compare_to or "reference",
            request.attributes,
            request.combine,
            request.exclude or (),
            request.confidence or 0.95,
            bool(request.simultaneous),
            request.max_response_ratio or 1.0,
            open_groups,
        )
        monitor.base, monitor.verdicts  # noqa: B018 - computed here, where a refusal gets its place
    return monitor


def build_response(request: MonitorRequest, monitor: core.Monitor) -> MonitorResult:
    alarm, periods, verdicts = monitor.alarm, monitor.periods, monitor.verdicts.tolist()
    deciding = alarm and Deciding(
        groups=alarm.groups, metric=alarm.metric, segment=None, **deciding_figures(alarm.comparison)
    )
    gaps: list[list[Json]] = [[] for _ in periods]
    for era in monitor.eras:
        unseen = {name for name, seen in zip(monitor.groups, era.seen, strict=True) if not seen}
        tables = gap_rows(era.running, None, request.max_response_ratio is not None, tested=False)
        for look, rows in zip(era.looks.tolist(), tables, strict=True):
            gaps[look] = [row for row in rows if row["group"] not in unseen] if unseen else rows
    excluded = [name for name, included in zip(monitor.groups, monitor.included, strict=True) if not included]
    return MonitorResult(
        summary=_summary(request, monitor, deciding, excluded),
        warnings=_warnings(request, monitor, gaps[-1]),
        alarm=alarm is not None,
        alarm_period=alarm and periods[alarm.at],
        since_period=alarm and periods[alarm.since],
        verdict=verdicts[-1],
        deciding=deciding,
        groups=monitor.groups,
        reference=monitor.groups[monitor.base],
        epsilon=finite(float(monitor.source.mechanism.epsilon)),
        sample_size=float(monitor.tally.counts.sum()),
        horizon=monitor.horizon,
        periods=[
            {"period": one, "verdict": verdict, "gaps": rows}
            for one, verdict, rows in zip(periods, verdicts, gaps, strict=True)
        ],
        provenance=provenance(request, monitor.source, [*monitor.tally.sums], excluded),
    )


def _check_size(read: Read, limits: Limits) -> None:
    tally, groups = read.tally, len(read.source.groups)
    looks, remedy = len(tally.sums) * len(tally.labels("period")), "Use longer periods, or fewer groups or metrics."
    check_limit(looks * groups, limits.max_report_rows, "/population/groups", "Metrics × periods × groups", remedy)
    cells = looks * groups * max(len(read.source.rows(tally)), groups)
    check_limit(cells, limits.max_matrix_cells, "/population/groups", "Metrics × periods × reports × groups", remedy)


def _by_first_period(tally: core.Tally) -> list[str]:
    """An order that neither the rows' own nor a later period can change."""
    rows = sorted(row for row in zip(tally.keys["period"], tally.keys["report"], strict=True) if row[1] is not None)
    return list(dict.fromkeys(name for _, name in rows))


def _summary(request: MonitorRequest, monitor: core.Monitor, deciding: Deciding | None, excluded: list[str]) -> str:
    alarm, periods, binary = monitor.alarm, monitor.periods, next(iter(monitor.tally.sums.values())).binary
    rule, left_out = (
        rule_in_words(monitor.tolerance, binary),
        f" It leaves out {listing(excluded, 3)}." * bool(excluded),
    )
    if alarm and deciding:
        first, last = (_named(periods[at]) for at in (alarm.since, alarm.at))
        stretch = f"in {last}" if first == last else f"from {first} to {last}"
        figures = comparison_in_words(request, deciding, binary)
        return f"Alarm at {last}: the tolerance of {rule} was broken {stretch}. {figures}{left_out}"
    opening = f"No alarm in {len(periods):,} period{'s' * (len(periods) > 1)}, up to {_named(periods[-1])}."
    if monitor.verdicts[-1] == "pass":
        sureness = f"with {level(monitor.confidence)} confidence over all looks"
        return f"{opening} Over all of them together the model passes the tolerance of {rule}, {sureness}.{left_out}"
    return (
        f"{opening} That is no pass: the data can't yet settle whether the model meets the tolerance of"
        f" {rule}.{left_out}"
    )


def _named(period: int | str) -> str:
    return period if isinstance(period, str) else f"period {period}"


def _warnings(request: MonitorRequest, monitor: core.Monitor, latest: list[Json]) -> list[Notice]:
    pooled = next(iter(monitor.source.weigh(monitor.tally).values()))
    warnings = data_warnings(request.population, monitor.tally, monitor.source, pooled)
    warnings += group_warnings(monitor.groups, request.response_rates) + assumption_warnings(
        request, monitor.source, pooled
    )
    warnings += [notice("mechanism_mismatch", names=listing(monitor.misfit))] if monitor.misfit else []
    if unknown := [*dict.fromkeys(row["group"] for row in latest if row["estimate"] is None)]:
        warnings.append(notice("undetermined_rate.noisy", names=listing(unknown), rate="gap"))
    if len(monitor.periods) > 0.9 * monitor.horizon and request.horizon is None:
        warnings.append(notice("near_horizon", left=monitor.horizon - len(monitor.periods)))
    return warnings
