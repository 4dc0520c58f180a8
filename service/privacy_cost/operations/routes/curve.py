"""The cost over a range of ε."""

import numpy as np

from ... import core
from ...schemas import CurveRequest, CurveResult
from ..convert.families import epsilons_of, read_family
from ..convert.mechanisms import name_of
from ..convert.people import read_people
from ..limits import Limits
from ..problems import Refusal
from ..render.numbers import finite, percent
from ..work import default_points


def answer(request: CurveRequest, limits: Limits) -> CurveResult:
    people = read_people(request, limits)
    family = read_family(request.family, people)
    epsilons = np.array(_epsilons(request, len(people.names), limits))
    curve = core.curve(family, epsilons, people.populations, people.against)
    mechanism = curve.mechanism
    are = curve.are
    gammas = (request.gammas or mechanism.chances().q) if isinstance(mechanism, core.RandomizedResponse) else None
    columns = {
        "gamma": gammas,
        "subset_size": getattr(mechanism, "subset_size", None),
        "psi": curve.psi,
        "sigma2_private": curve.sigma2_private,
        "are": are,
        "sample_multiplier": 1 / are,
        "standard_error_private": np.sqrt(curve.sigma2_private / people.rows) if people.rows else None,
    }
    table = [np.broadcast_to(np.asarray(column), epsilons.shape).tolist() for column in columns.values()]
    lowest, highest = (
        f"{percent(are[at])} at ε = {epsilons[at]:.4g}".replace("inf", "∞")
        for at in (epsilons.argmin(), epsilons.argmax())
    )
    return CurveResult(
        summary=f"With {name_of(request.family.type)} the efficiency goes from {lowest} to {highest}.",
        warnings=people.warnings,
        groups=people.names,
        reference=people.names[people.reference],
        sigma2=curve.sigma2,
        points=[
            dict(zip(("epsilon", *columns), point, strict=True))
            for point in zip(map(finite, epsilons.tolist()), *table, strict=True)
        ],
    )


def _epsilons(request: CurveRequest, groups: int, limits: Limits) -> list[float]:
    if request.epsilons and request.gammas:
        raise Refusal("/gammas", "conflicting_fields", "Give `epsilons` or `gammas`, not both.")
    if request.gammas and request.family.type != "randomized_response":
        raise Refusal("/gammas", "unknown_field", "γ describes randomized response only. Give `epsilons`.")
    values = request.gammas or request.epsilons or np.geomspace(0.1, 10, default_points(groups, limits)).tolist()
    return epsilons_of(values, groups) if request.gammas else values
