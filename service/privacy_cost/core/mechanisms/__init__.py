"""Local privacy mechanisms."""

from .base import MIN_EPSILON, Mechanism
from .exchangeable import RandomizedResponse, SubsetSelection, UnaryEncoding
from .matrix import Product, TransitionMatrix

__all__ = [
    "MIN_EPSILON",
    "Mechanism",
    "Product",
    "RandomizedResponse",
    "SubsetSelection",
    "TransitionMatrix",
    "UnaryEncoding",
]
