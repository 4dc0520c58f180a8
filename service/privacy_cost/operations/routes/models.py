"""Choosing among models, and gating a new one on whether any gap widened."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import core
from ...core.auditing.figures import AuditFigures, audit_figures
from ...core.auditing.findings import Findings
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import proxy_figures
from ...core.auditing.robustness import Robustness, what_a_pass_hides
from ...core.auditing.tipping import TippingPoints, tipping_points
from ...core.auditing.widening import Widening, WideningFigures, widening_figures
from ...core.data.tally import MetricName
from ...core.estimators.paired_models import JointCounts
from ...core.inference.exact import exact_interval
from ...definitions.support import Feature
from ...definitions.verdicts import gravest
from ...schemas import ModelsRequest, ModelsResult
from ...schemas.common import Notice, notice
from ...schemas.models import ModelAudit
from ..batching import Batch
from ..convert.audits import PLACES, AuditCase, has_sensitivity
from ..convert.models import Model, ModelSet, read_models
from ..convert.tallies import row_error_location, single_tally, stacked_tally
from ..limits import Limits
from ..problems import Json
from ..render.assumptions import is_reported, weakest_point
from ..render.audit_tables import deciding_fields
from ..render.models_summary import leading_model, models_summary
from ..render.trouble import complete_summary
from ..render.unstacking import unstacked
from .audit import provenance
from .caveats import Caveats, audit_caveats, withhold_from
from .evidence import Audited

# With no tolerance, a model's deciding comparison is the one that would decide against this.
_NO_GAP = core.Tolerance(0.0)


class _Audited(NamedTuple):
    pipeline: Pipeline
    findings: Findings
    figures: AuditFigures
    widenings: dict[MetricName, Widening]


class _Judged(NamedTuple):
    audited: Audited
    widened: WideningFigures | None
    verdict: str | None
    """Of the intervals alone."""


def answer(request: ModelsRequest, limits: Limits) -> ModelsResult:
    models = read_models(request, limits)
    whole = single_tally(models.whole.counts)
    old = _audited([models.baseline], models, None) if models.baseline else None
    batch = Batch(dict(enumerate(models.candidates)))
    rows = batch.map_alike(lambda model: model.case.shape, lambda alike: _rows(alike, models, old)).all()
    leading = leading_model(rows)
    model = models.candidates[rows.index(leading)]
    passed = leading.verdict == "pass"
    is_mixed = len({row.verdict for row in rows}) > 1
    caveats, weakest = _caveats(model, models, old, passed)
    first = models.candidates[0].case
    spec = model.case.spec
    shared_people = request.population.type != "model_counts" and request.same_people
    withheld: list[Notice] = []
    if not passed:
        withheld = next((row.withheld for row in [leading, *rows] if row.withheld), [])
    result = ModelsResult(
        summary="",
        warnings=caveats.warnings,
        verdict="inconclusive" if is_mixed and not passed else leading.verdict,
        withheld=withheld,
        selected=leading.name if passed else None,
        models=rows,
        baseline=_rows([models.baseline], models, None)[0] if models.baseline else None,
        corrected_confidence=spec.confidence,
        groups=Pipeline(whole, models.whole.source, spec).groups,
        epsilon=models.whole.epsilon,
        sample_size=float((single_tally(first.data.counts) if shared_people else whole).counts.sum()),
        max_widening=request.max_widening,
        provenance=provenance(model.case, list(whole.sums), list(spec.exclude), caveats.warnings),
        assumptions=caveats.assumptions,
    )
    result.summary = " ".join([*models_summary(request, result, first.tolerance), *weakest])
    complete_summary(result, request, withheld)
    return result


def _audited(alike: Sequence[Model], models: ModelSet, old: _Audited | None) -> _Audited:
    first = alike[0].case
    is_paired = models.pairing == "counted"
    tally = stacked_tally([model.case.data.counts for model in alike])
    purpose = [Feature.PAIRING] if is_paired else []
    with row_error_location(first.data.counts, **PLACES):
        pipeline = Pipeline(tally, first.data.source, first.spec, *purpose)
        findings = pipeline.findings()
        figures = audit_figures(findings, first.tolerance or _NO_GAP, has_sensitivity(first.request))
    if old is None:
        return _Audited(pipeline, findings, figures, {})
    pairing: Any = models.pairing
    if is_paired:
        pairing = JointCounts(tally.keys["report"], np.array([model.joint for model in alike]))
    widenings = {name: Widening(new, old.findings.pooled[name], name, pairing) for name, new in findings.pooled.items()}
    return _Audited(pipeline, findings, figures, widenings)


def _rows(alike: Sequence[Model], models: ModelSet, old: _Audited | None) -> list[ModelAudit]:
    rows = []
    for model, judged in zip(alike, _judged(alike, models, old), strict=True):
        rows.append(_row(model, judged, audit_caveats(judged.audited, judged.verdict)))
    return rows


def _judged(alike: Sequence[Model], models: ModelSet, old: _Audited | None, passed: bool = False) -> list[_Judged]:
    """The tipping points are sought only for one model that is known to have `passed`."""
    audited = _audited(alike, models, old)
    widened = _widened(audited, models, len(alike))
    figures = unstacked(audited.figures, len(alike))
    verdicts = list(map(_verdict, alike, figures, widened))
    checks = Robustness()
    if "pass" in verdicts:
        checks = what_a_pass_hides(audited.pipeline, audited.findings, audited.figures, alike[0].case.tolerance)
    if passed:
        checks = checks._replace(tipping=_tipping_points(alike[0], models, audited))
    own_checks = unstacked(checks, len(alike))
    proxies = unstacked(proxy_figures(audited.pipeline, audited.findings), len(alike))
    judged = []
    for at, model in enumerate(alike):
        verdict_of = partial(_verdict_of, model, models, old)
        own = Audited(model.case, figures[at], own_checks[at], proxies[at], verdict_of)
        judged.append(_Judged(own, widened[at], verdicts[at]))
    return judged


def _widened(audited: _Audited, models: ModelSet, count: int) -> list[WideningFigures | None]:
    return unstacked(widening_figures(audited.widenings, models.max_widening) if audited.widenings else None, count)


def _verdict(model: Model, figures: AuditFigures, widened: WideningFigures | None) -> str | None:
    """On all that was asked of it."""
    assert figures.verdict is not None
    return gravest([figures.verdict.outcome if model.case.tolerance else None, widened and widened.outcome])


def _verdict_of(model: Model, models: ModelSet, old: _Audited | None, case: AuditCase) -> str | None:
    """The baseline is audited under the same options."""
    if old is not None and models.baseline is not None:
        baseline_case = models.baseline.case._replace(spec=case.spec)
        old = _audited([models.baseline._replace(case=baseline_case)], models, None)
    changed = model._replace(case=case)
    audited = _audited([changed], models, old)
    return _verdict(changed, unstacked(audited.figures, 1)[0], _widened(audited, models, 1)[0])


def _row(model: Model, judged: _Judged, caveats: Caveats) -> ModelAudit:
    figures = judged.audited.figures
    assert figures.verdict is not None
    right, people = model.right_and_all or (0, 0)
    low, high = exact_interval(right, people, model.case.request.confidence or 0.95) if people else (None, None)
    row = ModelAudit(
        name=model.name,
        accuracy=right / people if people else None,
        accuracy_low=low,
        accuracy_high=high,
        verdict=caveats.verdict,
        withheld=caveats.withheld,
        deciding=deciding_fields(figures, figures.verdict),
        widening=judged.widened and _widening(figures, judged.widened),
    )
    withhold_from([row.widening] if row.widening else [], caveats)
    return row


def _widening(figures: AuditFigures, widened: WideningFigures) -> Json:
    where = {"groups": figures.names_of(widened.pair), "metric": list(figures.rates)[widened.metric]}
    return {"estimate": widened.estimate, "low": widened.low, "high": widened.high, "verdict": widened.outcome, **where}


def _caveats(model: Model, models: ModelSet, old: _Audited | None, passed: bool) -> tuple[Caveats, list[str]]:
    """Those of the model that the summary is about, and the summary's last sentences."""
    (judged,) = _judged([model], models, old, passed)
    audited = judged.audited
    caveats = audit_caveats(audited, judged.verdict)
    if old and models.pairing == "unknown":
        caveats.warnings.append(notice("unpaired"))
    return caveats, list(weakest_point(caveats.assumptions, audited.figures.data)) if passed else []


def _tipping_points(model: Model, models: ModelSet, audited: _Audited) -> TippingPoints:
    """A pass is lost as soon as either of its two parts is."""
    pipeline, findings, figures, widenings = audited
    of_nonresponse = pipeline.supports(Feature.RESPONSE_RATIO) and bool(figures.data.has_nonrespondents.any())
    parts: list[tuple[Any, core.Tolerance | None]] = [
        (findings.judged.values(), model.case.tolerance),
        (widenings.values(), models.max_widening),
    ]
    found = [
        tipping_points(judged, tolerance, np.ones(1, bool), of_nonresponse, is_reported(model.case.request))
        for judged, tolerance in parts
        if tolerance is not None
    ]
    return TippingPoints(
        *(None if points[0] is None else np.min(points, axis=0) for points in zip(*found, strict=True))
    )
