"""Respondents who pick a group at random.

If a share m of them do so among k groups, E[Ŵ_a | A=b] is (1 − m)(a = b) + m/k, so (Ŵ_a − m/k) / (1 − m) is unbiased.
"""

from dataclasses import replace

import numpy as np

from ..data.moments import Outcome
from ..numerics.arrays import Array, combine, diagonal_matrix, divide, total
from .weighted import Weighted

_STANDARD_ERRORS = 3


def largest_misreport(weighted: Weighted) -> Array:
    """For each table, the m beyond which a group's people, events or non-events are negative beyond their noise."""
    source = weighted.unmerged
    sums = source.sums
    weights = source.weights
    picked = source.picked_at_random
    parts = [(sums.h, sums.hh)]
    if sums.kind is Outcome.BINARY:
        parts = [(sums.g, sums.gg), (sums.h - sums.g, sums.squares_around(np.ones(1)))]
    values, squares = (np.stack(column) for column in zip(*parts, strict=True))
    # A group with no event has seen no variance, so one typical row's is added.
    one_row = divide(total(sums.hh), total(sums.h), 0.0)
    variance = combine(squares.clip(0) + source.extra_variance, weights**2) + one_row**2
    most = combine(values, weights).clip(0) + _STANDARD_ERRORS * np.sqrt(variance)
    return np.asarray(divide(most, combine(values, picked), 1.0).min(axis=(0, -1)))


def with_misreport(weighted: Weighted, share: Array) -> Weighted:
    """The weights that undo this share of random picks. It has one value for each table, and may add leading axes."""
    m = share[..., None]
    picked = weighted.picked_at_random
    counted = weighted.sums.count.clip(0)
    chance = divide(combine(counted, picked), total(combine(counted, picked)), 0.0)

    def undone(weights: Array) -> Array:
        return np.asarray((weights - m[..., None] * picked) / (1 - m[..., None]))

    def square_of(own_square: Array) -> Array:
        """E[Ŵ_a² | A=a] of the new weights, from that of the old."""
        reported = (1 - m) * own_square + m * (chance * own_square + (1 - chance) * weighted.noise.mean(axis=-1))
        return np.asarray((reported - m * chance * (2 * (1 - m) + m * chance)) / (1 - m) ** 2)

    by_outcome = weighted.by_outcome
    if by_outcome:
        by_outcome = by_outcome._replace(
            influence=undone(by_outcome.influence),
            event_square=square_of(by_outcome.event_square),
            other_square=square_of(by_outcome.other_square),
        )
    return replace(
        weighted,
        weights=undone(weighted.weights),
        noise=diagonal_matrix(square_of(weighted.own_square) - 1),
        by_outcome=by_outcome,
        alternative=with_misreport(weighted.alternative, share) if weighted.alternative else None,
    )
