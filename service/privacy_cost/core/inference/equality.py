"""The test that all groups' rates are equal.

Equal true rates give equal rates among the reports, so it needs no correction for the noise. It is the
score test of g − κh against the weights, which is Pearson's χ² for a square mechanism and a 0/1 metric.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri

from .. import safeguards
from ..data.moments import Outcome
from ..estimators.formula import Products, with_count_noise
from ..estimators.segments import stratum_terms
from ..numerics.arrays import Array, combine, diagonal, divide, gram, identity, outer, pick, reciprocal, total
from ..sources.weighted import Weighted
from .exact import fisher_p_values


@dataclass(frozen=True, eq=False)
class EqualityTest:
    statistic: Array
    degrees_of_freedom: Array
    best_of: int = 1
    """The number of tests among which this had the smallest p-value."""

    @property
    def p_value(self) -> Array:
        """1 where the data hold no two groups to compare."""
        alone = chdtrc(np.maximum(self.degrees_of_freedom, 1), self.statistic)
        return np.where(self.degrees_of_freedom > 0, np.minimum(self.best_of * alone, 1), 1.0)


def equality_test(weighted: Weighted, included: Array | None = None, within_segments: bool = False) -> EqualityTest:
    """Among the `included` groups. `within_segments` lets each segment, along the axis before the rows, have a rate
    of its own; without noise that is Cochran, Mantel and Haenszel's test."""
    included = np.ones(len(weighted.groups), bool) if included is None else included
    if weighted.by_outcome is not None:
        return _wald_test(weighted, included & weighted.by_outcome.identified)
    if weighted.has_extra_variance:
        return _noisy_stratified_test(weighted, included) if within_segments else _noisy_test(weighted, included)
    if within_segments or not weighted.has_plain_counts:
        return _score_test(weighted, included, within_segments)
    events, rows = (
        combine(values, weighted.weights)[..., included].round() for values in (weighted.sums.g, weighted.sums.h)
    )
    scarce = safeguards.needs_exact_test(rows, divide(total(events), total(rows), 0.0))
    statistic = _partitioned(events, rows, scarce) if scarce.any() else _pearson_parts(events, rows).sum(axis=-1)
    return EqualityTest(statistic, np.maximum((rows > 0).sum(axis=-1) - 1, 0))


def joint_test(tests: Sequence[EqualityTest], independent: bool) -> EqualityTest:
    """The statistics of metrics that share no row add up. Otherwise the clearest counts, by Bonferroni."""
    if not independent:
        statistics = np.stack([test.statistic for test in tests], -1)
        freedoms = np.stack([test.degrees_of_freedom for test in tests], -1)
        p_values = np.stack([test.p_value for test in tests], -1)
        clearest = np.lexsort((-statistics, p_values), axis=-1)[..., 0]
        return EqualityTest(pick(statistics, clearest), pick(freedoms, clearest), best_of=len(tests))
    statistic = np.sum([test.statistic for test in tests], axis=0)
    return EqualityTest(statistic, np.sum([test.degrees_of_freedom for test in tests], axis=0))


def _pearson_parts(events: Array, rows: Array) -> Array:
    rate = divide(total(events), total(rows), 0.0)
    return divide((events - rate * rows) ** 2, rate * (1 - rate) * rows, 0.0)


def _partitioned(events: Array, rows: Array, scarce: Array) -> Array:
    """Pearson's χ² among the larger groups, plus each scarce group against all that are larger, as the χ² with the
    p-value of Fisher's test. The parts are independent (Lancaster, 1949), and two groups give Fisher's test itself."""
    order = np.argsort(-rows, axis=-1, kind="stable")
    events, rows, scarce = (np.take_along_axis(values, order, -1) for values in (events, rows, scarce))
    parts = _pearson_parts(events * ~scarce, rows * ~scarce)
    all_events = events.cumsum(axis=-1)
    all_rows = rows.cumsum(axis=-1)
    # Even a group that is scarce at the pooled rate can expect many events at the rate of those before it.
    exact = scarce & safeguards.needs_exact_test(rows, divide(all_events, all_rows, 0.0)) & (rows < all_rows)
    expected = rows * divide(all_events, all_rows, 0.0)
    variance = expected * (1 - divide(all_events, all_rows, 0.0)) * (1 - divide(rows, all_rows, 1.0))
    parts = np.where(scarce, divide((events - expected) ** 2, variance, 0.0), parts)
    parts[exact] = chdtri(1, fisher_p_values(events[exact], rows[exact], all_events[exact], all_rows[exact]))
    statistic: Array = parts.sum(axis=-1)
    return statistic


def _wald_test(weighted: Weighted, included: Array) -> EqualityTest:
    """Where weights depend on the outcome, equal true rates do not make the reports' equal. So the corrected rates are
    compared, with the variance that they have at their common value."""
    sums = weighted.sums
    weights, influence = (values * included[..., None, :] for values in (weighted.weights, weighted.influence))
    g = combine(sums.g, weights)
    h = combine(sums.h, weights)
    rate = divide(total(g), total(h), 0.0)
    part = divide(h, total(h), 0.0)
    features = influence - total(influence) * part[..., None, :]
    squares = np.maximum(sums.squares_around(rate), 0)
    return EqualityTest(*quadratic_form(g - rate * h, gram(features, squares), combine(squares, influence**2)))


