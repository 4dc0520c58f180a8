"""The ε-private mechanism with the smallest mean variance of the gaps."""

from dataclasses import dataclass

import numpy as np

from ..data.population import Populations, check_reference, each_metric
from ..errors import InputError
from ..numerics.arrays import Array
from ..numerics.staircase import best_staircase
from ..sources.matrix import TransitionMatrix
from ..sources.randomized_response import RandomizedResponse
from .cost import cost

MAX_GROUPS = 16
MIN_EPSILON = 1e-6
# More buys nothing in double precision, and e^−ε must stay above zero for the guarantee to be finite.
_LARGEST_USEFUL_EPSILON = 200.0
_TOO_UNEVEN = "The groups are so uneven that the best mechanism cannot be written down precisely. Merge the tiny ones."


@dataclass(frozen=True, eq=False)
class Design:
    mechanism: TransitionMatrix
    favoured: Array
    """[report, group]: whether the group gives that report e^ε times as often as the others."""
    are: float
    gain_over_randomized_response: float
    optimality_gap: float
    """The mean variance is at most 1 + this times that of the best ε-private mechanism."""


def design(population: Populations, epsilon: float, reference: int = 0) -> Design:
    """The best ε-private mechanism for the gaps against `reference`. Its own ε never exceeds `epsilon`.

    Several metrics, as a sequence or along a first axis, get the one mechanism that is best for them together.
    """
    metrics = each_metric(population)
    groups = metrics[0].group_count
    check_reference(reference, groups)
    if groups > MAX_GROUPS:
        raise InputError(
            "too_many_groups",
            "A design weighs every subset of the groups, so it takes at most {limit} groups, not {groups}. Merge small"
            " groups, or compare the standard mechanisms.",
            limit=MAX_GROUPS,
            groups=groups,
        )
    if not epsilon >= MIN_EPSILON:
        raise InputError("out_of_range", "A design needs ε of at least {least:g}.", least=MIN_EPSILON)
    standard = cost(RandomizedResponse(epsilon, groups), population, reference)
    # The margin absorbs the rounding of the entries, of their rows' sums and of a reader's logarithm.
    usable = min(epsilon, _LARGEST_USEFUL_EPSILON) * (1 - 1e-14) - 1e-13
    mass = np.vstack([metric.responding(metric.mass).reshape(-1, groups) for metric in metrics])
    spread = np.vstack([metric.responding(metric.spread).reshape(-1, groups) for metric in metrics])
    if spread.min() <= 0:
        raise InputError("no_variance", "A design needs a positive variance in every group.")
    best = best_staircase(mass, spread, min(epsilon, _LARGEST_USEFUL_EPSILON), reference)
    matrix = (best.theta[:, None] * np.where(best.favoured, 1, np.exp(-usable))).T
    try:
        mechanism = TransitionMatrix(matrix / matrix.sum(axis=1, keepdims=True))
    except InputError:
        raise InputError("ill_conditioned", _TOO_UNEVEN) from None
    if mechanism.epsilon > epsilon:
        raise InputError("ill_conditioned", _TOO_UNEVEN)
    designed = cost(mechanism, population, reference)
    plain = float(designed.sigma2.sum())
    private = float(designed.sigma2_private.sum())
    lowest = best.least_variance / len(metrics)
    return Design(
        mechanism,
        best.favoured,
        are=plain / private,
        gain_over_randomized_response=float(standard.sigma2_private.sum()) / private,
        optimality_gap=max(private / max(lowest, plain) - 1, 0.0),
    )
