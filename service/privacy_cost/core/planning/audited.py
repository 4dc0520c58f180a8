"""What privacy costs an audit of the pilot's own model, unfair as it may be.

It is the one formula, with each true group c at its own rate:

    n·Cov(R̂_a, R̂_b) = Σ_c π_c E[Ŵ_a Ŵ_b | c] · E[(g − R_a h)(g − R_b h) | c] / (w_a w_b)
"""

import math
from collections.abc import Sequence

import numpy as np

from ..data.population import Population, Reference, compared_groups
from ..estimators.expected import loadings, shared_count_noise
from ..estimators.formula import Products, covariance, with_count_noise
from ..numerics.arrays import Array, joined, total
from ..sources.mechanism import Mechanism
from ..sources.randomized_response import RandomizedResponse
from .pilot import OwnModel


def audited_variances(
    mechanism: Mechanism, populations: Sequence[Population], models: Sequence[OwnModel], reference: Reference
) -> tuple[Array, Array]:
    """σ² and σ̃² of each gap of each metric."""
    no_noise = RandomizedResponse(math.inf, mechanism.group_count)
    plain = []
    private = []
    for population, model in zip(populations, models, strict=True):
        everyone_answers = population.with_fields(response_rates=None)
        plain.append(_gap_variances(no_noise, everyone_answers, model, reference))
        private.append(_gap_variances(mechanism, population, model, reference))
    return joined(plain), np.maximum(joined(private), joined(plain))


def _gap_variances(mechanism: Mechanism, population: Population, model: OwnModel, reference: Reference) -> Array:
    # Where there is a choice of weights, an audit tunes them to the groups' masses and not to their spreads.
    population = population.with_fields(variances=population.mean_h)
    # Everyone comes after the groups.
    masses = joined([population.mass, total(population.mass)])
    rates = joined([model.rates, total(population.mass * model.rates) / total(population.mass)])

    def rate_covariance(first: Array, second: Array) -> Array:
        weight_products = loadings(mechanism, population, np.ones(1), first, second)
        first_offset = model.rates[..., None, :] - rates[..., first, None]
        second_offset = model.rates[..., None, :] - rates[..., second, None]
        residual_products = (
            model.mean_dd[..., None, :]
            + model.mean_dh[..., None, :] * (first_offset + second_offset)
            + model.mean_hh[..., None, :] * first_offset * second_offset
        )
        sampling = Products((weight_products * residual_products).sum(axis=-1))
        products = with_count_noise(sampling, shared_count_noise(mechanism, population, first, second))
        return covariance(products, masses[..., first], masses[..., second], rates[..., first], rates[..., second])

    groups = compared_groups(population.group_count, reference)
    base = np.full_like(groups, population.group_count if reference == "overall" else reference)
    variances = rate_covariance(groups, groups) - 2 * rate_covariance(groups, base) + rate_covariance(base, base)
    return np.asarray(variances.clip(0))
