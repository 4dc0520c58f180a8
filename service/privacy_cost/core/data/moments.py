"""The six sums per row of an aggregated table, which are enough for every answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..numerics.arrays import Array, divide, joined, total


class Outcome(Enum):
    """Each value is the range of the metric."""

    BINARY = (0.0, 1.0)
    NONNEGATIVE = (0.0, inf)
    REAL = (-inf, inf)


@dataclass(frozen=True, eq=False)
class Moments:
    """Σ1, Σg, Σh, Σg², Σh² and Σgh for each group or report.

    `binary` says that g and h were 0/1 before any weighting. It and `nonnegative` are read through `kind`.
    """

    count: Array
    g: Array
    h: Array
    gg: Array
    hh: Array
    gh: Array
    binary: bool = False
    nonnegative: bool = False
    """No row's g is below 0."""
    clustered: bool = False
    """Each of `count` is a person whose rows were added up, so a 0/1 metric's g can be anywhere from 0 to h."""

    count_noise: Array | None = None
    """The variance of the noise that was added to each row's events, and again to its non-events. It adds up with the
    rows, and only the `NoisyCounts` source reads it."""
    fourth_powers: tuple[Array, ...] = ()
    """Σg⁴, Σg³h, Σg²h², Σgh³ and Σh⁴, if they are known. They show heavy tails. A 0/1 metric needs only the last."""
    event_weight: int = 1
    """How many times the metric counts an event, in both g and h. The F1 score counts a true positive twice."""
    logarithms: bool = False
    """The values are logarithms, so a ratio is of geometric means: e to the power of the gap."""
    cross_products: tuple[Array, ...] = ()
    """With controls: the upper triangle of Σh·zzᵀ, where z is their terms and then the outcome, and then of Σh²·zzᵀ."""
    noisy_counts: int = 2
    """With `count_noise`: how many counts, each with that noise, add up to `count`."""
    fractional: bool = False
    """Each of a person's m rows counts as 1/m of a person."""

    @classmethod
    def from_noisy_counts(cls, events: ArrayLike, others: ArrayLike, deviation: float) -> Self:
        """A 0/1 metric whose counts each had noise with this standard deviation added, and so may be negative."""
        g = np.asarray(events, float)
        h = np.add(events, others, dtype=float)
        if not (np.isfinite(h).all() and 0 <= deviation < np.inf):
            raise InputError("impossible_sums", "The counts must be finite, and the noise's deviation at least 0.")
        noise = np.full(h.shape, float(deviation) ** 2)
        return cls(h, g, h, g, h, g, binary=True, count_noise=noise) if deviation else cls.from_counts(g, h)

    @classmethod
    def from_counts(cls, events: ArrayLike, eligible: ArrayLike, count: ArrayLike | None = None) -> Self:
        """A 0/1 metric: `events` out of `eligible` rows, in a group of `count` rows."""
        g = np.asarray(events, float)
        h = np.asarray(eligible, float)
        rows = h if count is None else np.asarray(count, float)
        if not np.all((g >= 0) & (g <= h) & (h <= rows)):
            raise InputError("impossible_sums", "Counts must satisfy 0 ≤ events ≤ eligible ≤ count.")
        rows, g, h = np.broadcast_arrays(rows, g, h)
        return cls(rows, g, h, g, h, g, binary=True)

    @property
    def kind(self) -> Outcome:
        if self.binary:
            return Outcome.BINARY
        return Outcome.NONNEGATIVE if self.nonnegative else Outcome.REAL

    @property
    def sums(self) -> tuple[Array, ...]:
        return self.count, self.g, self.h, self.gg, self.hh, self.gh

    def map(self, transform: Callable[[Array], Array]) -> "Moments":
        """The same transform of every sum."""
        return replace(
            self,
            count=transform(self.count),
            g=transform(self.g),
            h=transform(self.h),
            gg=transform(self.gg),
            hh=transform(self.hh),
            gh=transform(self.gh),
            count_noise=None if self.count_noise is None else transform(self.count_noise),
            fourth_powers=tuple(map(transform, self.fourth_powers)),
            cross_products=tuple(map(transform, self.cross_products)),
        )

    def followed_by(self, other: "Moments") -> "Moments":
        """These rows and then the other's, which are of the same metric."""
        count, g, h, gg, hh, gh = map(joined, zip(self.sums, other.sums, strict=True))
        noises = [np.zeros_like(part.h) if part.count_noise is None else part.count_noise for part in (self, other)]
        noise = None if self.count_noise is None and other.count_noise is None else joined(noises)
        fourth = tuple(map(joined, zip(self.fourth_powers, other.fourth_powers, strict=False)))
        products = tuple(map(joined, zip(self.cross_products, other.cross_products, strict=False)))
        further: dict[str, Any] = {"count_noise": noise, "fourth_powers": fourth, "cross_products": products}
        return replace(self, count=count, g=g, h=h, gg=gg, hh=hh, gh=gh, **further)

    @cached_property
    def unit_weights(self) -> bool:
        """Whether every h was 0 or 1."""
        return bool(has_unit_weights(self).all())

    @property
    def has_sample_weights(self) -> bool:
        return not (self.unit_weights or self.clustered or self.event_weight > 1)

    def dispersion(self) -> Array:
        """A 0/1 metric's variance over the most that it can be: below 1 only where a person's outcomes differ."""
        rate = self.pooled_rate()
        mixed = divide(total(self.gh - self.gg), rate * (1 - rate) * total(self.hh), 0.0)
        dispersion: Array = 1 - mixed.clip(0, 1)
        return dispersion

    def pooled_rate(self) -> Array:
        """κ = Σg / Σh, with the last axis kept."""
        return divide(total(self.g), total(self.h), 0.0)

    def squares_around(self, rate: Array) -> Array:
        """Σ(g − rate · h)²."""
        squares: Array = self.gg - 2 * rate * self.gh + rate**2 * self.hh
        return squares


def has_unit_weights(sums: Moments) -> Array:
    """For each table of a batch: whether every h was 0 or 1."""
    return np.asarray((sums.h == sums.hh).all(axis=-1))


def loses_precision(sums: Moments) -> Array:
    """Whether the values are so large beside their spread that the centred squares keep few digits."""
    if sums.kind is Outcome.BINARY:
        return np.zeros(sums.g.shape[:-1], bool)
    centred = np.abs(sums.gg - divide(sums.g * sums.g, sums.count, 0.0)).sum(axis=-1)
    return np.asarray((centred > 0) & (centred < 1e-10 * sums.gg.sum(axis=-1)))


def standard_deviation(sums: Moments) -> Array:
    """Of g / h over all the rows. It is 0 where it is lost in rounding."""
    squares = sums.squares_around(sums.pooled_rate()).sum(axis=-1)
    squares = np.where(squares > 1e-14 * sums.gg.sum(axis=-1), squares, 0.0)
    return np.asarray(np.sqrt(divide(squares, sums.hh.sum(axis=-1), 0.0).clip(0)))


def typical_value(sums: Moments) -> Array:
    """The root mean square of g / h."""
    return np.asarray(np.sqrt(divide(sums.gg.sum(axis=-1), sums.hh.sum(axis=-1), 0.0).clip(0)))
