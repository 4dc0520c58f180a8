"""Rates adjusted by a regression: the α's of y = α_a + xᵀβ + γ + e, from cross-products alone. γ adds up the fixed
effects of any factors.

Each row is taken as one row for each group, with the weight Ŵ_a·h, and that is fitted by least squares. With no noise
it is ordinary least squares. docs/method.md has the derivation.

Arrays here end in [stratum, cell] or [stratum], and then in the axes of the groups or of z = (terms, outcome).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.cross_products import NEGLIGIBLE, cross_products
from ..data.moments import Moments, Outcome
from ..numerics.arrays import Array, diagonal, diagonal_matrix, divide, generalized_inverse, identity, outer, total
from ..sources.weighted import Weighted
from .fixed_effects import FixedEffects
from .rates import RatePairs, Rates


class Fit(NamedTuple):
    """As a member of group a, a row has the residual zᵀ`residual` − α_a, and on effect j it has the leverage
    zᵀ`slopes`[:, j] + `own`[a, j]. Each is less its fitted mean in the stratum."""

    effects: Array
    """α, less its mean over everyone."""
    residual: Array
    slopes: Array
    own: Array
    unidentified: Array
    """Projects a contrast of the groups on what the data can't tell."""


class _Influence(NamedTuple):
    """A row's influence on the effects, Σ_a Ŵ_a b_a e_a, is `leverage` · `error` + `rest`. Each is its cell's mean.

    Its leverage as a member of group a is b_a = `leverage` + own[a], and e_a is its residual as one.
    """

    leverage: Array
    error: Array
    """Σ_a Ŵ_a e_a."""
    group_leverage: Array
    """Σ_a Ŵ_a own[a]."""
    rest: Array
    """Σ_a Ŵ_a own[a] e_a."""


