"""Finished arrays as plain numbers, for one data set at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_ARRAYS = (np.ndarray, np.generic)


def unstacked(figures: Any, count: int) -> list[Any]:
    """The same dictionaries and named tuples for each entry of the arrays' first axis. What is no array is shared."""
    if isinstance(figures, _ARRAYS):
        values: list[Any] = _plain(figures)
        return values if figures.ndim else [values] * count
    if isinstance(figures, dict) and figures:
        rows = zip(*[unstacked(value, count) for value in figures.values()], strict=True)
        return [dict(zip(figures, row, strict=True)) for row in rows]
    if hasattr(figures, "_make"):
        return list(map(figures._make, zip(*[unstacked(value, count) for value in figures], strict=True)))
    return [figures] * count


def unstacked_together(figures: Sequence[Any], count: int) -> list[tuple[Any, ...]]:
    """For each data set, its part of each of these."""
    return list(zip(*(unstacked(part, count) for part in figures), strict=True))


def plain_columns(columns: dict[str, Any]) -> dict[str, Any]:
    """Of arrays that have no batch axis."""
    return {name: None if column is None else _plain(column) for name, column in columns.items()}


def _plain(array: Any) -> Any:
    """What is masked or infinite becomes None."""
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.inf, np.asarray(array))
    if array.dtype.kind == "f" and np.count_nonzero(np.isinf(array)):
        array = np.where(np.isinf(array), np.array(None), array)
    return array.tolist()
