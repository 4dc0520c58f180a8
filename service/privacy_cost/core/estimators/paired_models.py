"""The covariance of two models' gaps on the same people, by the one formula."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.tally import multiples
from ..numerics.arrays import Array
from ..sources.weighted import Weighted
from .formula import Products, covariance
from .rates import RatePairs

# The position among tp, fp, fn and tn, by the label and then the prediction, each with the positive one first.
_CELL = np.array([[0, 2], [1, 3]])


class JointCounts(NamedTuple):
    reports: Sequence[str | None]
    """Those of the tally's rows."""
    counts: Array
    """Indexed [row, label, new prediction, old prediction], each with the positive one first."""

    def products(self, metric: str) -> list[Array]:
        """For each row, Σgg, Σgh, Σhg and Σhh, where the first factor is the new model's and the second the old's."""
        g, h = multiples(metric)[:, _CELL]
        factors = ((g, g), (g, h), (h, g), (h, h))
        return [np.einsum("...lij,li,lj->...", self.counts, new, old) for new, old in factors]

    def weights(self, weighted: Weighted) -> Array:
        """For each row. A source's cells are either its reports or the tally's own rows."""
        if len(weighted.cells) > 1:
            return weighted.weights
        position = {report: at for at, report in enumerate(weighted.cells["report"])}
        return weighted.weights[..., [position[report] for report in self.reports], :]


def gap_covariance(
    joint: JointCounts, metric: str, weighted: tuple[Weighted, Weighted], estimates: tuple[RatePairs, RatePairs]
) -> Array:
    """Each pair's. Both arguments have the new model first."""
    new, old = estimates
    new_weights, old_weights = map(joint.weights, weighted)
    matrices = [(new_weights * sums[..., None]).mT @ old_weights for sums in joint.products(metric)]
    new_mass, old_mass = (np.where(pairs.rates.denominator > 0, pairs.rates.denominator, 1.0) for pairs in estimates)

    def between(a: Array, b: Array) -> Array:
        products = Products(*(matrix[..., a, b] for matrix in matrices))
        rates = new.rates.unclipped[..., a], old.rates.unclipped[..., b]
        return covariance(products, new_mass[..., a], old_mass[..., b], *rates)

    first = new.first
    second = new.second
    return np.asarray(between(first, first) + between(second, second) - between(first, second) - between(second, first))
