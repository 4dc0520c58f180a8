"""A regression tree on the controls, whose leaves are one more factor to adjust for."""

from typing import NamedTuple


class Split(NamedTuple):
    """A child of at least 0 is another split. Any other is the leaf at ~child."""

    feature: int
    """The position of a control, or after those the index."""
    threshold: float
    at_most: int
    above: int


class Tree(NamedTuple):
    slopes: tuple[float, ...]
    """The index is the controls times these."""
    splits: tuple[Split, ...]
    """The first is the root."""
    leaves: tuple[str, ...]
    """Each is named by its rules."""

    def case(self, features: list[str], node: int = 0) -> str:
        """The position of a row's leaf, in SQL."""
        if node < 0:
            return str(~node)
        split = self.splits[node]
        return (
            f"CASE WHEN {features[split.feature]} <= {split.threshold:.17e} THEN {self.case(features, split.at_most)}"
            f" ELSE {self.case(features, split.above)} END"
        )
