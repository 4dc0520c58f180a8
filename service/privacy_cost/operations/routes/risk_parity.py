"""The risk-parity simulation."""

import math

import numpy as np

from ...core import RandomizedResponse, cost
from ...core.experiments.risk_parity import MIN_FITS, Model, measure, train
from ...core.planning.cost import violation_law
from ...schemas import RiskParityRequest, RiskParityResult
from ...schemas.common import Notice, notice
from ..convert.families import epsilons_of
from ..limits import Limits
from ..problems import Json, Refusal
from ..refusals import error_location
from ..render.numbers import finite, percent
from ..work import DEFAULT_REPLICATES

_DEFAULTS = {"mean_0": [1.0, 2.0], "mean_1": [2.0, 1.0], "coefficients_0": [1.0, 2.0], "coefficients_1": [2.0, 1.0]}


def answer(request: RiskParityRequest, limits: Limits) -> RiskParityResult:
    epsilons = _epsilons(request)
    replicates = request.replicates or DEFAULT_REPLICATES
    model = _model(request)
    with error_location("/coefficients_1"):
        population = model.population()
    mechanism = RandomizedResponse(np.array(epsilons), 2)
    theory = cost(mechanism, population)
    gammas = request.gammas or mechanism.chances().q.tolist()
    inflation = violation_law(theory.are)[2]
    gaps, solved = train(model, request.sample_size, np.array(gammas), replicates, request.seed or 0)

    points: list[Json] = []
    for index, (gamma, epsilon) in enumerate(zip(gammas, epsilons, strict=True)):
        both = solved[0] & solved[index + 1]
        are, low, high, enlarged = measure(gaps[0, both], gaps[index + 1, both]) or (None,) * 4
        points.append(
            {
                "gamma": gamma,
                "epsilon": finite(epsilon),
                "are": float(theory.are[index]),
                "empirical_are": are,
                "empirical_low": low,
                "empirical_high": high,
                "inflation_probability": float(inflation[index]),
                "empirical_inflation_probability": enlarged,
                "failed_fits": int((~both).sum()),
            }
        )
    fitted = gaps[0, solved[0]]
    return RiskParityResult(
        summary=_summary(request, points),
        warnings=_warnings(points, replicates),
        sigma2=float(theory.sigma2),
        empirical_sigma2=float(request.sample_size * fitted.var(ddof=1)) if len(fitted) >= MIN_FITS else None,
        points=points,
    )


def _epsilons(request: RiskParityRequest) -> list[float]:
    if (request.gammas is None) == (request.epsilons is None):
        raise Refusal("/gammas", "conflicting_fields", "Give exactly one of `gammas` and `epsilons`.")
    return request.epsilons or epsilons_of(request.gammas or [], 2)


def _model(request: RiskParityRequest) -> Model:
    vectors = {field: getattr(request, field) or default for field, default in _DEFAULTS.items()}
    for field, vector in vectors.items():
        if len(vector) != len(vectors["mean_0"]):
            raise Refusal(
                f"/{field}",
                "size_mismatch",
                "Has {count} features where `mean_0` has {expected}. Give all four vectors one length.",
                count=len(vector),
                expected=len(vectors["mean_0"]),
            )
    means, coefficients = np.array(list(vectors.values())).reshape(2, 2, -1)
    return Model(request.share_0, means, coefficients, 1.0 if request.noise is None else request.noise)


def _warnings(points: list[Json], replicates: int) -> list[Notice]:
    warnings = []
    failed = max(point["failed_fits"] for point in points)
    if failed:
        warnings.append(notice("failed_fits", failed=failed, replicates=replicates))
    if any(
        point["empirical_are"] and not point["empirical_low"] / 1.1 <= point["are"] <= point["empirical_high"] * 1.1
        for point in points
    ):
        warnings.append(notice("small_sample.simulation"))
    return warnings


def _summary(request: RiskParityRequest, points: list[Json]) -> str:
    measured = [point for point in points if point["empirical_are"]]
    if not measured:
        return "Too few fits had a solution to measure anything. Raise the sample size."
    point = max(measured, key=lambda point: abs(math.log(point["empirical_are"] / point["are"])))
    which = "At" if len(points) == 1 else "Where they differ most, at"
    defaults = (
        ""
        if request.coefficients_0 and request.coefficients_1
        else " The paper gives no coefficients; the defaults are (1, 2) and (2, 1)."
    )
    return (
        f"{which} γ = {point['gamma']:.3g}, the trained models' efficiency is {percent(point['empirical_are'])} "
        f"and the theory's {percent(point['are'])}.{defaults}"
    )
