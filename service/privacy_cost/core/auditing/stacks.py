"""Many audits of the same reports at once, such as one for each look or each threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.moments import Moments
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..inference.lack_of_fit import lack_of_fit
from ..numerics.arrays import Array
from ..sources.merging import merged
from ..sources.reporting import Reporting
from ..sources.two_phase import TwoPhase
from ..sources.weighted import Weighted


@dataclass(frozen=True)
class Stack:
    """`reports` are the source's rows, and `names` what each of its groups is called after any merging."""

    source: Reporting
    reports: Sequence[str | None]
    names: Sequence[str]

    def __post_init__(self) -> None:
        if isinstance(self.source, TwoPhase):
            message = "Proxies, `ask_chance` and `answering` can't be combined with periods or scores yet."
            raise InputError("not_with_proxies", message)

    def weighted(self, sums: Mapping[MetricName, Moments]) -> dict[MetricName, Weighted]:
        """The sums have the reports along their last axis. Each table gets the weights that an audit of it would."""
        return self.merged(self.unmerged(sums))

    def unmerged(self, sums: Mapping[MetricName, Moments]) -> dict[MetricName, Weighted]:
        return self.source.weigh(Tally({"report": self.reports}, sums))

    def merged(self, unmerged: Mapping[MetricName, Weighted]) -> dict[MetricName, Weighted]:
        return {metric: merged(one, self.names) for metric, one in unmerged.items()}


def any_lack_of_fit(unmerged: Mapping[MetricName, Weighted], tables: int = 1) -> Array:
    return np.asarray(np.any([lack_of_fit(one, tables * len(unmerged)) for one in unmerged.values()], axis=0))
