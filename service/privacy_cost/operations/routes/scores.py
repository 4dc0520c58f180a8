"""The audit of a score."""

from itertools import compress

import numpy as np

from ... import core
from ...core.auditing.scores import METRICS
from ...definitions.names import listing
from ...schemas import ScoresRequest, ScoresResult
from ...schemas.common import Notice
from ..convert.audits import PLACES, read_counts
from ..convert.names import group_warnings
from ..convert.tallies import data_warnings, row_error_location
from ..limits import Limits, check_limit
from ..render.audit_tables import estimate_rows, gap_rows, rate_rows
from ..render.numbers import finite, level
from ..render.warnings import notice

# Each gap's p-value is a search.
_SEARCH_WORK = 20


def answer(request: ScoresRequest, limits: Limits) -> ScoresResult:
    return build_response(request, scored(request, limits), limits)


def scored(request: ScoresRequest, limits: Limits) -> core.Scores:
    tally, source = read_counts(request, limits)
    cells = len(tally.labels("score")) * len(source.rows(tally)) * len(source.groups)
    check_limit(
        cells, 2 * limits.max_matrix_cells, "/population/groups", "Scores × reports × groups", "Use coarser scores."
    )
    with row_error_location(request.population, tally.keys["report"], **PLACES):
        options = request.reference, request.compare_to or "reference", request.attributes, request.combine
        scores = core.Scores(tally, source, *options, request.confidence or 0.95, bool(request.simultaneous))
        scores.base  # noqa: B018 - computed here, where a refusal gets its place
    return scores


def build_response(request: ScoresRequest, scores: core.Scores, limits: Limits) -> ScoresResult:
    thresholds = scores.usual_thresholds() if request.thresholds is None else np.unique(request.thresholds)
    metrics, pooled = request.metrics or METRICS, scores.pooled
    tables = len(thresholds) * len(metrics) + len(request.bands or range(20))
    pairs = len(pooled.groups) ** (1 + (request.compare_to == "highest"))
    remedy = "Name fewer `thresholds`, or merge groups."
    check_limit(tables * pairs, limits.max_matrix_cells // _SEARCH_WORK, "/thresholds", "Audits × comparisons", remedy)
    cells = tables * len(pooled.nonrespondent) * len(scores.source.groups)
    check_limit(cells, 3 * limits.max_matrix_cells, "/thresholds", "Audits × reports × groups", remedy)
    bands, audits = scores.calibration(request.bands), scores.at_thresholds(thresholds, metrics)
    by_band = (
        *(values.tolist() for values in bands[:3]),
        rate_rows({None: bands.audit}),
        gap_rows({None: bands.audit}, None, False),
    )
    by_threshold = thresholds.tolist(), rate_rows(audits), gap_rows(audits, None, False)
    result = ScoresResult(
        summary="",
        warnings=_warnings(request, scores),
        groups=pooled.groups,
        reference=pooled.groups[scores.base],
        epsilon=finite(float(scores.source.mechanism.epsilon)),
        sample_size=float(pooled.sums.count.sum()),
        unknown_count=float(pooled.sums.count[pooled.nonrespondent].sum()),
        confidence=scores.confidence,
        auc=estimate_rows(scores.auc),
        auc_gaps=gap_rows({None: scores.auc}, None, False)[0],
        calibration=[
            dict(zip(("lowest", "highest", "mean_score", "rates", "gaps"), row, strict=True))
            for row in zip(*by_band, strict=True)
        ],
        thresholds=[
            dict(zip(("threshold", "rates", "gaps"), row, strict=True)) for row in zip(*by_threshold, strict=True)
        ],
    )
    result.summary = _summary(request, result, scores.overall_auc)
    return result


def _summary(request: ScoresRequest, result: ScoresResult, overall: float) -> str:
    opening = f"Over everyone the AUC is {overall:.3f}."
    known = [
        (max(gap.low, -gap.high), gap.group, gap.estimate, gap.low, gap.high)
        for gap in result.auc_gaps
        if gap.estimate is not None and gap.low is not None and gap.high is not None
        if gap.estimate or request.compare_to != "highest"
    ]
    if not known:
        return f"{opening} The data can't tell any gap between the groups' AUCs."
    clearance, group, estimate, low, high = max(known)
    other = {"overall": "everyone", "highest": "the highest"}.get(request.compare_to or "", f"'{result.reference}'")
    closing = (
        ""
        if clearance > 0
        else " No gap's interval excludes 0, which is not proof that the groups are ranked equally well."
    )
    return (
        f"{opening} The clearest gap, '{group}' minus {other}, is {estimate:+.3f} ({level(result.confidence)} interval"
        f" {low:+.3f} to {high:+.3f}).{closing}"
    )


def _warnings(request: ScoresRequest, scores: core.Scores) -> list[Notice]:
    pooled, groups = next(iter(scores.unmerged.values())), scores.pooled.groups
    warnings = data_warnings(request.population, scores.tally, scores.source, pooled)
    warnings += group_warnings(groups, request.response_rates)
    warnings += [notice("missing_at_random.scores")] if pooled.has_nonrespondents else []
    warnings += [notice("mechanism_mismatch", names=listing(scores.misfit))] if scores.misfit else []
    warnings += [notice("score_reversed")] if scores.overall_auc < 0.5 else []
    cause = "exact" if scores.source.mechanism.noiseless else "noisy"
    flags = {
        f"undetermined_rate.{cause}": ~scores.auc.rates.known,
        "clipped": scores.auc.clipped,
        "small_sample.labels": scores.scarce,
    }
    warnings += [
        notice(key, names=listing([*compress(groups, at)]), rate="AUC") for key, at in flags.items() if at.any()
    ]
    outside = [one for one in request.thresholds or () if not scores.values[0] <= one <= scores.values[-1]]
    if outside:
        warnings.append(notice("threshold_outside", threshold=outside[0], low=scores.values[0], high=scores.values[-1]))
    return warnings