def _noisy_test(weighted: Weighted, included: Array) -> EqualityTest:
    """Pearson's χ² with the noise in each group's variance. The common rate is weighted by those variances."""
    sums = weighted.sums
    weights = weighted.weights[..., included]
    g = combine(sums.g, weights)
    h = combine(sums.h, weights)
    noise = combine(weighted.extra_variance, weights**2)

    def variances(rate: Array) -> Array:
        squares = Products(h.clip(0) * rate * (1 - rate))
        return with_count_noise(squares, noise, rate).gg

    rate = divide(total(g), total(h), 0.5).clip(0, 1)
    scaled = divide(h, variances(rate), 0.0)
    rate = divide(total(g * scaled), total(h * scaled), 0.5).clip(0, 1)
    parts = divide((g - rate * h) ** 2, variances(rate), 0.0)
    return EqualityTest(parts.sum(axis=-1), ((noise > 0).sum(axis=-1) - 1).clip(0))


def _noisy_stratified_test(weighted: Weighted, included: Array) -> EqualityTest:
    """Cochran, Mantel and Haenszel's test, with the noise in each group's variance."""
    sums = weighted.sums
    weights = weighted.weights[..., included]
    terms = stratum_terms(weighted)
    events = terms.events[..., included, :][..., included]
    g = combine(sums.g, weights)
    h = combine(sums.h, weights)
    noise = combine(weighted.extra_variance, weights**2)
    rate = divide(total(g), total(h), 0.5).clip(0, 1)
    variances = with_count_noise(Products(h.clip(0) * rate * (1 - rate)), noise, rate).gg
    # How each group's G − κH enters each score.
    loadings = (total(h)[..., None] * identity(h.shape[-1]) - h[..., None, :]) / terms.size[..., None]
    covariance = gram(loadings, variances).sum(axis=-3)
    return EqualityTest(*quadratic_form((events - events.mT).sum(axis=(-3, -1)), covariance, diagonal(covariance)))


def _score_test(weighted: Weighted, included: Array, within_segments: bool) -> EqualityTest:
    """The score test of g − κh against the weights. Unless the data are plain counts, it takes the more cautious of a
    pooled variance and each report's own."""
    sums = weighted.sums
    weights = weighted.weights[..., included]
    inside = weighted.represented - weighted.weights[..., ~included].sum(axis=-1)
    counted = sums.map(lambda values: values * inside)
    # Only differences between groups matter, and κ is estimated: centre across groups, then across rows.
    features = weights - weights.mean(axis=-1, keepdims=True)
    size = combine(sums.hh, features**2)
    features = features - inside[..., None] * divide(combine(sums.h, features), total(counted.h), 0.0)[..., None, :]
    rate = counted.pooled_rate()
    scores = combine(sums.g - rate * sums.h, features)
    squares = np.maximum(sums.squares_around(rate), 0)
    squares = np.where(total(squares * inside) > 1e-14 * total(counted.gg), squares, 0.0)
    if within_segments:
        rows = total(counted.h).clip(0)
        freedom = safeguards.segment_freedom(rows, divide(total(counted.hh), rows, 0.0))
        squares = squares * divide(rows, freedom, 0.0) ** 2
    variance = divide(total(squares * inside), total(counted.hh), 0.0).clip(0)

    def form(row_variances: Array, scale: Array) -> tuple[Array, Array]:
        parts = scores, gram(features, row_variances), size * scale
        if within_segments:
            parts = parts[0].sum(axis=-2), parts[1].sum(axis=-3), parts[2].sum(axis=-2)
        return quadratic_form(*parts)

    # A metric that never varies still has groups to compare, and a statistic of 0.
    varies = (variance.max(axis=-2, keepdims=True) if within_segments else variance) > 0
    scale = np.where(varies, variance, 1.0)
    statistic, rank = form(sums.hh * scale, scale)
    plain_counts = sums.kind is Outcome.BINARY and sums.unit_weights and weighted.people_per_row is None
    if not (plain_counts and (included.all() or weighted.groups_are_known)):
        own, own_rank = form(squares, variance)
        statistic = np.where(own_rank < rank, statistic, safeguards.cautious_statistic(statistic, own))
    varies = varies[..., 0, 0] if within_segments else varies[..., 0]
    return EqualityTest(np.where(varies, statistic, 0.0), rank)


def quadratic_form(scores: Array, covariance: Array, size: Array) -> tuple[Array, Array]:
    """scoresᵀ covariance⁺ scores, and the rank. A variance negligible beside `size` is rounding error."""
    variances = np.where(diagonal(covariance) > 1e-24 * size, diagonal(covariance), 0.0)
    scale = reciprocal(np.sqrt(variances), 0.0)
    values, vectors = np.linalg.eigh(covariance * outer(scale))
    values = np.where(values > 1e-11, values, 0.0)
    return divide(combine(scores * scale, vectors) ** 2, values, 0.0).sum(axis=-1), (values > 0).sum(axis=-1)
