"""The audit: corrected rates and gaps, the equality test and the verdict."""

import numpy as np

from ..core import Tolerance, audit
from ..core.arrays import Array, combine, divide
from ..core.auditing import Audit, Estimates
from ..core.covariance import Reference, compared_groups
from ..core.equality import EqualityTest
from ..core.rates import overall_totals
from ..schemas import AuditRequest
from .audit_wording import audit_summary, audit_warnings
from .limits import Limits
from .names import largest_group, leak_warnings, name_warnings, ordered_response_rates, reference_index
from .problems import Json, Refusal, notice
from .reports import Reports, read_reports

_SEVERITY = {"pass": 0, "inconclusive": 1, "fail": 2}


def answer(request: AuditRequest, limits: Limits) -> Json:
    warnings: list[Json] = []
    tolerance = _tolerance(request)
    reports = _read(request, limits, warnings)
    names, confidence = reports.names, request.confidence or 0.95
    base = (
        largest_group(names, reports.sizes.tolist())
        if request.reference is None
        else reference_index(request.reference, names)
    )
    reference: Reference = "overall" if request.compare_to == "overall" else base
    findings = {
        metric: audit(
            reports.mechanism,
            sums,
            reference,
            patterns=reports.patterns,
            unreported=reports.unreported[metric],
            confidence=confidence,
            simultaneous=bool(request.simultaneous),
            max_response_ratio=request.max_response_ratio or 1.0,
            joint_metrics=len(reports.sums),
        )
        for metric, sums in reports.sums.items()
    }
    rates, gaps = [], []
    for metric, found in findings.items():
        naive = _naive_rates(reports, metric)
        rates += _rate_rows(reports, metric, found, naive)
        gaps += _gap_rows(request, names, reference, metric, found, naive, tolerance)
    test = EqualityTest(
        np.sum([found.equality_test.statistic for found in findings.values()]),
        np.sum([found.equality_test.degrees_of_freedom for found in findings.values()]),
    )
    verdict = worst_pair = None
    if tolerance is not None:
        verdicts = [found.verdict(tolerance) for found in findings.values()]
        worst = max(verdicts, key=lambda one: (_SEVERITY[str(one.outcome)], float(one.excess)))
        verdict, worst_pair = str(worst.outcome), [[*names, "overall"][group] for group in worst.pair]
    document = {
        "warnings": warnings + audit_warnings(request, reports, findings),
        "groups": names,
        "reference": names[base],
        "epsilon": reports.channel.finite_epsilon,
        "sample_size": reports.rows,
        "confidence": confidence,
        "rates": rates,
        "gaps": gaps,
        "equality_test": {
            "statistic": float(test.statistic),
            "degrees_of_freedom": int(test.degrees_of_freedom),
            "p_value": float(test.p_value) if test.degrees_of_freedom else None,
        },
        "verdict": verdict,
        "worst_pair": worst_pair,
    }
    return {"summary": audit_summary(request, document, all(sums.binary for sums in reports.sums.values())), **document}


def _tolerance(request: AuditRequest) -> Tolerance | None:
    if request.max_gap is not None and request.min_ratio is not None:
        raise Refusal("/min_ratio", "conflicting_fields", "Give `max_gap` or `min_ratio`, not both.")
    given = request.max_gap is not None or request.min_ratio is not None
    return Tolerance(request.max_gap, request.min_ratio) if given else None


