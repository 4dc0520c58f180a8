"""Counts that had noise added after the groups were recorded."""

from collections.abc import Sequence
from dataclasses import replace

from ...definitions.support import Feature
from ..data.tally import MetricName, Tally
from .source import Source
from .weighted import Weighted


class NoisyCounts(Source):
    """The weights are those that exact counts would have, and the noise is extra variance."""

    def __init__(self, exact: Source) -> None:
        self._exact = exact
        self.groups = exact.groups

    @property
    def features(self) -> frozenset[Feature]:
        return self._exact.features | {Feature.NOISY_COUNTS}

    def weigh_cells(self, tally: Tally, names: Sequence[str]) -> dict[MetricName, Weighted]:
        return {
            metric: with_noise_variance(weighted) for metric, weighted in self._exact.weigh_cells(tally, names).items()
        }


def source_of(tally: Tally, stated: Source) -> Source:
    """Counts carry their own noise, so a caller can't forget to allow for it."""
    return NoisyCounts(stated) if any(sums.count_noise is not None for sums in tally.sums.values()) else stated


def with_noise_variance(weighted: Weighted) -> Weighted:
    noise = weighted.sums.count_noise
    if noise is None:
        return weighted
    before = weighted.before_merging
    return replace(weighted, extra_variance=noise, before_merging=before and with_noise_variance(before))
