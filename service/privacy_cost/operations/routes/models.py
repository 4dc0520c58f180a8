"""Choosing among models, and gating a new one on whether any gap widened."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import core
from ...core.auditing.figures import AuditFigures, audit_figures
from ...core.auditing.findings import Findings
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import proxy_figures
from ...core.auditing.robustness import Robustness, robustness
from ...core.auditing.tipping import TippingPoints, tipping_points
from ...core.auditing.widening import Widening, WideningFigures, widening_figures
from ...core.data.tally import MetricName
from ...core.estimators.paired_models import JointCounts
from ...core.inference.exact import exact_interval
from ...definitions.support import Feature
from ...definitions.verdicts import gravest
from ...schemas import Assumption, ModelsRequest, ModelsResult
from ...schemas.common import Notice, notice
from ...schemas.models import ModelAudit
from ..batching import Batch
from ..convert.audits import PLACES, has_sensitivity
from ..convert.models import Contest, Model, read_contest
from ..convert.tallies import row_error_location, single_tally, stacked_tally
from ..convert.totals import check_totals
from ..limits import Limits
from ..problems import Json
from ..render.assumptions import is_reported, weakest_point
from ..render.audit_tables import deciding_fields
from ..render.models_summary import leading_model, models_summary
from ..render.numbers import finite
from ..render.unstacking import unstacked
from .audit import provenance
from .caveats import Audited, audit_caveats

# With no tolerance, a model's deciding comparison is the one that would decide against this.
_NO_GAP = core.Tolerance(0.0)


class _Audited(NamedTuple):
    pipeline: Pipeline
    audit: Findings
    figures: AuditFigures
    widenings: dict[MetricName, Widening]


def answer(request: ModelsRequest, limits: Limits) -> ModelsResult:
    contest = read_contest(request, limits)
    whole = single_tally(contest.whole.counts)
    (of_totals,) = check_totals(whole, request.population)
    old = _audited([contest.baseline], contest, None) if contest.baseline else None
    batch = Batch(dict(enumerate(contest.candidates)))
    rows = batch.map_alike(
        lambda model: model.case.shape, lambda alike: _rows(alike, contest, _audited(alike, contest, old))
    ).all()
    baseline = _rows([contest.baseline], contest, old)[0] if contest.baseline and old else None
    leading, verdicts = leading_model(rows), {row.verdict for row in rows}
    passed, model = leading.verdict == "pass", contest.candidates[rows.index(leading)]
    warnings, rests_on, weakest = _caveats(model, contest, old, passed)
    first, spec = contest.candidates[0].case, model.case.spec
    shared_people = request.population.type != "model_counts" and request.same_people
    result = ModelsResult(
        summary="",
        warnings=of_totals + warnings,
        verdict="pass" if passed else "inconclusive" if len(verdicts) > 1 else leading.verdict,
        selected=leading.name if passed else None,
        models=rows,
        baseline=baseline,
        corrected_confidence=spec.confidence,
        groups=Pipeline(whole, contest.whole.source, spec).groups,
        epsilon=finite(float(contest.whole.source.mechanism.epsilon)),
        sample_size=float((single_tally(first.data.counts) if shared_people else whole).counts.sum()),
        max_widening=request.max_widening,
        provenance=provenance(request, contest.whole.source, [*whole.sums], [*spec.exclude]),
        assumptions=rests_on,
    )
    result.summary = " ".join([*models_summary(request, result, first.tolerance), *weakest])
    return result


def _audited(alike: Sequence[Model], contest: Contest, old: _Audited | None) -> _Audited:
    first, is_paired = alike[0].case, contest.pairing == "counted"
    tally, purpose = stacked_tally([model.case.data.counts for model in alike]), [Feature.PAIRING] * is_paired
    with row_error_location(first.data.counts, **PLACES):
        pipeline = Pipeline(tally, first.data.source, first.spec, *purpose)
        audit = pipeline.findings()
        figures = audit_figures(audit, first.tolerance or _NO_GAP, has_sensitivity(first.request))
    if old is None:
        return _Audited(pipeline, audit, figures, {})
    pairing: Any = contest.pairing
    if is_paired:
        pairing = JointCounts(tally.keys["report"], np.array([model.joint for model in alike]))
    widenings = {name: Widening(new, old.audit.pooled[name], name, pairing) for name, new in audit.pooled.items()}
    return _Audited(pipeline, audit, figures, widenings)


def _rows(alike: Sequence[Model], contest: Contest, audited: _Audited) -> list[ModelAudit]:
    _, _, figures, widenings = audited
    widened = unstacked(widening_figures(widenings, contest.max_widening) if widenings else None, len(alike))
    return list(map(_row, alike, unstacked(figures, len(alike)), widened))


def _row(model: Model, figures: AuditFigures, widened: WideningFigures | None) -> ModelAudit:
    assert figures.verdict is not None
    right, people = model.right_and_all or (0, 0)
    low, high = exact_interval(right, people, model.case.request.confidence or 0.95) if people else (None, None)
    return ModelAudit(
        name=model.name,
        accuracy=right / people if people else None,
        accuracy_low=low,
        accuracy_high=high,
        verdict=gravest([figures.verdict.outcome if model.case.tolerance else None, widened and widened.outcome]),
        deciding=deciding_fields(figures, figures.verdict),
        widening=widened and _widening(figures, widened),
    )


def _widening(figures: AuditFigures, widened: WideningFigures) -> Json:
    where = {"groups": figures.names_of(widened.pair), "metric": [*figures.rates][widened.metric]}
    return {"estimate": widened.estimate, "low": widened.low, "high": widened.high, "verdict": widened.outcome, **where}


def _caveats(
    model: Model, contest: Contest, old: _Audited | None, passed: bool
) -> tuple[list[Notice], list[Assumption], list[str]]:
    """The warnings, the assumptions and the summary's last sentences, for the model that the summary is about."""
    audited = _audited([model], contest, old)
    withstood = _robustness(model, contest, audited) if passed else Robustness()
    proxy = proxy_figures(audited.pipeline, audited.audit)
    figures, withstood, proxy = (unstacked(arrays, 1)[0] for arrays in (audited.figures, withstood, proxy))
    warnings, rests_on = audit_caveats(Audited(model.case, figures, withstood, proxy), passed)
    if old and contest.pairing == "unknown":
        warnings.append(notice("unpaired"))
    return warnings, rests_on, list(weakest_point(rests_on, figures.data)) if passed else []


def _robustness(model: Model, contest: Contest, audited: _Audited) -> Robustness:
    """A pass is lost as soon as either of its two parts is."""
    pipeline, audit, figures, widenings = audited
    reported = is_reported(model.case.request)
    withstood = robustness(pipeline, audit, figures, model.case.tolerance, reported)
    if contest.max_widening is None:
        return withstood
    of_nonresponse = pipeline.supports(Feature.RESPONSE_RATIO) and bool(figures.data.has_nonrespondents.any())
    of_gate = tipping_points(widenings.values(), contest.max_widening, np.ones(1, bool), of_nonresponse, reported)
    both = zip(of_gate, withstood.tipping, strict=True)
    return withstood._replace(
        tipping=TippingPoints(*(one if own is None else np.minimum(one, own) for one, own in both))
    )
