"""The statistics, as a library that needs only numpy and scipy. See docs/library.md.

Data go one way: a tally (`data`) gets weights (`sources`), from which come `estimates` and then `inference`.
`questions` puts those together.
"""

from .data.moments import Moments
from .data.population import Population
from .data.tally import Tally
from .errors import InputError
from .inference.verdict import Tolerance, Verdict
from .questions.audit import Audit, audit
from .questions.choice import compare, curve
from .questions.cost import Cost, cost
from .questions.design import Design, design
from .questions.findings import Decision, Findings, audit_tally
from .questions.monitor import Monitor
from .questions.pilot import pilot
from .questions.plans import Plan, smallest_epsilon
from .questions.scores import Scores
from .questions.study import Study
from .questions.verdict_plan import VerdictPlan
from .questions.whom_to_ask import Asking
from .sources.central import CentralNoise
from .sources.matrix import TransitionMatrix
from .sources.mechanism import Mechanism
from .sources.product import Product
from .sources.randomized_response import RandomizedResponse
from .sources.reporting import Reporting
from .sources.sampling import privatize
from .sources.subset_selection import SubsetSelection
from .sources.two_phase import TwoPhase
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