def _read(request: AuditRequest, limits: Limits, warnings: list[Json]) -> Reports:
    complete = request.population.keyed_by == "true_group"
    if complete and request.mechanism.type != "none":
        raise Refusal(
            "/population/keyed_by",
            "true_group_data",
            "Data keyed by `true_group` have no noise to undo. Use mechanism `none`, or key the data by "
            "`reported_group` if they came through the mechanism.",
        )
    response_rates = None if complete else request.response_rates
    reports = read_reports(request.population, request.mechanism, response_rates, limits, warnings)
    if complete and request.response_rates is not None:
        ordered_response_rates(request.response_rates, reports.names)
        warnings.append(
            notice("unused_field", "Data keyed by `true_group` are complete, so `response_rates` is not used.")
        )
    if request.max_response_ratio is not None and not all(sums.binary for sums in reports.sums.values()):
        message = "This bound is defined for 0/1 metrics, and these sums are of a real-valued one. Remove it."
        raise Refusal("/max_response_ratio", "not_binary", message)
    warnings += name_warnings(reports.names) + leak_warnings(reports.response_rates)
    return reports


def _naive_rates(reports: Reports, metric: str | None) -> Array:
    """Each group's rate among the reports that name it, then everyone's; infinite where there is none."""
    sums = reports.sums[metric]
    g, h = sums.g, sums.h
    if reports.patterns is not None:
        g, h = combine(g, reports.patterns), combine(h, reports.patterns)
    elif len(g) != len(reports.names):
        g = h = np.zeros(len(reports.names))
    everyone = overall_totals(sums, reports.unreported[metric])
    return divide(np.append(g, everyone.g), np.append(h, everyone.h), np.inf)


def _numbers(values: Array, known: Array | bool = True) -> list[float | None]:
    usable = (np.isfinite(values) & known).tolist()
    return [value if ok else None for value, ok in zip(values.tolist(), usable, strict=True)]


def _estimate_columns(estimates: Estimates, errors: Array) -> Json:
    return {
        "estimate": _numbers(estimates.estimate.data, estimates.known),
        "standard_error": _numbers(errors, estimates.known),
        "low": _numbers(estimates.low),
        "high": _numbers(estimates.high),
    }


def _rows(groups: list[str], metric: str | None, columns: Json) -> list[Json]:
    return [
        {"group": group, "metric": metric, **{field: column[index] for field, column in columns.items()}}
        for index, group in enumerate(groups)
    ]


def _rate_rows(reports: Reports, metric: str | None, found: Audit, naive: Array) -> list[Json]:
    sizes = reports.sizes.clip(0)
    columns = _estimate_columns(found.rates, found.rate_standard_errors)
    shares = divide(sizes, sizes.sum(keepdims=True), 0.0).tolist()
    return _rows(reports.names, metric, {"share": shares, **columns, "naive": _numbers(naive[:-1])})


def _gap_rows(
    request: AuditRequest,
    names: list[str],
    reference: Reference,
    metric: str | None,
    found: Audit,
    naive: Array,
    tolerance: Tolerance | None,
) -> list[Json]:
    groups, base = compared_groups(len(names), reference), [-1 if reference == "overall" else reference]
    has_naive = np.isfinite(naive[groups]) & np.isfinite(naive[base])
    own, other = np.where(has_naive, naive[groups], 0), np.where(has_naive, naive[base], 0)
    columns = {
        **_estimate_columns(found.gaps, found.gap_standard_errors),
        "naive": _numbers(own - other, has_naive),
        "p_value": _numbers(found.p_values, found.gaps.known),
        "ratio": _numbers(found.ratios.estimate.data, found.ratios.known),
        "ratio_low": _numbers(found.ratios.low),
        "ratio_high": _numbers(found.ratios.high),
        "naive_ratio": _numbers(divide(own, other, np.inf), own >= 0),
    }
    nothing = [None] * len(groups)
    widened = (
        [nothing] * 4
        if request.max_response_ratio is None
        else map(_numbers, (*found.gap_sensitivity, *found.ratio_sensitivity))
    )
    fields = ("sensitivity_low", "sensitivity_high", "sensitivity_ratio_low", "sensitivity_ratio_high")
    columns.update(zip(fields, widened, strict=True))
    columns["verdict"] = nothing if tolerance is None else found.gap_verdicts(tolerance).tolist()
    return _rows([names[group] for group in groups], metric, columns)
