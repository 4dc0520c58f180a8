"""Intersections whose attributes are privatized one by one."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..errors import InputError
from ..numerics.arrays import read_only
from .matrix import TransitionMatrix
from .mechanism import Mechanism


class Product(TransitionMatrix):
    """Several attributes, each privatized by its own square mechanism. Their ε add up.

    Groups and reports are the combinations, with the last attribute changing fastest.
    """

    def __init__(self, attributes: Sequence[Mechanism]) -> None:
        candidates = [part.square_matrix() for part in attributes]
        matrices = [matrix for matrix in candidates if matrix is not None]
        if not attributes or len(matrices) < len(attributes):
            raise InputError("not_square", "Each attribute needs a mechanism with one report for each group.")
        super().__init__(reduce(np.kron, matrices))
        # Taken from the parts, which stay exact where the product's entries underflow.
        inverse = reduce(np.kron, [part.weights(np.ones(part.group_count), None) for part in attributes])
        vars(self).update(epsilon=sum(float(part.epsilon) for part in attributes), _inverse=read_only(inverse))
