"""The cost of privacy for a fair model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...definitions.names import listing
from .. import safeguards
from ..data.population import Population, Populations, Reference, check_reference, compared_groups, each_metric
from ..errors import InputError
from ..estimators import fair
from ..numerics.arrays import Array, block_diagonal, combine, diagonal, joined
from ..sources.mechanism import Mechanism


@dataclass(frozen=True, eq=False)
class Cost:
    """Variances are per row. Matrices and `gap_*` fields follow the groups' order, less the reference."""

    sigma2: Array
    sigma2_private: Array
    are: Array
    are_privacy_only: Array
    are_missing_only: Array
    worst_case_are: Array
    gap_sigma2: Array
    gap_sigma2_private: Array
    gap_are: Array
    covariance: Array
    covariance_private: Array
    psi_matrix: Array | None
    covariance_proxy: Array | None
    greatest_chance: Array
    """For every group: its greatest chance of being the truth, given one report."""


def cost(mechanism: Mechanism, population: Populations, reference: Reference = 0) -> Cost:
    """How much noisier the gaps between groups are through `mechanism` than with the true attribute."""
    parts = [_cost(mechanism, metric, reference) for metric in each_metric(population)]
    return parts[0] if len(parts) == 1 else _joint_cost(parts)


def _cost(mechanism: Mechanism, population: Population, reference: Reference) -> Cost:
    _check_setting(mechanism, population, reference)
    covariance = fair.gap_covariance(population, reference)
    variances = _checked_variances(covariance)
    rate_excess = fair.rate_excess(mechanism, population)
    excess = fair.gap_excess(rate_excess, reference)
    private = fair.with_excess(variances, excess)
    sigma2 = _mean(variances)
    sigma2_private = _mean(private)
    are = sigma2 / sigma2_private

    def efficiency(part: Array) -> Array:
        ratio: Array = sigma2 / _mean(fair.with_excess(variances, fair.gap_excess(part, reference)))
        return ratio

    if population.response_rates is None:
        privacy_only = are
        missing_only = np.ones_like(are)[()]
    else:
        privacy_only = efficiency(fair.noise_excess(mechanism, population.with_fields(response_rates=None)))
        missing_only = efficiency(fair.missing_excess(population))
    psi_matrix, covariance_proxy = _between_reports(mechanism, population, reference)
    return Cost(
        sigma2=sigma2,
        sigma2_private=sigma2_private,
        are=are,
        are_privacy_only=privacy_only,
        are_missing_only=missing_only,
        worst_case_are=are if variances.shape[-1] == 1 else fair.worst_efficiency(population, rate_excess),
        gap_sigma2=variances,
        gap_sigma2_private=private,
        gap_are=variances / private,
        covariance=covariance,
        covariance_private=covariance + excess,
        psi_matrix=psi_matrix,
        covariance_proxy=covariance_proxy,
        greatest_chance=mechanism.greatest_chances(population.responding(population.shares)),
    )


def _joint_cost(parts: Sequence[Cost]) -> Cost:
    """The metrics share no row, so every matrix is block diagonal."""

    def mean(figure: Callable[[Cost], Array]) -> Array:
        return _mean(joined([figure(part)[..., None] for part in parts]))

    sigma2 = mean(lambda part: part.sigma2)
    private = mean(lambda part: part.sigma2_private)
    psi = [part.psi_matrix for part in parts if part.psi_matrix is not None]
    proxy = [part.covariance_proxy for part in parts if part.covariance_proxy is not None]
    return Cost(
        sigma2=sigma2,
        sigma2_private=private,
        are=sigma2 / private,
        are_privacy_only=sigma2 / mean(lambda part: part.sigma2 / part.are_privacy_only),
        are_missing_only=sigma2 / mean(lambda part: part.sigma2 / part.are_missing_only),
        worst_case_are=np.minimum.reduce([part.worst_case_are for part in parts]),
        gap_sigma2=joined([part.gap_sigma2 for part in parts]),
        gap_sigma2_private=joined([part.gap_sigma2_private for part in parts]),
        gap_are=joined([part.gap_are for part in parts]),
        covariance=block_diagonal([part.covariance for part in parts]),
        covariance_private=block_diagonal([part.covariance_private for part in parts]),
        psi_matrix=block_diagonal(psi) if psi else None,
        covariance_proxy=block_diagonal(proxy) if proxy else None,
        greatest_chance=parts[0].greatest_chance,
    )


