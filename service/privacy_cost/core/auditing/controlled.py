"""Gaps from a regression: at equal values of numeric controls, and of additive factors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..data.moments import Moments
from ..estimators.controls import ControlledRates
from ..inference.equality import EqualityTest, quadratic_form
from ..inference.heavy_tails import heavy_tailed
from ..inference.pairs import Pairs
from ..numerics.arrays import Array, diagonal
from ..sources.weighted import Weighted
from .gaps import Gaps

_FALSE_REJECTION = 0.01
# Two normal laws whose means are this many deviations apart have a third of their mass in common.
_FAR_APART = 2.0


class Factor(NamedTuple):
    names: Sequence[str]
    levels: Array
    """Each stratum's, as a position among the names."""

    @classmethod
    def of(cls, labels: Sequence[str]) -> "Factor":
        positions = {name: position for position, name in enumerate(dict.fromkeys(labels))}
        return cls(list(positions), np.array([positions[label] for label in labels]))


@dataclass(frozen=True, eq=False)
class ControlledGaps(Gaps[ControlledRates]):
    """`weighted` has an axis over the strata just before its cells. `linear` leaves out any squares and products."""

    factors: Sequence[Factor] = field(kw_only=True)
    controls: int = field(kw_only=True)
    linear: bool = field(default=False, kw_only=True)

    @cached_property
    def equality_test(self) -> EqualityTest:
        """Wald's test, of each included group against the first."""
        rates = self._corrected
        base, *others = np.flatnonzero(self.contrast.included)
        indicators = np.eye(rates.chosen.effects.shape[-1])
        contrasts = indicators[:, others] - indicators[:, [base]]
        contrasts = contrasts * (diagonal(contrasts.T @ rates.chosen.unidentified @ contrasts) < 1e-8)[..., None, :]
        covariance = contrasts.mT @ rates.covariance(rates.chosen, rates.chosen) @ contrasts
        differences = (rates.chosen.effects[..., None, :] @ contrasts)[..., 0, :]
        return EqualityTest(*quadratic_form(differences, covariance, diagonal(covariance)))

    @property
    def far_apart(self) -> Array:
        """The included groups whose controls barely overlap the others', so that their gaps rest on extrapolation."""
        return np.asarray((self._corrected.separation > _FAR_APART) & self.contrast.included)

    @property
    def depends_on_form(self) -> Array:
        """The included groups whose effect differs beyond chance between the full fit and the linear one."""
        rates = self._corrected
        full = rates.full
        linear = rates.linear
        variance = rates.covariance(full, full) + rates.covariance(linear, linear) - 2 * rates.covariance(full, linear)
        shift = full.effects - linear.effects
        z = -ndtri(_FALSE_REJECTION / (2 * len(self.weighted.groups)))
        least = 1e-3 * diagonal(rates.covariance(full, full))
        return np.asarray((shift**2 > z * z * np.maximum(diagonal(variance), least) + 1e-18) & self.contrast.included)

    def adjusted_sums(self, sums: Moments) -> Moments:
        return self._corrected.adjusted_sums(sums)

    def _estimator(self, weighted: Weighted) -> ControlledRates:
        levels = [factor.levels for factor in self.factors]
        with_everyone = self.contrast.against == "overall"
        return ControlledRates(weighted, levels, controls=self.controls, linear=self.linear, everyone=with_everyone)

    def _heavy_tailed(self) -> Array:
        is_additive = len(self.factors) > 1  # Most of the crossed strata may then hold one row.
        centres = self._corrected.means[..., -1:] if is_additive else self.weighted.sums.pooled_rate()
        return heavy_tailed(self.weighted, centres, within_strata=True)

    def _for_a_pass(self, pairs: Pairs) -> Pairs:
        return pairs

    @property
    def _overlapping(self) -> bool:
        return True

    @property
    def _symmetric(self) -> bool:
        return True
