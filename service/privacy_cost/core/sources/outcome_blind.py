"""Imputing groups without regard to the outcome, where the rows can't be split by their outcome.

A cell's weights then do not depend on the outcome, so every estimator takes them as it takes a mechanism's. The price
is that answering must not depend on the outcome either.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...definitions.support import Feature
from ..data.slicing import pooled
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..numerics.arrays import Array, diagonal_matrix
from .merging import merged
from .proxy import TwoPhase
from .proxy_fits import Cells, own_square, random_pick
from .source import Source
from .weighted import Imputation, Weighted

_NOT_BY_OUTCOME = (
    Feature.REAL_VALUES,
    Feature.WEIGHTS,
    Feature.CONTROLS,
    Feature.ADJUSTMENT,
    Feature.MONITOR,
    Feature.SCORES,
    Feature.PAIRING,
)


@dataclass(frozen=True)
class OutcomeBlind(TwoPhase):
    """The strata that are adjusted for share one fit, since each may hold only a few answers."""

    by_segment: bool = field(default=False, kw_only=True)
    """Whether the first axis of strata runs over segments that are each audited, and so each fitted."""

    def weigh_cells(self, tally: Tally, names: Sequence[str]) -> dict[MetricName, Weighted]:
        whole = pooled(tally, kept=int(self.by_segment))
        features = self._merged_features(whole, names)
        fitted = {
            metric: self._fitted(whole, metric, weighted, features, names)
            for metric, weighted in self.weigh(whole).items()
        }
        if len(whole.axes) < len(tally.axes):
            by_report = tally.table(report=self.rows(tally))
            return {
                metric: weighted.in_strata(tally.sums[metric], by_report[metric]) for metric, weighted in fitted.items()
            }
        return self._with_guesses(tally, fitted, names)

    def _fitted(
        self, tally: Tally, metric: MetricName, reported: Weighted, features: Array, names: Sequence[str]
    ) -> Weighted:
        plain = merged(reported if self.answering == "by_group" else replace(reported, response_rates=None), names)
        rows = self.report_rows(tally)
        sums = tally.sums[metric]
        answered = ~reported.nonrespondent[rows]
        counted = sums.count * (sums.h != 0)
        counts = np.array([counted, np.zeros_like(counted), sums.count - counted])
        inverse_probability = self._inverse_probability(counts, answered, self.ask_chances(tally))
        cells = Cells(sums.count, inverse_probability, plain.weights[..., rows, :], features)
        fit = self._fit("event", cells)
        corrections = inverse_probability[:, None] * (cells.weights - fit.imputed)
        imputation = Imputation(fit.imputed, corrections, inverse_probability)
        return replace(
            plain,
            cells=tally.keys,
            sums=sums,
            weights=fit.weights,
            noise=diagonal_matrix(own_square(fit, cells, plain.own_square) - 1).clip(0),
            random_pick=random_pick(fit, cells, plain.picked_at_random.max(axis=-2)),
            named=plain.named[rows],
            people_per_row=inverse_probability if self.answering == "by_group" else np.ones(len(rows)),
            before_merging=reported,
            imputation=imputation if self.answering == "at_random" else None,
        )


def suited_to(features: Collection[Feature], source: Source) -> Source:
    """A proxy is fitted within each outcome wherever the audit allows that."""
    reason = next((feature for feature in _NOT_BY_OUTCOME if feature in features), None)
    if reason is None or not isinstance(source, TwoPhase):
        return source
    if source.answering not in ("at_random", "by_group"):
        raise InputError(
            "answering_required",
            "With {reason}, a proxy can't allow for answering that depends on the outcome. If those who answered are a"
            " drawn sample, give `answering=at_random`. If answering depends on the group, give `answering=by_group`,"
            " which uses their answers alone.",
            reason=reason.value,
        )
    return OutcomeBlind(**vars(source), by_segment=Feature.EACH_SEGMENT in features)
