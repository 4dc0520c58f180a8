"""The fixed effects of one or more additive factors, whose levels are constant within each stratum.

The factor with the most levels is taken out by its means. The others are solved for after that (Frisch, Waugh and
Lovell), so the largest matrix has a row for each of their levels, and none for a stratum.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..numerics.arrays import Array, divide, generalized_inverse, reciprocal


def by_level(values: Array, levels: Array, count: int | None = None) -> Array:
    """Adds up the strata, on the axis before the last, to the levels that they have."""
    totals = np.zeros((count or levels.max() + 1, *values.shape[:-2], values.shape[-1]))
    np.add.at(totals, levels, np.moveaxis(values, -2, 0))
    return np.moveaxis(totals, 0, -2)


class FixedEffects:
    """`sizes` ends in [stratum, 1]. Each of `factors` has every stratum's level, counted from 0."""

    def __init__(self, sizes: Array, factors: Sequence[Array]) -> None:
        self._main, *others = sorted(factors, key=lambda levels: -levels.max())
        starts = np.cumsum([0, *(levels.max() + 1 for levels in others)])
        self._others = [levels + start for levels, start in zip(others, starts, strict=False)]
        self._other_count = int(starts[-1])
        self.used: Array = np.all([by_level(sizes, levels)[..., levels, :] > 0 for levels in factors], axis=0)
        """Noise can leave a tiny level with no positive size, and its strata then have no part in the fit."""
        self._sizes = sizes * self.used
        self._main_sizes = by_level(self._sizes, self._main)

    def fitted(self, sums: Array) -> Array:
        """From each stratum's sums of some variables to their fitted means in it."""
        sums = sums * self.used
        main = divide(by_level(sums, self._main), self._main_sizes, 0.0)
        if not self._others:
            return main[..., self._main, :]
        within = sums - self._sizes * main[..., self._main, :]
        effects = self._inverse @ sum(by_level(within, levels, self._other_count) for levels in self._others)
        main = main - self._mix @ effects
        return np.asarray(main[..., self._main, :] + sum(effects[..., levels, :] for levels in self._others))

    @cached_property
    def leverage(self) -> Array:
        """Of one unit of weight in each stratum, on its own fitted mean."""
        main = reciprocal(self._main_sizes, 0.0)[..., self._main, :]
        if not self._others:
            return np.asarray(main * self.used)
        through_main = self._mix @ self._inverse
        others = (through_main * self._mix).sum(axis=-1)[..., self._main]
        for levels in self._others:
            others = others - 2 * through_main[..., self._main, levels]
            others = others + sum(self._inverse[..., levels, partners] for partners in self._others)
        return np.asarray((main + others[..., None]) * self.used)

    @cached_property
    def _mix(self) -> Array:
        """The share of each of the main factor's levels that has each level of the others."""
        return divide(self._cross_table([self._main], self._main.max() + 1), self._main_sizes, 0.0)

    @cached_property
    def _inverse(self) -> Array:
        """Of the other factors' normal equations, with the main one taken out."""
        whole = self._cross_table(self._others, self._other_count)
        within = whole - self._mix.mT @ (self._mix * self._main_sizes)
        return generalized_inverse(within, np.sqrt(np.diagonal(whole, axis1=-2, axis2=-1).clip(0)))[0]

    def _cross_table(self, factors: Sequence[Array], count: int) -> Array:
        """The sizes by these factors' levels and by those of the others."""
        width = self._other_count
        pairs = (levels * width + partners for levels in factors for partners in self._others)
        table = np.sum([by_level(self._sizes, cells, count * width) for cells in pairs], axis=0)
        return np.asarray(table.reshape(*self._sizes.shape[:-2], count, width))
