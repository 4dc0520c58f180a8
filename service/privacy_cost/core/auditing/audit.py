"""How unfair a model really is by one metric, from sums per report."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import safeguards
from ..data.moments import Moments, Outcome
from ..data.validation import checked
from ..errors import InputError
from ..estimators.rates import GroupRates, plain_rates
from ..inference.contrast import Against, Contrast
from ..inference.exact import fisher_p_values
from ..inference.lack_of_fit import lack_of_fit
from ..inference.level import Level
from ..inference.nonresponse import NonresponseBounds
from ..inference.pairs import Pairs
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, combine, divide, reciprocal, total
from ..sources.mechanism import Mechanism
from ..sources.noisy_counts import with_noise_variance
from ..sources.weighted import Weighted, weigh
from .group_gaps import GroupGaps
from .shares import Shares, shares_of


@dataclass(frozen=True, eq=False)
class Audit(GroupGaps[GroupRates]):
    """Each group's rate, and the gaps between them."""

    max_response_ratio: float = 1.0

    def __post_init__(self) -> None:
        if not 1 <= self.max_response_ratio < np.inf or (self.max_response_ratio > 1 and not self.binary):
            raise InputError("out_of_range", "max_response_ratio must be at least 1, and needs a 0/1 metric.")

    @property
    def binary(self) -> bool:
        return self.weighted.sums.kind is Outcome.BINARY

    @cached_property
    def shares(self) -> Shares:
        return shares_of(self.weighted, self.level)

    @property
    def counts(self) -> tuple[Array, Array, Array]:
        """Among the respondents, each group's rows, its Σh and its Σg. Noise can make them negative."""
        sums = self.weighted.sums
        weights = self.weighted.weights
        return combine(sums.count, weights), combine(sums.h, weights), combine(sums.g, weights)

    @property
    def denominators(self) -> Array:
        """Each group's estimated Σh, among the respondents."""
        return self._rates.denominator

    @cached_property
    def answered(self) -> Moments:
        """The totals over the rows that have a report."""
        return self.weighted.sums.map(lambda values: total(values * ~self.weighted.nonrespondent))

    @property
    def scarce(self) -> Array:
        """Which groups have too few rows or events for the intervals and tests to be more than approximate."""
        # Rows that answered, discounted for unequal sample weights.
        rows = self.denominators * divide(self.answered.h, self.answered.hh, 0.0)
        if self.weighted.by_outcome is not None:
            return safeguards.few_events(reciprocal(self._rates.event_size, 0.0), self._rates.pooled)
        rows = rows * self.weighted.answered_share
        # A 0/1 metric's score interval needs no least number of rows.
        few = safeguards.few_events(rows, self.answered.pooled_rate()) if self.binary else safeguards.few_rows(rows)
        return np.asarray(few)

    @property
    def pair_events(self) -> Array:
        """For each judged pair, the fewer of its groups' expected events among those who answered."""
        expected = self._corrected.rates.expected_events * self.weighted.answered_share
        return np.asarray(np.minimum(*(expected[..., side] for side in self.contrast.judged)))

    @property
    def carried_by_few(self) -> Array:
        """Which groups' means may rest on a few large values, if no value is negative."""
        sums = self.answered
        rows = self.denominators * divide(self.answered.h, self.answered.hh, 0.0)
        carriers = rows * divide(sums.g**2 * sums.hh, sums.gg * sums.h**2, np.inf).clip(0, 1)
        return np.asarray(safeguards.few_rows(carriers) & (self.weighted.sums.g.min(axis=-1, keepdims=True) >= 0))

    def pass_excess_at(self, tolerance: Tolerance, response_ratio: Array) -> Array:
        """`pass_excess` under other values of `max_response_ratio`, which may add leading axes."""
        return np.asarray(tolerance.excesses(self.judged_under(response_ratio).passing, self._z)[1].max(axis=-1))

    def judged_under(self, response_ratio: Array) -> Pairs:
        return self.judged_pairs.under(self._nonresponse_at(response_ratio))

    def _pair_p_values(self) -> Array:
        p_values = super()._pair_p_values()
        columns = self.columns
        if not self.weighted.has_plain_counts:
            return p_values
        first, second = self.contrast.listed
        apart = self.contrast.against != "overall"
        g, h = (combine(values, columns.weights).round() for values in (columns.sums.g, columns.sums.h))
        all_events = g[..., second] + apart * g[..., first]
        all_rows = h[..., second] + apart * h[..., first]
        smaller = np.minimum(h[..., first], all_rows - h[..., first])
        exact = safeguards.needs_exact_test(smaller, divide(all_events, all_rows, 0.0))
        p_values[exact] = fisher_p_values(
            g[..., first][exact], h[..., first][exact], all_events[exact], all_rows[exact]
        )
        return p_values

    @cached_property
    def _naive_rates(self) -> tuple[Array, Array]:
        return plain_rates(self.columns.sums, self.columns.named)

    def _estimator(self, weighted: Weighted) -> GroupRates:
        return GroupRates(weighted)

    @cached_property
    def _nonresponse(self) -> NonresponseBounds | None:
        return None if self.max_response_ratio == 1 else self._nonresponse_at(np.array(self.max_response_ratio))

    def _nonresponse_at(self, ratio: Array) -> NonresponseBounds:
        weighted = self.weighted
        cells = self.weighted.nonrespondent
        totals = weighted.sums.map(lambda values: total(values * cells)) if cells.any() else None
        if totals and weighted.has_extra_variance:
            totals = _with_noise(totals, total(weighted.extra_variance * cells))
        # Nonresponse can't move everyone's rate, but only if that counts the nonrespondents.
        can_move = np.append(np.ones(len(weighted.groups), bool), totals is None)
        return NonresponseBounds(np.where(can_move, ratio[..., None], 1.0), totals)


def _with_noise(counts: Moments, variance: Array) -> Moments:
    """Noisy counts of events and non-events, kept at 0 or above, with squares that include the noise."""
    events = counts.g.clip(0)
    others = (counts.h - counts.g).clip(0)
    squares = events + variance
    return replace(counts, g=events, h=events + others, gg=squares, gh=squares, hh=squares + others + variance)


def audit(
    mechanism: Mechanism,
    reported: Moments,
    reference: Against = 0,
    *,
    patterns: Array | None = None,
    unreported: Moments | None = None,
    confidence: float = 0.95,
    simultaneous: bool = False,
    max_response_ratio: float = 1.0,
    joint_metrics: int = 1,
) -> Audit:
    """Audit one metric from its sums per report, in the mechanism's order or that of `patterns`.

    `unreported` holds the rows with no report. `joint_metrics` is the number of metrics judged together (2 for
    equalized odds), for the corrections. `audit_tally` does the same with names, several metrics and segments.
    """
    sums = checked(reported)
    reports: list[str | None] = [str(report) for report in range(reported.count.shape[-1])]
    if unreported is not None:
        reports.append(None)
        sums = sums.followed_by(checked(unreported).map(total))
    names = [str(group) for group in range(mechanism.group_count)]
    weighted = with_noise_variance(weigh(mechanism, names, reports, sums, patterns))
    return Audit(
        weighted,
        contrast=Contrast(reference, np.ones(len(names), bool)),
        level=Level(confidence, simultaneous, joint_metrics),
        lack_of_fit=lack_of_fit(weighted),
        max_response_ratio=max_response_ratio,
    )
