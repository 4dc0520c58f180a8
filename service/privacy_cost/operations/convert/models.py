"""A request about several models, as one audit for each."""

from dataclasses import replace
from typing import Literal, NamedTuple

from ... import core
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.spec import AuditSpec
from ...core.data.tally import first_metric
from ...core.numerics.arrays import Array
from ...definitions.metrics import MAX_MODELS
from ...definitions.names import listing, names_where
from ...schemas import ModelsRequest
from ..limits import Limits, check_limit
from ..problems import Refusal
from ..refusals import error_location
from .audits import PLACES, AuditCase, read_audited_data, read_spec, read_tolerance
from .counts import Counts
from .data import Data
from .model_counts import confusion_counts, has_labels, joint_counts
from .tallies import row_error_location, single_tally


class Model(NamedTuple):
    name: str
    case: AuditCase
    right_and_all: tuple[float, float] | None
    """The people whom it gets right, and all of them; None unless they are counted exactly, with labels."""
    joint: Array | None = None


class ModelSet(NamedTuple):
    candidates: list[Model]
    baseline: Model | None
    max_widening: core.Tolerance | None
    pairing: Literal["counted", "independent", "unknown"]
    """What is known of how a candidate's gaps go with the baseline's."""
    whole: Data


def read_models(stated: ModelsRequest, limits: Limits) -> ModelSet:
    request, data = read_audited_data(stated, limits)
    population = request.population
    baseline = request.baseline or getattr(population, "baseline", None)
    counts = _by_column(data.counts) if population.type == "model_counts" else _by_segment(data.counts)
    _check_names(request, list(counts), baseline)
    pairing: Literal["counted", "independent", "unknown"] = "unknown" if request.same_people else "independent"
    joint: dict[str, Array] = {}
    if population.type == "model_counts":
        pairing = "counted" if baseline and baseline == population.baseline else "unknown"
        joint = dict(zip(counts, joint_counts(population), strict=True)) if pairing == "counted" else {}
    spec = _common_spec(request, data, len(counts) - bool(baseline))
    tolerance = read_tolerance(request.max_gap, request.min_ratio)
    models = {}
    for name, own_counts in counts.items():
        case = AuditCase(request, data._replace(counts=own_counts), spec, tolerance, stated, limits)
        models[name] = Model(name, case, _right_and_all(own_counts), joint.get(name))
    old = models.pop(baseline) if baseline else None
    return ModelSet(list(models.values()), old, _max_widening(request), pairing, data)


def _by_column(counts: Counts) -> dict[str, Counts]:
    assert counts.population.type == "model_counts"
    tables = zip(counts.population.models, confusion_counts(counts.population).tolist(), strict=True)
    return {name: counts._replace(values=values) for name, values in tables}


def _by_segment(counts: Counts) -> dict[str, Counts]:
    if "segment" not in counts.keys:
        message = (
            "These data hold one model. Give `prediction` for each, or `arm`; or name each row's model as its segment."
        )
        raise Refusal("/population", "no_segments", message)
    if {"stratum", "period"} & counts.keys.keys() or getattr(counts.population, "controls", None):
        message = "Models are compared over all rows together. Aggregate the table with no strata, periods or controls."
        raise Refusal("/population", "conflicting_fields", message)
    names = dict.fromkeys(counts.keys["segment"])
    keys = {**counts.keys}
    check_limit(len(names), MAX_MODELS + 1, "/population/groups", "The number of models", "Compare fewer.")
    segments = keys.pop("segment")
    parts = {}
    for name in names:
        rows = [row for row, segment in enumerate(segments) if segment == name]
        population = counts.population.model_copy(update={"groups": [counts.population.groups[row] for row in rows]})
        own_keys = {key: [labels[row] for row in rows] for key, labels in keys.items()}
        parts[name] = Counts(population, own_keys, [counts.values[row] for row in rows], counts.metrics)
    return parts


def _check_names(request: ModelsRequest, names: list[str], baseline: str | None) -> None:
    if baseline is not None and baseline not in names:
        message = "'{name}' is not a model. The models are {names}."
        raise Refusal("/baseline", "unknown_model", message, name=baseline, names=listing(names, 10))
    if baseline is None and request.max_widening is not None:
        raise Refusal("/baseline", "missing_field", "`max_widening` needs a `baseline`, the model to compare with.")
    if names == [baseline]:
        raise Refusal("/baseline", "too_few_models", "The `baseline` is no candidate, so give another model too.")
    check_limit(len(names) - bool(baseline), MAX_MODELS, "/population", "The number of candidates", "Compare fewer.")


def _max_widening(request: ModelsRequest) -> core.Tolerance | None:
    if request.max_widening is None:
        return None
    with error_location("/max_widening"):
        tolerance = core.Tolerance(request.max_widening)
        tolerance.check_for_rates()
    return tolerance


def _common_spec(request: ModelsRequest, data: Data, candidates: int) -> AuditSpec:
    """Every model is judged on the same pairs of groups, and the candidates share the chance of a false pass."""
    spec = read_spec(request, data)
    with row_error_location(data.counts, **PLACES):
        everyone = Pipeline(single_tally(data.counts), data.source, spec)
        weighted = first_metric(everyone.pooled)
        reference = everyone.groups[int(everyone.reference(weighted, everyone.included))]
    if not weighted.sums.binary:
        raise Refusal("/population", "not_binary", "Models are compared by a 0/1 metric, and these are real values.")
    excluded = names_where(everyone.groups, ~everyone.included)
    confidence = 1 - (1 - spec.confidence) / candidates
    return replace(spec, reference=reference, exclude=excluded, exclude_below=0.0, confidence=confidence)


def _right_and_all(counts: Counts) -> tuple[float, float] | None:
    population = counts.population
    if not (population.type == "confusion_counts" or (population.type == "model_counts" and has_labels(population))):
        return None
    return sum(tp + tn for tp, _, _, tn in counts.values), sum(map(sum, counts.values))
