"""The sampling error of a pilot's estimates, by the delta method.

Each estimate is a smooth function of the groups' sums of t = (1, h, g, h², gh, g²). A row with report z moves it by
J_z·t, where J_z = Σ_a Ŵ_a(z) ∂f/∂M_a, and its variance is the sum of those squared over the rows.

The estimates are logarithms: for each metric those of the masses w, the spreads s and κ; and last, that of the
response rate.
"""

from collections.abc import Sequence
from itertools import product
from typing import TypeAlias

import numpy as np

from .. import safeguards
from ..data.moments import Moments
from ..data.population import Population
from ..data.tally import first_metric
from ..inference.heavy_tails import variance_carriers
from ..numerics.arrays import Array, combine, divide, identity, total
from ..sources.weighted import Weighted
from .pilot import Pilot

MAX_GROUPS = 32
_CELLS_AT_ONCE = 2000
_TERMS = ((0, 1), (1, 0), (0, 2), (1, 1), (2, 0))
"""The powers of g and of h in each entry of t after the 1."""

Powers: TypeAlias = dict[tuple[int, int], Array]
"""Σgⁱhʲ for each cell, by (i, j)."""


def has_needed_powers(sums: Moments) -> bool:
    if sums.binary and not sums.clustered:
        return bool(sums.fourth_powers) or not sums.has_sample_weights
    return bool(sums.fourth_powers) and bool(sums.fourth_powers[0].any())


def variance_rows(weighted: Weighted) -> Array:
    """How many rows each group's variance rests on, for real values. Without fourth powers, the most that it can."""
    sums = weighted.sums
    squared_weights = weighted.weights**2
    rows = divide(combine(sums.count, squared_weights) ** 2, combine(sums.count, squared_weights**2), 0.0)
    if not sums.fourth_powers:
        return rows
    return np.minimum(_carriers(weighted), rows)


def loses_fourth_powers(weighted: Weighted, variances: Array) -> Array:
    """For each data set, whether the values are so large beside their spread that Σd⁴ is lost in rounding."""
    return np.asarray((np.isinf(_carriers(weighted)) & (variances > 0)).any(axis=-1))


def _carriers(weighted: Weighted) -> Array:
    rates = combine(weighted.sums.g, weighted.weights) / combine(weighted.sums.h, weighted.weights)
    carriers, _ = variance_carriers(weighted, rates)
    return carriers


def has_uncertain_size(weighted: Weighted) -> Array:
    """For each group, whether the noise leaves its denominator too near 0 for the delta method."""
    sums = weighted.sums
    standard_errors = np.sqrt(combine(sums.hh, weighted.weights**2))
    return safeguards.uncertain_pilot_size(combine(sums.h, weighted.weights), standard_errors)


def estimates_covariance(pilot: Pilot, observed_response: bool) -> Array:
    """With `observed_response`, the response rate was estimated from the pilot too."""
    metrics = list(pilot.weighted.values())
    term_products = _term_products([weighted.sums for weighted in metrics])
    covariance = np.zeros(())
    for start in range(0, term_products.shape[-3], _CELLS_AT_ONCE):
        cells = slice(start, start + _CELLS_AT_ONCE)
        slopes = _slopes(pilot, observed_response, cells)
        moved = slopes @ term_products[..., cells, :, :]
        covariance = covariance + _by_estimate(moved) @ _by_estimate(slopes).mT
    return covariance


def moved_populations(populations: Sequence[Population], steps: Array) -> list[Population]:
    """The populations with their estimates moved by `steps`, whose last axis follows `estimates_covariance`."""
    factors = np.exp(steps)
    response_factor = factors[..., -1:]
    moved = []
    for population, own_factors in zip(populations, np.split(factors[..., :-1], len(populations), -1), strict=True):
        mass_factors, spread_factors = np.split(own_factors[..., :-1], 2, axis=-1)
        response_rates = population.response_rates
        moved_population = population.with_fields(
            mean_h=population.mean_h * mass_factors,
            mean_hh=population.mean_hh * mass_factors,
            variances=population.variances * spread_factors,
            kappa=population.kappa * own_factors[..., -1],
            response_rates=None if response_rates is None else response_rates * response_factor,
        )
        moved.append(moved_population)
    return moved


def _by_estimate(values: Array) -> Array:
    """From [cell, estimate, term] to [estimate, cell and term]."""
    swapped = values.swapaxes(-3, -2)
    return swapped.reshape(*swapped.shape[:-2], -1)


