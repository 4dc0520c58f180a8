"""The kinds of outcome, which decide how an interval allows for skew."""

from enum import Enum
from math import inf


class Outcome(Enum):
    """Each value is the range of the metric."""

    BINARY = (0.0, 1.0)
    NONNEGATIVE = (0.0, inf)
    REAL = (-inf, inf)
