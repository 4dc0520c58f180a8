"""Whether the data can have come from the mechanism that they are said to have come from."""

import numpy as np
from scipy.special import ndtri

from .. import safeguards
from ..numerics.arrays import Array, combine, total
from ..sources.weighted import Weighted

# A right mechanism is doubted at most this often, since the doubt withholds the verdict.
_FALSE_DOUBT = 1e-4


def lack_of_fit(weighted: Weighted, tables: int = 1) -> Array:
    """The groups whose recovered people, events or non-events are negative beyond their noise.

    It is all of them where the groups' recovered people do not add up. `tables` counts the checks made together.
    """
    sums, weights, noise = weighted.sums, weighted.weights, weighted.noise
    if weighted.certain:  # Sums that no data could give were refused.
        return np.zeros(weighted.sizes.shape, bool)
    z = -ndtri(_FALSE_DOUBT / (tables * (3 * len(weighted.groups) + 2)))

    def variances(squares: Array) -> Array:
        return combine(combine(squares, weights).clip(0), noise.mT)

    if sums.count_noise is not None:
        variance = safeguards.laplace_tail(z) * combine(sums.count_noise, weights**2)
        lowest = np.minimum(combine(sums.g, weights), combine(sums.h - sums.g, weights))
        return safeguards.beyond_noise(-lowest, variance, variance, z)
    parts = [(sums.count, sums.count)]
    if sums.binary:
        parts += [(sums.g, sums.gg), (sums.h - sums.g, np.maximum(sums.squares_around(np.ones(1)), 0))]
    beyond = [
        safeguards.beyond_noise(
            -combine(values, weights), variances(squares), combine(squares, weights.clip(None, 0) ** 2), z
        )
        for values, squares in parts
    ]
    surplus = (total(weights) - ~weighted.nonrespondent[:, None]).round(9)
    error, seen = np.abs(combine(sums.count, surplus)), combine(sums.count, surplus**2)
    unbalanced = safeguards.beyond_noise(error, total(variances(sums.count)), seen, z)
    misfit: Array = np.logical_or.reduce(beyond) | unbalanced
    return misfit
