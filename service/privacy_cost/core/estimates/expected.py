"""The one formula in expectation, for a 0/1 metric whose rates differ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.population import Population, Reference, compared_groups
from ..numerics.arrays import Array, identity, sum_of_others, total
from ..sources.mechanism import Mechanism
from .formula import Products, covariance


@dataclass(frozen=True, eq=False)
class ExpectedGaps:
    """For each gap: its group's rate and its counterpart's are apart around κ, and any other group's is κ.

    The counterpart is the reference or, against everyone, all the other groups.
    """

    mechanism: Mechanism
    population: Population
    reference: Reference
    mean_hh: Array | None

    @cached_property
    def shifts(self) -> tuple[Array, Array]:
        """How far a unit gap moves the group's rate up, and its counterpart's down."""
        own, base = self._masses
        if self.reference == "overall":
            return np.ones_like(own), own / sum_of_others(own)
        return base / (own + base), own / (own + base)

    @cached_property
    def share_noise(self) -> tuple[Array, Array]:
        """The squared relative error, per row, of the group's denominator and of its reference's."""
        (own, _, base), (own_mass, base_mass) = self._loadings, self._masses
        return sum(own) / own_mass**2, sum(base) / base_mass**2

    def covariances(self, kappa: Array, gap: Array) -> tuple[Array, Array, Array]:
        """Per row: the variance of the group's rate, its covariance with the reference's, and that one's variance."""
        # Everything is measured from κ, which keeps the digits of a rate near 1.
        own, other = gap * self.shifts[0], -gap * self.shifts[1]
        base = 0.0 if self.reference == "overall" else other
        own_mass, base_mass = self._masses

        def products(loadings: list[Array]) -> Products:
            hh, gh = sum(loadings), loadings[0] * own + loadings[1] * other
            return Products(hh * kappa * (1 - kappa) + gh * (1 - 2 * kappa), gh, gh, hh)

        first, between, second = map(products, self._loadings)
        return (
            covariance(first, own_mass, own_mass, own, own),
            covariance(between, own_mass, base_mass, own, base),
            covariance(second, base_mass, base_mass, base, base),
        )

    def variance(self, kappa: Array, gap: Array) -> Array:
        own, between, base = self.covariances(kappa, gap)
        # Rates of exactly 0 and 1 have no variance; the floor keeps a power's quotient defined.
        variance: Array = np.maximum(own - 2 * between + base, 1e-300)
        return variance

    @cached_property
    def _groups(self) -> Array:
        return compared_groups(self.population.group_count, self.reference)

    @cached_property
    def _masses(self) -> tuple[Array, Array]:
        mass = self.population.mass
        return mass[..., self._groups], total(mass) if self.reference == "overall" else mass[..., self.reference, None]

    @cached_property
    def _loadings(self) -> list[list[Array]]:
        """E[Ŵ_a² h²], E[Ŵ_a Ŵ_b h²] and E[Ŵ_b² h²] for the group a and its reference b, each in three parts: over
        the group, over its counterpart and over the rest."""
        population, groups, member = self.population, self._groups, identity(self.population.group_count)
        # h² = h for a 0/1 denominator. No h has E[h²] below E[h]², which covers a mean_h above 1.
        mean_hh = np.maximum(population.mean_h, population.mean_h**2) if self.mean_hh is None else self.mean_hh
        size = (population.shares * mean_hh)[..., None, :]
        answering, tuned_to = population.responding(np.ones(len(member))), population.responding(population.spread)

        def moments(first: Array, second: Array) -> Array:
            answered = self.mechanism.pair_noise(first, second, tuned_to) + member[first] * member[second]
            scale = answering[..., None, :] / (answering[..., first] * answering[..., second])[..., None]
            return np.asarray(answered * scale)

        if self.reference == "overall":
            counterpart, pairs = 1 - member, [moments(groups, groups), member, np.ones_like(member)]
        else:
            base = np.full_like(groups, self.reference)
            counterpart, pairs = member[base], [moments(groups, groups), moments(groups, base), moments(base, base)]
        parts = member[groups], counterpart, 1 - member[groups] - counterpart
        return [[(pair * size * part).sum(axis=-1) for part in parts] for pair in pairs]
