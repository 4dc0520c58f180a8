"""A plan for all the gaps of all the metrics: each answer is the hardest gap's, rounded to the safe side."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, Literal, Self, TypeVar

import numpy as np

from ..data.population import Population, Populations, Reference, compared_groups, each_metric
from ..errors import InputError
from ..numerics.arrays import Array, joined
from ..numerics.rounding import rounded_down, rounded_up
from ..numerics.search import crossing, threshold
from ..sources.mechanism import MIN_EPSILON, Mechanism
from ..sources.randomized_response import RandomizedResponse
from .choice import Family
from .cost import gap_variances
from .intervals import PilotError, assurance_factor
from .study import Study

LARGEST_EPSILON = 200.0
"""Every family is at its limit here, to double precision."""
_MOST_ROWS = 2**53 - 1

Value = TypeVar("Value")


@dataclass(frozen=True)
class Planned(Generic[Value]):
    value: Value
    limiting_group: int
    """The group whose gap is hardest to measure."""


@dataclass(frozen=True, eq=False)
class BasePlan(ABC):
    """What all plans share: the setting, and the way from the rows that each gap needs to the answers."""

    mechanism: Mechanism
    populations: Populations
    reference: Reference = 0
    objective: Literal["detect_gap", "bound_gap"] = "detect_gap"
    confidence: float = 0.95
    power: float = 0.8
    simultaneous: bool = False

    @property
    def wanted_chance(self) -> float:
        return self.confidence if self.objective == "bound_gap" else self.power

    def without_privacy(self) -> Self:
        """With no mechanism, and nobody missing."""
        everyone = [metric.with_fields(response_rates=None) for metric in each_metric(self.populations)]
        return replace(self, mechanism=RandomizedResponse(math.inf, everyone[0].group_count), populations=everyone)

    def sample_size(self, gap: float) -> Planned[int]:
        needed = self.rows_needed(gap)
        if needed.max() >= _MOST_ROWS:
            raise InputError(
                "out_of_range",
                "This plan needs {rows:.3g} rows, more than can be counted. Raise ε or the gap.",
                rows=needed.max(),
            )
        return Planned(max(math.ceil(needed.max() * (1 + 1e-14)), 1), self.hardest(needed))

    def assured_sample_size(self, gap: float, rows: int, error: PilotError) -> int | None:
        """The upper 80% limit of the `rows` that this plan needs, given the error of the pilot that it rests on."""
        plan = self.for_rows(rows)
        factor = assurance_factor(partial(plan.difficulties, gap), each_metric(self.populations), error)
        return math.ceil(rows * factor) if rows * factor < _MOST_ROWS else None

    def difficulties(self, gap: float, populations: Sequence[Population]) -> Array:
        """For each gap of these populations, a figure to which the rows that it needs are proportional."""
        _, private = gap_variances(self.mechanism, populations, self.reference)
        return private

    def chance(self, gap: float, rows: int) -> Planned[float]:
        chances = self.chances(gap, rows)
        # Where every chance rounds to the same 0 or 1, the rows needed still tell the hardest gap.
        hardness = -chances if np.ptp(chances) > 0 else self.for_rows(rows)._rows_needed(gap)
        return Planned(rounded_down(chances.min(), 10), self.hardest(hardness))

    def for_rows(self, rows: float | None) -> Self:
        mechanism = self.mechanism.for_rows(rows)
        return self if mechanism is self.mechanism else replace(self, mechanism=mechanism)

    def rows_needed(self, gap: float) -> Array:
        endless = self.for_rows(math.inf)
        least = endless._rows_needed(gap)
        if endless is self or not least.any():
            return least

        def surplus(log_rows: float) -> float:
            return log_rows - math.log(self.for_rows(math.exp(log_rows))._rows_needed(gap).max())

        # Noise on counts weighs less as the rows grow, so what the fewest rows would need is surely enough.
        low = math.log(least.max())
        rows = math.exp(crossing(surplus, low, low - surplus(low)))
        needed = self.for_rows(rows)._rows_needed(gap)
        return np.asarray(needed * (rows / needed.max()))

    def efficiencies(self) -> Array:
        plain, private = gap_variances(self.mechanism, self.populations, self.reference)
        return np.asarray(plain / private)

    @abstractmethod
    def chances(self, gap: float, rows: int) -> Array:
        """Each chance that must reach `wanted_chance`."""

    @abstractmethod
    def detectable_gap(self, rows: int) -> Planned[float | None]: ...

    @abstractmethod
    def is_one_sided(self, gap: float) -> bool: ...

    @abstractmethod
    def hardest(self, hardness: Array) -> int:
        """The group that limits the plan."""

    @abstractmethod
    def _rows_needed(self, gap: float) -> Array:
        """With the mechanism's noise per row as it stands."""


@dataclass(frozen=True, eq=False)
class Plan(BasePlan):
    """A `Study` for each metric. Each answer is that of the hardest gap among them all."""

    def detectable_gap(self, rows: int) -> Planned[float | None]:
        """None where no gap that the metric can have would be detected often enough."""
        gaps = joined([study.detectable_gap(rows, self.power) for study in self.for_rows(rows)._studies])
        return Planned(rounded_up(gaps.max() * (1 + 1e-12), 8) if np.isfinite(gaps).all() else None, self.hardest(gaps))

    def _rows_needed(self, gap: float) -> Array:
        return joined([study.rows_needed(gap, self.power) for study in self._studies])

    def chances(self, gap: float, rows: int) -> Array:
        return joined([study.power(gap, rows) for study in self.for_rows(rows)._studies])

    def is_one_sided(self, gap: float) -> bool:
        """Whether some group can't have this gap in some direction. One that none can have is an error."""
        largest = joined([side for study in self._studies for side in study.largest_gaps]) * (1 + 1e-12)
        if gap > largest.max():
            raise InputError(
                "impossible_gap",
                "Rates within [0, 1] that pool to this population's rate differ by at most {largest:.4g}. Give the gap"
                " as a fraction: 0.02 for two points.",
                largest=largest.max(),
            )
        return bool(gap > largest.min())

    def hardest(self, hardness: Array) -> int:
        """The group of the gap at which `hardness`, given for each metric's gaps in turn, is largest."""
        groups = compared_groups(self.mechanism.group_count, self.reference)
        return int(groups[int(hardness.argmax()) % len(groups)])

    @cached_property
    def _studies(self) -> list[Study]:
        metrics = each_metric(self.populations)
        return [
            Study(
                self.mechanism,
                population,
                self.reference,
                objective=self.objective,
                confidence=self.confidence,
                simultaneous=self.simultaneous,
                joint_metrics=len(metrics),
            )
            for population in metrics
        ]


def smallest_epsilon(
    family: Family, scores: Callable[[Mechanism], Array], target: float, at_once: bool = True
) -> float | None:
    """The ε from which every one of a mechanism's `scores`, such as powers or efficiencies, reaches the target.

    Unless `at_once`, the scores are asked of one ε at a time.
    """

    def enough(epsilons: float | Array) -> Array:
        met: Array = scores(family(epsilons)).min(axis=-1) >= target
        return met

    # Full efficiency is a limit that rounding would appear to reach.
    if target == 1 or not enough(LARGEST_EPSILON):
        return None
    span = np.log(2 * MIN_EPSILON), np.log(LARGEST_EPSILON)
    points = 2
    if at_once:
        points = 32 if family(1.0).group_count <= 16 else 3
    found = float(np.exp(threshold(lambda logs: enough(np.exp(logs)), *span, points=points, precision=1e-9)))
    rounded = rounded_up(found, 6)
    return rounded if enough(rounded) else found
