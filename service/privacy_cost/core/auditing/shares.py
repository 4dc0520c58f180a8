"""How large each group is."""

from typing import NamedTuple

import numpy as np

from ..estimators.shares import share_rates
from ..inference.bounds import score_bounds
from ..inference.level import Level
from ..numerics.arrays import Array, divide, total
from ..sources.weighted import Weighted


class Shares(NamedTuple):
    """The estimates are kept within [0, 1], and add up to 1."""

    estimate: Array
    low: Array
    high: Array


def shares_of(weighted: Weighted, level: Level) -> Shares:
    sizes = weighted.weighted_sizes.clip(0)
    estimate = divide(sizes, total(sizes), 0.0)
    _, low, high, known = score_bounds(share_rates(weighted), level.z(len(weighted.groups)))
    low = np.where(known, np.minimum(low, estimate), 0)
    high = np.where(known, np.maximum(high, estimate), 1)
    return Shares(estimate, low, high)


def surely_below(weighted: Weighted, level: Level, share: float) -> Array:
    """Under noise, a group is below a share only if its whole interval is."""
    shares = shares_of(weighted, level)
    below: Array = (shares.estimate if weighted.groups_are_known else shares.high) < share * (1 - 1e-12)
    return below
