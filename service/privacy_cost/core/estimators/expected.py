"""The one formula in expectation, for a 0/1 metric whose rates differ."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.population import Population, Reference, compared_groups
from ..errors import InputError
from ..numerics.arrays import Array, diagonal, identity, joined, sum_of_others, total
from ..sources.mechanism import Mechanism
from .formula import Products, covariance, with_count_noise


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
        own, base = self.masses
        if self.reference == "overall":
            return np.ones_like(own), own / sum_of_others(own)
        return base / (own + base), own / (own + base)

    @cached_property
    def share_noise(self) -> tuple[Array, Array]:
        """The squared relative error, per row, of the group's denominator and of its reference's."""
        own, _, base = self._loadings
        own_mass, base_mass = self.masses
        own_noise, _, base_noise = (0 if noise is None else 2 * noise for noise in self._count_noise)
        return (sum(own) + own_noise) / own_mass**2, (sum(base) + base_noise) / base_mass**2

    def covariances(self, kappa: Array, gap: Array) -> tuple[Array, Array, Array]:
        """Per row: the variance of the group's rate, its covariance with the reference's, and that one's variance."""
        # Everything is measured from κ, which keeps the digits of a rate near 1.
        own = gap * self.shifts[0]
        other = -gap * self.shifts[1]
        base = 0.0 if self.reference == "overall" else other
        own_mass, base_mass = self.masses

        def products(loadings: list[Array], noise: Array | None) -> Products:
            hh = sum(loadings)
            gh = loadings[0] * own + loadings[1] * other
            return with_count_noise(Products(hh * kappa * (1 - kappa) + gh * (1 - 2 * kappa), gh, gh, hh), noise, kappa)

        first, between, second = map(products, self._loadings, self._count_noise)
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
    def masses(self) -> tuple[Array, Array]:
        mass = self.population.mass
        return mass[..., self._groups], total(mass) if self.reference == "overall" else mass[..., self.reference, None]

    @cached_property
    def _pairs(self) -> list[tuple[Array, Array]]:
        groups = self._groups
        base = np.full_like(groups, self.population.group_count if self.reference == "overall" else self.reference)
        return [(groups, groups), (groups, base), (base, base)]

    @cached_property
    def _count_noise(self) -> list[Array | None]:
        return [shared_count_noise(self.mechanism, self.population, *pair) for pair in self._pairs]

    @cached_property
    def _loadings(self) -> list[list[Array]]:
        """E[Ŵ_a² h²], E[Ŵ_a Ŵ_b h²] and E[Ŵ_b² h²] for the group a and its reference b, each in three parts: over
        the group, over its counterpart and over the rest."""
        groups, base = self._pairs[1]
        member = identity(self.population.group_count)
        counterpart = 1 - member if self.reference == "overall" else member[base]
        parts = member[groups], counterpart, 1 - member[groups] - counterpart
        pairs = (loadings(self.mechanism, self.population, self.mean_hh, *pair) for pair in self._pairs)
        return [[(pair * part).sum(axis=-1) for part in parts] for pair in pairs]


def loadings(mechanism: Mechanism, population: Population, mean_hh: Array | None, first: Array, second: Array) -> Array:
    """Each true group c's part of E[Ŵ_first[i] Ŵ_second[i] h²], indexed [i, c]. Everyone comes after the groups."""
    groups = population.group_count
    # h² = h for a 0/1 denominator. No h has E[h²] below E[h]², which covers a mean_h above 1.
    mean_hh = np.maximum(population.mean_h, population.mean_h**2) if mean_hh is None else mean_hh
    member = np.vstack([identity(groups), np.ones(groups)])
    response_rates = population.responding(np.ones(groups))
    means = member[first] * member[second]
    with_everyone = (np.maximum(first, second) == groups)[:, None]
    first = first.clip(0, groups - 1)
    second = second.clip(0, groups - 1)
    answered = mechanism.pair_noise(first, second, population.responding(population.spread)) + means
    scale = response_rates[..., None, :] / (response_rates[..., first] * response_rates[..., second])[..., None]
    return np.asarray(np.where(with_everyone, means, answered * scale) * (population.shares * mean_hh)[..., None, :])


def shared_count_noise(mechanism: Mechanism, population: Population, first: Array, second: Array) -> Array | None:
    """Per row, the covariance of the noise in the events of `first[i]` and of `second[i]`, likewise."""
    noise = mechanism.count_noise
    if noise is None:
        return None
    if not population.is_ratio_of_counts:
        message = "Noise on counts is for a 0/1 metric with no sample weights. Give `rates`, or counts of people."
        raise InputError("not_counts", message)
    groups = population.group_count
    scale = joined([1 / population.responding(np.ones(groups)), np.ones(1)])
    counts = groups + (population.response_rates is not None)
    shared = np.where(
        np.minimum(first, second) == groups, counts, (first == second) | (np.maximum(first, second) == groups)
    )
    return np.asarray(noise[..., None] * shared * scale[..., first] * scale[..., second])


class ExpectedRates(NamedTuple):
    """Per row, for the groups and then everyone."""

    covariance: Array
    share_noise: Array
    """The relative variance of each denominator."""
    member: Array
    """What a unit of variance among a group's own members adds to the variance of its rate."""


def expected_rates(
    mechanism: Mechanism, population: Population, rates: Array | None, mixing: Array | None = None
) -> ExpectedRates:
    """`rates` has each group's rate of a 0/1 metric. Without it the variances are those of a fair model.

    With `mixing`, the audit's weights are `mixing @ Ŵ`, as when it merges groups or allows for misreporting.
    """
    groups = population.group_count
    mass = np.append(population.mass, population.mass.sum())
    first, second = np.indices((groups + 1, groups + 1)).reshape(2, -1)
    mixing = identity(groups + 1) if mixing is None else mixing

    def mixed(pairs: Array) -> Array:
        """From a last axis over pairs of groups to a matrix."""
        return np.asarray(mixing @ pairs.reshape(*pairs.shape[:-1], groups + 1, groups + 1) @ mixing.T)

    parts = mixed(loadings(mechanism, population, population.mean_hh, first, second).mT)
    hh = parts.sum(axis=-3)
    noise = shared_count_noise(mechanism, population, first, second)
    noise = None if noise is None else mixed(noise)
    mass = mixing @ mass
    if rates is None:
        squares = mixed(loadings(mechanism, population, population.variances, first, second).sum(axis=-1))
        rate = 0.0 if noise is None else np.asarray(population.rate)
        matrix = covariance(with_count_noise(Products(squares), noise, rate), mass[:, None], mass)
    else:
        events = np.moveaxis(parts, -3, -1) @ rates
        seen = mixed_rates(population, rates, mixing)
        products = with_count_noise(Products(events, events, events, hh), noise)
        hh = np.asarray(products.hh)
        matrix = covariance(products, mass[:, None], mass, seen[:, None], seen)
    members = np.vstack([mixing[:-1, :-1] > 0, np.ones(groups)])
    return ExpectedRates(matrix, diagonal(hh) / mass**2, (diagonal(parts) * members.T).sum(axis=-2) / mass**2)


def mixed_rates(population: Population, rates: Array, mixing: Array) -> Array:
    """What the audit will estimate for its groups, and then for everyone."""
    mass, events = (np.append(values, values.sum()) for values in (population.mass, population.mass * rates))
    return np.asarray(mixing @ events / (mixing @ mass))
