"""What the pipeline needs from a source of group information."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from ...definitions.support import Feature
from ..data.tally import MetricName, Tally
from .weighted import Weighted


class Source(ABC):
    """How the groups are known. Nothing that follows asks which source it was."""

    groups: Sequence[str]

    @property
    def features(self) -> frozenset[Feature]:
        """Its entries in the table of what combines."""
        return frozenset()

    @abstractmethod
    def weigh_cells(self, tally: Tally, names: Sequence[str]) -> dict[MetricName, Weighted]:
        """Each metric's sums by cell, with their weights. All leading axes are kept, and other keys are added up.

        `names` has each group's name after any merging. A source that fits its weights to the data may merge the
        groups itself; otherwise the pipeline does.
        """
