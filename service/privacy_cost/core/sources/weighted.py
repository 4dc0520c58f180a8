"""Sums with their weights: all that any estimate needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import safeguards
from ..data.moments import Moments, Outcome, has_unit_weights
from ..errors import InputError
from ..numerics.arrays import Array, combine, diagonal, divide, identity, joined, read_only, total
from ..numerics.batches import common_value
from .mechanism import Mechanism

EVERYONE = "overall"
_Tables: TypeAlias = tuple[Array, Array, Array, Callable[[Array, Array], Array]]


class ByOutcome(NamedTuple):
    """What else is needed where a cell's weights depend on its outcome, and were fitted to the data."""

    influence: Array
    """The weights to use in a variance."""
    event_square: Array
    """E[Ŵ_a² | A=a] among events."""
    other_square: Array
    """The same among non-events."""
    identified: Array
    """The groups whose rates the data identify."""


class Imputation(NamedTuple):
    """The weights are `imputed` + u·`corrections`, where u is the people over the sum of `inverse_probability`."""

    imputed: Array
    corrections: Array
    inverse_probability: Array
    """How many people each cell's answer stands for, before allowing for nonresponse; 0 where there is none."""


@dataclass(frozen=True, eq=False)
class Weighted:
    """One metric's sums for each cell, and Ŵ[cell, group] with E[Ŵ_a | A=b] = (a = b) among the respondents."""

    groups: Sequence[str]
    cells: Mapping[str, Sequence[Any]]
    """Each cell's keys. Its `report` is None for nonrespondents."""
    sums: Moments
    weights: Array
    noise: Array
    """Var(Ŵ_a | A=c), indexed [a, c]."""
    named: Array
    """[cell, group]: whether the cell's report, taken at face value, stands for the group."""
    pair_noise: Callable[[Array, Array], Array]
    """Cov(Ŵ_first[i], Ŵ_second[i] | A=c) for the groups before any merging, indexed [i, c]."""
    response_rates: Array | None = None
    """They cancel from every ratio, so the weights leave them out."""
    extra_variance: Array = field(default_factory=partial(np.zeros, 1))
    """The variance of each cell's events, and again of its non-events, beyond that of sampling."""
    by_outcome: ByOutcome | None = None
    guessed_sizes: Array | None = None
    """Where nobody has answered, what the source guesses of the groups' sizes."""
    before_merging: "Weighted | None" = None
    random_pick: Array | None = None
    """The expected weights of a cell's people, had they picked a group at random. By default each is as likely."""
    alternative: "Weighted | None" = None
    """The same under another assumption, which the data can't rule out. An interval spans both."""
    people_per_row: Array | None = None
    """What each cell's weights add up to in expectation, unless that is 1 for a respondent and 0 for anyone else."""
    imputation: Imputation | None = None

    @property
    def unmerged(self) -> "Weighted":
        """The source's own groups, with the weights of their reports alone."""
        return self.before_merging or self

    @cached_property
    def nonrespondent(self) -> Array:
        """Which cells hold people with no report."""
        return np.array([report is None for report in self.cells["report"]])

    @property
    def represented(self) -> Array:
        """How many people one row of each cell stands for."""
        return 1.0 * ~self.nonrespondent if self.people_per_row is None else self.people_per_row

    @property
    def answered_share(self) -> Array:
        """Of the people whom the weights stand for, the share who answered."""
        if self.people_per_row is None:
            return np.ones(1)
        return divide(total(self.sums.h * ~self.nonrespondent), total(self.sums.h * self.people_per_row), 0.0)

    @property
    def influence(self) -> Array:
        return self.weights if self.by_outcome is None else self.by_outcome.influence

    @property
    def picked_at_random(self) -> Array:
        if self.random_pick is not None:
            return self.random_pick
        # Without noise, a group that nobody gave was not on offer.
        offered = (self.sizes > 0) | (not self.groups_are_known)
        return np.asarray(~self.nonrespondent[:, None] * divide(offered, total(1.0 * offered), 0.0)[..., None, :])

    @property
    def own_square(self) -> Array:
        """E[Ŵ_a² | A=a]."""
        return 1 + diagonal(self.noise)

    @property
    def group_response_rates(self) -> Array:
        return np.ones(len(self.groups)) if self.response_rates is None else self.response_rates

    @property
    def sizes(self) -> Array:
        """Each group's estimated number of rows; noise can make it negative."""
        return self.recovered(self.sums.count)

    @property
    def row_sizes(self) -> tuple[Array, Array]:
        """What a share is a share of, and its squares: the sample weights if there are any, and otherwise the rows."""
        sums = self.sums
        return (sums.h, sums.hh) if sums.has_sample_weights else (sums.count, sums.count)

    @property
    def weighted_sizes(self) -> Array:
        return self.recovered(self.row_sizes[0])

    @property
    def count_variance(self) -> Array:
        """That of any noise on each cell's count."""
        return self.sums.noisy_counts * self.extra_variance

    @cached_property
    def has_extra_variance(self) -> bool:
        return bool(self.extra_variance.any())

    @cached_property
    def groups_are_known(self) -> bool:
        """Whether every respondent is known to be in one group."""
        return bool(self._tables_with_known_groups.all())

    @cached_property
    def has_plain_counts(self) -> bool:
        """Whether each group's events and rows are plain counts, as an exact test needs."""
        return self.groups_are_known and self.sums.unit_weights and bool(self._tables_of_whole_counts.all())

    def require_one_method(self, batch: tuple[int, ...]) -> None:
        """Those properties choose among methods, so a batch equals a loop only if its data sets agree in them."""
        if batch not in ((), (1,)):
            for flags in (has_unit_weights(self.sums), self._tables_with_known_groups, self._tables_of_whole_counts):
                by_data_set = np.broadcast_to(flags, self.sums.g.shape[:-1]).reshape(*batch, -1)
                common_value(np.asarray(by_data_set.all(axis=-1)), batch)

    def recovered(self, values: Array) -> Array:
        """Unbiased totals for each true group, its nonrespondents included."""
        totals = combine(values, self.weights)
        return totals if self.response_rates is None else totals / self.response_rates

    def with_everyone(self) -> "Weighted":
        """Everyone is one more group, with a weight of 1 on every cell."""
        ones = np.ones((len(self.nonrespondent), 1))
        by_outcome = self.by_outcome
        if by_outcome:
            by_outcome = ByOutcome(
                influence=joined([by_outcome.influence, ones]),
                event_square=joined([by_outcome.event_square, np.ones(1)]),
                other_square=joined([by_outcome.other_square, np.ones(1)]),
                identified=joined([by_outcome.identified, np.ones(1, bool)]),
            )
        return replace(
            self,
            groups=[*self.groups, EVERYONE],
            weights=joined([self.weights, ones]),
            noise=np.pad(self.noise, [(0, 0)] * (self.noise.ndim - 2) + [(0, 1)] * 2),
            named=joined([self.named, ones]),
            by_outcome=by_outcome,
            response_rates=joined([self.group_response_rates, np.ones(1)]),
        )

    def at_face_value(self) -> "Weighted":
        """As if each report were the truth."""
        return replace(self, weights=self.named, noise=np.zeros_like(self.noise), by_outcome=None, people_per_row=None)

    def in_strata(self, sums: Moments, by_report: Moments | None = None) -> "Weighted":
        """The same weights for a table of these cells, whose one new axis comes just before theirs.

        `by_report` is the same table with a cell for each report, if these cells are finer.
        """

        def in_each_stratum(table: Array) -> Array:
            return table[..., None, :, :]

        imputation = self.imputation
        if imputation:
            imputation = imputation._replace(
                imputed=in_each_stratum(imputation.imputed), corrections=in_each_stratum(imputation.corrections)
            )
        return replace(
            self,
            sums=sums,
            weights=in_each_stratum(self.weights),
            noise=in_each_stratum(self.noise),
            named=in_each_stratum(self.named),
            random_pick=in_each_stratum(self.picked_at_random),
            response_rates=None if self.response_rates is None else self.response_rates[..., None, :],
            before_merging=self.before_merging.in_strata(by_report or sums) if self.before_merging else None,
            imputation=imputation,
        )

    def for_part(self, sums: Moments, extra_variance: Array) -> "Weighted":
        """These weights for some of the rows, such as one period's, which may be too few to fit their own.

        An imputation is corrected by the part's own answers alone. The part then counts in proportion to how often its
        people answered, as if that were a sample weight.
        """
        parts = self.imputation
        if parts is None:
            return replace(self, sums=sums, extra_variance=extra_variance)
        response = divide(total(sums.count * parts.inverse_probability), total(sums.count), 0.0)
        squares = {name: getattr(sums, name) * response**2 for name in ("gg", "gh", "hh")}
        return replace(
            self,
            sums=replace(sums, g=sums.g * response, h=sums.h * response, **squares),
            weights=parts.imputed + divide(parts.corrections, response[..., None], 0.0),
        )

    @property
    def _tables_with_known_groups(self) -> Array:
        if self.by_outcome is not None or self.has_extra_variance:
            return np.array(False)
        zero_or_one = np.abs(self.weights * (1 - self.weights)) < 5e-13
        return np.asarray(~self.noise.any(axis=(-2, -1)) & zero_or_one.all(axis=(-2, -1)))

    @property
    def _tables_of_whole_counts(self) -> Array:
        return np.asarray((self.sums.kind is Outcome.BINARY) & ~(self.sums.g % 1 + self.sums.h % 1).any(axis=-1))


