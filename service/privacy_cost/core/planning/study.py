"""The power of an audit, and the inverses of that one relation.

    power = Φ((√n Δ − z_α σ̃) / σ̃_Δ) − P(a group's share is lost in the noise)

σ̃ is the gap's deviation per row for a fair model, and σ̃_Δ when the gap is Δ. The last term matters only for
large gaps, whose few rows may leave the audit unable to tell a group's rate at all.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .. import safeguards
from ..data.population import Population, Reference
from ..errors import InputError
from ..estimators.expected import ExpectedGaps
from ..inference.level import Level
from ..numerics.arrays import Array, divide
from ..numerics.search import threshold
from ..sources.mechanism import Mechanism
from .cost import gap_variances


class _Alternative(NamedTuple):
    margin: Array
    deviation: Array
    possible: Array


@dataclass(frozen=True, eq=False)
class Study:
    """A study to plan. Its methods answer for each gap, in the groups' order less the reference.

    `rate` is κ, for a 0/1 metric, and `mean_hh` each group's E[h²]; both default to the population's own.
    `joint_metrics` counts the metrics planned together, for simultaneous statements.
    """

    mechanism: Mechanism
    population: Population
    reference: Reference = 0
    rate: float | Array | None = None
    objective: Literal["detect_gap", "bound_gap"] = "detect_gap"
    confidence: float = 0.95
    simultaneous: bool = False
    mean_hh: Array | None = None
    joint_metrics: int = 1

    def __post_init__(self) -> None:
        if not (0 < self.confidence < 1 and (self._kappa is None or 0 < self._kappa.min() <= self._kappa.max() < 1)):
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
            np.where(possible, (margin + power_z * deviation) ** 2 / gap**2, 0.0)
            for margin, deviation, possible in alternatives
        ]
        normal: Array = np.maximum.reduce(needs)
        if self.objective == "bound_gap":
            return normal
        enough = (normal == 0) | (self._power(gap, normal, alternatives) >= power - 1e-12)
        if enough.all():
            return normal
        surely_enough = 100 * np.maximum(normal, (self._z + 9) ** 2 * np.maximum(*self._expected.share_noise))
        logs = np.log(np.maximum(normal, 1)), np.log(surely_enough)
        found = threshold(lambda log_rows: self._power(gap, np.exp(log_rows), alternatives) >= power, *logs)
        return np.where(enough, normal, np.exp(found))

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

    def _power(self, gap: float | Array, rows: float | Array, alternatives: list[_Alternative]) -> Array:
        signal = gap * np.sqrt(rows)
        if self.objective == "bound_gap":
            inside: Array = np.maximum(
                1 - 2 * self._level.family(self._gap_count) * ndtr(-signal / self._fair_deviation), 0
            )
            return inside
        signal = signal - self._lucky_events(rows) / np.sqrt(np.maximum(rows, 1))
        lost = sum(safeguards.share_lost_in_noise(self._z, rows, noise) for noise in self._expected.share_noise)
        powers = [
            np.where(possible, ndtr((signal - margin) / deviation) - lost, 1.0)
            for margin, deviation, possible in alternatives
        ]
        power: Array = np.maximum(np.minimum.reduce(powers), 0)
        return power

    def _lucky_events(self, rows: float | Array) -> float | Array:
        if self._kappa is None:
            return 0.0
        # An event moves the rate of the smaller side by this much, over the rows.
        event = 1 / np.minimum(*self._expected.masses)
        return safeguards.lucky_event_allowance(rows / event * np.minimum(self._kappa, 1 - self._kappa)) * event

    def _margin(self, gap: Array, deviation: Array) -> Array:
        """How far from 0, per row, the audit's estimate must be."""
        fair = self._fair_deviation
        if self.reference == "overall" and self._kappa is not None:
            own, between, base = self._expected.covariances(self._kappa, gap)
            correlation = divide(between, np.sqrt((own * base).clip(0)), 0.0)
            own = self._expected.covariances(self._kappa, np.zeros(1))[0]
            combined = np.sqrt(np.maximum(own + base - 2 * correlation * np.sqrt(own * base), 0))
            fair = safeguards.overlapping_deviation(fair, deviation, combined)
        return self._z * fair

    @cached_property
    def largest_gaps(self) -> tuple[Array, Array]:
        """How far above and below the reference each group can be while the rates pool to κ."""
        own, other = self._expected.shifts
        if self._kappa is None or not self._bounded:
            return np.full_like(own, np.inf), np.full_like(own, np.inf)
        up = 1 - self._kappa
        down = self._kappa
        return np.minimum(up / own, down / other), np.minimum(down / own, up / other)

    @cached_property
    def _kappa(self) -> Array | None:
        rate = self.population.rate if self.rate is None else self.rate
        return None if rate is None else np.asarray(rate, float)[..., None]

    @property
    def _bounded(self) -> bool:
        return self._kappa is not None and self.objective == "detect_gap"

    @cached_property
    def _expected(self) -> ExpectedGaps:
        mean_hh = self.population.mean_hh if self.mean_hh is None else self.mean_hh
        return ExpectedGaps(self.mechanism, self.population, self.reference, mean_hh)

    @property
    def _level(self) -> Level:
        return Level(self.confidence, self.simultaneous, self.joint_metrics)

    @property
    def _gap_count(self) -> int:
        return self.population.group_count - (self.reference != "overall")

    @cached_property
    def _z(self) -> float:
        return self._level.z(self._gap_count)

    @cached_property
    def _fair_deviation(self) -> Array:
        variance = gap_variances(self.mechanism.with_tail(self._z), self.population, self.reference)[1]
        deviation: Array = np.sqrt(variance)
        return deviation

    def _alternatives(self, gap: float | Array) -> list[_Alternative]:
        """One for each sign of the gap."""
        if not np.min(gap) > 0:
            raise InputError("out_of_range", "The gap must be positive.")
        fair = self._fair_deviation
        if self._kappa is None or not self._bounded:
            return [_Alternative(self._z * fair, fair, np.array(True))]
        alternatives = []
        for sign, largest in zip((1, -1), self.largest_gaps, strict=True):
            signed = sign * np.minimum(gap, largest)
            deviation = np.sqrt(self._expected.variance(self._kappa, signed))
            alternatives.append(_Alternative(self._margin(signed, deviation), deviation, gap <= largest * (1 + 1e-12)))
        return alternatives


def _check_power(power: float) -> None:
    if not 0.5 <= power < 1:
        raise InputError("out_of_range", "The power must be at least 0.5 and below 1.")
