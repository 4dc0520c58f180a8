"""Ranking the standard mechanisms, and designing the best one."""

from collections.abc import Sequence

import numpy as np

from ... import core
from ...core.numerics.arrays import Array
from ...core.planning.choice import Ranked, central
from ...definitions.names import names_where
from ...schemas import CompareResult, DesignResult, MechanismRequest
from ...schemas.choice import RankedMechanism
from ...schemas.common import notice
from ...schemas.fields import MAX_NAME_LENGTH
from ...schemas.mechanisms import TransitionMatrix
from ..convert.families import write_mechanism
from ..convert.mechanisms import in_words
from ..convert.people import read_people
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from ..render.numbers import amount, percent

_PROMISED_GAP = 1e-3


def compare(request: MechanismRequest, limits: Limits) -> CompareResult:
    people = read_people(request, limits)
    ranking = [
        _ranked(ranked, people.names) for ranked in core.compare(people.populations, request.epsilon, people.reference)
    ]
    best = ranking[0]
    standard = next(ranked for ranked in ranking if ranked.mechanism.type == "randomized_response")
    saving = "" if best is standard else f"; randomized response needs {amount(best.are / standard.are)} times its rows"
    counted = None
    beside = ""
    rows = request.sample_size or people.rows
    if rows and people.populations[0].is_ratio_of_counts:
        counted = _ranked(central(people.populations, request.epsilon, rows, people.reference), people.names)
        beside = (
            f" If one party may see the true groups, noise on the counts of {rows:,} people keeps"
            f" {percent(counted.are)}."
        )
    unused = [notice("unused_field.central")] if request.sample_size and counted is None else []
    return CompareResult(
        summary=(
            f"The best standard mechanism is {in_words(best.mechanism.type, request.epsilon)}, with an efficiency "
            f"of {percent(best.are)}{saving}.{beside}"
        ),
        warnings=people.warnings + unused,
        central=counted,
        reference=people.names[people.reference],
        ranking=ranking,
    )


def _ranked(ranked: Ranked, groups: Sequence[str]) -> RankedMechanism:
    return RankedMechanism(
        mechanism=write_mechanism(ranked.mechanism, groups), are=ranked.are, sample_multiplier=1 / ranked.are
    )


def design_mechanism(request: MechanismRequest, limits: Limits) -> DesignResult:
    people = read_people(request, limits)
    if max(map(len, people.names)) > MAX_NAME_LENGTH:
        raise Refusal(
            "/population/groups",
            "limit_exceeded",
            "A matrix names its groups, so each joined name must fit in {limit} characters.",
            limit=MAX_NAME_LENGTH,
        )
    with error_location("/population/groups", out_of_range="/epsilon"):
        best = core.design(people.populations, request.epsilon, people.reference)
    warnings = list(people.warnings)
    if best.optimality_gap > _PROMISED_GAP:
        warnings.append(notice("not_optimal", gap=percent(best.optimality_gap)))
    if request.sample_size:
        warnings.append(notice("unused_field.goal", option="sample_size"))
    gain = best.gain_over_randomized_response
    comparison = f"needs {amount(gain)} times its rows" if gain > 1.001 else "is as good"
    return DesignResult(
        summary=(
            f"At ε = {request.epsilon:.4g} the best mechanism has {len(best.favoured)} reports and an efficiency "
            f"of {percent(best.are)}; randomized response {comparison}."
        ),
        warnings=warnings,
        reference=people.names[people.reference],
        mechanism=TransitionMatrix(
            type="transition_matrix",
            groups=people.names,
            reports=_report_names(people.names, best.favoured),
            matrix=best.mechanism.matrix.tolist(),
        ),
        epsilon=best.mechanism.epsilon,
        are=best.are,
        sample_multiplier=1 / best.are,
        gain_over_randomized_response=gain,
        optimality_gap=best.optimality_gap,
    )


def _report_names(groups: Sequence[str], favoured: Array) -> list[str]:
    names = [" or ".join(names_where(groups, row)) for row in favoured]
    if len(set(names)) == len(names) and max(map(len, names)) <= MAX_NAME_LENGTH:
        return names
    return ["groups " + " or ".join(str(group + 1) for group in np.flatnonzero(row)) for row in favoured]
