"""The best size for subset selection."""

import numpy as np

from .arrays import Array, diagonal, outer
from .covariance import Reference, gap_excess
from .mechanisms.exchangeable import SubsetSelection, WeightMoments
from .population import Population


def best_subset_size(epsilon: float | Array, population: Population, reference: Reference) -> Array:
    """For each ε, the size with the smallest mean variance of the gaps, summed over any batch axes."""
    groups = population.group_count
    mass, spread = population.responding(population.mass), population.responding(population.spread)

    def price(own: float, other: float) -> float:
        noise = WeightMoments.summing_to_one(np.array(own), np.array(other), groups).noise(spread)
        return float(diagonal(gap_excess(noise / outer(mass), reference)).sum())

    # The excess is linear in the weights' two variances, so two evaluations price every size.
    sizes = np.arange(1, groups)
    own, other = SubsetSelection(np.asarray(epsilon)[..., None], groups, sizes).chances().weight_variances()
    best: Array = sizes[(price(1, 0) * own + price(0, 1) * other).argmin(axis=-1)]
    return best
