"""Validated sums over named keys."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ...definitions.metrics import CELLS, RATES, rate_names
from ..errors import InputError
from ..numerics.arrays import Array
from .moments import Moments
from .validation import checked, looks_binary

MetricName: TypeAlias = str | None
"""None where the sums do not say what they measure."""
Axis: TypeAlias = Literal["stratum", "time", "threshold"]
"""Strata are disjoint parts of one data set. Along the other two, each entry is audited as a data set of its own."""
Value = TypeVar("Value")


def first_metric(by_metric: Mapping[MetricName, Value]) -> Value:
    """For what all the metrics have in common."""
    return next(iter(by_metric.values()))


@dataclass(frozen=True, eq=False)
class Tally:
    """For each metric, the sums of every row. `keys` says what each row is: always its `report`, which is None for
    people who gave none, and perhaps its `segment`, `period` or `score`. Rows with the same keys add up.

    The sums' last axis runs over the rows. `axes` names those just before it, and any before them are a batch.
    """

    keys: Mapping[str, Sequence[Any]]
    sums: Mapping[MetricName, Moments]
    axes: tuple[Axis, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        lengths = {len(labels) for labels in self.keys.values()} | {sums.g.shape[-1] for sums in self.sums.values()}
        if "report" not in self.keys or len(lengths) > 1 or not self.sums:
            raise InputError("size_mismatch", "A tally needs a `report`, and every other key and sum, for each row.")

    @classmethod
    def from_moments(cls, sums: Moments, infer_binary: bool = False, /, **keys: Sequence[Any]) -> Self:
        """One metric. With `infer_binary`, whether it is 0/1 is read off the sums."""
        tally = cls(keys, {None: replace(sums, binary=bool(looks_binary(sums).all())) if infer_binary else sums})
        return replace(tally, sums={None: checked(tally.sums[None], keys["report"])})

    @classmethod
    def from_confusion(cls, counts: ArrayLike, metrics: str | Sequence[str], **keys: Sequence[Any]) -> Self:
        """`counts` has tp, fp, fn and tn for each row."""
        table = np.asarray(counts, float)
        names = known_rates(metrics)
        if table.shape[-1:] != (len(CELLS),) or not (np.isfinite(table) & (table >= 0)).all():
            raise InputError("impossible_sums", "Give four counts of at least 0 for each row: tp, fp, fn and tn.")
        return cls(keys, {name: confusion_moments(name, table, table, table.sum(axis=-1)) for name in names})

    def __add__(self, other: "Tally") -> "Tally":
        if self.keys.keys() != other.keys.keys() or self._metrics != other._metrics:
            raise InputError("size_mismatch", "Only tallies with the same keys and metrics add up.")
        keys = {key: [*labels, *other.keys[key]] for key, labels in self.keys.items()}
        return replace(
            self, keys=keys, sums={name: own.followed_by(other.sums[name]) for name, own in self.sums.items()}
        )

    @property
    def counts(self) -> Array:
        return first_metric(self.sums).count

    def labels(self, key: str) -> list[Any]:
        """The key's distinct values, in the order in which they first appear."""
        if key not in self.keys:
            raise InputError("unknown_key", "The tally has no `{key}`.", key=key)
        return list(dict.fromkeys(self.keys[key]))

    def where(self, **wanted: Hashable) -> "Tally":
        """The rows whose keys have these values."""
        matches = [[label == value for label in self.keys[key]] for key, value in wanted.items()]
        rows = np.flatnonzero(np.all(matches, axis=0)).tolist()
        keys = {key: [labels[row] for row in rows] for key, labels in self.keys.items()}
        sums = {metric: one.map(lambda values: values[..., rows]) for metric, one in self.sums.items()}
        return replace(self, keys=keys, sums=sums)

    def table(self, **axes: Sequence[Hashable]) -> dict[MetricName, Moments]:
        """The sums with an axis for each of these keys, along these labels. Other keys are added up."""
        if len(axes) == 1 and all(list(labels) == list(self.keys[key]) for key, labels in axes.items()):
            return dict(self.sums)
        shape = [len(labels) for labels in axes.values()]
        cells = np.ravel_multi_index([self._positions(key, labels) for key, labels in axes.items()], shape)

        def laid_out(values: Array) -> Array:
            table = np.zeros((int(np.prod(shape)), *values.shape[:-1]))
            np.add.at(table, cells, np.moveaxis(values, -1, 0))
            return np.moveaxis(table, 0, -1).reshape(*values.shape[:-1], *shape)

        return {metric: sums.map(laid_out) for metric, sums in self.sums.items()}

    @property
    def _metrics(self) -> dict[MetricName, bool]:
        return {metric: sums.binary for metric, sums in self.sums.items()}

    def _positions(self, key: str, labels: Sequence[Hashable]) -> Array:
        position = {label: index for index, label in enumerate(labels)}
        return np.array([position[label] for label in self.keys[key]], int)


def known_rates(metrics: str | Sequence[str]) -> list[str]:
    names = [rate for metric in ([metrics] if isinstance(metrics, str) else metrics) for rate in rate_names(metric)]
    unknown = [name for name in names if name not in RATES]
    if unknown:
        template = "Unknown metric '{metric}'. Choose among {metrics}."
        raise InputError("unknown_metric", template, metric=unknown[0], metrics=", ".join(RATES))
    return names


def confusion_moments(rate: str, weights: Array, squares: Array, rows: Array) -> Moments:
    """`weights` and `squares` have, for tp, fp, fn and tn, the sums of the sample weights and of their squares."""
    g, h = multiples(rate)
    gg = squares @ (g * g)
    return Moments(rows, weights @ g, weights @ h, gg, squares @ (h * h), gg, binary=True, event_weight=int(g.max()))


@cache
def multiples(rate: str) -> Array:
    """How many times each cell is among the rate's events, and among those that it counts."""
    return np.array([[cells.count(cell) for cell in CELLS] for cells in RATES[rate]], float)
