"""The cost of privacy for a fair model."""

from dataclasses import dataclass

import numpy as np

from . import covariance as formula
from .arrays import Array, combine, diagonal, identity
from .covariance import Reference
from .errors import InputError
from .mechanisms import Mechanism
from .population import Population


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


def cost(mechanism: Mechanism, population: Population, reference: Reference = 0) -> Cost:
    """How much noisier the gaps between groups are through `mechanism` than with the true attribute."""
    formula.check_setting(mechanism, population, reference)
    covariance = formula.gap_covariance(population, reference)
    variances = checked_variances(covariance)
    rate_excess = formula.rate_excess(mechanism, population)
    excess = formula.gap_excess(rate_excess, reference)
    private = formula.with_excess(variances, excess)
    sigma2, sigma2_private = _mean(variances), _mean(private)
    are = sigma2 / sigma2_private

    def efficiency(part: Array) -> Array:
        ratio: Array = sigma2 / _mean(formula.with_excess(variances, formula.gap_excess(part, reference)))
        return ratio

    if population.response_rates is None:
        privacy_only, missing_only = are, are * 0 + 1
    else:
        privacy_only = efficiency(formula.noise_excess(mechanism, population.mass, population.spread))
        missing_only = efficiency(formula.missing_excess(population))
    psi_matrix, covariance_proxy = _between_reports(mechanism, population, reference)
    return Cost(
        sigma2=sigma2,
        sigma2_private=sigma2_private,
        are=are,
        are_privacy_only=privacy_only,
        are_missing_only=missing_only,
        worst_case_are=are if variances.shape[-1] == 1 else formula.worst_efficiency(population, rate_excess),
        gap_sigma2=variances,
        gap_sigma2_private=private,
        gap_are=variances / private,
        covariance=covariance,
        covariance_private=covariance + excess,
        psi_matrix=psi_matrix,
        covariance_proxy=covariance_proxy,
    )


def joint_cost(parts: Cost) -> Cost:
    """One cost from those of uncorrelated metrics along the last batch axis, as for equalized odds."""

    def flat(gaps: Array) -> Array:
        return gaps.reshape(*gaps.shape[:-2], -1)

    def blocks(matrices: Array) -> Array:
        *batch, metrics, gaps, _ = matrices.shape
        spaced: Array = matrices[..., None, :] * identity(metrics)[:, None, :, None] + 0.0
        return spaced.reshape(*batch, metrics * gaps, metrics * gaps)

    sigma2, private = _mean(parts.sigma2), _mean(parts.sigma2_private)
    return Cost(
        sigma2=sigma2,
        sigma2_private=private,
        are=sigma2 / private,
        are_privacy_only=sigma2 / _mean(parts.sigma2 / parts.are_privacy_only),
        are_missing_only=sigma2 / _mean(parts.sigma2 / parts.are_missing_only),
        worst_case_are=parts.worst_case_are.min(axis=-1),
        gap_sigma2=flat(parts.gap_sigma2),
        gap_sigma2_private=flat(parts.gap_sigma2_private),
        gap_are=flat(parts.gap_are),
        covariance=blocks(parts.covariance),
        covariance_private=blocks(parts.covariance_private),
        psi_matrix=None if parts.psi_matrix is None else blocks(parts.psi_matrix),
        covariance_proxy=None if parts.covariance_proxy is None else blocks(parts.covariance_proxy),
    )


def gap_variances(mechanism: Mechanism, population: Population, reference: Reference) -> tuple[Array, Array]:
    """σ² and σ̃² of each gap, for callers that need nothing else."""
    formula.check_setting(mechanism, population, reference)
    variances = checked_variances(formula.gap_covariance(population, reference))
    excess = formula.gap_excess(formula.rate_excess(mechanism, population), reference)
    return variances, formula.with_excess(variances, excess)


def checked_variances(covariance: Array) -> Array:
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
    correlation, rest = np.sqrt(are), np.sqrt(1 - are)
    # [atan((1 − ARE)/β) + atan((1 + ARE)/β)] / π as one angle, which holds at β = 0 too.
    return correlation, correlation * rest, 1 - np.arctan2(2 * correlation, rest) / np.pi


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
    reported_mass, reported_spread = (combine(mass, matrix), combine(population.responding(population.spread), matrix))
    proxy = formula.independent_gaps(reported_spread / (reported_mass * reported_mass), reference)
    return mechanism.attenuation(mass, reference), proxy
