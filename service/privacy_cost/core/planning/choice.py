"""Choosing among the standard mechanisms, and among the members of one family."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ..data.population import Populations, Reference, each_metric
from ..estimators import fair
from ..numerics.arrays import Array, diagonal
from ..sources.central import CentralNoise
from ..sources.exchangeable import Exchangeable, WeightMoments
from ..sources.randomized_response import RandomizedResponse
from ..sources.subset_selection import SubsetSelection
from ..sources.unary_encoding import UnaryEncoding
from .cost import gap_variances

Family: TypeAlias = Callable[[float | Array], Exchangeable]
"""A kind of mechanism whose ε is left open."""


class Ranked(NamedTuple):
    mechanism: Exchangeable
    are: float


@dataclass(frozen=True, eq=False)
class Curve:
    """The figures follow the ε of `mechanism`."""

    mechanism: Exchangeable
    sigma2: float
    sigma2_private: Array
    are: Array
    psi: Array | None


def best_subset_selection(
    epsilon: float | Array, populations: Populations, reference: Reference = 0
) -> SubsetSelection:
    """At each ε, the size with the smallest mean variance of the gaps."""
    metrics = each_metric(populations)
    groups = metrics[0].group_count

    def price(own: float, other: float) -> float:
        moments = WeightMoments.summing_to_one(np.array(own), np.array(other), groups)
        noise = (
            fair.rate_covariance(metric.responding(metric.mass), moments.noise(metric.responding(metric.spread)))
            for metric in metrics
        )
        return sum(float(diagonal(fair.gap_excess(excess, reference)).sum()) for excess in noise)

    # The excess is linear in the weights' two variances, so two evaluations price every size.
    sizes = np.arange(1, groups)
    own, other = SubsetSelection(np.asarray(epsilon)[..., None], groups, sizes).chances().weight_variances()
    return SubsetSelection(epsilon, groups, sizes[(price(1, 0) * own + price(0, 1) * other).argmin(axis=-1)])


def compare(populations: Populations, epsilon: float, reference: Reference = 0) -> list[Ranked]:
    """The standard mechanisms at this ε, best first."""
    groups = each_metric(populations)[0].group_count

    ranked = partial(_ranked, populations=populations, reference=reference)
    standard = ranked(RandomizedResponse(epsilon, groups))
    subsets = best_subset_selection(epsilon, populations, reference)
    ranking = [
        standard,
        # Subsets of one are randomized response, and rounding must not rank them above it.
        Ranked(subsets, standard.are) if subsets.subset_size == 1 else ranked(subsets),
        ranked(UnaryEncoding(epsilon, groups, "optimized")),
        ranked(UnaryEncoding(epsilon, groups, "symmetric")),
    ]
    return sorted(ranking, key=lambda entry: -entry.are)


def central(populations: Populations, epsilon: float, rows: float, reference: Reference = 0) -> Ranked:
    """Noise on the counts of so many rows, to set beside the ranking."""
    mechanism = CentralNoise(epsilon, each_metric(populations)[0].group_count, rows)
    return _ranked(mechanism, populations, reference)


def _ranked(mechanism: Exchangeable, populations: Populations, reference: Reference) -> Ranked:
    plain, private = gap_variances(mechanism, populations, reference)
    return Ranked(mechanism, float(plain.sum() / private.sum()))


def curve(family: Family, epsilons: Array, populations: Populations, reference: Reference = 0) -> Curve:
    """The cost at each ε, without the matrices."""
    mechanism = family(epsilons)
    first = each_metric(populations)[0]
    plain, private = gap_variances(mechanism, populations, reference)
    sigma2 = float(plain.mean())
    sigma2_private = private.mean(axis=-1)
    psi = None
    if plain.size == 1 and reference != "overall":
        psi = mechanism.attenuation(first.responding(first.mass), reference)
    are = np.minimum(sigma2 / sigma2_private, 1)
    return Curve(mechanism, sigma2, sigma2_private, are, None if psi is None else psi.ravel())
