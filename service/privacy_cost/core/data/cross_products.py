"""The cross-products of the controls' terms and the outcome, as matrices."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...definitions.names import listing
from ..errors import InputError
from ..numerics.arrays import Array, diagonal, divide, generalized_inverse, outer
from .moments import Moments

NEGLIGIBLE = 1e-11
"""A term that keeps less than this part of its variance beside the others holds only rounding error."""
_ROUNDING = 1e-5


def cross_products(sums: Moments) -> tuple[Array, Array]:
    """Σh·zzᵀ and Σh²·zzᵀ for each cell, on two new last axes. z is (1, the terms, the outcome)."""
    if not sums.cross_products:
        return cross_products(replace(sums, cross_products=_without_terms(sums)))
    entries = len(sums.cross_products) // 2
    size = (math.isqrt(8 * entries + 1) - 1) // 2
    position = np.zeros((size, size), int)
    position[np.triu_indices(size)] = np.arange(entries)
    position = np.maximum(position, position.T)
    stacked = np.stack(sums.cross_products, axis=-1)
    products = stacked[..., position]
    # Without sample weights the two are the same, and they are an audit's largest arrays.
    are_alike = np.array_equal(stacked[..., :entries], stacked[..., entries:])
    return products, products if are_alike else stacked[..., entries + position]


def _without_terms(sums: Moments) -> tuple[Array, ...]:
    """The six sums lack Σh·y², but no estimate depends on it. So y's spread under the weights h² stands in."""
    spread = divide(sums.gg, sums.hh, 0.0) - divide(sums.gh, sums.hh, 0.0) ** 2
    return sums.h, sums.g, divide(sums.g**2, sums.h, 0.0) + sums.h * spread, sums.hh, sums.gh, sums.gg


def explained_share(sums: Moments) -> Array:
    """R² of the outcome on the controls' terms, with the cells of the last axis taken together."""
    centred = _centred(cross_products(sums)[0].sum(axis=-3))
    inverse, _ = generalized_inverse(centred[..., :-1, :-1])
    with_outcome = centred[..., :-1, -1]
    explained = np.einsum("...y,...yz,...z->...", with_outcome, inverse, with_outcome)
    return divide(explained, centred[..., -1, -1], 0.0)


def _centred(products: Array) -> Array:
    """The cross-products about the means, without the row and the column of the constant."""
    return np.asarray(products - divide(outer(products[..., 0]), products[..., :1, :1], 0.0))[..., 1:, 1:]


def check_cross_products(sums: Moments) -> None:
    """They must agree with the row's other sums, and be those of some data."""
    for products, first, second in zip(cross_products(sums), (sums.h, sums.hh), (sums.g, sums.gh), strict=True):
        scale = np.sqrt(np.abs(diagonal(products)))
        agree = np.isclose(products[..., 0, 0], first, rtol=_ROUNDING, atol=0)
        agree &= np.abs(products[..., 0, -1] - second) <= _ROUNDING * scale[..., 0] * scale[..., -1]
        possible = np.linalg.eigvalsh(divide(products, outer(scale), 0.0))[..., 0] > -_ROUNDING
        wrong = ~(agree & possible)
        if wrong.any():
            message = (
                "The row's cross-products do not fit its other sums, or can't come from any data. Send them unrounded."
            )
            raise InputError("impossible_sums", message, row=int(np.argwhere(wrong)[0, -1]))


def check_controls(sums: Moments, names: Sequence[str]) -> None:
    """The last two axes of `sums` run over the strata and the cells. A square or a product may be redundant, as that
    of a 0/1 control is, but not a control itself."""
    whole = cross_products(sums)[0].sum(axis=-3)[..., : len(names) + 1, : len(names) + 1]
    within = _centred(whole).sum(axis=-3)
    where = " within every segment that is adjusted for" if whole.shape[-3] > 1 else ""
    spread = diagonal(within)
    constant = (spread <= NEGLIGIBLE * diagonal(whole.sum(axis=-3))[..., 1:]).reshape(-1, len(names)).all(axis=0)
    if constant.any():
        message = "The control {names} is constant{where}, so it explains nothing. Remove it."
        raise InputError(
            "constant_control", message, names=listing(np.array(names)[constant].tolist(), 30), where=where
        )
    for matrix in within.reshape(-1, len(names), len(names)):
        scale = np.sqrt(diagonal(matrix).clip(0))
        values, vectors = np.linalg.eigh(
            np.where(outer(scale) > 0, divide(matrix, outer(scale), 0.0), np.eye(len(names)))
        )
        if values[0] < 100 * NEGLIGIBLE:
            involved = np.array(names)[np.abs(vectors[:, 0]) > 1e-3].tolist()
            message = "The controls {names} are collinear{where}: one can be worked out from the rest. Remove one."
            raise InputError("collinear_controls", message, names=listing(involved, 30), where=where)