def weigh(
    mechanism: Mechanism, groups: Sequence[str], reports: Sequence[str | None], sums: Moments, patterns: Array | None
) -> Weighted:
    """The cells are the mechanism's reports, or `patterns`, and then perhaps one of nonrespondents.

    Only a mechanism with more reports than groups has a choice of weights. They are tuned to a first estimate of
    the groups' masses.
    """
    size = mechanism.group_count
    nonrespondent_cells = reports.count(None)
    cells = {"report": reports}
    given = sums.count.shape[-1] - nonrespondent_cells
    mass = np.ones(size)
    if given != (mechanism.report_count if patterns is None else len(patterns)):
        raise InputError("size_mismatch", "The sums need one entry for each of the mechanism's reports.")
    if mechanism.report_count > size:
        weights = mechanism.weights(mass, patterns)
        error = np.sqrt(combine(sums.hh[..., :given], weights**2))
        mass = safeguards.mass_floor(combine(sums.h[..., :given], weights), error)
    elif patterns is None and size <= 16 and not np.ndim(mechanism.epsilon):
        return Weighted(groups, cells, sums, *_cached_tables(mechanism, nonrespondent_cells))
    return Weighted(groups, cells, sums, *_tables(mechanism, mass, patterns, nonrespondent_cells))


@lru_cache(maxsize=256)
def _cached_tables(mechanism: Mechanism, nonrespondent_cells: int) -> _Tables:
    """Those of a small square mechanism, which do not depend on the data."""
    weights, noise, named, pair_noise = _tables(mechanism, np.ones(mechanism.group_count), None, nonrespondent_cells)
    return read_only(weights), read_only(noise), read_only(named), pair_noise


def _tables(mechanism: Mechanism, mass: Array, patterns: Array | None, nonrespondent_cells: int) -> _Tables:
    weights = mechanism.weights(mass, patterns)
    reports, size = weights.shape[-2:]
    every = np.arange(size)
    noise = mechanism.pair_noise(every, every, mass).clip(0)
    named = patterns
    if named is None:
        named = identity(size) if reports == size else np.zeros((reports, size))

    def padded(table: Array) -> Array:
        return np.concatenate([table, np.zeros((*table.shape[:-2], nonrespondent_cells, size))], -2)

    return padded(weights), noise, padded(named), partial(mechanism.pair_noise, mass=mass)
