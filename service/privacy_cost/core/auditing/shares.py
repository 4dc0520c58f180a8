"""How large each group is."""

from typing import NamedTuple

import numpy as np

from ..data.moments import Moments
from ..estimators.formula import Products
from ..estimators.rates import Rates, rates_from
from ..inference.bounds import score_bounds
from ..inference.level import Level
from ..numerics.arrays import Array, combine, divide, total
from ..sources.weighted import Weighted

# No share is expected to be rare because of the others.
_EVEN = Moments.from_counts([1], [2])


class Shares(NamedTuple):
    """The estimates are kept within [0, 1], and add up to 1."""

    estimate: Array
    low: Array
    high: Array


def shares_of(weighted: Weighted, level: Level) -> Shares:
    sizes = weighted.weighted_sizes.clip(0)
    estimate = divide(sizes, total(sizes), 0.0)
    _, low, high, known = score_bounds(_share_rates(weighted), level.z(len(weighted.groups)))
    low = np.where(known, np.minimum(low, estimate), 0)
    high = np.where(known, np.maximum(high, estimate), 1)
    return Shares(estimate, low, high)


def surely_below(weighted: Weighted, level: Level, share: float) -> Array:
    """Under noise, a group is below a share only if its whole interval is."""
    shares = shares_of(weighted, level)
    below: Array = (shares.estimate if weighted.groups_are_known else shares.high) < share * (1 - 1e-12)
    return below


def _share_rates(weighted: Weighted) -> Rates:
    """A share is a rate too: the group's weight over all the groups' weights."""
    size, squares = weighted.row_sizes
    squares = squares + weighted.count_variance
    response_rates = weighted.group_response_rates
    own = weighted.weights / response_rates[..., None, :]
    whole = np.broadcast_to(total(own), own.shape)
    varying = weighted.influence / response_rates[..., None, :]
    cross = combine(squares, varying * whole)
    products = Products(combine(squares, varying**2), cross, cross, combine(squares, whole**2))
    people = combine(size, whole)
    answers = ~weighted.nonrespondent
    row_size = divide(total(weighted.row_sizes[1] * answers), total(size * answers), 1.0) / response_rates
    return rates_from(combine(size, own), people, products, np.ones(1), row_size, _EVEN)
