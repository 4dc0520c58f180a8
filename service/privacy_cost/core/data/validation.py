"""Refusing sums that no data could give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array, divide
from .moments import Moments

# Sums are often printed with six or seven digits.
_ROUNDING = 2e-6
_LOOSE = 1 + _ROUNDING


def checked(sums: Moments, labels: Sequence[str | None] | None = None) -> Moments:
    """The sums, if some data could give them. `labels` names their rows in the error."""
    if sums.count_noise is not None:  # Noise can give any count.
        return sums
    for broken, code, cause in _rules(sums):
        if broken.any():
            row = int(np.argwhere(broken)[0, -1])
            which = f"row {row}" if labels is None else f"'{labels[row] or 'no report'}'"
            raise InputError(code, "The sums of {which} " + cause, row=row, which=which)
    # For a 0/1 metric Σg² and Σgh are one number; rounding must not leave a negative variance between them.
    return replace(sums, gh=sums.gg) if sums.binary and not sums.clustered else sums


def looks_binary(sums: Moments) -> Array:
    """For each table of a batch. g is 0 or h on every row exactly when Σg² = Σgh, given 0 ≤ g ≤ h."""
    return np.asarray(~_between_zero_and_h(sums).any(axis=-1))


def _between_zero_and_h(sums: Moments) -> Array:
    between: Array = np.abs(sums.gg - sums.gh) > _ROUNDING * sums.gg
    return between


def _rules(sums: Moments) -> Iterator[tuple[Array, str, str]]:
    """The sums are the Gram matrix of (1, g, h), so they must be positive semidefinite."""
    count, g, h, gg, hh, gh = sums.sums
    usable = np.isfinite(count + g + h + gg + hh + gh) & (count >= 0) & (gg >= 0) & (hh >= 0)
    yield ~usable, "impossible_sums", "must be finite, with a count and squares of at least 0."
    minors = {
        "a count of 0 with a sum that is not 0": (count == 0) & (gg + hh > 0),
        "sum_gg × count is below sum_g²": gg * count * _LOOSE < g * g,
        "sum_hh × count is below sum_h²": hh * count * _LOOSE < h * h,
        "sum_gg × sum_hh is below sum_gh²": gg * hh * _LOOSE < gh * gh,
    }
    for rule, broken in minors.items():
        cause = f"cannot come from any data: {rule}. Check that `sum_gg` is the sum of the squares, over the same rows."
        yield broken, "impossible_sums", cause
    mean_g = divide(g, np.sqrt(gg * count), 0.0)
    mean_h = divide(h, np.sqrt(hh * count), 0.0)
    covariance = divide(gh, np.sqrt(gg * hh), 0.0) - mean_g * mean_h
    allowed = np.sqrt((_LOOSE - mean_g**2).clip(0) * (_LOOSE - mean_h**2).clip(0)) + _ROUNDING
    cause = "cannot come from any data: `sum_gh` implies a correlation beyond ±1. Check that it is Σ(g × h)."
    yield np.abs(covariance) > allowed, "impossible_sums", cause
    yield h < 0, "negative_weight", "have a negative `sum_h`. Check the data for negative weights."
    if sums.fourth_powers and not sums.fractional:
        fourth, square = (sums.fourth_powers[-1], hh) if sums.binary else (sums.fourth_powers[0], gg)
        cause = "cannot come from any data: a sum of fourth powers lies between (Σx²)² / count and (Σx²)²."
        loose = 1 + 10 * _ROUNDING
        yield (fourth * count * loose < square**2) | (fourth > square**2 * loose), "impossible_sums", cause
    if sums.nonnegative and not sums.fractional:
        cause = "are not those of values that are never negative, whose Σg² is at most (Σg)². Remove `nonnegative`."
        yield (g < 0) | (gg > g * g * _LOOSE), "impossible_sums", cause
    if sums.binary:
        cause = "are not those of a 0/1 metric, whose Σg² equals Σgh. If g holds scores, apply a threshold first."
        yield gg > gh * _LOOSE if sums.clustered else _between_zero_and_h(sums), "not_binary", cause
        cause = "put a 0/1 metric outside [0, 1]. Check the data for negative weights, or set `binary` to false."
        yield (g < 0) | (g > h * _LOOSE) | (gg > hh * _LOOSE), "negative_weight", cause
