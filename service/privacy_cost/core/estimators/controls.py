"""Rates adjusted for numeric controls: the α's of y = α_a + xᵀβ + γ_s + e, from cross-products alone.

Each row is taken as one row for each group, with the weight Ŵ_a·h, and that is fitted by least squares. With no noise
it is ordinary least squares. docs/method.md has the derivation.

Arrays here end in [stratum, cell] or [stratum], and then in the axes of the groups or of z = (terms, outcome).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.cross_products import NEGLIGIBLE, cross_products
from ..data.outcome import Outcome
from ..numerics.arrays import Array, diagonal, diagonal_matrix, divide, identity, outer, total
from ..sources.weighted import Weighted
from .rates import RatePairs, Rates


class Fit(NamedTuple):
    """As a member of group a, a row has the residual zᵀ`residual` − α_a, and on effect j it has the leverage
    zᵀ`slopes`[:, j] + `own`[a, j]. Each is less its stratum's mean."""

    effects: Array
    """α, less its mean over everyone."""
    residual: Array
    slopes: Array
    own: Array
    unidentified: Array
    """Projects a contrast of the groups on what the data can't tell."""


class ControlledRates:
    """`weighted` has an axis over the strata just before its cells. With `everyone`, its last group is everyone."""

    def __init__(self, weighted: Weighted, controls: int, linear: bool = False, everyone: bool = False) -> None:
        self._sums, self._controls, self._is_linear, self._everyone = weighted.sums, controls, linear, everyone
        self._weights = weighted.weights[..., : len(weighted.groups) - everyone]
        self._products, self._squares = cross_products(weighted.sums)
        self._mass = total(self._weights)
        by_group = np.einsum("...ca,...cz->...az", self._weights, self._products[..., 0, :])
        self._sizes, self._by_group = by_group[..., 0], by_group[..., 1:]
        self._rows = total(self._sizes)
        self._means = divide(self._by_group.sum(axis=-2), self._rows, 0.0)
        self._shares = divide(self._sizes.sum(axis=-2), total(self._sizes.sum(axis=-2)), 0.0)
        # A column for each group: its own indicator less everyone's shares.
        self._contrasts = identity(self._shares.shape[-1]) - self._shares[..., None]

    @cached_property
    def full(self) -> Fit:
        return self._fit(self._means.shape[-1] - 1)

    @cached_property
    def linear(self) -> Fit:
        return self._fit(self._controls)

    @property
    def chosen(self) -> Fit:
        return self.linear if self._is_linear else self.full

    def pairs(self, first: Array, second: Array) -> RatePairs:
        """A group's rate is its fitted mean at everyone's controls. Whether it is known depends on the pair."""
        fit, groups = self.chosen, np.concatenate([first, second])
        level, level_variance = self._overall
        covariance = self._padded(self._guarded_covariance(fit)) + level_variance[..., None]
        null = self._padded(fit.unidentified)
        identified = null[..., first, first] + null[..., second, second] - 2 * null[..., first, second] < 1e-8
        sizes, effects, curvature = (
            np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, self._everyone)], constant_values=of_everyone)[
                ..., groups
            ]
            for values, of_everyone in (
                (self._sizes.sum(axis=-2).clip(0), 1),
                (fit.effects, 0),
                (self._curvature(fit), 0),
            )
        )
        variance, zero = diagonal(covariance)[..., groups].clip(0), 0 * effects
        rates = Rates(
            unclipped=level + effects,
            denominator=sizes * np.concatenate([identified, identified], axis=-1),
            variance=variance,
            slope=zero,
            curvature=np.tile(np.maximum(*np.split(curvature, 2, axis=-1)), 2),
            event_size=zero,
            member=zero,
            other_member=zero,
            own_variance=variance,
            pooled=level + zero,
            dispersion=zero,
            extra_variance=zero,
            kind=Outcome.REAL,
        )
        left, right = np.arange(len(groups)).reshape(2, -1)
        return RatePairs(rates, left, right, covariance[..., first, second])

    def covariance(self, one: Fit, other: Fit, pooled: bool = False) -> Array:
        """Of the two fits' effects. Within a cell, a row's leverage and its residual are taken as uncorrelated.

        A row's influence is u·(m·r − A) + (V·r − P), where u and r vary within its cell, and the rest are sums over its
        weights. With `pooled`, r has the variance that it has in all the cells together.
        """
        count, _, spread = self._cells
        (u, r, offset, own, product), (u2, r2, offset2, own2, product2) = self._parts(one), self._parts(other)
        variance = np.einsum("...z,...scyz,...y->...sc", one.residual, spread, other.residual)[..., None]
        if pooled:
            variance = divide(_added(count * variance), _added(count), 0.0)[..., None, None, :]
        # Noise can leave a tiny stratum with no positive size, and it then has no part in the fit.
        count, mass = count * self._freedom * (self._rows[..., None] > 0), self._mass
        error, error2, rest, rest2 = mass * r - offset, mass * r2 - offset2, own * r - product, own2 * r2 - product2
        errors = count * (error * error2 + mass**2 * variance)
        within = np.einsum("...sc,...scyz->...yz", errors[..., 0], spread)
        terms = (
            (errors * u, u2),
            (count * u, error * rest2 + mass * variance * own2),
            (count * (error2 * rest + mass * variance * own), u2),
            (count * rest, rest2),
            (count * variance * own, own2),
        )
        products = (np.einsum("...sca,...scb->...ab", left, right) for left, right in terms)
        return np.asarray(sum(products, one.slopes.mT @ within @ other.slopes))

    @cached_property
    def separation(self) -> Array:
        """Each group's Mahalanobis distance from the others in the controls, within the strata."""
        of_groups, cross, of_terms = self._normal_equations
        linear = slice(self._controls)
        explained = diagonal(cross[..., linear] @ _inverse(of_terms[..., linear, linear])[0] @ cross[..., linear].mT)
        share, information = self._shares.clip(0, 1), diagonal(of_groups)
        return np.sqrt(divide(explained.clip(0), (information - explained) * share * (1 - share), 0.0))

    @cached_property
    def _normal_equations(self) -> tuple[Array, Array, Array]:
        """Groups by groups, groups by z and z by z, with each stratum's means taken out.

        A product of two sums pairs each row with itself, which has Ŵ_a Ŵ_b where the truth has (a = b). That is undone.
        """
        weights, mass, rows, squares = self._weights, self._mass, self._rows[..., None], self._squares
        own = weights * squares[..., 0, :1]
        of_groups = outer(self._sizes) - own.mT @ weights + diagonal_matrix(own.sum(axis=-2))
        sums = self._by_group.sum(axis=-2)
        cross = self._sizes[..., None] * sums[..., None, :] - (weights * (mass - 1)).mT @ squares[..., 0, 1:]
        of_terms = outer(sums) - np.einsum("...c,...cyz->...yz", (mass * (mass - 1))[..., 0], squares[..., 1:, 1:])
        whole = np.einsum("...c,...cyz->...yz", mass[..., 0], self._products[..., 1:, 1:])
        first, second, third = (
            np.where(rows > 0, plain - divide(taken, rows, 0.0), 0.0).sum(axis=-3)
            for plain, taken in ((diagonal_matrix(self._sizes), of_groups), (self._by_group, cross), (whole, of_terms))
        )
        # A term that is constant within the strata keeps only rounding error.
        varies = diagonal(third) > NEGLIGIBLE * diagonal(whole.sum(axis=-3))
        return first, second * varies[..., None, :], third * outer(varies)

    def _fit(self, terms: int) -> Fit:
        """With the first so many terms, which are eliminated before the groups are solved for."""
        of_groups, cross, of_terms = self._normal_equations
        used = np.arange(of_terms.shape[-1]) < terms
        inverse, _ = _inverse(of_terms * outer(used))
        through_terms = inverse @ cross.mT
        outcome = identity(len(used))[-1] - (inverse @ of_terms[..., -1:])[..., 0]
        scale = np.sqrt(self._sizes.sum(axis=-2).clip(0))
        solver, unidentified = _inverse(of_groups - cross @ through_terms, scale)
        own = solver @ self._contrasts
        # Where a row's weights don't add up to 1, the slopes depend on the α's level as well as on their differences.
        alphas = solver @ cross @ outcome[..., None]
        effects, residual = (self._contrasts.mT @ alphas)[..., 0], outcome + (through_terms @ alphas)[..., 0]
        return Fit(effects, residual, -through_terms @ own, own, self._contrasts.mT @ unidentified @ self._contrasts)

    def _parts(self, fit: Fit) -> tuple[Array, ...]:
        """For each cell: the means of u and r, and A, V and P."""
        (_, centred, _), weights = self._cells, self._weights
        mix = divide(self._sizes, self._rows, 0.0)[..., None, :]
        effects, own, slopes = fit.effects[..., None, :, None], fit.own[..., None, :, :], fit.slopes[..., None, :, :]
        u, r = centred @ slopes - mix @ own, centred @ fit.residual[..., None, :, None] + mix @ effects
        return u, r, weights @ effects, weights @ own, weights @ (own * effects)

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        """Each cell's Σh², and under those weights the mean of z, less its stratum's, and the covariance of z."""
        count = self._squares[..., 0, :1]
        means = divide(self._squares[..., 0, 1:], count, 0.0)
        spread = divide(self._squares[..., 1:, 1:], count[..., None], 0.0) - outer(means)
        return count, means - self._means[..., None, :], spread

    @cached_property
    def _freedom(self) -> Array:
        """Residuals are too small by what was fitted to them: a mean in each stratum, and the terms."""
        answering = self._mass != 0
        mass, squares = (
            (one[..., None] * answering).sum(axis=-2, keepdims=True) for one in (self._sums.h, self._sums.hh)
        )
        rows = divide(mass**2, squares, 0.0)
        fitted = self._means.shape[-1] + self._shares.shape[-1] - 2
        left = (rows - 1).clip(0).sum(axis=-3, keepdims=True)
        return safeguards.residual_freedom(rows, left, fitted)

    @cached_property
    def _overall(self) -> tuple[Array, Array]:
        """The mean outcome of everyone with a report, and its variance."""
        rows = self._rows.sum(axis=-2)
        mean = divide(self._by_group[..., -1].sum(axis=(-2, -1))[..., None], rows, 0.0)
        squares = self._mass[..., 0] ** 2 * self._sums.squares_around(mean[..., None])
        return mean, divide(squares.sum(axis=(-2, -1))[..., None], rows**2, 0.0)

    def _guarded_covariance(self, fit: Fit) -> Array:
        covariance = self.covariance(fit, fit)
        if self._sums.kind is not Outcome.BINARY:
            return covariance
        events, rows, squares = (
            _added(one[..., None] * self._weights) for one in (self._sums.g, self._sums.h, self._sums.hh)
        )
        fewer = np.minimum(events, rows - events) * divide(rows, squares, 0.0)
        shortfall = diagonal(self.covariance(fit, fit, pooled=True) - covariance)
        return covariance + diagonal_matrix(safeguards.pooled_residual_floor(shortfall, fewer))

    def _curvature(self, fit: Fit) -> Array:
        """The relative variance of each group's information, from noise and from the number of rows that it is compared
        on. Where it is large, the gap is unbounded."""
        squares = self._sums.hh[..., None] * self._weights
        noise = _added(squares * (self._weights - 1)).clip(0)
        one_row = divide(_added(squares), self._sizes.sum(axis=-2), 0.0).clip(0)
        per_information = divide((self._contrasts * fit.own).sum(axis=-2), (1 - self._shares) ** 2, 0.0)
        return np.asarray(noise * per_information**2 + one_row * per_information)

    def _padded(self, matrix: Array) -> Array:
        return np.pad(matrix, [(0, 0)] * (matrix.ndim - 2) + [(0, self._everyone)] * 2)


def _added(values: Array) -> Array:
    return np.asarray(values.sum(axis=(-3, -2)))


def _inverse(matrix: Array, scale: Array | None = None) -> tuple[Array, Array]:
    """A generalized inverse, and a form that is 0 just for the vectors that it inverts.

    Negative weights can leave a direction with negative information, and the data can't tell that either.
    """
    scale = np.sqrt(diagonal(matrix).clip(0)) if scale is None else scale
    reciprocal = divide(np.ones(1), scale, 0.0)
    values, vectors = np.linalg.eigh(matrix * outer(reciprocal))
    kept = values > NEGLIGIBLE * 10
    inverse = (vectors * divide(1.0 * kept, values, 0.0)[..., None, :]) @ vectors.mT * outer(reciprocal)
    relative = np.where(scale > 0, reciprocal * scale.max(axis=-1, keepdims=True), 1.0)
    return inverse, (vectors * ~kept[..., None, :]) @ vectors.mT * outer(relative)
