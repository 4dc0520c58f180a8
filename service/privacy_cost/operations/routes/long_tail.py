"""Private learning on long-tailed data."""

import numpy as np

from ...core.experiments.long_tail import Errors, LongTail
from ...schemas import LongTailRequest, LongTailResult
from ...schemas.common import notice
from ..limits import Limits
from ..problems import Json, Refusal
from ..render.numbers import percent

_FIELDS = ("majority_error", "minority_error", "error", "discrepancy")


def answer(request: LongTailRequest, limits: Limits) -> LongTailResult:
    prior = np.array(request.label_prior or [0.5, 0.5])
    epsilons = np.array(request.epsilons)
    if abs(prior.sum() - 1) > 1e-6:
        raise Refusal("/label_prior", "not_a_distribution", "The chances sum to {total:.8g}, not 1.", total=prior.sum())
    tail = LongTail(
        request.minority_mass,
        request.majority_subpopulations,
        request.minority_subpopulations,
        request.sample_size,
        prior / prior.sum(),
    )
    floors = _rows(tail.floor(epsilons, request.delta or 0.0))
    learners = _rows(tail.learner(epsilons))
    allowed = request.max_error
    for floor in floors:
        floor["discrepancy"] = None if allowed is None else floor["minority_error"] - allowed
        floor["attainable"] = None if allowed is None else allowed >= floor["error"]
    simulated = (
        _simulated(tail, epsilons, request.replicates, request.seed or 0)
        if request.replicates
        else [None] * len(epsilons)
    )
    plain = _rows(tail.without_privacy())[0]
    peak = tail.peak_epsilon()
    warnings = [notice("unused_field.seed")] if request.seed is not None and not request.replicates else []
    if not tail.has_long_tail:
        warnings.append(notice("no_long_tail"))
    if any(floor["attainable"] is False for floor in floors):
        warnings.append(notice("unattainable"))
    if peak is None:
        shape = "has no peak between the extremes of ε"
    else:
        shape = (
            f"peaks at {_discrepancy(tail.learner(np.array([peak])).discrepancy[0])} near ε = {peak:.3g}; at smaller ε"
            " it falls only because the majority's accuracy is lost too"
        )
    return LongTailResult(
        summary=(
            f"Without privacy the accuracy discrepancy is {_discrepancy(plain['discrepancy'])}. With the private"
            f" learner it {shape}."
        ),
        warnings=warnings,
        hardness=request.minority_subpopulations / request.sample_size,
        peak_epsilon=peak,
        without_privacy=plain,
        points=[
            {"epsilon": epsilon, "floor": floor, "learner": learner, "simulated": trained}
            for epsilon, floor, learner, trained in zip(request.epsilons, floors, learners, simulated, strict=True)
        ],
    )


def _discrepancy(value: float) -> str:
    if 0 < abs(value) < 1e-4:
        return "under 0.01%" if value > 0 else "about 0%"
    return percent(value)


def _rows(errors: Errors) -> list[Json]:
    return [dict(zip(_FIELDS, row, strict=True)) for row in np.array(errors).T.tolist()]


def _simulated(tail: LongTail, epsilons: np.ndarray, replicates: int, seed: int) -> list[Json]:
    trained = tail.simulate(epsilons, replicates, seed)
    rows = _rows(Errors(*(values.mean(axis=1) for values in trained)))
    for part in ("majority", "minority", "discrepancy"):
        for row, values in zip(rows, getattr(trained, part), strict=True):
            row[f"{part}_standard_error"] = float(values.std(ddof=1) / replicates**0.5) if replicates > 1 else None
    return rows
