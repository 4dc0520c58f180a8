"""Data sets that are computed together must take the same branches."""

from collections.abc import Hashable, Sequence
from math import prod

from .arrays import Array


class MixedBatch(Exception):
    """The data sets need different methods. Those with equal `kinds` can be tried together again."""

    def __init__(self, kinds: Sequence[Hashable]) -> None:
        super().__init__("The data sets of this batch need different methods.")
        self.kinds = kinds


def common_value(values: Array, batch: tuple[int, ...]) -> Array:
    """The values that every data set of the batch has, as one flat array."""
    rows = values.reshape(prod(batch), -1)
    if len(rows) > 1 and (rows != rows[0]).any():
        raise MixedBatch([row.tobytes() for row in rows])
    return rows[0, :]
