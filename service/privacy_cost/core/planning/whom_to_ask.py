"""Whom to ask for their group: Neyman's (1934) allocation over cells of proxy and outcome.

Asking a cell with chance π adds V/π to a gap's variance, where V is what is still unknown of a person's influence on
the gap once the cell is known. For a fixed budget the sum is least at π ∝ √V.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import safeguards
from ..data.population import Population, compared_groups
from ..errors import InputError
from ..numerics.arrays import Array, divide, identity
from ..numerics.search import threshold
from ..sources.mechanism import Mechanism

MAX_GROUPS = 32
_EM_STEPS = 200


@dataclass(frozen=True, eq=False)
class Allocation:
    """The chance with which to ask each cell's people.

    `counts` is indexed [outcome, cell], over events, non-events and those not counted. `chances[cell, group]` is
    each group's chance given the cell, before the outcome is known."""

    mechanism: Mechanism
    counts: Array
    chances: Array
    reference: int = 0

    def __post_init__(self) -> None:
        if self.mechanism.group_count > MAX_GROUPS:
            raise InputError("too_many_groups", "A plan of whom to ask takes at most {limit} groups.", limit=MAX_GROUPS)
        if not self.counts[:2].sum(axis=1).all():
            raise InputError(
                "no_variance", "The metric needs both events and non-events, or there is no gap to measure."
            )
        if not (self._mass > 1e-12).all():
            raise InputError("empty_group", "Some group has no chance in any cell that the metric counts. Remove it.")

    @property
    def eligible(self) -> float:
        return float(self.counts[:2].sum())

    @property
    def population(self) -> Population:
        """The same people under a fair model, for a plan that asks everyone alike."""
        shares = self.counts.sum(axis=0) @ self.chances / self.counts.sum()
        return Population.from_rate(shares, self.counts[0].sum() / self.eligible, (self._mass / shares).clip(0, 1))

    def ask_chances(self, budget: float) -> Array:
        """[outcome, cell]. They add up to the budget over all people, and none is above 1."""
        if not 0 < budget <= self.eligible:
            raise InputError(
                "out_of_range",
                "The budget must be at most the {eligible:,.0f} people whom the metric counts.",
                eligible=self.eligible,
            )
        counts = self.counts[:2]
        ideal = np.sqrt(self._variances[0].sum(axis=-1))
        wanted = safeguards.with_uniform_part(
            divide(ideal, (counts * ideal).sum(keepdims=True), 0.0), 1 / self.eligible
        )
        # The cells that would pass 1 are asked in full, and the rest share what is left.
        order = np.argsort(-wanted, axis=None)
        people = counts.ravel()[order]
        shape = wanted.ravel()[order]
        scales = divide(budget - (people.cumsum() - people), (people * shape)[::-1].cumsum()[::-1], 0.0)
        return np.vstack([np.minimum(scales.max() * wanted, 1), np.zeros(counts.shape[1])])

    def gain_over_uniform(self, budget: float) -> float:
        """How many times the people it takes to be as precise by asking everyone alike, and using no proxy."""
        return float(self._uniform_variances.sum() / budget / self._planned_variances(budget).sum())

    def budget_like(self, uniform_people: float) -> int:
        """The budget whose least precise gap is as precise as that of so many people asked alike."""
        allowed = self._uniform_variances.max() / uniform_people

        def enough(budgets: Array) -> Array:
            return np.array([self._planned_variances(budget).max() <= allowed for budget in budgets.tolist()])

        if not enough(np.array([self.eligible])).item():
            raise InputError(
                "out_of_range",
                "Asking all {eligible:,.0f} people would not reach this goal, which takes {uniform_people:,.0f} rows.",
                eligible=self.eligible,
                uniform_people=uniform_people,
            )
        budget = threshold(enough, np.array(0.0), np.array(self.eligible), points=2, precision=1e-9)
        return int(np.minimum(np.ceil(budget), self.eligible))

    @cached_property
    def _posterior(self) -> tuple[Array, Array]:
        """Each group's chance given the cell and the outcome, and its rate: by EM, as if the proxy were calibrated."""
        counts = self.counts[:2, :, None]
        rates = np.full(self.chances.shape[1], self.counts[0].sum() / self.eligible)
        for _ in range(_EM_STEPS):
            joint = self.chances * np.array([rates, 1 - rates])[:, None]
            posterior = joint / joint.sum(axis=-1, keepdims=True)
            events, others = (counts * posterior).sum(axis=1)
            rates = (events + self.counts[0].sum() / self.eligible) / (events + others + 1)  # Never quite 0 or 1.
        return posterior, rates

    @cached_property
    def _mass(self) -> Array:
        mass: Array = (self.counts[:2, :, None] * self._posterior[0]).sum(axis=(0, 1)) / self.counts.sum()
        return mass

    @cached_property
    def _variances(self) -> tuple[Array, Array]:
        """[outcome, cell, gap]: the part of a person's squared influence that only asking tells, and the rest."""
        posterior, rates = self._posterior
        groups = self.mechanism.group_count
        others = compared_groups(groups, self.reference)
        base = np.full_like(others, self.reference)
        step = np.array([1 - rates, -rates]) / self._mass
        own = step[:, others, None]
        against = step[:, base, None]
        noise = [
            self.mechanism.pair_noise(*pair, self._mass) for pair in ((others, others), (others, base), (base, base))
        ]
        influence = own * identity(groups)[others] - against * identity(groups)[base]
        squares = influence**2 + own**2 * noise[0] - 2 * own * against * noise[1] + against**2 * noise[2]
        known = (posterior @ influence.mT) ** 2
        return (posterior @ squares.mT - known).clip(0), known

    @cached_property
    def _uniform_variances(self) -> Array:
        return self._per_person(np.add(*self._variances))

    def _planned_variances(self, budget: float) -> Array:
        unknown, known = self._variances
        return np.asarray(self._per_person(unknown / self.ask_chances(budget)[:2, :, None] + known) / self.counts.sum())

    def _per_person(self, values: Array) -> Array:
        mean: Array = (self.counts[:2, :, None] * values).sum(axis=(0, 1)) / self.counts.sum()
        return mean
