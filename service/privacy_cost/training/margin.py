"""How far inside the tolerance a fit must hold the corrected gaps, for the true ones to be within it."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from ..core.numerics.arrays import Array
from ..core.numerics.rounding import rounded_up
from .errors import TrainingError


def margin_for(room: float, standard_errors: Array, confidence: float, rows: int) -> float:
    """`room` is how far the tolerance is from equality, and there is a standard error for each pair and rate.

    Any of those gaps may sit on its bound, and may then miss on either side. All these chances together must be within
    what `confidence` allows. With one gap and ample room, the margin is z standard errors.
    """
    if not 0.5 <= confidence < 1:
        raise TrainingError("`confidence` must be at least 0.5 and below 1.")
    errors = np.maximum(standard_errors.ravel(), 1e-12 * room)

    def excess_chance(margin: float, more_rows: float = 1.0) -> float:
        """That of a miss, beyond what is allowed, with so many times the rows."""
        spreads = errors / math.sqrt(more_rows)
        misses = ndtr(-margin / spreads) + ndtr((margin - 2 * room) / spreads)
        return float(misses.sum() - (1 - confidence))

    if excess_chance(room) > 0:
        growth = brentq(lambda log: excess_chance(room, math.exp(log)), 0, 200)
        raise too_few_rows(rows, rows * math.exp(growth))
    return 0.0 if excess_chance(0) <= 0 else float(brentq(excess_chance, 0, room, xtol=1e-12 * room))


def too_few_rows(rows: int, needed: float) -> TrainingError:
    enough = int(rounded_up(math.ceil(needed), 2))
    error = TrainingError(
        "{rows:,} rows are too few: under this mechanism, a gap is less certain than the tolerance allows. It takes "
        "about {needed:,} rows, a larger ε, a wider tolerance or fewer groups.",
        rows=rows,
        needed=enough,
    )
    error.rows_needed = enough
    return error
