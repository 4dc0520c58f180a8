"""Slicing a tally: into strata, or into ranges of time or of a score. Each slice is weighed as any tally is."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..numerics.arrays import Array, sums_before
from .tally import Axis, Tally

_SLICING_KEYS = ("segment", "period", "score")


def along(tally: Tally, key: str, labels: Sequence[Hashable], axis: Axis) -> Tally:
    """With an axis over this key's `labels`. The rows become cells: one for each report, proxy and so on."""
    names = [name for name in tally.keys if name not in _SLICING_KEYS]
    cell_of_row = list(zip(*(tally.keys[name] for name in names), strict=True))
    cells = list(dict.fromkeys(cell_of_row))
    sums = Tally({key: tally.keys[key], "report": cell_of_row}, tally.sums).table(**{key: labels}, report=cells)
    return Tally(dict(zip(names, zip(*cells, strict=True), strict=True)), sums, axes=(*tally.axes, axis))


def pooled(tally: Tally) -> Tally:
    """With any strata added up."""
    if tally.axes[-1:] != ("stratum",):
        return tally
    return _mapped(tally, lambda values: values.sum(axis=-2), tally.axes[:-1])


def batch_shape(tally: Tally) -> tuple[int, ...]:
    return tuple(tally.counts.shape[: -1 - len(tally.axes)])


def data_set_totals(tally: Tally, values: Array) -> Array:
    """For each data set of the batch, the sum of these values over the named axes and the rows."""
    return np.asarray(values.reshape(*batch_shape(tally), -1).sum(axis=-1))


class CumulativeSums:
    """The sums over any ranges of a tally's last named axis. A range's axis takes that one's place."""

    def __init__(self, tally: Tally, axis: Axis) -> None:
        self._before = _mapped(tally, lambda values: sums_before(values, axis=-2), (*tally.axes[:-1], axis))

    def between(self, starts: Array, stops: Array) -> Tally:
        """From each start up to its stop, which is left out."""
        return _mapped(self._before, lambda values: values[..., stops, :] - values[..., starts, :], self._before.axes)


def _mapped(tally: Tally, transform: Callable[[Array], Array], axes: tuple[Axis, ...]) -> Tally:
    return Tally(tally.keys, {metric: sums.map(transform) for metric, sums in tally.sums.items()}, axes=axes)
