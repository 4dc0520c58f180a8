"""What an audit can say of its proxy: how good it is, and whether it contradicts what was assumed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..data.tally import MetricName, Tally, first_metric
from ..numerics.arrays import Array, combine, divide, total
from ..numerics.batches import common_value
from ..sources.outcome_blind import OutcomeBlind
from ..sources.proxy import Answering, TwoPhase, has_reports, proxy_features
from .audit import Audit
from .estimates import or_infinite
from .figures import ByMetric, Columns, Figure
from .findings import Findings
from .pipeline import Pipeline

_FALSE_REJECTION = 0.01
_GOOD_RESPONSE = 0.9


class ProxyFigures(NamedTuple):
    """With no report there are only the first two. With no proxy there is only the last."""

    usual_gaps: ByMetric | None = None
    guessed_shares: Figure = None
    calibration: Columns | None = None
    gain: Figure = None
    contradicted: Figure = None
    low_response: Figure = None
    """The share of those drawn who answered; infinite unless it is clearly low."""
    respondents_differ: Figure = None
    """Whether the respondents' outcomes differ from everyone's beyond chance, if the weights assume they don't."""
    has_answers: bool = True


def proxy_figures(pipeline: Pipeline, audit: Findings) -> ProxyFigures | None:
    """None where there is neither a proxy nor a drawn sample to check."""
    source = pipeline.source
    return _ProxyChecks(source, pipeline, audit).figures() if isinstance(source, TwoPhase) else None


def answering_checks(pipeline: Pipeline) -> ProxyFigures | None:
    """Those of the figures that are about who answered, and need no audit."""
    source = pipeline.source
    if not isinstance(source, TwoPhase):
        return None
    if not has_reports(pipeline.tally):
        return ProxyFigures(has_answers=False)
    return ProxyFigures(
        low_response=_low_response(source, pipeline), respondents_differ=_respondents_differ(source, pipeline)
    )


def _respondents_differ(source: TwoPhase, pipeline: Pipeline) -> Array | None:
    if not isinstance(source, OutcomeBlind) or source.answering != "at_random":
        return None
    tally = pipeline.tally
    z = -ndtri(_FALSE_REJECTION / (4 * len(pipeline.pooled)))
    answered = ~first_metric(pipeline.pooled).nonrespondent
    inverse = divide(answered, source.ask_chances(tally), 0.0)
    surplus = inverse * divide(total(tally.counts), total(tally.counts * inverse), 0.0) - 1
    differ = []
    for sums in tally.sums.values():
        rate = sums.pooled_rate()
        mean_h = divide(total(sums.h), total(sums.count), 0.0)
        of_h = sums.h - mean_h * sums.count, sums.hh - 2 * mean_h * sums.h + mean_h**2 * sums.count
        # Answering may follow the outcome, or whether and how much a row counts.
        for errors, squares in ((sums.g - rate * sums.h, sums.squares_around(rate)), of_h):
            rounding = 1e-18 * total(sums.gg + sums.hh)
            differ.append(total(surplus * errors) ** 2 > z * z * total(surplus**2 * squares).clip(0) + rounding)
    return np.asarray(np.any(differ, axis=0)[..., 0])


def _low_response(source: TwoPhase, pipeline: Pipeline) -> Array | None:
    """A drawn sample is random only if nearly all of it answers."""
    tally = pipeline.tally
    if source.answering != "at_random" or "ask_chance" not in tally.keys:
        return None
    drawn = tally.counts @ source.ask_chances(tally)
    answered = tally.counts @ np.array([report is not None for report in tally.keys["report"]])
    return or_infinite(divide(answered, drawn, 1.0), answered < _GOOD_RESPONSE * drawn - 2 * np.sqrt(drawn))


