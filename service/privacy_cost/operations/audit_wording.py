"""An audit's warnings and summary."""

import numpy as np

from ..core.arrays import Array, divide
from ..core.auditing import Audit
from ..schemas import AuditRequest
from .problems import Json, notice
from .reports import Reports
from .wording import gap_size, level, listing


def audit_warnings(request: AuditRequest, reports: Reports, findings: dict[str | None, Audit]) -> list[Json]:
    warnings = []

    def warn(code: str, where: Array, message: str) -> None:
        if where.any():
            names = listing([reports.names[group] for group in np.flatnonzero(where)])
            warnings.append(notice(code, f"For {names}, {message}"))

    for metric, found in findings.items():
        sums, rate, known = reports.sums[metric], (metric or "rate").replace("_", " "), found.rates.known
        kappa = float(sums.pooled_rate()[0])
        cause = (
            "the group has no rows that it counts, or too few"
            if reports.channel.kind == "none"
            else "the rows that it counts are absent, or lost in the noise"
        )
        warn(
            "undetermined_rate",
            ~known,
            f"the data can't tell the {rate}: {cause}. Collect more rows, or merge small groups.",
        )
        warn(
            "clipped",
            found.clipped,
            f"the corrected {rate} fell outside [0, 1] and was moved to its edge. Noise does this to a rate "
            "near 0 or 1; so does naming the wrong mechanism.",
        )
        warn(
            "mechanism_mismatch",
            found.clipped & (found.rates.low == found.rates.high),
            f"the whole interval of the {rate} lies outside [0, 1], which this mechanism seldom gives. Check its "
            "ε and its groups before relying on any figure here.",
        )
        # Rows that answered, discounted for unequal sample weights.
        counted = found.denominators * divide(sums.h.sum(keepdims=True), sums.hh.sum(keepdims=True), 0.0)
        if sums.binary:
            scarce, lacking = (counted * min(kappa, 1 - kappa) < 5, "fewer than 5 events or non-events are expected")
        else:
            scarce, lacking = counted < 30, "there are fewer than 30 rows"
        warn("small_sample", scarce, f"{lacking} for the {rate}, so the tests and intervals are only approximate.")
        if sums.binary and kappa in (0, 1) and sums.h.any():
            message = f"The {rate} is {kappa:.0f} in every row, so the gaps of 0 say little of the model"
            warnings.append(notice("constant_outcome", message + (" and no ratio is defined." if kappa == 0 else ".")))
        if not sums.binary:
            warn(
                "zero_variance",
                known & (found.rates.low == found.rates.high),
                "every row has the same value, so the interval has no width.",
            )
            if request.min_ratio is not None:
                warn(
                    "undefined_ratio",
                    known & (found.rates.low < 0),
                    "the rate may be negative, so a ratio means nothing. Use `max_gap`.",
                )
    if request.max_response_ratio is None and any(sums.count.any() for sums in reports.unreported.values()):
        message = "Declining to answer is assumed to depend on the group alone. If it also depends on the outcome,"
        warnings.append(
            notice(
                "missing_at_random", message + " gaps are biased; for a 0/1 metric, `max_response_ratio` bounds that."
            )
        )
    return warnings


def audit_summary(request: AuditRequest, document: Json, binary: bool) -> str:
    return _largest_gap(request, document, binary) + " " + _conclusion(request, document, binary)


def _largest_gap(request: AuditRequest, document: Json, binary: bool) -> str:
    measured = [gap for gap in document["gaps"] if gap["estimate"] is not None]
    if not measured:
        return "The data can't tell any gap."
    gap = max(measured, key=lambda one: abs(one["estimate"]))
    against = "everyone" if request.compare_to == "overall" else f"'{document['reference']}'"
    which = "The" if len(document["gaps"]) == 1 else "The largest measured"
    rate = f" in the {gap['metric'].replace('_', ' ')}" if gap["metric"] else ""
    unit = 100 if binary else 1
    corrected = request.mechanism.type != "none" and gap["naive"] is not None
    return (
        f"{which} gap{rate}, '{gap['group']}' minus {against}, is {gap_size(gap['estimate'], binary, '+.3g')} "
        f"({level(document['confidence'])} interval {unit * gap['low']:+.3g} to {unit * gap['high']:+.3g})"
        + (f"; the reports at face value show {unit * gap['naive']:+.3g}." if corrected else ".")
    )


def _conclusion(request: AuditRequest, document: Json, binary: bool) -> str:
    if document["verdict"] is None:
        p_value = document["equality_test"]["p_value"]
        if p_value is None:
            return "There are no two groups to compare."
        shown = "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"
        caveat = "" if request.max_response_ratio is None else ", before allowing for selective answering"
        if p_value < 1 - document["confidence"]:
            return f"The groups' rates differ ({shown}){caveat}."
        return f"The data do not show that the groups' rates differ ({shown}), which is not proof that they are equal."
    first, second = document["worst_pair"]
    pair = f"'{first}' and " + ("everyone" if request.compare_to == "overall" else f"'{second}'")
    rule = (
        f"a gap of at most {gap_size(request.max_gap, binary)}"
        if request.max_gap is not None
        else f"a ratio of at least {request.min_ratio:g}"
    )
    return {
        "pass": f"The model passes the tolerance of {rule}.",
        "fail": f"The model fails the tolerance of {rule}, between {pair}.",
        "inconclusive": f"The data can't settle whether the model meets the tolerance of {rule}, between {pair}.",
    }[document["verdict"]]
