"""Planning a study."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from .common import Answer, FamilyScenario, MetricName, People, ReferenceName, Scenario
from .cost import Disclosure
from .fields import (
    Confidence,
    Count,
    Double,
    Flag,
    Gap,
    Misreport,
    NonNegative,
    Position,
    PositiveCount,
    Probability,
    Ratio,
    Request,
    Response,
    ResponseRatio,
    Sum,
)
from .mechanisms import Mechanism


class Goal(Request):
    objective: Literal["detect_gap", "bound_gap", "verdict"] | None = None
    """`detect_gap` (the default): an audit finds a gap of this size. `bound_gap`: a model trained under the
    fairness constraint keeps its true gap within this size, with chance `confidence`. `verdict`: an
    audit gives the verdict that the truth deserves, a pass inside the tolerance and a fail outside it."""
    confidence: Confidence | None = None
    """One minus the significance level. Default 0.95."""
    power: Confidence | None = None
    """The chance of detecting the gap, or of the right verdict. Default 0.8."""
    simultaneous: Flag | None = None
    """Whether the statement covers all gaps at once (Bonferroni). Default false."""
    max_gap: NonNegative | None = None
    """For `verdict`: the tolerance, as the largest acceptable gap."""
    min_ratio: Ratio | None = None
    """For `verdict`: the tolerance, as the smallest acceptable ratio."""
    true_gap: Sum | None = None
    """For `verdict`: how far the hardest group's rate is below the others', which have the population's. Default 0."""
    true_ratio: Probability | None = None
    """The same as a ratio. Default 1."""


class StudyGoal(Goal):
    max_response_ratio: ResponseRatio | None = None
    """For `verdict`: the audit's own, so that the study is sized for the audit that will be run."""
    max_misreport: Misreport | None = None
    """Likewise."""
    attributes: Annotated[list[Position], Field(min_length=1, max_length=8)] | None = None
    """For `verdict`: the attributes of an intersection that will be audited, by their positions from 0."""


class SampleSizeRequest(StudyGoal, Scenario):
    """How many rows?"""

    gap: Gap | None = None
    """The gap's size, in the metric's units: 0.02 is two points. Needed unless the objective is `verdict`."""


class EpsilonRequest(StudyGoal, FamilyScenario):
    """How much privacy can the study afford? Give `gap` or a verdict's tolerance, with `sample_size`; or `min_are`."""

    gap: Gap | None = None
    """The gap's size, in the metric's units."""
    min_are: Ratio | None = None
    """The efficiency that every gap must keep."""


class DetectableGapRequest(StudyGoal, Scenario):
    """How small a gap can the study see? Needs `sample_size`, unless the data have a count."""


class PowerRequest(StudyGoal, Scenario):
    """How likely is the study to see this gap? Needs `sample_size`, unless the data have a count."""

    gap: Gap | None = None
    """The gap's size, in the metric's units. Needed unless the objective is `verdict`."""


class WhomToAskRequest(Goal, People):
    """Whom to ask for their group, among people whose outcomes are known. Give `budget` or a goal."""

    mechanism: Mechanism
    """How the answers will be privatized."""
    sample_size: PositiveCount | None = None
    """For a `rates` population, everyone who could be asked."""
    budget: PositiveCount | None = None
    """How many people to ask, on average."""
    gap: Gap | None = None
    """In place of `budget`: the gap to detect."""


class TrainingRequest(Scenario):
    """Which bound should training hold the corrected gaps to? Give `max_gap` or `min_ratio`, and a population with
    about the rate that the trained model will have."""

    reference: ClassVar[None] = None  # type: ignore[misc]
    compare_to: ClassVar[None] = None  # type: ignore[misc]

    max_gap: NonNegative | None = None
    """The tolerance for the true gaps."""
    min_ratio: Ratio | None = None
    """The tolerance for the true ratios."""
    sample_size: PositiveCount | None = None
    """The rows on which training judges the constraint. Default: the data's own count, if they have one."""
    confidence: Confidence | None = None
    """The one-sided chance that a pair is truly within the tolerance, or the later audit's level. Default 0.95."""
    audit_size: PositiveCount | None = None
    """The fresh rows of a later audit, which the model must also pass."""
    power: Confidence | None = None
    """With `audit_size`: the chance that a pair passes that audit. Default 0.8."""


class PairBound(Response):
    """What one pair of groups needs."""

    groups: list[str]
    """The two groups."""
    metric: MetricName
    standard_error: Double
    """Of their corrected gap on the training rows, σ̃/√n; with `min_ratio`, of their ratio."""
    bound: Double | None
    """Their own bound; null if none will do."""


class TrainingResult(Answer):
    """The bound to train with, rounded to the safe side."""

    bound: Double | None
    """The largest corrected gap, or the smallest corrected ratio, to allow any pair. Null if none will do."""
    reported_bound: Double | None
    """For two groups and two reports: the same for a library that takes the reports as true. Otherwise null."""
    pairs: list[PairBound]
    """Each pair's own, which may be laxer."""
    sample_size_needed: Count | None
    """If no bound will do: the fewest training rows with which one would. Null if the audit is too small for any."""
    audit_size_needed: Count | None
    """If `audit_size` is too small for any number of training rows: a size that would do for both."""


class AskCell(Response):
    """The people with one proxy and one outcome."""

    proxy: list[Double] | None
    """As in the request; null for the people who have none."""
    outcome: Literal["event", "non_event", "not_counted"]
    """What the metric makes of them."""
    ask_chance: Double
    """Ask each of them with this chance, independently, and keep it for the audit."""
    count: Double
    """How many they are."""


class WhomToAskResult(Answer):
    """The chances that make the gaps most precise."""

    reference: ReferenceName
    budget: Count
    """The people asked, on average."""
    cells: list[AskCell]
    """Each proxy cell with each outcome."""
    gain_over_uniform: Double
    """How many times the people it takes to be as precise by asking everyone alike and using no proxy. It assumes that
    the proxy is calibrated; the audit does not."""


class Plan(Answer):
    reference: ReferenceName
    limiting_group: str
    """The group whose gap is hardest to measure."""
    target: Literal["pass", "fail"] | None = None
    """For `verdict`: the verdict that is planned for."""


class SampleSizeResult(Plan):
    """The rows needed, rounded up."""

    sample_size: Count
    """The rows, those with no report included."""
    sample_size_without_privacy: Count
    """The rows with no mechanism and nobody missing."""
    assured_sample_size: Count | None = None
    """The rows that are enough for four pilots in five, given their sampling error. Null where a cost's `intervals`
    would be, or where the pilot sets no upper limit."""


class EpsilonResult(Plan):
    """The smallest ε that will do, rounded up."""

    feasible: bool
    """Whether any ε reaches the target."""
    epsilon: Double | None
    """Null if none will."""
    mechanism: Mechanism | None
    """The family at that ε, ready to send to any route."""
    disclosure: list[Disclosure] | None = None
    """What that ε reveals of each group."""


class DetectableGapResult(Plan):
    """The smallest gap that the rows are enough for, rounded up."""

    gap: Double | None
    """Null where no gap that a 0/1 metric can have would be detected often enough."""
    gap_without_privacy: Double | None
    """The same with no mechanism and nobody missing."""
    ratio: Double | None = None
    """For `verdict` with `min_ratio`: the true ratio at that gap, the highest that fails often enough."""


class PowerResult(Plan):
    """The chance of success, rounded down."""

    power: Double
    """The chance of detecting the gap or, for `bound_gap`, of staying within it."""
    power_without_privacy: Double
    """The same with no mechanism and nobody missing."""
