"""Figures that the data may be unable to tell."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..numerics.arrays import Array

Masked: TypeAlias = np.ma.MaskedArray[tuple[int, ...], np.dtype[np.float64]]


@dataclass(frozen=True, eq=False)
class Estimates:
    """Where `known` is false the data can't tell: the estimate is masked and the interval is the whole range."""

    estimate: Masked
    low: Array
    high: Array

    @cached_property
    def known(self) -> Array:
        return ~np.ma.getmaskarray(self.estimate)


def masked(values: Array, known: Array) -> Masked:
    return np.ma.MaskedArray(values, ~known)


def or_infinite(values: Array, known: Array) -> Array:
    """Far cheaper than a mask, where infinity can stand for unknown."""
    return np.where(known, values, np.inf)
