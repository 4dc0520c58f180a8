"""Mechanisms written out as a matrix."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..numerics.arrays import Array, combine, diagonal_matrix, divide, gram, identity, read_only, reciprocal, total
from .mechanism import Mechanism, Uniform

ROW_SUM_TOLERANCE = 1e-6
# Inverting loses this factor of the 16 digits; beyond it the answer would be mostly rounding.
_MAX_CONDITION = 1e10
# Any positive masses give unbiased weights; this floor keeps their equations well conditioned.
_MIN_RELATIVE_MASS = 1e-12


@dataclass(frozen=True, init=False, eq=False)
class TransitionMatrix(Mechanism):
    """Q[a, z] = P(report z | true group a), with at least as many reports as groups."""

    matrix: Array
    epsilon: float
    _inverse: Array | None = field(repr=False, compare=False)

    def __init__(self, matrix: ArrayLike) -> None:
        matrix = np.asarray(matrix, float)
        if matrix.ndim != 2 or len(matrix) < 2:
            raise InputError("too_few_groups", "The matrix needs a row for each of at least two groups.")
        if not (matrix.min() >= 0 and np.abs(total(matrix) - 1).max() <= ROW_SUM_TOLERANCE):
            raise InputError("not_a_distribution", "Each row must hold probabilities that sum to 1.")
        matrix = matrix / total(matrix)
        singular = np.linalg.svd(matrix, compute_uv=False)
        if len(singular) < len(matrix) or singular[-1] * _MAX_CONDITION < singular[0]:
            raise InputError(
                "no_information",
                "The reports cannot tell all the groups apart: the matrix's rows are linearly dependent, or "
                "too nearly so to compute with. Give each group a distinct row, and at least as many reports "
                "as groups.",
            )
        inverse = read_only(np.linalg.inv(matrix)) if matrix.shape[1] == len(matrix) else None
        vars(self).update(
            matrix=read_only(matrix), group_count=len(matrix), epsilon=matrix_epsilon(matrix), _inverse=inverse
        )

    @property
    def report_count(self) -> int:
        return int(self.matrix.shape[1])

    def why_impossible(self, reports: Array) -> tuple[int, str] | None:
        never = np.flatnonzero(self.matrix.max(axis=0)[reports] == 0)
        message = "The matrix gives this report no chance, yet people gave it. Check the matrix."
        return (int(never[0]), message) if never.size else None

    def reordered(self, groups: Sequence[int], reports: Sequence[int]) -> Self:
        other = copy(self)
        inverse = None if self._inverse is None else read_only(self._inverse[np.ix_(reports, groups)])
        vars(other).update(matrix=read_only(self.matrix[np.ix_(groups, reports)]), _inverse=inverse)
        return other

    def weights(self, mass: Array, patterns: Array | None = None) -> Array:
        if self._inverse is not None:
            return self._inverse
        # diag(1/d) Qᵀ J⁻¹ by QR, since forming J = Q diag(1/d) Qᵀ would square the condition number.
        relative = np.maximum(divide(mass, total(mass), 1.0), _MIN_RELATIVE_MASS)
        scale = reciprocal(np.sqrt(combine(relative, self.matrix)), 0.0)[..., None]
        orthogonal, triangular = np.linalg.qr(scale * self.matrix.T)
        weights: Array = scale * np.linalg.solve(triangular, orthogonal.mT).mT
        return weights

    def noise(self, spread: Array) -> Array:
        noise: Array = gram(self.weights(spread), combine(spread, self.matrix)) - diagonal_matrix(spread)
        return noise

    def pair_noise(self, first: Array, second: Array, mass: Array) -> Array:
        weights = self.weights(mass)
        means = identity(self.group_count)
        products = weights[..., first] * weights[..., second]
        noise: Array = (self.matrix @ products).mT - means[first] * means[second]
        return noise

    def greatest_chances(self, shares: Array) -> Array:
        given = divide(shares[..., None] * self.matrix, combine(shares, self.matrix)[..., None, :], 0.0)
        return np.asarray(given.max(axis=-1))

    def square_matrix(self) -> Array | None:
        return None if self._inverse is None else self.matrix

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        draws = uniform(groups.shape)
        reports = np.zeros_like(groups)
        for group, bounds in enumerate(self.matrix.cumsum(axis=1)):
            members = groups == group
            reports[members] = np.searchsorted(bounds / bounds[-1], draws[members], side="right")
        return reports


def matrix_epsilon(matrix: Array) -> float:
    """The largest log(Q[a, z] / Q[b, z]), over the reports that can occur."""
    high = matrix.max(axis=0)
    low = matrix.min(axis=0)
    high, low = high[high > 0], low[high > 0]
    if low.min() == 0:
        return float("inf")
    with np.errstate(over="ignore"):
        ratios = np.log1p((high - low) / low)
    return float(np.where(np.isfinite(ratios), ratios, np.log(high) - np.log(low)).max())


class Product(TransitionMatrix):
    """Several attributes, each privatized by its own square mechanism. Their ε add up.

    Groups and reports are the combinations, with the last attribute changing fastest.
    """

    def __init__(self, attributes: Sequence[Mechanism]) -> None:
        candidates = [part.square_matrix() for part in attributes]
        matrices = [matrix for matrix in candidates if matrix is not None]
        if not attributes or len(matrices) < len(attributes):
            raise InputError("not_square", "Each attribute needs a mechanism with one report for each group.")
        super().__init__(reduce(np.kron, matrices))
        # Taken from the parts, which stay exact where the product's entries underflow.
        inverse = reduce(np.kron, [part.weights(np.ones(part.group_count), None) for part in attributes])
        vars(self).update(epsilon=sum(float(part.epsilon) for part in attributes), _inverse=read_only(inverse))
