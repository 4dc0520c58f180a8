"""Whether the data can have come from the mechanism that they are said to have come from."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from .. import safeguards
from ..data.moments import Outcome
from ..data.tally import MetricName
from ..numerics.arrays import Array, combine, total
from ..sources.weighted import Weighted

# A right mechanism is rejected at most this often, since a lack of fit withholds the verdict.
_FALSE_REJECTION = 1e-4


def lack_of_fit(weighted: Weighted, tables: int = 1) -> Array:
    """The groups whose recovered people, events or non-events are negative beyond their noise.

    It is all of them where the groups' recovered people do not add up. `tables` counts the checks made together.
    """
    sums = weighted.sums
    weights = weighted.weights
    noise = weighted.noise
    if weighted.groups_are_known:  # Sums that no data could give were refused.
        return np.zeros((*sums.g.shape[:-1], len(weighted.groups)), bool)
    z = -ndtri(_FALSE_REJECTION / (tables * (3 * len(weighted.groups) + 2)))

    def variances(squares: Array) -> Array:
        return combine(combine(squares, weights).clip(0), noise.mT)

    if weighted.has_extra_variance:
        variance = safeguards.laplace_tail(z) * combine(weighted.extra_variance, weights**2)
        lowest = np.minimum(combine(sums.g, weights), combine(sums.h - sums.g, weights))
        return safeguards.beyond_noise(-lowest, variance, variance, z)
    parts = [(sums.count, sums.count)]
    if sums.kind is Outcome.BINARY:
        parts += [(sums.g, sums.gg), (sums.h - sums.g, np.maximum(sums.squares_around(np.ones(1)), 0))]
    beyond = [
        safeguards.beyond_noise(
            -combine(values, weights), variances(squares), combine(squares, weights.clip(None, 0) ** 2), z
        )
        for values, squares in parts
    ]
    surplus = (total(weights) - ~weighted.nonrespondent[:, None]).round(9)
    error = np.abs(combine(sums.count, surplus))
    seen = combine(sums.count, surplus**2)
    unbalanced = safeguards.beyond_noise(error, total(variances(sums.count)), seen, z)
    return np.asarray(np.logical_or.reduce(beyond) | unbalanced)


def any_lack_of_fit(metrics: Mapping[MetricName, Weighted], tables: int = 1) -> Array:
    """Over the source's own groups, by any metric."""
    return np.asarray(
        np.any([lack_of_fit(weighted.unmerged, tables * len(metrics)) for weighted in metrics.values()], axis=0)
    )
