"""Ranking the standard mechanisms, and designing the best one."""

import numpy as np

from ..core import InputError, design
from ..core.arrays import Array
from ..core.efficiency import gap_variances
from ..core.subset_size import best_subset_size
from ..schemas import MechanismRequest
from ..schemas.fields import MAX_NAME_LENGTH
from .channels import Channel
from .limits import Limits
from .problems import Json, Refusal, notice
from .setting import resolve_people
from .wording import amount, percent

_PROMISED_GAP = 1e-3


def compare(request: MechanismRequest, limits: Limits) -> Json:
    setting = resolve_people(request, limits)
    size, epsilon, population = len(setting.names), request.epsilon, setting.populations()
    channels = [
        Channel("randomized_response", size, epsilon),
        Channel(
            "subset_selection", size, epsilon, subset_size=int(best_subset_size(epsilon, population, setting.reference))
        ),
        Channel("unary_encoding", size, epsilon, variant="optimized"),
        Channel("unary_encoding", size, epsilon, variant="symmetric"),
    ]
    scored = []
    for channel in channels:
        plain, private = gap_variances(channel.build(), population, setting.reference)
        scored.append((float(plain.sum() / private.sum()), channel))
    standard = scored[0][0]
    # Subsets of one are randomized response, and rounding must not rank them above it.
    scored[1] = (standard, channels[1]) if channels[1].subset_size == 1 else scored[1]
    scored.sort(key=lambda entry: -entry[0])
    are, best = scored[0]
    saving = f"; randomized response needs {amount(are / standard)} times its rows" if best is not channels[0] else ""
    return {
        "summary": f"The best standard mechanism is {best.in_words()}, with an efficiency of {percent(are)}{saving}.",
        "warnings": setting.warnings,
        "reference": setting.names[setting.reference],
        "ranking": [
            {"mechanism": channel.as_wire(setting.names), "are": are, "sample_multiplier": 1 / are}
            for are, channel in scored
        ],
    }


def design_mechanism(request: MechanismRequest, limits: Limits) -> Json:
    setting = resolve_people(request, limits)
    if max(map(len, setting.names)) > MAX_NAME_LENGTH:
        message = f"A matrix names its groups, so each joined name must fit in {MAX_NAME_LENGTH} characters."
        raise Refusal("/population/groups", "limit_exceeded", message)
    try:
        best = design(setting.populations(), request.epsilon, setting.reference)
    except InputError as error:
        raise Refusal(
            "/epsilon" if error.code == "out_of_range" else "/population/groups", error.code, error.message
        ) from None
    warnings = setting.warnings
    if best.optimality_gap > _PROMISED_GAP:
        message = f"The design is certified only to within {percent(best.optimality_gap)} of the optimum."
        warnings = [*warnings, notice("not_optimal", message + " Merging very small groups helps.")]
    gain = best.gain_over_randomized_response
    comparison = (
        f"randomized response needs {amount(gain)} times its rows" if gain > 1.001 else "randomized response is as good"
    )
    return {
        "summary": (
            f"At ε = {request.epsilon:.4g} the best mechanism has {len(best.favoured)} reports and an efficiency of "
            f"{percent(best.are)}; {comparison}."
        ),
        "warnings": warnings,
        "reference": setting.names[setting.reference],
        "mechanism": {
            "type": "transition_matrix",
            "groups": setting.names,
            "reports": _report_names(setting.names, best.favoured),
            "matrix": best.mechanism.matrix.tolist(),
        },
        "epsilon": best.mechanism.epsilon,
        "are": best.are,
        "sample_multiplier": 1 / best.are,
        "gain_over_randomized_response": gain,
        "optimality_gap": best.optimality_gap,
    }


def _report_names(groups: list[str], favoured: Array) -> list[str]:
    names = [" or ".join(groups[group] for group in np.flatnonzero(row)) for row in favoured]
    if len(set(names)) == len(names) and max(map(len, names)) <= MAX_NAME_LENGTH:
        return names
    return ["groups " + " or ".join(str(group + 1) for group in np.flatnonzero(row)) for row in favoured]
