"""The one formula: n Cov(R̂_a, R̂_b) = Σ_c s_c E[Ŵ_a Ŵ_b | A=c] / (w_a w_b) for a fair model.

It is kept in two parts, the covariance with the true attribute and the excess that a channel adds, so that
no efficiency is computed as a difference of nearly equal numbers. docs/method.md has the derivation.
"""

from typing import Literal, TypeAlias

import numpy as np

from .arrays import Array, all_but, diagonal, diagonal_matrix, identity, outer, sum_of_others, total
from .errors import InputError
from .mechanisms import Mechanism
from .population import Population

Reference: TypeAlias = int | Literal["overall"]
"""The index of the group that the others are compared with, or "overall" for everyone."""


def check_reference(reference: Reference, group_count: int) -> None:
    if reference != "overall" and reference not in range(group_count):
        raise InputError(
            "unknown_reference", f"The reference must be 'overall' or an index from 0 to {group_count - 1}."
        )


def check_setting(mechanism: Mechanism, population: Population, reference: Reference) -> None:
    if mechanism.group_count != population.group_count:
        raise InputError(
            "size_mismatch",
            f"The mechanism has {mechanism.group_count} groups and the population {population.group_count}.",
        )
    check_reference(reference, population.group_count)


def compared_groups(group_count: int, reference: Reference) -> Array:
    """The group of each gap."""
    return np.arange(group_count) if reference == "overall" else all_but(group_count, reference)


def independent_gaps(rate_variances: Array, reference: int) -> Array:
    """The covariance of the gaps between uncorrelated rates."""
    others = rate_variances.take(all_but(rate_variances.shape[-1], reference), -1)
    covariance: Array = diagonal_matrix(others) + rate_variances[..., reference, None, None]
    return covariance


def gap_covariance(population: Population, reference: Reference) -> Array:
    """Σ, with the true attribute of everyone."""
    mass, spread = population.mass, population.spread
    if reference != "overall":
        return independent_gaps(spread / (mass * mass), reference)
    own = (sum_of_others(mass) / mass)[..., None]
    influence = np.where(identity(population.group_count), own, -1.0) / total(mass)[..., None]
    covariance: Array = (influence * spread[..., None, :]) @ influence.mT
    return covariance


def missing_excess(population: Population) -> Array:
    """What declining to answer adds to the covariance of the groups' rates."""
    answered = 1.0 if population.response_rates is None else population.response_rates
    return diagonal_matrix(population.spread * ((1 - answered) / answered) / population.mass**2)


def noise_excess(mechanism: Mechanism, mass: Array, spread: Array) -> Array:
    """What the mechanism adds to the covariance of the groups' rates."""
    excess: Array = mechanism.noise(spread) / outer(mass)
    return excess


def rate_excess(mechanism: Mechanism, population: Population) -> Array:
    """Both together: the channel is diag(ω) Q."""
    excess = noise_excess(mechanism, population.responding(population.mass), population.responding(population.spread))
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
    variances = np.broadcast_to(population.spread / population.mass**2, excess.shape[:-1])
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