class ControlledRates:
    """`weighted` has an axis over the strata just before its cells, and each of `factors` has every stratum's level.
    With `everyone`, the last group is everyone."""

    def __init__(
        self, weighted: Weighted, factors: Sequence[Array], controls: int, linear: bool, everyone: bool
    ) -> None:
        self._sums = weighted.sums
        self._controls = controls
        self._is_linear = linear
        self._everyone = everyone
        self._weights = weighted.weights[..., : len(weighted.groups) - everyone]
        self._products, self._squares = cross_products(weighted.sums)
        self._mass = total(self._weights)
        by_group = np.einsum("...ca,...cz->...az", self._weights, self._products[..., 0, :])
        self._sizes = by_group[..., 0]
        self._by_group = by_group[..., 1:]
        self._rows = total(self._sizes)
        self._factors = factors
        self._fixed_effects = FixedEffects(self._rows, factors)
        self.means = self._fixed_effects.fitted(self._by_group.sum(axis=-2))
        """Those of z in each stratum, as the fixed effects give them."""
        self._mix = self._fixed_effects.fitted(self._sizes)
        """The groups' shares in each stratum, likewise."""
        self._shares = divide(self._sizes.sum(axis=-2), total(self._sizes.sum(axis=-2)), 0.0)
        # A column for each group: its own indicator less everyone's shares.
        self._contrasts = identity(self._shares.shape[-1]) - self._shares[..., None]

    @cached_property
    def full(self) -> Fit:
        return self._fit(self.means.shape[-1] - 1)

    @cached_property
    def linear(self) -> Fit:
        return self._fit(self._controls)

    @property
    def chosen(self) -> Fit:
        return self.linear if self._is_linear else self.full

    def pairs(self, first: Array, second: Array) -> RatePairs:
        """A group's rate is its fitted mean at everyone's controls. Whether it is known depends on the pair."""
        fit = self.chosen
        groups = np.concatenate([first, second])
        level, level_variance = self._overall
        covariance = self._padded(self._guarded_covariance(fit)) + level_variance[..., None]
        null = self._padded(fit.unidentified)
        identified = null[..., first, first] + null[..., second, second] - 2 * null[..., first, second] < 1e-8

        def of_groups(values: Array, of_everyone: float) -> Array:
            widths = [(0, 0)] * (values.ndim - 1) + [(0, self._everyone)]
            return np.pad(values, widths, constant_values=of_everyone)[..., groups]

        sizes = of_groups(self._sizes.sum(axis=-2).clip(0), of_everyone=1)
        effects = of_groups(fit.effects, of_everyone=0)
        curvature = of_groups(self._curvature(fit), of_everyone=0)
        variance = diagonal(covariance)[..., groups].clip(0)
        zero = np.zeros_like(effects)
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

    def covariance(self, fit: Fit, other_fit: Fit, pooled: bool = False) -> Array:
        """The sandwich covariance of two fits' effects, as the sum over the rows of the product of their influences.

        Within a cell, a row's leverage and its residual are taken as uncorrelated. With `pooled`, the residual has the
        variance that it has in all the cells together.
        """
        count, _, spread = self._cells
        first = self._influence(fit)
        second = self._influence(other_fit)
        variance = np.einsum("...z,...scyz,...y->...sc", fit.residual, spread, other_fit.residual)[..., None]
        if pooled:
            variance = divide(_added(count * variance), _added(count), 0.0)[..., None, None, :]
        count = count * self._freedom * self._fixed_effects.used[..., None]
        mass = self._mass
        error_products = count * (first.error * second.error + mass**2 * variance)
        # The leverage varies within a cell as the terms do.
        weighted_spread = np.einsum("...sc,...scyz->...yz", error_products[..., 0], spread)
        within_cells = fit.slopes.mT @ weighted_spread @ other_fit.slopes
        factors = (
            (error_products * first.leverage, second.leverage),
            (count * first.leverage, first.error * second.rest + mass * variance * second.group_leverage),
            (count * (second.error * first.rest + mass * variance * first.group_leverage), second.leverage),
            (count * first.rest, second.rest),
            (count * variance * first.group_leverage, second.group_leverage),
        )
        between_cells = (np.einsum("...sca,...scb->...ab", left, right) for left, right in factors)
        return np.asarray(sum(between_cells, within_cells))

    def adjusted_sums(self, sums: Moments) -> Moments:
        """These cells' sums of the outcome less all that the fit explains, apart from the groups' own effects."""
        fit = self.chosen
        residual = np.broadcast_to(fit.residual[..., None, :], self.means.shape)
        constant = self._overall[0][..., None] - total(self.means * residual) + self._mix @ fit.effects[..., None]
        coefficients = np.concatenate([constant, residual], axis=-1)
        products, squares = cross_products(sums)
        g = np.einsum("...scz,...sz->...sc", products[..., 0, :], coefficients)
        gh = np.einsum("...scz,...sz->...sc", squares[..., 0, :], coefficients)
        gg = np.einsum("...sy,...scyz,...sz->...sc", coefficients, squares, coefficients)
        return Moments(sums.count, g, sums.h, gg, sums.hh, gh, clustered=sums.clustered, logarithms=sums.logarithms)

    @cached_property
    def separation(self) -> Array:
        """Each group's Mahalanobis distance from the others in the controls, within the strata."""
        of_groups, cross, of_terms = self._normal_equations
        linear = slice(self._controls)
        inverse, _ = generalized_inverse(of_terms[..., linear, linear])
        explained = diagonal(cross[..., linear] @ inverse @ cross[..., linear].mT)
        share = self._shares.clip(0, 1)
        information = diagonal(of_groups)
        return np.sqrt(divide(explained.clip(0), (information - explained) * share * (1 - share), 0.0))

    @cached_property
    def _normal_equations(self) -> tuple[Array, Array, Array]:
        """Groups by groups, groups by z and z by z, with the fixed effects taken out.

        A product of two sums pairs each row with itself, which has Ŵ_a Ŵ_b where the truth has (a = b). That is undone.
        """
        weights = self._weights
        mass = self._mass
        squares = self._squares
        used = self._fixed_effects.used[..., None]
        leverage = self._fixed_effects.leverage[..., None]

        def within(plain: Array, sums: Array, fitted: Array, with_itself: Array) -> Array:
            explained = sums[..., None] * fitted[..., None, :] - leverage * with_itself
            return np.asarray(((plain - explained) * used).sum(axis=-3))

        own = weights * squares[..., 0, :1]
        groups_with_themselves = own.mT @ weights - diagonal_matrix(own.sum(axis=-2))
        groups_with_own_terms = (weights * (mass - 1)).mT @ squares[..., 0, 1:]
        terms_with_themselves = np.einsum("...c,...cyz->...yz", (mass * (mass - 1))[..., 0], squares[..., 1:, 1:])
        whole = np.einsum("...c,...cyz->...yz", mass[..., 0], self._products[..., 1:, 1:])
        of_groups = within(diagonal_matrix(self._sizes), self._sizes, self._mix, groups_with_themselves)
        cross = within(self._by_group, self._sizes, self.means, groups_with_own_terms)
        of_terms = within(whole, self._by_group.sum(axis=-2), self.means, terms_with_themselves)
        # A term that is constant within the strata keeps only rounding error.
        varies = diagonal(of_terms) > NEGLIGIBLE * diagonal(whole.sum(axis=-3))
        return of_groups, cross * varies[..., None, :], of_terms * outer(varies)

    def _fit(self, terms: int) -> Fit:
        """With the first so many terms, which are eliminated before the groups are solved for."""
        of_groups, cross, of_terms = self._normal_equations
        used = np.arange(of_terms.shape[-1]) < terms
        inverse, _ = generalized_inverse(of_terms * outer(used))
        through_terms = inverse @ cross.mT
        outcome = identity(len(used))[-1] - (inverse @ of_terms[..., -1:])[..., 0]
        scale = np.sqrt(self._sizes.sum(axis=-2).clip(0))
        solver, unidentified = generalized_inverse(of_groups - cross @ through_terms, scale)
        own = solver @ self._contrasts
        # Where a row's weights don't add up to 1, the slopes depend on the α's level as well as on their differences.
        alphas = solver @ cross @ outcome[..., None]
        effects = (self._contrasts.mT @ alphas)[..., 0]
        residual = outcome + (through_terms @ alphas)[..., 0]
        return Fit(effects, residual, -through_terms @ own, own, self._contrasts.mT @ unidentified @ self._contrasts)

    def _influence(self, fit: Fit) -> _Influence:
        _, centred, _ = self._cells
        weights = self._weights
        mix = self._mix[..., None, :]
        effects = fit.effects[..., None, :, None]
        own = fit.own[..., None, :, :]
        # Before a group's own effect is taken off.
        residual = centred @ fit.residual[..., None, :, None] + mix @ effects
        group_leverage = weights @ own
        return _Influence(
            leverage=centred @ fit.slopes[..., None, :, :] - mix @ own,
            error=self._mass * residual - weights @ effects,
            group_leverage=group_leverage,
            rest=group_leverage * residual - weights @ (own * effects),
        )

    @cached_property
    def _cells(self) -> tuple[Array, Array, Array]:
        """Each cell's Σh², and under those weights the mean of z, less its stratum's, and the covariance of z."""
        count = self._squares[..., 0, :1]
        means = divide(self._squares[..., 0, 1:], count, 0.0)
        spread = divide(self._squares[..., 1:, 1:], count[..., None], 0.0) - outer(means)
        return count, means - self.means[..., None, :], spread

    @cached_property
    def _freedom(self) -> Array:
        """Residuals are too small by what was fitted to them: the fixed effects, and the terms."""
        answering = self._mass != 0
        mass = (self._sums.h[..., None] * answering).sum(axis=-2)
        squares = (self._sums.hh[..., None] * answering).sum(axis=-2)
        is_alike = np.allclose(mass, self._rows)
        fixed_effects = self._fixed_effects if is_alike else FixedEffects(mass, self._factors)
        leverage = (fixed_effects.leverage * divide(squares, mass, 0.0)).round(12).clip(0, 1)
        left = (divide(mass**2, squares, 0.0) * (1 - leverage)).sum(axis=-2, keepdims=True)
        fitted = self.means.shape[-1] + self._shares.shape[-1] - 2
        return safeguards.residual_freedom(leverage, left, fitted)[..., None]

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
            _added(values[..., None] * self._weights) for values in (self._sums.g, self._sums.h, self._sums.hh)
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
    """Over the strata and the cells."""
    return np.asarray(values.sum(axis=(-3, -2)))
