"""The cost over a range of ε."""

import math

import numpy as np

from ..core import RandomizedResponse
from ..core.efficiency import gap_variances
from ..schemas import CurveRequest
from .channels import Channel, epsilon_from_gamma, family_channel
from .families import subset_sizes
from .limits import Limits, check_limit, check_point_count
from .problems import Json, Refusal
from .setting import resolve_people
from .wording import percent

_DEFAULT_POINTS = 41


def answer(request: CurveRequest, limits: Limits) -> Json:
    setting = resolve_people(request, limits)
    channel = family_channel(request.family, len(setting.names))
    epsilons = np.array(_epsilons(request, channel, limits))
    sizes = subset_sizes(channel, setting, epsilons[:, None])
    mechanism, population = channel.build(epsilons[:, None], sizes), setting.populations()
    plain, private = gap_variances(mechanism, population, setting.against)
    sigma2, sigma2_private = float(plain.mean()), private.mean(axis=(1, 2))
    are = np.minimum(sigma2 / sigma2_private, 1)

    nothing: list[float | None] = [None] * len(epsilons)
    gammas, psi, errors = nothing, nothing, nothing
    if isinstance(mechanism, RandomizedResponse):
        gammas = list(request.gammas or mechanism.chances().q[:, 0].tolist())
        if plain.size == 1:
            psi = mechanism.attenuation(population.responding(population.mass), setting.reference).ravel().tolist()
    if setting.sample_size:
        errors = np.sqrt(sigma2_private / setting.sample_size).tolist()
    columns = zip(
        epsilons.tolist(),
        gammas,
        [channel.subset_size] * len(epsilons) if sizes is None else sizes.ravel().tolist(),
        psi,
        sigma2_private.tolist(),
        are.tolist(),
        errors,
        strict=True,
    )
    low, high = epsilons.argmin(), epsilons.argmax()
    return {
        "summary": f"With {channel.kind.replace('_', ' ')} the efficiency goes from {percent(are[low])} at "
        f"ε = {epsilons[low]:.4g} to {percent(are[high])} at ε = {epsilons[high]:.4g}.".replace("= inf", "= ∞"),
        "warnings": setting.warnings,
        "groups": setting.names,
        "reference": setting.names[setting.reference],
        "sigma2": sigma2,
        "points": [
            {
                "epsilon": epsilon if epsilon < math.inf else None,
                "gamma": gamma,
                "subset_size": size,
                "psi": attenuation,
                "sigma2_private": variance,
                "are": efficiency,
                "sample_multiplier": 1 / efficiency,
                "standard_error_private": error,
            }
            for epsilon, gamma, size, attenuation, variance, efficiency, error in columns
        ],
    }


def _epsilons(request: CurveRequest, channel: Channel, limits: Limits) -> list[float]:
    if request.epsilons and request.gammas:
        raise Refusal("/gammas", "conflicting_fields", "Give `epsilons` or `gammas`, not both.")
    if request.gammas and channel.kind != "randomized_response":
        raise Refusal("/gammas", "unknown_field", "γ describes randomized response only. Give `epsilons`.")
    fitting = max(min(_DEFAULT_POINTS, limits.max_points, limits.max_matrix_cells // channel.size**2), 1)
    values = request.gammas or request.epsilons or np.geomspace(0.1, 10, fitting).tolist()
    pointer = "/gammas" if request.gammas else "/epsilons"
    check_point_count(len(values), limits, pointer)
    check_limit(
        len(values) * channel.size**2, limits.max_matrix_cells, pointer, "Points × groups²", "Ask for fewer points."
    )
    if not request.gammas:
        return values
    return [epsilon_from_gamma(gamma, channel.size, f"/gammas/{index}") for index, gamma in enumerate(values)]
