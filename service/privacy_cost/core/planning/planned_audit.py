"""What the audit that is planned will do to the groups' rates: merge them, and allow for failing assumptions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.population import Population
from ..numerics.arrays import Array, identity

# An audit rules out a share of random picks that would leave a group with nothing, so a plan stops just short of it.
_NEARLY_ALL = 0.999


@dataclass(frozen=True)
class PlannedAudit:
    """The people themselves are taken to answer truly, and at a rate that depends on their group alone."""

    merged_names: Sequence[str] = ()
    """What each group will be called, if any are merged."""
    max_response_ratio: float = 1.0
    max_misreport: float = 0.0

    def members(self, groups: int) -> Array:
        """[audited group, group]."""
        names = self.merged_names
        return 1.0 * np.equal.outer(list(dict.fromkeys(names)), names) if names else identity(groups)

    def mixings(self, population: Population, rates: Array) -> list[Array]:
        """The audit's weights from the groups' and everyone's: with no misreporting, and with the most."""
        groups = population.group_count
        answering = population.responding(np.ones(groups))
        shares = [0.0]
        if self.max_misreport:
            answers = population.mass * answering
            parts = np.array([answers * rates, answers * (1 - rates)] if population.binary else [answers])
            shares += [min(self.max_misreport, _NEARLY_ALL * groups * (parts / parts.sum(1, keepdims=True)).min())]
        picked = answering / answering[:, None] / groups
        members = self.members(groups)
        mixings = np.zeros((len(shares), len(members) + 1, groups + 1))
        mixings[:, -1, -1] = 1
        mixings[:, :-1, :-1] = [members @ (identity(groups) - share * picked) / (1 - share) for share in shares]
        return list(mixings)

    def extremes(self, population: Population, rates: Array, seen: Array, mixing: Array) -> tuple[Array, Array]:
        """The `seen` rates as low and as high as nonresponse could make them, and the slope of each in the rate."""
        ratio = np.array([[1 / self.max_response_ratio], [self.max_response_ratio]])
        if self.max_response_ratio == 1:
            return np.array([seen, seen]), np.ones((2, len(seen)))
        ends = ratio * seen / (1 + (ratio - 1) * seen)
        slopes = ratio / (1 + (ratio - 1) * seen) ** 2
        if population.response_rates is None:
            return ends, slopes
        # Few nonrespondents can move a rate only a little, and they can't move everyone's.
        answers = population.responding(population.mass)
        absent = population.mass * (1 - population.response_rates)
        mass = mixing @ np.append(answers, answers.sum())
        kept = mass / (mass + np.array([[absent @ (1 - rates)], [absent @ rates]]))
        kept[:, -1] = 1
        counted = np.array([kept[0] * seen, 1 - kept[1] * (1 - seen)])
        tighter = np.abs(counted - seen) < np.abs(ends - seen)
        return np.where(tighter, counted, ends), np.where(tighter, kept, slopes)
