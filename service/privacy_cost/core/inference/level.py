"""How sure a statement must be, and what making many at once costs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from ..errors import InputError
from ..numerics.arrays import Array


@dataclass(frozen=True)
class Level:
    """Two-sided, with Bonferroni's correction. `joint` counts the audits, of metrics or segments, judged together."""

    confidence: float = 0.95
    simultaneous: bool = False
    joint: int = 1

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise InputError("out_of_range", "The confidence must be above 0 and below 1.")

    @property
    def alpha(self) -> float:
        """For one audit's test that all rates are equal."""
        return (1 - self.confidence) / self.joint

    def family(self, statements: int) -> int:
        """How many intervals must hold at once."""
        return statements * self.joint if self.simultaneous else 1

    def z(self, statements: int, rivals: int = 1) -> float:
        """For the intervals that are shown, and for a pass, which needs every one of them and so no correction.

        A limit that is the least of several `rivals` is corrected for those.
        """
        return self._critical(self.family(statements) * rivals)

    def fail_z(self, pairs: int) -> float:
        """A fail needs only one pair, so it is always corrected."""
        return self._critical(pairs * self.joint)

    def _critical(self, comparisons: int) -> float:
        return float(-ndtri((1 - self.confidence) / (2 * comparisons)))


def confidence_at(z: float | Array) -> Array:
    return np.asarray(np.round(1 - 2 * ndtr(-z), 14))
