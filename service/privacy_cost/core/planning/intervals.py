"""What a pilot can't tell: intervals for its costs, and a sample size that allows for its error."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, logit, ndtri

from .. import safeguards
from ..data.population import Population, Reference
from ..numerics.arrays import Array, divide, identity, joined, off_diagonal, sum_of_others, total
from ..sources.mechanism import Mechanism
from .cost import gap_variances, with_mean
from .pilot_error import moved_populations

_Z = float(ndtri(0.975))
_ASSURANCE_Z = float(ndtri(0.8))
_DERIVATIVE_STEP = 1e-6
# A limit that is further from its estimate than e to this power says nothing, and could overflow.
_LARGEST_LOG_STEP = 30

Figures: TypeAlias = Callable[[Sequence[Population]], Array]
"""Positive figures, along a last axis, for populations with any batch axes."""


class PilotError(NamedTuple):
    covariance: Array
    """From `estimates_covariance`."""
    randomized: bool
    """Whether the pilot's own groups came through a mechanism."""


class Interval(NamedTuple):
    """`high` is infinite where the pilot gives no upper limit."""

    low: Array
    high: Array


class CostIntervals(NamedTuple):
    """At 95%. The last axis has each gap, and then all of them together."""

    sigma2: Interval
    sigma2_private: Interval
    are: Interval
    psi: Interval | None
    """For a single gap between two reports."""


def cost_intervals(
    mechanism: Mechanism, populations: Sequence[Population], reference: Reference, error: PilotError
) -> CostIntervals:
    has_psi = _has_psi(mechanism, populations, reference)

    def figures(moved: Sequence[Population]) -> Array:
        plain, private = gap_variances(mechanism, moved, reference)
        plain = with_mean(plain)
        private = with_mean(private)
        psi = [_psi(mechanism, moved[0])] if has_psi else []
        return joined([plain, private, plain / private, *psi])

    estimates, errors = _relative_errors(figures, populations, error.covariance)
    at_share_limits = figures(moved_populations(populations, _share_limit_steps(populations, error.covariance)))
    size = estimates.shape[-1] // 3
    plain, private, are, psi = (slice(part * size, (part + 1) * size) for part in range(4))

    def fraction_interval(part: slice) -> Interval:
        return _fraction_interval(estimates[..., part], errors[..., part], at_share_limits[..., part])

    return CostIntervals(
        sigma2=_variance_interval(estimates[..., plain], _Z * errors[..., plain], randomized=False),
        sigma2_private=_variance_interval(estimates[..., private], _Z * errors[..., private], error.randomized),
        are=fraction_interval(are),
        psi=fraction_interval(psi) if has_psi else None,
    )


def assurance_factor(difficulties: Figures, populations: Sequence[Population], error: PilotError) -> float:
    """The factor on a plan's rows that is enough for four pilots in five. They follow the largest difficulty."""
    estimates, errors = _relative_errors(difficulties, populations, error.covariance)
    margin = _ASSURANCE_Z * errors[estimates.argmax()]
    return float(_variance_interval(np.ones(()), margin, error.randomized).high)


def _relative_errors(figures: Figures, populations: Sequence[Population], covariance: Array) -> tuple[Array, Array]:
    """The figures, and their standard errors over their values."""
    size = covariance.shape[-1]
    steps = _DERIVATIVE_STEP * np.vstack([np.zeros(size), identity(size)])
    batch_axes = tuple(range(1, covariance.ndim - 1))
    values = figures(moved_populations(populations, np.expand_dims(steps, batch_axes)))
    estimates = values[0]
    gradients = np.ascontiguousarray(np.moveaxis((values[1:] / estimates - 1) / _DERIVATIVE_STEP, 0, -1))
    variances = ((gradients @ covariance) * gradients).sum(axis=-1)
    return estimates, np.sqrt(variances.clip(0))


def _variance_interval(estimates: Array, margins: Array, randomized: bool) -> Interval:
    """`margins` is z times the relative standard error."""
    if randomized:
        return Interval(*safeguards.inverse_square_limits(estimates, margins))
    factors = np.exp(np.minimum(margins, _LARGEST_LOG_STEP))
    return Interval(estimates / factors, np.where(margins < _LARGEST_LOG_STEP, estimates * factors, np.inf))


def _fraction_interval(estimates: Array, relative_errors: Array, at_share_limits: Array) -> Interval:
    """On the logit scale. ψ is negative if the reports are named the other way round, so the sign is kept apart."""
    sizes = np.minimum(np.abs(estimates), 1)
    margins = _Z * relative_errors / np.maximum(1 - sizes, 1e-9)
    with np.errstate(divide="ignore"):
        centres = logit(sizes)
    limits = np.sign(estimates) * expit(np.stack([centres - margins, centres + margins]))
    limits = safeguards.second_order_limits(limits, at_share_limits.clip(-1, 1))
    return Interval(limits.min(axis=0), limits.max(axis=0))


def _share_limit_steps(populations: Sequence[Population], covariance: Array) -> Array:
    """Along a new first axis, the steps that take each group's part of each metric's mass to each of its 95% limits."""
    groups = populations[0].group_count
    gradients = np.zeros((*covariance.shape[:-2], len(populations) * groups, covariance.shape[-1]))
    for metric, population in enumerate(populations):
        mass = population.mass
        # Of log(own mass / the others' mass), in the logarithms of the masses.
        gradient = identity(groups) - off_diagonal(groups) * mass[..., None, :] / sum_of_others(mass)[..., None]
        row = metric * groups
        column = metric * (2 * groups + 1)
        gradients[..., row : row + groups, column : column + groups] = gradient
    directions = gradients @ covariance
    deviations = np.sqrt(total(directions * gradients).clip(0))
    steps = np.moveaxis(_Z * divide(directions, deviations, 0.0), -2, 0)
    return np.concatenate([steps, -steps]).clip(-_LARGEST_LOG_STEP, _LARGEST_LOG_STEP)


def _has_psi(mechanism: Mechanism, populations: Sequence[Population], reference: Reference) -> bool:
    one_gap = len(populations) == 1 and mechanism.group_count == 2 and reference != "overall"
    return one_gap and mechanism.square_matrix() is not None


def _psi(mechanism: Mechanism, population: Population) -> Array:
    """With two groups it is the same whichever is the reference."""
    matrix = mechanism.attenuation(population.responding(population.mass), reference=0)
    assert matrix is not None
    return matrix[..., 0]
