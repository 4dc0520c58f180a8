"""The gaps' covariance per row for a fair model, where ΣŴ_a Ŵ_b (g − κh)² becomes Σ_c s_c E[Ŵ_a Ŵ_b | A=c].

It is kept in two parts, the covariance with the true attribute and the excess that a channel adds, so that
no efficiency is computed as a difference of nearly equal numbers.
"""

import numpy as np

from ..data.population import Population, Reference
from ..numerics.arrays import Array, all_but, diagonal, diagonal_matrix, identity, joined, outer, sum_of_others, total
from ..sources.mechanism import Mechanism
from .expected import shared_count_noise
from .formula import Products, covariance, with_count_noise


def rate_variances(mass: Array, spread: Array) -> Array:
    """Where each row's group is known, the rates share no row and are uncorrelated."""
    return covariance(Products(spread), mass, mass)


def rate_covariance(mass: Array, products: Array) -> Array:
    return covariance(Products(products), mass[..., :, None], mass[..., None, :])


def independent_gaps(variances: Array, reference: int) -> Array:
    """The covariance of the gaps between uncorrelated rates."""
    others = variances.take(all_but(variances.shape[-1], reference), -1)
    gaps: Array = diagonal_matrix(others) + variances[..., reference, None, None]
    return gaps


def gap_covariance(population: Population, reference: Reference) -> Array:
    """Σ, with the true attribute of everyone."""
    mass = population.mass
    variances = rate_variances(mass, population.spread)
    if reference != "overall":
        return independent_gaps(variances, reference)
    own = sum_of_others(mass)[..., None]
    contrasts = np.where(identity(population.group_count), own, -mass[..., None, :]) / total(mass)[..., None]
    gaps: Array = (contrasts * variances[..., None, :]) @ contrasts.mT
    return gaps


def missing_excess(population: Population) -> Array:
    """What declining to answer adds to the covariance of the groups' rates."""
    answered = 1.0 if population.response_rates is None else population.response_rates
    return diagonal_matrix(rate_variances(population.mass, population.spread * ((1 - answered) / answered)))


def noise_excess(mechanism: Mechanism, population: Population) -> Array:
    """What the mechanism adds to the covariance of the groups' rates, among those who answer."""
    if mechanism.count_noise is None:
        mass = population.responding(population.mass)
        spread = population.responding(population.spread)
        return rate_covariance(mass, mechanism.noise(spread))
    # Everyone's rate is made of noisy counts too, so each rate is measured from it. That cancels between two groups.
    size = population.group_count + 1
    mass = joined([population.mass, total(population.mass)])
    shared = shared_count_noise(mechanism, population, *np.indices((size, size)).reshape(2, -1))
    squares = with_count_noise(Products(np.zeros(1)), shared, np.asarray(population.rate)[..., None]).gg
    return gap_excess(rate_covariance(mass, squares.reshape(*squares.shape[:-1], size, size)), size - 1)


def rate_excess(mechanism: Mechanism, population: Population) -> Array:
    """Both together: the channel is diag(ω) Q."""
    excess = noise_excess(mechanism, population)
    return excess if population.response_rates is None else excess + missing_excess(population)


def gap_excess(excess: Array, reference: Reference) -> Array:
    """The rates' excess as the gaps' excess. Everyone's rate needs no attribute, so it adds none."""
    if reference == "overall":
        return excess
    others = all_but(excess.shape[-1], reference)
    shared = excess[..., reference].take(others, -1) - 0.5 * excess[..., reference, reference, None]
    gaps: Array = excess.take(others, -1).take(others, -2) - (shared[..., :, None] + shared[..., None, :])
    return gaps


def with_excess(variances: Array, excess: Array) -> Array:
    """Each gap's variance under the channel. Rounding may not make the excess negative."""
    private: Array = variances + np.maximum(diagonal(excess), 0)
    return private


def worst_efficiency(population: Population, excess: Array) -> Array:
    """The smallest generalised eigenvalue of (Σ, Σ_private): the ARE of the worst contrast."""
    # Against the most precise group, Σ scaled by its own diagonal part is I + vvᵀ with |v_i| ≤ 1. That is
    # well conditioned for any shares, and has an inverse square root in closed form.
    variances = np.broadcast_to(rate_variances(population.mass, population.spread), excess.shape[:-1])
    order = variances.argsort(axis=-1)
    variances = np.take_along_axis(variances, order, -1)
    excess = np.take_along_axis(np.take_along_axis(excess, order[..., None], -2), order[..., None, :], -1)
    excess = gap_excess(excess, 0)
    exact = variances[..., 1:] == 0
    scale = 1 / np.sqrt(np.where(exact, 1, variances[..., 1:]))
    scaled = excess * outer(scale)
    direction = np.sqrt(variances[..., :1]) * scale
    root = np.sqrt(1 + total(direction**2))
    shrunk = direction / (root * (root + 1))
    image = (scaled @ direction[..., None])[..., 0]
    update = shrunk[..., :, None] * (image - 0.5 * total(image * direction) * shrunk)[..., None, :]
    largest = np.linalg.eigvalsh(scaled - update - update.mT)[..., -1]
    # A contrast that was exact and is now noisy has lost everything.
    lost = (exact & (diagonal(excess) > 0)).any(axis=-1)
    return np.where(lost, 0.0, 1 / (1 + np.maximum(largest, 0)))
