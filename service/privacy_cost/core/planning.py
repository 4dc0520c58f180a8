"""The power of an audit, and the inverses of that one relation.

    power = Φ((√n Δ − z_α σ̃) / σ̃_Δ) − P(a group's share is lost in the noise)

σ̃ is the gap's deviation per row for a fair model, and σ̃_Δ when the gap is Δ. The last term matters only for
large gaps, whose few rows may leave the audit unable to tell a group's rate at all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from .arrays import Array, identity, sum_of_others, total
from .covariance import Reference, compared_groups
from .efficiency import gap_variances
from .errors import InputError
from .intervals import critical_value
from .mechanisms import Mechanism
from .population import Population
from .search import threshold


@dataclass(frozen=True, eq=False)
class Study:
    """A study to plan. Its methods answer for each gap, in the groups' order less the reference.

    `rate` is κ, for a 0/1 metric. `mean_hh` is each group's E[h²], where sample weights make it differ
    from E[h]. `joint_metrics` counts the metrics planned together, for simultaneous statements.
    """

    mechanism: Mechanism
    population: Population
    reference: Reference = 0
    rate: float | None = None
    objective: Literal["detect_gap", "bound_gap"] = "detect_gap"
    confidence: float = 0.95
    simultaneous: bool = False
    mean_hh: Array | None = None
    joint_metrics: int = 1

    def __post_init__(self) -> None:
        if not (0 < self.confidence < 1 and (self.rate is None or 0 < self.rate < 1)):
            raise InputError("out_of_range", "The confidence and the rate must be above 0 and below 1.")
        if self.objective not in ("detect_gap", "bound_gap"):
            raise InputError("unknown_objective", "The objective must be 'detect_gap' or 'bound_gap'.")

    def power(self, gap: float | Array, rows: float | Array) -> Array:
        """The chance of detecting the gap or, for `bound_gap`, that the violation stays within it.

        It is 1 for a gap that rates within [0, 1] cannot have.
        """
        return self._power(gap, rows, self._alternatives(gap))

    def rows_needed(self, gap: float, power: float = 0.8) -> Array:
        """The inverse of `power` in the rows, before rounding up. It is 0 for an impossible gap."""
        _check_power(power)
        alternatives = self._alternatives(gap)
        power_z = ndtri(power) if self.objective == "detect_gap" else 0.0
        needs = [
            np.where(possible, (self._z * self._fair_deviation + power_z * deviation) ** 2 / gap**2, 0.0)
            for deviation, possible in alternatives
        ]
        normal: Array = np.maximum.reduce(needs)
        if self.objective == "bound_gap" or (self._power(gap, normal, alternatives) >= power - 1e-12).all():
            return normal
        surely_enough = 100 * np.maximum(normal, (self._z + 9) ** 2 * np.maximum(*self._share_noise))
        logs = np.log(np.maximum(normal, 1)), np.log(surely_enough)
        found = threshold(lambda log_rows: self._power(gap, np.exp(log_rows), alternatives) >= power, *logs)
        return np.where(normal > 0, np.exp(found), 0.0)

    def detectable_gap(self, rows: float, power: float = 0.8) -> Array:
        """The inverse of `power` in the gap; infinite where no possible gap is detected often enough."""
        _check_power(power)
        fair_gap: Array = self._z * self._fair_deviation / np.sqrt(rows)
        if self.objective == "bound_gap":
            return fair_gap
        largest = np.maximum(*self.largest_gaps) if self._bounded else fair_gap * (1 + 9 / self._z)
        logs = np.log(np.minimum(fair_gap, largest)), np.log(largest)
        found = np.exp(threshold(lambda log_gap: self.power(np.exp(log_gap), rows) >= power, *logs))
        return np.where(self.power(largest, rows) >= power, np.minimum(found, largest), np.inf)

    def _power(self, gap: float | Array, rows: float | Array, alternatives: list[tuple[Array, Array]]) -> Array:
        signal = gap * np.sqrt(rows)
        if self.objective == "bound_gap":
            inside: Array = np.maximum(1 - 2 * self._family * ndtr(-signal / self._fair_deviation), 0)
            return inside
        lost = sum(ndtr(self._z - np.sqrt(rows / noise)) for noise in self._share_noise)
        powers = [
            np.where(possible, ndtr((signal - self._z * self._fair_deviation) / deviation) - lost, 1.0)
            for deviation, possible in alternatives
        ]
        power: Array = np.maximum(np.minimum.reduce(powers), 0)
        return power

    @cached_property
    def _share_noise(self) -> tuple[Array, Array]:
        """The squared relative error, per row, of the group's and of its reference's denominator."""
        return np.add.reduce(self._loadings[:3]), np.add.reduce(self._loadings[6:])

    @cached_property
    def largest_gaps(self) -> tuple[Array, Array]:
        """How far above and below the reference each group can be while the rates pool to κ."""
        own, other = self._shifts
        if self.rate is None or not self._bounded:
            return np.full_like(own, np.inf), np.full_like(own, np.inf)
        up, down = 1 - self.rate, self.rate
        return np.minimum(up / own, down / other), np.minimum(down / own, up / other)

    @property
    def _bounded(self) -> bool:
        return self.rate is not None and self.objective == "detect_gap"

    @cached_property
    def _groups(self) -> Array:
        return compared_groups(self.population.group_count, self.reference)

    @property
    def _family(self) -> int:
        return len(self._groups) * self.joint_metrics if self.simultaneous else 1

    @cached_property
    def _z(self) -> float:
        return critical_value(self.confidence, self._family)

    @cached_property
    def _fair_deviation(self) -> Array:
        variance = gap_variances(self.mechanism, self.population, self.reference)[1]
        if self._bounded:
            # Pilot data from an unfair model can show less variance than rates at κ will have.
            variance = np.maximum(variance, self._any_model_variance(np.zeros(1)))
        deviation: Array = np.sqrt(variance)
        return deviation

    def _alternatives(self, gap: float | Array) -> list[tuple[Array, Array]]:
        """σ̃_Δ for each sign of the gap, and whether that sign is possible."""
        if not np.min(gap) > 0:
            raise InputError("out_of_range", "The gap must be positive.")
        if not self._bounded:
            return [(self._fair_deviation, np.array(True))]
        return [
            (np.sqrt(self._any_model_variance(sign * np.minimum(gap, largest))), gap <= largest * (1 + 1e-12))
            for sign, largest in zip((1, -1), self.largest_gaps, strict=True)
        ]

    @cached_property
    def _shifts(self) -> tuple[Array, Array]:
        """How far a unit gap moves the group's rate up, and its counterpart's down."""
        mass = self.population.mass
        own = mass[self._groups]
        if self.reference == "overall":
            return np.ones_like(own), own / sum_of_others(mass)
        return mass[self.reference] / (own + mass[self.reference]), own / (own + mass[self.reference])

    @cached_property
    def _loadings(self) -> list[Array]:
        """With u_a = Ŵ_a / w_a for the group and u_b for its reference: Σ π E[h²] E[u_a²], E[u_a u_b] and
        E[u_b²], each summed over the group, its counterpart and the rest."""
        population, groups = self.population, self._groups
        # h² = h for a 0/1 denominator. No h has E[h²] below E[h]², which covers a mean_h above 1.
        mean_hh = np.maximum(population.mean_h, population.mean_h**2) if self.mean_hh is None else self.mean_hh
        size = population.shares * mean_hh
        mass, member = population.responding(population.mass), identity(population.group_count)
        tuned_to = population.responding(population.spread)

        def products(first: Array, second: Array) -> Array:
            moments = self.mechanism.pair_noise(first, second, tuned_to) + member[first] * member[second]
            scaled: Array = moments * population.responding(size) / (mass[first] * mass[second])[:, None]
            return scaled

        if self.reference == "overall":
            everyone = total(population.mass)
            counterpart = 1 - member
            moments = [products(groups, groups), member * size / population.mass / everyone, size / everyone**2]
        else:
            base = np.full_like(groups, self.reference)
            counterpart = member[base]
            moments = [products(groups, groups), products(groups, base), products(base, base)]
        parts = member[groups], counterpart, 1 - member[groups] - counterpart
        return [(moment * part).sum(axis=-1) for moment in moments for part in parts]

    def _any_model_variance(self, gap: Array) -> Array:
        """E[(u_a (g − R_a h) − u_b (g − R_b h))²] when the two rates are `gap` apart around κ."""
        assert self.rate is not None
        own, other = self.rate + gap * self._shifts[0], self.rate - gap * self._shifts[1]
        base = self.rate if self.reference == "overall" else other
        targets = [(1, own, own), (-2, own, base), (1, base, base)]
        terms = [
            factor * (rate * (1 - rate) + (rate - first) * (rate - second))
            for factor, first, second in targets
            for rate in (own, other, self.rate)
        ]
        variance = sum(loading * term for loading, term in zip(self._loadings, terms, strict=True))
        # Rates of exactly 0 and 1 have no variance; the floor keeps the power's quotient defined.
        return np.maximum(variance, 1e-300)


def _check_power(power: float) -> None:
    if not 0.5 <= power < 1:
        raise InputError("out_of_range", "The power must be at least 0.5 and below 1.")
