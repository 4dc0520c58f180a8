"""Planning a study."""

from typing import Annotated, Literal

from .common import Answer, FamilyScenario, ReferenceName, Scenario
from .fields import Confidence, Count, Double, Flag, Gap, Request, number
from .mechanisms import Mechanism


class Goal(Request):
    objective: Literal["detect_gap", "bound_gap"] | None = None
    """`detect_gap` (the default): an audit finds a gap of this size. `bound_gap`: a model trained under the
    fairness constraint keeps its true gap within this size, with chance `confidence`."""
    confidence: Confidence | None = None
    """One minus the significance level. Default 0.95."""
    power: Confidence | None = None
    """The chance of detecting the gap. Default 0.8."""
    simultaneous: Flag | None = None
    """Whether the statement covers all gaps at once (Bonferroni). Default false."""


class SampleSizeRequest(Goal, Scenario):
    """How many rows?"""

    gap: Gap
    """The gap's size, in the metric's units: 0.02 is two points."""


class EpsilonRequest(Goal, FamilyScenario):
    """How much privacy can the study afford? Give `gap` and `sample_size`, or `min_are`."""

    gap: Gap | None = None
    """The gap's size, in the metric's units."""
    min_are: Annotated[float, number(gt=0, le=1)] | None = None
    """The efficiency that every gap must keep."""


class DetectableGapRequest(Goal, Scenario):
    """How small a gap can the study see? Needs `sample_size`, unless the data have a count."""


class PowerRequest(Goal, Scenario):
    """How likely is the study to see this gap? Needs `sample_size`, unless the data have a count."""

    gap: Gap
    """The gap's size, in the metric's units."""


class Plan(Answer):
    reference: ReferenceName
    limiting_group: str
    """The group whose gap is hardest to measure."""


class SampleSizeResult(Plan):
    """The rows needed, rounded up."""

    sample_size: Count
    """The rows, those with no report included."""
    sample_size_without_privacy: Count
    """The rows with no mechanism and nobody missing."""


class EpsilonResult(Plan):
    """The smallest ε that will do, rounded up."""

    feasible: bool
    """Whether any ε reaches the target."""
    epsilon: Double | None
    """Null if none will."""
    mechanism: Mechanism | None
    """The family at that ε, ready to send to any route."""


class DetectableGapResult(Plan):
    """The smallest gap that the rows are enough for, rounded up."""

    gap: Double | None
    """Null where no gap that a 0/1 metric can have would be detected often enough."""
    gap_without_privacy: Double | None
    """The same with no mechanism and nobody missing."""


class PowerResult(Plan):
    """The chance of success, rounded down."""

    power: Double
    """The chance of detecting the gap or, for `bound_gap`, of staying within it."""
    power_without_privacy: Double
    """The same with no mechanism and nobody missing."""
