"""Whether a few large values, or a few large weights, carry a group's variance."""

import numpy as np

from .. import safeguards
from ..data.moments import Outcome
from ..numerics.arrays import Array, combine, divide
from ..sources.weighted import Weighted

# Below this part of the raw sum, a centred sum of fourth powers is rounding error.
_ROUNDING = 1e-13
_BINOMIAL = (1, -4, 6, -4, 1)


def heavy_tailed(weighted: Weighted, centres: Array, within_strata: bool = False) -> Array:
    """For each group, whether few of its rows carry its variance."""
    return safeguards.heavy_tail(*variance_carriers(weighted, centres, within_strata))


def variance_carriers(weighted: Weighted, centres: Array, within_strata: bool = False) -> tuple[Array, Array]:
    """For each group, (Σd²)² / Σd⁴ with d = Ŵ(g − centre · h), and the same with d = Ŵ. For a 0/1 metric d is Ŵh.

    The first is infinite where Σd⁴ is 0 or lost in rounding. `within_strata` adds up over the axis before the cells.
    The sums need their fourth powers.
    """
    sums = weighted.sums
    squared = weighted.weights**2
    raw = [combine(power, squared**2) for power in sums.fourth_powers]
    if sums.kind is Outcome.BINARY:
        second = combine(sums.hh, squared)
        fourth = raw[-1]
    else:
        gg, gh, hh = (combine(values, squared) for values in (sums.gg, sums.gh, sums.hh))
        second = gg - 2 * centres * gh + centres**2 * hh
        fourth = np.sum([_BINOMIAL[power] * centres**power * raw[power] for power in range(5)], axis=0)
        fourth = np.where(fourth > _ROUNDING * raw[0], fourth, 0.0)
    parts = [second, fourth, combine(sums.count, squared), combine(sums.count, squared**2)]
    if within_strata:
        parts = [part.sum(axis=-2) for part in parts]
    second, fourth, rows, rows_squared = parts
    return divide(second**2, fourth, np.inf), divide(rows**2, rows_squared, 0.0)