def _slopes(pilot: Pilot, observed_response: bool, cells: slice) -> Array:
    """J, indexed [cell, estimate, term]."""
    first = first_metric(pilot.weighted)
    terms = identity(1 + len(_TERMS) * len(pilot.weighted))
    constant = terms[0]
    # Masses and spreads are per row, so they fall as the people rise.
    people = (total(_recovering_weights(first, cells)) / total(first.sizes)[..., None])[..., None] * constant

    slopes = []
    for weighted, own_terms in zip(pilot.weighted.values(), np.split(terms[1:], len(pilot.weighted)), strict=True):
        masses, spreads, kappa = _metric_slopes(weighted, own_terms, cells)
        slopes += [masses - people, spreads - people, kappa]

    answered = 1.0 * ~first.nonrespondent
    response = answered / total(first.sums.count * answered) - 1 / total(first.sums.count)
    slopes.append(observed_response * response[..., cells, None, None] * constant)
    return np.concatenate(slopes, axis=-2)


def _metric_slopes(weighted: Weighted, terms: Array, cells: slice) -> tuple[Array, Array, Array]:
    """For the logarithms of each group's Σh, of its fair sum of squares, and of κ."""
    h, g, hh, gh, gg = terms
    weights = _recovering_weights(weighted, cells)[..., None]
    groups = weighted.sums.map(weighted.recovered)
    pooled = groups.map(total)

    def log_slope(term: Array, sums: Array) -> Array:
        return np.asarray(weights * divide(term, sums[..., None], 0.0)[..., None, :, :])

    def log_squares_slope(sums: Moments) -> Array:
        """Of Σ(g − Rh)², where R moves with the sums too."""
        rate = sums.g / sums.h
        tilt = ((sums.gh - rate * sums.hh) / sums.h)[..., None]
        squares = gg - 2 * rate[..., None] * gh + rate[..., None] ** 2 * hh
        return log_slope(squares - 2 * tilt * (g - rate[..., None] * h), sums.squares_around(rate))

    if groups.binary:
        pooled_variance = log_squares_slope(pooled) - log_slope(hh, pooled.hh)
        spreads = log_slope(hh, groups.hh) + pooled_variance.sum(axis=-2, keepdims=True)
    else:
        spreads = log_squares_slope(groups)
    kappa = log_slope(g, pooled.g) - log_slope(h, pooled.h)
    return log_slope(h, groups.h), spreads, kappa.sum(axis=-2, keepdims=True)


def _recovering_weights(weighted: Weighted, cells: slice) -> Array:
    return np.asarray(weighted.weights[..., cells, :] / weighted.group_response_rates[..., None, :])


def _term_products(metrics: Sequence[Moments]) -> Array:
    """Σttᵀ for each cell. Two metrics share no row, so their terms' products are 0."""
    size = 1 + len(_TERMS) * len(metrics)
    products = np.zeros((*metrics[0].count.shape, size, size))
    products[..., 0, 0] = metrics[0].count
    for position, sums in enumerate(metrics):
        powers = _powers(sums)
        places = list(enumerate(_TERMS, start=1 + len(_TERMS) * position))
        for row, term in places:
            products[..., 0, row] = products[..., row, 0] = powers[term]
        for (row, first), (column, second) in product(places, places):
            products[..., row, column] = powers[first[0] + second[0], first[1] + second[1]]
    return products


def _powers(sums: Moments) -> Powers:
    """Aggregates have no third powers, so those are interpolated between the others.

    That is exact without sample weights, and for weights that are lognormal and unrelated to the outcome.
    """
    known = dict(zip(_TERMS, (sums.h, sums.g, sums.hh, sums.gh, sums.gg), strict=True))
    if sums.binary and not sums.clustered:
        return known | _binary_powers(sums)
    fourth = {(4 - of_h, of_h): power for of_h, power in enumerate(sums.fourth_powers)}
    hhh = sums.hh * np.cbrt(divide(fourth[0, 4], sums.h, 0.0))
    one_h_fewer = divide(hhh, fourth[0, 4], 0.0)
    third = {(of_g, of_h - 1): power * one_h_fewer for (of_g, of_h), power in fourth.items() if of_h}
    return known | third | fourth


def _binary_powers(sums: Moments) -> Powers:
    """Events have g = h and the others g = 0, so only the powers of h are needed, for each of the two."""
    first = np.stack([sums.g, sums.h - sums.g])
    second = np.stack([sums.gg, sums.hh - sums.gg]).clip(0)
    typical_weight = divide(second, first, 0.0)
    growth = np.ones(1)
    if sums.fourth_powers:
        growth = np.cbrt(divide(sums.fourth_powers[-1], (second * typical_weight**2).sum(axis=0), 1.0))
    by_order = {3: second * typical_weight * growth, 4: second * typical_weight**2 * growth**3}
    return {
        (of_g, order - of_g): events if of_g else events + others
        for order, (events, others) in by_order.items()
        for of_g in range(order + 1)
    }
