"""The statistics, as a library that needs only numpy and scipy. See docs/library.md.

Data go one way: a tally (`data`) gets weights (`sources`), to which `estimators` and then `inference` are applied.
`auditing` and `planning` put those together.
"""

from .auditing.audit import Audit, audit
from .auditing.findings import Decision, Findings
from .auditing.monitor import Monitor
from .auditing.pipeline import audit_tally
from .auditing.scores import Scores
from .data.moments import Moments
from .data.population import Population
from .data.tally import Tally
from .errors import InputError
from .inference.verdict import Tolerance
from .planning.choice import compare, curve
from .planning.cost import cost
from .planning.design import design
from .planning.pilot import pilot
from .planning.plans import Plan, smallest_epsilon
from .planning.study import Study
from .planning.verdict_plan import VerdictPlan
from .sources.central import CentralNoise
from .sources.matrix import Product, TransitionMatrix
from .sources.mechanism import Mechanism
from .sources.randomized_response import RandomizedResponse
from .sources.reporting import Reporting
from .sources.sampling import privatize
from .sources.subset_selection import SubsetSelection
from .sources.unary_encoding import UnaryEncoding

__all__ = [
    "Audit",
    "CentralNoise",
    "Decision",
    "Findings",
    "InputError",
    "Mechanism",
    "Moments",
    "Monitor",
    "Plan",
    "Population",
    "Product",
    "RandomizedResponse",
    "Reporting",
    "Scores",
    "Study",
    "SubsetSelection",
    "Tally",
    "Tolerance",
    "TransitionMatrix",
    "UnaryEncoding",
    "VerdictPlan",
    "audit",
    "audit_tally",
    "compare",
    "cost",
    "curve",
    "design",
    "pilot",
    "privatize",
    "smallest_epsilon",
]
