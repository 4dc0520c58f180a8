"""Evenly spread stand-ins for normal draws. They are the same on every machine, so an answer repeats."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from .arrays import Array, read_only

_POINTS = 8192


@lru_cache(maxsize=4)
def normal_points(dimensions: int) -> Array:
    """A Kronecker sequence, whose steps are the square roots of the primes."""
    primes = [n for n in range(2, 8 * dimensions + 2) if all(n % factor for factor in range(2, n))][:dimensions]
    return read_only(ndtri(np.outer(np.arange(_POINTS) + 0.5, np.sqrt(primes)) % 1))
