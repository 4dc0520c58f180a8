"""Slicing a tally: into strata, or into ranges of time or of a score. Each slice is weighed as any tally is."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..numerics.arrays import Array, sums_before
from .tally import Axis, Tally

_SLICING_KEYS = ("segment", "stratum", "leaf", "period", "score")


def along(tally: Tally, key: str, labels: Sequence[Hashable], axis: Axis) -> Tally:
    """With an axis over this key's `labels`. The rows become cells: one for each report, proxy and so on."""
    return along_each(tally, {key: labels}, [axis])


def along_each(tally: Tally, labels: Mapping[str, Sequence[Hashable]], axes: Sequence[Axis]) -> Tally:
    """With one of the `axes` for each key."""
    names = [name for name in tally.keys if name not in _SLICING_KEYS]
    cell_of_row = list(zip(*(tally.keys[name] for name in names), strict=True))
    cells = list(dict.fromkeys(cell_of_row))
    slicing_keys = {key: tally.keys[key] for key in labels}
    by_cell = Tally(slicing_keys | {"report": cell_of_row}, tally.sums)
    cell_keys = dict(zip(names, zip(*cells, strict=True), strict=True))
    return Tally(cell_keys, by_cell.table(**labels, report=cells), axes=(*tally.axes, *axes))


def in_strata(tally: Tally, *keys: str) -> Tally:
    """With an axis of strata for each of these keys. One that the tally lacks has a single stratum."""
    unnamed = dict.fromkeys(keys, [""] * len(tally.keys["report"]))
    completed = replace(tally, keys={**unnamed, **tally.keys})
    return along_each(completed, {key: completed.labels(key) for key in keys}, ["stratum"] * len(keys))


def one_stratum(tally: Tally, position: int) -> Tally:
    """Of a tally with no batch, whose first axis runs over the strata."""
    return _mapped(tally, lambda values: values[position], tally.axes[1:])


def pooled(tally: Tally, kept: int = 0) -> Tally:
    """With any strata added up, but for those along the first `kept` axes."""
    if tally.axes[kept:][-1:] != ("stratum",):
        return tally
    return pooled(_mapped(tally, lambda values: values.sum(axis=-2), tally.axes[:-1]), kept)


def as_batch(tally: Tally) -> Tally:
    """A batch of this one data set."""
    return _mapped(tally, lambda values: values[None], tally.axes)


def batch_shape(tally: Tally) -> tuple[int, ...]:
    return tuple(tally.counts.shape[: -1 - len(tally.axes)])


def data_set_totals(tally: Tally, values: Array) -> Array:
    """For each data set of the batch, the sum of these values over the named axes and the rows."""
    return np.asarray(values.reshape(*batch_shape(tally), -1).sum(axis=-1))


class CumulativeSums:
    """The sums over any ranges of a tally's first named axis. A range's axis takes that one's place."""

    def __init__(self, tally: Tally, axis: Axis) -> None:
        self._position = -1 - len(tally.axes)
        self._before = _mapped(tally, lambda values: sums_before(values, self._position), (axis, *tally.axes[1:]))

    def between(self, starts: Array, stops: Array) -> Tally:
        """From each start up to its stop, which is left out."""
        before = self._before
        position = self._position
        return _mapped(before, lambda values: values.take(stops, position) - values.take(starts, position), before.axes)


def _mapped(tally: Tally, transform: Callable[[Array], Array], axes: tuple[Axis, ...]) -> Tally:
    return Tally(tally.keys, {metric: sums.map(transform) for metric, sums in tally.sums.items()}, axes=axes)
