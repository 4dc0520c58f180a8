"""What an audit can say of its proxy: how good it is, and whether it contradicts what was assumed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..data.tally import MetricName, Tally
from ..numerics.arrays import Array, divide
from ..sources.two_phase import Answering, TwoPhase, proxy_features
from ..sources.weighted import Weighted
from .audit import Audit
from .findings import Findings

_FALSE_DOUBT = 0.01


class Calibration(NamedTuple):
    """For each of the source's groups, over the answers that have a proxy. NaN where they can't tell."""

    mean_chance: Array
    share: Array
    slope: Array
    """Of membership on the proxy's chance: 1 if it is calibrated, and 0 if it is useless."""


@dataclass(frozen=True, eq=False)
class ProxyChecks:
    tally: Tally
    source: TwoPhase
    found: Findings

    def calibration(self) -> Calibration:
        source, reported = self.source, self.found.unmerged
        rows = source.report_rows(self.tally)
        features = proxy_features(self.tally, len(source.proxy_groups))
        mass = divide(
            self.tally.counts * ~reported.nonrespondent[rows] * (1 - features[:, -1]),
            source.ask_chances(self.tally),
            0.0,
        )
        chances = features[:, [source.proxy_groups.index(group) for group in source.groups]]
        mean, share = (
            divide(mass @ values, mass.sum(keepdims=True), np.nan) for values in (chances, reported.weights[rows])
        )
        centred = chances - np.nan_to_num(mean)
        spread = mass @ centred**2
        return Calibration(
            mean,
            share,
            divide(mass @ (centred * reported.weights[rows]), spread * (spread > 1e-12 * mass.sum()), np.nan),
        )

    def gain(self) -> float | None:
        """How many times the answers it would take to be as precise without the proxy, if they were given at random."""
        bare = Tally({key: labels for key, labels in self.tally.keys.items() if key != "proxy"}, self.tally.sums)
        pairs = zip(
            self._audits(bare, "at_random", ()),
            self._audits(self.tally, "at_random", self.source.proxy_groups),
            strict=True,
        )
        variances = np.sum(
            [
                [one.gap_standard_errors**2 @ (old.gaps.known & new.gaps.known) for one in (old, new)]
                for old, new in pairs
            ],
            axis=0,
        )
        return float(variances[0] / variances[1]) if variances.min() > 0 else None

    def contradicted(self) -> list[str]:
        """The groups whose gap differs beyond chance under the weakest assumption (Hausman, 1978)."""
        weakest = self._audits(self.tally, "by_group_and_outcome", self.source.proxy_groups)
        groups, base = self.found.groups, self.found.groups.index(self.found.reference)
        z, doubted = -ndtri(_FALSE_DOUBT / (2 * len(weakest) * (len(groups) - 1))), np.zeros(len(groups), bool)
        for weak, strong in zip(weakest, self.found.pooled.values(), strict=True):
            shift = (weak.rates.estimate - strong.rates.estimate).filled(np.nan)
            influence = _influence(weak) - _influence(strong)
            error = np.sqrt(weak.weighted.sums.h @ (influence - influence[:, [base]]) ** 2)
            doubted |= np.abs(shift - shift[base]) > z * error + 1e-9
        return [group for group, doubt in zip(groups, doubted, strict=True) if doubt]

    def guessed_shares(self) -> Array:
        """Each group's share, as the proxy has it."""
        weighted = next(iter(self.found.pooled.values())).weighted
        sizes = (self.source.guessed_alone(self.tally, weighted, self.found.renamed) or weighted).weighted_sizes
        return divide(sizes, sizes.sum(keepdims=True), 0.0)

    def usual_gaps(self) -> dict[MetricName, dict[str, Array]]:
        return {
            metric: {
                name: replace(found, weighted=one).naive_gaps[0]
                for name, one in self.source.usual_methods(self.tally, found.weighted, self.found.renamed).items()
            }
            for metric, found in self.found.pooled.items()
        }

    def _audits(self, tally: Tally, answering: Answering, proxy_groups: Sequence[str]) -> list[Audit]:
        source = replace(self.source, answering=answering, proxy_groups=proxy_groups, response_rates=None)
        weighted: dict[MetricName, Weighted] = source.corrected(tally, source.weigh(tally), self.found.renamed)
        return [replace(found, weighted=weighted[metric]) for metric, found in self.found.pooled.items()]


def _influence(found: Audit) -> Array:
    """[row, group]: how far one counted person moves each rate."""
    weighted = found.weighted
    residual = divide(weighted.sums.g, weighted.sums.h, 0.0)[:, None] - found.rates.estimate.filled(0)
    return divide(weighted.influence * residual, found.denominators, 0.0)
