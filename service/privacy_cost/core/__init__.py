"""The numerical core: pure functions over arrays, usable without the service. See docs/library.md."""

from .auditing import audit
from .efficiency import cost
from .errors import InputError
from .mechanisms import Product, RandomizedResponse, SubsetSelection, TransitionMatrix, UnaryEncoding
from .moments import Moments
from .optimal import design
from .planning import Study
from .population import Population
from .sampling import privatize
from .verdict import Tolerance

__all__ = [
    "InputError",
    "Moments",
    "Population",
    "Product",
    "RandomizedResponse",
    "Study",
    "SubsetSelection",
    "Tolerance",
    "TransitionMatrix",
    "UnaryEncoding",
    "audit",
    "cost",
    "design",
    "privatize",
]
