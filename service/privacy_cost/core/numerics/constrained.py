"""Least squares under one quadratic equality, solved globally.

A quadratic in β is held as the matrix M of (β, −1)ᵀ M (β, −1); for a mean squared error, M is the mean of
(x, y)(x, y)ᵀ.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, reciprocal


class Fit(NamedTuple):
    coefficients: Array
    feasible: Array
    """Whether the constraint takes both signs."""
    solved: Array
    """Whether the optimum exists and is unique. Elsewhere the coefficients mean nothing."""


def evaluate(quadratic: Array, coefficients: Array) -> Array:
    extended = np.concatenate([coefficients, -np.ones_like(coefficients[..., :1])], -1)
    value: Array = np.einsum("...i,...ij,...j->...", extended, quadratic, extended)
    return value


def minimise_subject_to(objective: Array, constraint: Array) -> Fit:
    """Minimise `objective` where `constraint` is 0, for a batch of problems.

    In coordinates u where the objective is ‖u‖² and the constraint Σ(e u² + 2 b u) + c, the optimum is
    u = −λb / (1 + λe) for the one λ that keeps every 1 + λe positive and meets the constraint (Moré,
    "Generalizations of the trust region problem"). The constraint's value falls as λ rises.
    """
    curvature = objective[..., :-1, :-1]
    cross = objective[..., :-1, -1:]
    values, vectors = np.linalg.eigh(curvature)
    regular = values[..., 0] > 1e-13 * values[..., -1]
    whitening = vectors / np.sqrt(np.where(regular[..., None], values, 1.0))[..., None, :]
    free = whitening @ (whitening.mT @ cross)
    bend, rotation = np.linalg.eigh(whitening.mT @ constraint[..., :-1, :-1] @ whitening)
    basis = whitening @ rotation
    slope = (basis.mT @ (constraint[..., :-1, :-1] @ free - constraint[..., :-1, -1:]))[..., 0]
    offset = evaluate(constraint, free[..., 0])[..., None]
    # With the constraint's sign chosen to start positive, λ ≥ 0.
    sign = np.where(offset < 0, -1.0, 1.0)
    bend = bend * sign
    slope = slope * sign
    offset = offset * sign
    pole = np.maximum(-bend.min(axis=-1, keepdims=True), 0)

    def at(log_reach: Array) -> tuple[Array, Array]:
        # 1/λ = pole + e^−log_reach covers every admissible λ, and keeps 1/λ + e free of cancellation.
        point = -slope / (pole + bend + np.exp(-log_reach))
        return point, (point * (bend * point + 2 * slope)).sum(axis=-1, keepdims=True) + offset

    scale = np.log(reciprocal(np.abs(bend).max(axis=-1, keepdims=True), 1.0).clip(1e-12, 1e12))
    low = scale - 70
    high = scale + 20
    reached = at(high)[1][..., 0] <= 0
    for _ in range(56):
        middle = (low + high) / 2
        above = at(middle)[1] > 0
        low = np.where(above, middle, low)
        high = np.where(above, high, middle)
    coefficients = (free + basis @ at(high)[0][..., None])[..., 0]
    return Fit(coefficients, reached | (pole[..., 0] > 1e-12), reached & regular)
