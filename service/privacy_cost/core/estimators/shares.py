"""Each group's share of the people, which is a rate too: its weight over all the groups' weights."""

import numpy as np

from ..data.moments import Moments
from ..numerics.arrays import combine, divide, total
from ..sources.weighted import Weighted
from .formula import Products
from .rates import Rates, rates_from

# No share is expected to be rare because of the others.
_EVEN = Moments.from_counts([1], [2])


def share_rates(weighted: Weighted) -> Rates:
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
