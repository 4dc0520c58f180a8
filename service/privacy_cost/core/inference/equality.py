"""The test that all groups' rates are equal.

Equal true rates give equal rates among the reports, so it needs no correction for the noise. It is the
score test of g − κh against the weights, which is Pearson's χ² for a square mechanism and a 0/1 metric.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from .. import safeguards
from ..numerics.arrays import Array, combine, diagonal, divide, gram, outer, total
from ..sources.weighted import Weighted


@dataclass(frozen=True, eq=False)
class EqualityTest:
    statistic: Array
    degrees_of_freedom: Array

    @property
    def p_value(self) -> Array:
        """1 where the data hold no two groups to compare."""
        return np.where(
            self.degrees_of_freedom > 0, chdtrc(np.maximum(self.degrees_of_freedom, 1), self.statistic), 1.0
        )


def equality_test(weighted: Weighted, within_segments: bool = False) -> EqualityTest:
    """`within_segments` lets each segment, along the axis before the rows, have a rate of its own. Without noise
    that is Cochran, Mantel and Haenszel's test."""
    sums = weighted.sums.map(lambda values: values * ~weighted.silent)
    # Only differences between groups matter, and κ is estimated: centre across groups, then across rows.
    features = weighted.weights - weighted.weights.mean(axis=-1, keepdims=True)
    size = combine(sums.hh, features**2)
    features = features - divide(combine(sums.h, features), total(sums.h), 0.0)[..., None, :]
    rate = sums.pooled_rate()
    scores = combine(sums.g - rate * sums.h, features)
    squares = np.maximum(sums.squares_around(rate), 0)
    squares = np.where(total(squares) > 1e-14 * total(sums.gg), squares, 0.0)
    if within_segments:
        rows = total(sums.h)
        freedom = safeguards.segment_freedom(rows, divide(total(sums.hh), rows, 0.0))
        squares = squares * divide(rows, freedom, 0.0) ** 2
    variance = divide(total(squares), total(sums.hh), 0.0)

    def form(row_variances: Array, scale: Array) -> tuple[Array, Array]:
        parts = scores, gram(features, row_variances), size * scale
        if within_segments:
            parts = parts[0].sum(axis=-2), parts[1].sum(axis=-3), parts[2].sum(axis=-2)
        return _quadratic_form(*parts)

    # A metric that never varies still has groups to compare, and a statistic of 0.
    varies = (variance.max(axis=-2, keepdims=True) if within_segments else variance) > 0
    scale = np.where(varies, variance, 1.0)
    statistic, rank = form(sums.hh * scale, scale)
    if not (sums.binary and sums.unit_weights):
        own, own_rank = form(squares, variance)
        statistic = np.where(own_rank < rank, statistic, safeguards.cautious_statistic(statistic, own))
    return EqualityTest(np.where(varies[..., 0, 0] if within_segments else varies[..., 0], statistic, 0.0), rank)


def joint_test(tests: Sequence[EqualityTest]) -> EqualityTest:
    """For metrics that share no row, whose statistics add up."""
    statistic = np.sum([test.statistic for test in tests], axis=0)
    return EqualityTest(statistic, np.sum([test.degrees_of_freedom for test in tests], axis=0))


def _quadratic_form(scores: Array, covariance: Array, size: Array) -> tuple[Array, Array]:
    """scoresᵀ covariance⁺ scores, and the rank. A variance negligible beside `size` is rounding error."""
    variances = np.where(diagonal(covariance) > 1e-24 * size, diagonal(covariance), 0.0)
    scale = divide(np.ones(1), np.sqrt(variances), 0.0)
    values, vectors = np.linalg.eigh(covariance * outer(scale))
    values = np.where(values > 1e-11, values, 0.0)
    return divide(combine(scores * scale, vectors) ** 2, values, 0.0).sum(axis=-1), (values > 0).sum(axis=-1)
