"""Array helpers. The last axis runs over groups or reports; any axes before it are a batch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


@lru_cache(maxsize=16)
def identity(size: int) -> Array:
    return read_only(np.eye(size))


@lru_cache(maxsize=16)
def off_diagonal(size: int) -> Array:
    return read_only(1 - np.eye(size))


@lru_cache(maxsize=256)
def all_but(size: int, left_out: int) -> Array:
    return read_only(np.delete(np.arange(size), left_out))


def total(values: Array) -> Array:
    result: Array = np.add.reduce(values, axis=-1, keepdims=True)
    return result


def sums_before(values: Array, axis: int = 0) -> Array:
    """Along this axis, the sum of the entries before each, and then of all."""
    return np.concatenate([np.zeros_like(values.take([0], axis)), values.cumsum(axis=axis)], axis=axis)


def sum_of_others(values: Array) -> Array:
    """Each entry's complement in the total, without the cancellation of `total − entry`."""
    return combine(values, off_diagonal(values.shape[-1]))


def diagonal(matrix: Array) -> Array:
    return matrix.diagonal(0, -2, -1)


def diagonal_matrix(values: Array) -> Array:
    result: Array = values[..., None] * identity(values.shape[-1])
    return result


def outer(values: Array) -> Array:
    result: Array = values[..., :, None] * values[..., None, :]
    return result


def gram(columns: Array, row_weights: Array) -> Array:
    """Σ_rows weight · column_a · column_b."""
    result: Array = (columns * row_weights[..., None]).mT @ columns
    return result


def combine(values: Array, columns: Array) -> Array:
    """Σ_rows value · column_a."""
    result: Array = (values[..., None, :] @ columns)[..., 0, :]
    return result


def divide(numerator: Array, denominator: Array, otherwise: float) -> Array:
    """The quotient where the denominator is positive."""
    positive = denominator > 0
    if np.count_nonzero(positive) == np.size(positive):
        return np.asarray(numerator / denominator)
    return np.where(positive, numerator / np.where(positive, denominator, 1), otherwise)


def reciprocal(values: Array, otherwise: float) -> Array:
    """1 over each value that is positive."""
    return divide(np.ones(1), values, otherwise)


def pick(values: Array, index: Array) -> Array:
    """One entry of the last axis for each entry of the batch."""
    return np.take_along_axis(values, index[..., None], -1)[..., 0]


def joined(parts: Sequence[Array]) -> Array:
    """The parts side by side along the last axis, whatever batch axes each has."""
    batches = {part.shape[:-1] for part in parts}
    if len(batches) > 1:
        batch = np.broadcast_shapes(*batches)
        parts = [np.broadcast_to(part, (*batch, part.shape[-1])) for part in parts]
    return np.concatenate(parts, -1)


def block_diagonal(blocks: Sequence[Array]) -> Array:
    """Square matrices of one size, down the diagonal."""
    size = blocks[0].shape[-1]
    batch = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
    matrix = np.zeros((*batch, len(blocks) * size, len(blocks) * size))
    for start, block in zip(range(0, matrix.shape[-1], size), blocks, strict=True):
        matrix[..., start : start + size, start : start + size] = block
    return matrix


def generalized_inverse(matrix: Array, scale: Array | None = None) -> tuple[Array, Array]:
    """A generalized inverse, and a form that is 0 just for the vectors that it inverts.

    Negative weights can leave a direction with negative information, and the data can't tell that either.
    """
    scale = np.sqrt(diagonal(matrix).clip(0)) if scale is None else scale
    unscale = reciprocal(scale, 0.0)
    values, vectors = np.linalg.eigh(matrix * outer(unscale))
    kept = values > 1e-10
    inverse = (vectors * divide(1.0 * kept, values, 0.0)[..., None, :]) @ vectors.mT * outer(unscale)
    relative = np.where(scale > 0, unscale * scale.max(axis=-1, keepdims=True, initial=0), 1.0)
    return inverse, (vectors * ~kept[..., None, :]) @ vectors.mT * outer(relative)
