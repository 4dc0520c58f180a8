"""Sums with their weights: all that any estimate needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import safeguards
from ..data.moments import Moments
from ..errors import InputError
from ..numerics.arrays import Array, combine, diagonal, identity, joined, read_only
from .mechanism import Mechanism

EVERYONE = "overall"
Tables: TypeAlias = tuple[Array, Array, Array, Array, Callable[[Array, Array], Array]]


class ByOutcome(NamedTuple):
    """What else is needed where a row's weights depend on its outcome, and were fitted to the data."""

    influence: Array
    """The weights to use in a variance."""
    event_square: Array
    """E[Ŵ_a² | A=a] among events."""
    other_square: Array
    identified: Array
    """The groups that the data can tell from the others."""


@dataclass(frozen=True, eq=False)
class Weighted:
    """One metric's sums for each row, and Ŵ[row, group] with E[Ŵ_a | A=b] = (a = b) among those who answer."""

    groups: Sequence[str]
    sums: Moments
    weights: Array
    noise: Array
    """Var(Ŵ_a | A=c), indexed [a, c]."""
    named: Array
    """[row, group]: whether the row's report, taken at face value, stands for the group."""
    nonrespondent: Array
    """Which rows hold people with no report."""
    pair_noise: Callable[[Array, Array], Array]
    """Cov(Ŵ_first[i], Ŵ_second[i] | A=c) for the groups before any merging, indexed [i, c]."""
    response_rates: Array | None = None
    """They cancel from every ratio, so the weights leave them out."""
    by_outcome: ByOutcome | None = None

    @property
    def influence(self) -> Array:
        return self.weights if self.by_outcome is None else self.by_outcome.influence

    @property
    def own_square(self) -> Array:
        """E[Ŵ_a² | A=a]."""
        return 1 + diagonal(self.noise)

    @property
    def sizes(self) -> Array:
        """Each group's estimated number of rows; noise can make it negative."""
        return self.recovered(self.sums.count)

    @property
    def row_sizes(self) -> tuple[Array, Array]:
        """What a share is a share of, and its squares: the sample weights if there are any, and otherwise the rows."""
        sums = self.sums
        return (sums.count, sums.count) if sums.unit_weights or sums.clustered else (sums.h, sums.hh)

    @property
    def weighted_sizes(self) -> Array:
        return self.recovered(self.row_sizes[0])

    @cached_property
    def certain(self) -> bool:
        """Whether every row with a report is known to be in one group."""
        noiseless = self.by_outcome is None and self.sums.count_noise is None and not self.noise.any()
        return noiseless and bool((np.abs(self.weights * (1 - self.weights)) < 5e-13).all())

    @cached_property
    def countable(self) -> bool:
        """Whether each group's events and rows are plain counts, as an exact test needs."""
        sums = self.sums
        whole = sums.binary and sums.unit_weights and not (sums.g % 1).any() and not (sums.h % 1).any()
        return whole and self.certain

    @property
    def has_nonrespondents(self) -> bool:
        """Whether some people gave no report, beyond any noise on their count."""
        noise = 0 if self.sums.count_noise is None else self.sums.count_noise[..., self.nonrespondent].sum()
        return bool(self.sums.count[..., self.nonrespondent].sum() > 2 * np.sqrt(2 * noise))

    def recovered(self, values: Array) -> Array:
        """Unbiased totals for each true group, those who declined included."""
        totals = combine(values, self.weights)
        return totals if self.response_rates is None else totals / self.response_rates

    def refuted_size(self) -> float | None:
        """The number of people that the reports and the response rates imply, if the data's own count refutes it."""
        count, per_row = self.sums.count, self.weights @ (1 / self.answering)
        implied, rows = float(count @ per_row), float(count.sum())
        noise = 0 if self.sums.count_noise is None else 2 * self.sums.count_noise @ (per_row - 1) ** 2
        deviation = (max(float(count @ per_row**2) - implied**2 / rows, 0) + noise) ** 0.5
        return implied if abs(implied - rows) > max(4 * deviation, 1e-3 * rows) else None

    def with_everyone(self) -> "Weighted":
        """Everyone is one more group, with a weight of 1 on every row."""
        ones, fitted = np.ones((len(self.nonrespondent), 1)), self.by_outcome
        return replace(
            self,
            groups=[*self.groups, EVERYONE],
            weights=joined([self.weights, ones]),
            noise=np.pad(self.noise, [(0, 0)] * (self.noise.ndim - 2) + [(0, 1)] * 2),
            named=joined([self.named, ones]),
            by_outcome=fitted
            and ByOutcome(joined([fitted.influence, ones]), *(np.append(one, True) for one in fitted[1:])),
            response_rates=joined([self.answering, np.ones(1)]),
        )

    def at_face_value(self) -> "Weighted":
        """As if each report were the truth."""
        return replace(self, weights=self.named, noise=np.zeros_like(self.noise), by_outcome=None)

    def with_sums(self, sums: Moments) -> "Weighted":
        """The same weights for a table of these rows, whose one new axis comes just before theirs."""
        weights, noise, named = (table[..., None, :, :] for table in (self.weights, self.noise, self.named))
        return replace(self, sums=sums, weights=weights, noise=noise, named=named)

    @property
    def answering(self) -> Array:
        return np.ones(len(self.groups)) if self.response_rates is None else self.response_rates


def weigh(mechanism: Mechanism, groups: Sequence[str], sums: Moments, patterns: Array | None, silent: int) -> Weighted:
    """The rows are the mechanism's reports, or `patterns`, and then `silent` rows of people with no report.

    Only a mechanism with more reports than groups has a choice of weights. They are tuned to a first estimate of
    the groups' masses.
    """
    size, rows = mechanism.group_count, sums.count.shape[-1]
    reports, mass = rows - silent, np.ones(size)
    if reports != (mechanism.report_count if patterns is None else len(patterns)):
        raise InputError("size_mismatch", "The sums need one entry for each of the mechanism's reports.")
    if mechanism.report_count > size:
        weights = mechanism.weights(mass, patterns)
        error = np.sqrt(combine(sums.hh[..., :reports], weights**2))
        mass = safeguards.mass_floor(combine(sums.h[..., :reports], weights), error)
    elif patterns is None and size <= 16 and not np.ndim(mechanism.epsilon):
        return Weighted(groups, sums, *_usual_tables(mechanism, silent))
    return Weighted(groups, sums, *_tables(mechanism, mass, patterns, silent))


@lru_cache(maxsize=256)
def _usual_tables(mechanism: Mechanism, silent: int) -> Tables:
    """Those of a small square mechanism, which do not depend on the data."""
    weights, noise, named, is_silent, pair_noise = _tables(mechanism, np.ones(mechanism.group_count), None, silent)
    return read_only(weights), read_only(noise), read_only(named), read_only(is_silent), pair_noise


def _tables(mechanism: Mechanism, mass: Array, patterns: Array | None, silent: int) -> Tables:
    weights = mechanism.weights(mass, patterns)
    reports, size = weights.shape[-2:]
    every = np.arange(size)
    noise = mechanism.pair_noise(every, every, mass).clip(0)
    named = patterns if patterns is not None else identity(size) if reports == size else np.zeros((reports, size))

    def padded(table: Array) -> Array:
        return np.concatenate([table, np.zeros((*table.shape[:-2], silent, size))], -2)

    is_silent = np.arange(reports + silent) >= reports
    return padded(weights), noise, padded(named), is_silent, partial(mechanism.pair_noise, mass=mass)
