"""The statistics, as a library that needs only numpy and scipy. See docs/library.md.

Data go one way: a tally (`data`) gets weights (`sources`), to which `estimators` and then `inference` are applied.
`auditing` and `planning` put those together.
"""

from .auditing.audit import Audit, audit
from .auditing.findings import Decision, Findings, audit_tally
from .auditing.monitor import Monitor
from .auditing.scores import Scores
from .data.moments import Moments
from .data.population import Population
from .data.tally import Tally
from .errors import InputError
from .inference.verdict import Tolerance, Verdict
from .planning.choice import compare, curve
from .planning.cost import Cost, cost
from .planning.design import Design, design
from .planning.pilot import pilot
from .planning.plans import Plan, smallest_epsilon
from .planning.study import Study
from .planning.verdict_plan import VerdictPlan
from .planning.whom_to_ask import Asking
from .sources.central import CentralNoise
from .sources.matrix import TransitionMatrix
from .sources.mechanism import Mechanism
from .sources.product import Product
from .sources.proxy import TwoPhase
from .sources.randomized_response import RandomizedResponse
from .sources.reporting import Reporting
from .sources.sampling import privatize
from .sources.subset_selection import SubsetSelection
from .sources.unary_encoding import UnaryEncoding

__all__ = [
    "Asking",
    "Audit",
    "CentralNoise",
    "Cost",
    "Decision",
    "Design",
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
    "TwoPhase",
    "UnaryEncoding",
    "Verdict",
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
