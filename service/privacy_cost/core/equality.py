"""The test that all groups' rates are equal.

Equal true rates give equal rates among the reports, so it needs no correction for the noise. It is the
score test of g − κh against the weights, which is Pearson's χ² for a square mechanism and a 0/1 metric.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from .arrays import Array, combine, diagonal, divide, gram, outer, total
from .moments import Moments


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


def equality_test(reported: Moments, weights: Array) -> EqualityTest:
    # Only differences between groups matter, and κ is estimated: centre across groups, then across rows.
    features = weights - weights.mean(axis=-1, keepdims=True)
    size = combine(reported.hh, features**2)
    features = features - divide(combine(reported.h, features), total(reported.h), 0.0)[..., None, :]
    rate = reported.pooled_rate()
    scores = combine(reported.g - rate * reported.h, features)
    squares = np.maximum(reported.squares_around(rate), 0)
    varies = total(squares) > 1e-14 * total(reported.gg)
    pooled_variance = np.where(varies, divide(total(squares), total(reported.hh), 0.0), 0.0)

    form, rank = _quadratic_form(scores, gram(features, reported.hh), size)
    statistic = divide(form, pooled_variance[..., 0], 0.0)
    if not (reported.binary and np.array_equal(reported.h, reported.hh)):
        # Pooling is wrong when the groups' variances differ, and each report's own squares are too small when
        # it has missed the tail. Rejecting only when both agree is valid when either is.
        own, own_rank = _quadratic_form(scores, gram(features, squares), size * pooled_variance)
        statistic = np.where(own_rank < rank, statistic, np.minimum(statistic, own))
    return EqualityTest(statistic, rank)


def _quadratic_form(scores: Array, covariance: Array, size: Array) -> tuple[Array, Array]:
    """scoresᵀ covariance⁺ scores, and the rank. A variance negligible beside `size` is rounding error."""
    variances = np.where(diagonal(covariance) > 1e-24 * size, diagonal(covariance), 0.0)
    scale = divide(np.ones(1), np.sqrt(variances), 0.0)
    values, vectors = np.linalg.eigh(covariance * outer(scale))
    values = np.where(values > 1e-11, values, 0.0)
    return divide(combine(scores * scale, vectors) ** 2, values, 0.0).sum(axis=-1), (values > 0).sum(axis=-1)