@dataclass(frozen=True, eq=False)
class _ProxyChecks:
    source: TwoPhase
    pipeline: Pipeline
    audit: Findings

    def figures(self) -> ProxyFigures:
        sizes = first_metric(self.pipeline.pooled).guessed_sizes
        if sizes is not None:
            return ProxyFigures(self._usual_gaps(), divide(sizes, total(sizes), 0.0), has_answers=False)
        of_answers = answering_checks(self.pipeline) or ProxyFigures()
        if not self.source.proxy_groups:
            return of_answers
        return of_answers._replace(
            calibration=self._calibration(), gain=self._gain(), contradicted=self._contradicted()
        )

    def _calibration(self) -> Columns:
        """For each of the source's groups, over the respondents who have a proxy. The slope of membership on the
        proxy's chance is 1 if that is calibrated, and 0 if it is useless."""
        source = self.source
        tally = self.pipeline.tally
        reported = first_metric(self.pipeline.pooled).unmerged
        rows = source.report_rows(tally)
        features = proxy_features(tally.keys, len(source.proxy_groups))
        respondents = tally.counts * ~reported.nonrespondent[rows] * (1 - features[:, -1])
        mass = divide(respondents, source.ask_chances(tally), 0.0)
        weights = reported.weights[..., rows, :]
        chances = features[:, [source.proxy_groups.index(group) for group in source.groups]]
        mean, share = (divide(combine(mass, values), total(mass), 0.0) for values in (chances, weights))
        centred = chances - mean[..., None, :]
        spread = combine(mass, centred**2)
        any_mass = np.broadcast_to(total(mass) > 0, mean.shape)
        slope = divide(combine(mass, centred * weights), spread, 0.0)
        return {
            "mean_chance": or_infinite(mean, any_mass),
            "share": or_infinite(share, any_mass),
            "slope": or_infinite(slope, spread > 1e-12 * total(mass)),
        }

    def _gain(self) -> Array:
        """How many times the answers it would take to be as precise without the proxy, if they were given at random."""
        tally = self.pipeline.tally
        source = replace(self.source, answering="at_random")
        bare = Tally({key: labels for key, labels in tally.keys.items() if key != "proxy"}, tally.sums)
        pairs = zip(self._audits(bare, replace(source, proxy_groups=())), self._audits(tally, source), strict=True)
        variances = [
            [(audit.gap_standard_errors**2 * (old.gaps.known & new.gaps.known)).sum(axis=-1) for audit in (old, new)]
            for old, new in pairs
        ]
        without, with_proxy = np.sum(variances, axis=0)
        return or_infinite(divide(without, with_proxy, 0.0), np.minimum(without, with_proxy) > 0)

    def _contradicted(self) -> Array | None:
        """The groups whose gap differs beyond chance under another assumption (Hausman, 1978)."""
        if isinstance(self.source, OutcomeBlind):
            return None
        other: Answering = "by_group_and_outcome" if self.source.answering in ("by_group", "at_random") else "at_random"
        others = self._audits(self.pipeline.tally, replace(self.source, answering=other))
        base = int(common_value(self.audit.reference, self.pipeline.batch)[0])
        z = -ndtri(_FALSE_REJECTION / (2 * len(others) * (len(self.pipeline.groups) - 1)))
        rejected = []
        for other_audit, audit in zip(others, self.audit.pooled.values(), strict=True):
            shift = (other_audit.rates.estimate - audit.rates.estimate).filled(np.nan)
            influence = _influence(other_audit) - _influence(audit)
            error = np.sqrt(combine(audit.weighted.sums.h, (influence - influence[..., [base]]) ** 2))
            rejected.append(np.abs(shift - shift[..., [base]]) > z * error + 1e-9)
        return np.asarray(np.any(rejected, axis=0))

    def _usual_gaps(self) -> dict[MetricName, Columns]:
        tally = self.pipeline.tally
        names = self.pipeline.names
        return {
            metric: {
                method: replace(audit, weighted=weighted).naive_gaps[0]
                for method, weighted in self.source.usual_methods(tally, audit.weighted, names).items()
            }
            for metric, audit in self.audit.pooled.items()
        }

    def _audits(self, tally: Tally, source: TwoPhase) -> list[Audit]:
        weighted = replace(source, response_rates=None).weigh_cells(tally, self.pipeline.names)
        return [replace(audit, weighted=weighted[metric]) for metric, audit in self.audit.pooled.items()]


def _influence(audit: Audit) -> Array:
    """[cell, group]: how far one counted person moves each rate."""
    weighted = audit.weighted
    residual = divide(weighted.sums.g, weighted.sums.h, 0.0)[..., None] - audit.rates.estimate.filled(0)[..., None, :]
    return divide(weighted.influence * residual, audit.denominators[..., None, :], 0.0)
