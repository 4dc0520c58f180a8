"""Cell suppression: which published sums to withhold, so that none of few people follows from the rest.

A part is a set of people that no sum splits. Whatever is a linear combination of the published sums is known.
"""

from itertools import combinations

import numpy as np

from ..numerics.arrays import Array

FEWEST_PEOPLE = 5
_MOST_PARTS_TO_COMBINE = 16
_ROUNDING = 1e-9


def is_small(people: float) -> bool:
    return 0 < people < FEWEST_PEOPLE


def suppressed(sums: Array, people: Array, withheld: Array, reluctance: Array) -> Array:
    """`sums` says which parts each sum holds, and `people` how large each part is. Gives the sums to withhold: those
    that are `withheld` already, the small ones, and further ones in the order of `reluctance`."""
    sums = sums[:, people > 0] * 1.0
    people = people[people > 0]
    sizes = sums @ people
    withheld = withheld | ((sizes > 0) & (sizes < FEWEST_PEOPLE))
    exposed = _exposed(sums[~withheld], people)
    while exposed is not None:
        shown = np.flatnonzero(~withheld)
        coefficients = np.linalg.lstsq(sums[shown].T, exposed, rcond=None)[0]
        involved = shown[np.abs(coefficients) > _ROUNDING]
        withheld[involved[reluctance[involved].argmin()]] = True
        exposed = _exposed(sums[~withheld], people)
    return np.asarray(withheld)


def _exposed(shown: Array, people: Array) -> Array | None:
    """A combination of parts that holds few people and follows from the shown sums, if there is one."""
    small = np.flatnonzero(people < FEWEST_PEOPLE)
    if not (small.size and shown.size):
        return None
    unknown = _null_space(shown)
    known = _known_within(small, unknown)
    involved = np.flatnonzero(np.abs(known).sum(axis=1) > _ROUNDING)
    if len(involved) > _MOST_PARTS_TO_COMBINE:  # Too many to try, so any known combination of small parts counts.
        return known[:, 0]
    for count in range(1, FEWEST_PEOPLE):
        for parts in map(list, combinations(involved, count)):
            if people[parts].sum() >= FEWEST_PEOPLE:
                continue
            found = _known_within(np.array(parts), unknown)
            if found.size:
                return found[:, 0]
    return None


def _known_within(parts: Array, unknown: Array) -> Array:
    """A column for each combination of these parts alone that no unknown direction moves."""
    basis = _null_space(unknown[parts].T)
    known = np.zeros((len(unknown), basis.shape[1]))
    known[parts] = basis
    return known


def _null_space(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    return np.asarray(vectors[:, values < _ROUNDING])