def gap_variances(mechanism: Mechanism, populations: Populations, reference: Reference) -> tuple[Array, Array]:
    """σ² and σ̃² of each gap, for callers that need nothing else."""
    plain = []
    private = []
    for population in each_metric(populations):
        _check_setting(mechanism, population, reference)
        plain.append(_checked_variances(fair.gap_covariance(population, reference)))
        private.append(fair.with_excess(plain[-1], fair.gap_excess(fair.rate_excess(mechanism, population), reference)))
    return joined(plain), joined(private)


def scarce_groups(populations: Populations, reference: Reference, rows: float | Array, gap_are: Array) -> Array:
    """Whether so many rows leave a group too few, after the noise, for the normal approximation."""
    metrics = each_metric(populations)
    scarce = []
    groups = np.arange(metrics[0].group_count)
    for population, efficiencies in zip(metrics, np.split(gap_are, len(metrics), axis=-1), strict=True):
        mean_h = population.mean_h
        mean_hh = population.mean_hh
        counted = population.shares * np.minimum(mean_h if mean_hh is None else mean_h**2 / mean_hh, 1)
        smaller = compared_groups(len(groups), reference)
        effective = counted[..., smaller]
        if reference != "overall":
            base = counted[..., [reference]]
            smaller = np.where((effective < base) | ((effective == base) & (smaller < reference)), smaller, reference)
            effective = np.minimum(effective, base)
        effective = np.asarray(rows)[..., None] * effective * efficiencies
        few = np.asarray(safeguards.few_rows(effective))
        if population.rate is not None:
            few = few | safeguards.few_events(effective, np.asarray(population.rate)[..., None])
        scarce.append(((smaller[..., None] == groups) & few[..., None]).any(axis=-2))
    return np.asarray(np.any(scarce, axis=0))


def constant_groups(population: Population, reference: Reference) -> list[str]:
    """The groups in which the metric does not vary. A gap between two of them is an error."""
    constant = population.variances == 0
    names = [name for name, flat in zip(population.groups, constant, strict=True) if flat]
    if constant.all() or (len(names) > 1 and reference != "overall" and constant[reference]):
        raise InputError(
            "no_variance",
            "The metric does not vary within {names}, so a gap between them has no efficiency to lose. Use data in "
            "which outcomes differ.",
            names=listing(names),
        )
    return names


def two_group_ratios(population: Population, reference: int) -> tuple[float, float | None]:
    """The paper's r₁ = w₀/w₁ and r₂ = (v₀/m₀)/(v₁/m₁), where 0 is the reference."""
    other = 1 - reference
    w = population.mass.tolist()
    m = population.mean_h.tolist()
    v = population.variances.tolist()
    r1 = w[reference] / w[other]
    r2 = v[reference] * m[other] / (v[other] * m[reference]) if v[other] else None
    return r1, r2


def _check_setting(mechanism: Mechanism, population: Population, reference: Reference) -> None:
    if mechanism.group_count != population.group_count:
        raise InputError(
            "size_mismatch",
            "The mechanism has {count} groups and the population {population_count}.",
            count=mechanism.group_count,
            population_count=population.group_count,
        )
    check_reference(reference, population.group_count)


def _checked_variances(covariance: Array) -> Array:
    variances = diagonal(covariance)
    if not variances.min() > 0:
        raise InputError(
            "no_variance",
            "The metric does not vary within the groups of a gap, so that gap has no efficiency to lose. "
            "Use data in which outcomes differ, or another reference group.",
        )
    return variances


def violation_law(are: Array) -> tuple[Array, Array, Array]:
    """The correlation of two trained models' gaps, the Cauchy scale of their ratio, and the chance that
    privacy enlarges the violation."""
    correlation = np.sqrt(are)
    rest = np.sqrt(1 - are)
    # [atan((1 − ARE)/β) + atan((1 + ARE)/β)] / π as one angle, which holds at β = 0 too.
    return correlation, correlation * rest, 1 - np.arctan2(2 * correlation, rest) / np.pi


def with_mean(gap_figures: Array) -> Array:
    """Each gap's figure, and then their mean."""
    return joined([gap_figures, _mean(gap_figures)[..., None]])


def _mean(variances: Array) -> Array:
    gaps = variances.shape[-1]
    mean: Array = variances[..., 0] if gaps == 1 else variances.sum(axis=-1) / gaps
    return mean


def _between_reports(
    mechanism: Mechanism, population: Population, reference: Reference
) -> tuple[Array | None, Array | None]:
    """Ψ and Σ̃."""
    matrix = mechanism.square_matrix()
    if matrix is None or reference == "overall":
        return None, None
    mass = population.responding(population.mass)
    reported_mass = combine(mass, matrix)
    reported_spread = combine(population.responding(population.spread), matrix)
    proxy = fair.independent_gaps(fair.rate_variances(reported_mass, reported_spread), reference)
    return mechanism.attenuation(mass, reference), proxy
