"""The audit of a score."""

import numpy as np

from ... import core
from ...core.auditing.figures import data_figures, estimate_columns, gap_columns, rate_columns
from ...core.auditing.proxy_checks import answering_checks
from ...core.auditing.scores import METRICS
from ...core.data.tally import MetricName, first_metric
from ...core.numerics.arrays import Array
from ...definitions.names import listing, names_where
from ...schemas import ScoresRequest, ScoresResult
from ...schemas.common import Notice, notice
from ..convert.audits import PLACES, read_audited_data, read_spec
from ..convert.data import Data
from ..convert.tallies import row_error_location, single_tally
from ..limits import Limits
from ..problems import Json
from ..refusals import accepted_stops
from ..render.assumptions import assumptions
from ..render.audit_tables import table_rows
from ..render.numbers import level
from ..render.trouble import complete_summary
from ..render.unstacking import plain_columns, unstacked
from ..work import threshold_work
from .caveats import shared_warnings

_MOST_DEFAULT_BANDS = 20


def answer(stated: ScoresRequest, limits: Limits) -> ScoresResult:
    request, data = read_audited_data(stated, limits)
    with row_error_location(data.counts, **PLACES):
        scores = core.Scores(single_tally(data.counts), data.source, **vars(read_spec(request, data)))
        return _result(request, scores, data, limits)


def _result(request: ScoresRequest, scores: core.Scores, data: Data, limits: Limits) -> ScoresResult:
    thresholds = scores.usual_thresholds() if request.thresholds is None else np.unique(request.thresholds)
    metrics = request.metrics or METRICS
    pooled = scores.pooled
    compared = [pooled.groups[group] for group in scores.auc.compared]
    threshold_work(
        audits=len(thresholds) * len(metrics) + (len(request.bands or ()) or _MOST_DEFAULT_BANDS),
        comparisons=len(pooled.groups) ** 2 if request.compare_to == "highest" else len(pooled.groups),
        weights=len(pooled.nonrespondent) * len(data.source.groups),
        limits=limits,
    ).check()

    def rows(audits: dict[MetricName, core.Audit], count: int, **keys: Array) -> list[Json]:
        """For each band or threshold."""
        return [
            part | {"rates": table_rows(pooled.groups, part["rates"]), "gaps": table_rows(compared, part["gaps"])}
            for part in unstacked({**keys, "rates": rate_columns(audits), "gaps": gap_columns(audits)}, count)
        ]

    lowest, highest, mean, by_band = scores.calibration(request.bands)
    (figures,) = unstacked(data_figures(first_metric(scores.unmerged)), 1)
    (proxy,) = unstacked(answering_checks(scores.pipeline), 1)
    warnings = shared_warnings(request, data, figures, pooled.groups, scores.groups_with_lack_of_fit, proxy)
    result = ScoresResult(
        assumptions=assumptions(request, data.source, figures, proxy=proxy),
        summary="",
        warnings=warnings + _warnings(request, scores, data),
        groups=pooled.groups,
        reference=pooled.groups[scores.reference_index],
        epsilon=data.epsilon,
        sample_size=float(pooled.sums.count.sum()),
        unknown_count=float(pooled.sums.count[pooled.nonrespondent].sum()),
        confidence=scores.confidence,
        auc=table_rows(pooled.groups, {None: plain_columns(estimate_columns(scores.auc))}),
        auc_gaps=table_rows(compared, {None: plain_columns(gap_columns({None: scores.auc})[None])}),
        calibration=rows({None: by_band}, len(mean), lowest=lowest, highest=highest, mean_score=mean),
        thresholds=rows(scores.at_thresholds(thresholds, metrics), len(thresholds), threshold=thresholds),
    )
    result.summary = _summary(request, result, scores.overall_auc)
    complete_summary(result, request)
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


def _warnings(request: ScoresRequest, scores: core.Scores, data: Data) -> list[Notice]:
    groups = scores.pooled.groups
    warnings = [notice("score_reversed")] if scores.overall_auc < 0.5 else []
    cause = "exact" if data.source.mechanism.noiseless else "noisy"
    flags = {
        f"undetermined_rate.{cause}": ~scores.auc.rates.known,
        "clipped": scores.auc.clipped,
        "small_sample.labels": scores.scarce,
    }
    for key, flagged in flags.items():
        if flagged.any():
            warnings.append(notice(key, names=listing(names_where(groups, flagged)), rate="AUC"))
    low, high = scores.values[[0, -1]].tolist()
    outside = [threshold for threshold in request.thresholds or () if not low <= threshold <= high]
    stops = [notice("threshold_outside", threshold=threshold, low=low, high=high) for threshold in outside[:1]]
    return warnings + accepted_stops(request, "/thresholds", stops)
