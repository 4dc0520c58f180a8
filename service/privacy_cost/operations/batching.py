"""The one batcher. Most of a small request's time is numpy's overhead per call, which a stack of them pays once.

A single request is a batch of one, so the two can't give different answers.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from ..core.numerics.batches import MixedBatch
from .problems import Refusal
from .refusals import REFUSED, as_refusal

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batch(Generic[Item]):
    """Items by their positions, on their way through the steps of a route. One that is refused drops out alone."""

    def __init__(self, items: dict[int, Item], refusals: dict[int, Refusal] | None = None) -> None:
        self.items = items
        self.refusals = {} if refusals is None else refusals

    @classmethod
    def of(cls, item: Item) -> "Batch[Item]":
        return cls({0: item})

    def only(self) -> Item:
        return self.all()[0]

    def all(self) -> list[Item]:
        """In order, where one refusal is a refusal of the whole."""
        for refusal in self.refusals.values():
            raise refusal
        return [self.items[position] for position in sorted(self.items)]

    def map(self, step: Callable[[Item], Result]) -> "Batch[Result]":
        results = {}
        for position, item in self.items.items():
            try:
                results[position] = step(item)
            except REFUSED as error:
                self.refusals[position] = as_refusal(error)
        return Batch(results, self.refusals)

    def map_alike(
        self, shape: Callable[[Item], Hashable], step: Callable[[Sequence[Item]], Sequence[Result]]
    ) -> "Batch[Result]":
        """`step` gets the items of one `shape`, which differ only in their numbers, and gives a result for each."""
        positions = list(self.items)
        results = dict[int, Result]()
        pending = _grouped(positions, map(shape, self.items.values())) if len(positions) != 1 else [positions]
        while pending:
            positions = pending.pop()
            try:
                results.update(zip(positions, step([self.items[position] for position in positions]), strict=True))
            except MixedBatch as mixed:
                pending += _grouped(positions, mixed.kinds)
            except REFUSED as error:
                if len(positions) == 1:
                    self.refusals[positions[0]] = as_refusal(error)
                else:  # Halving finds the items at fault, and keeps most of the others together.
                    pending += [positions[: len(positions) // 2], positions[len(positions) // 2 :]]
        return Batch(results, self.refusals)


def _grouped(positions: Sequence[int], kinds: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for position, kind in zip(positions, kinds, strict=True):
        groups[kind].append(position)
    return list(groups.values())
