"""The audit of a model from privatized or incomplete attributes."""

from typing import Annotated, Literal

from .common import Answer, CompareTo, GroupNames, MetricName, People, ReferenceName
from .fields import Confidence, Count, Double, Flag, NonNegative, Response, number
from .mechanisms import Mechanism
from .populations import AggregatedPopulation

Verdict = Literal["pass", "fail", "inconclusive"]


class AuditRequest(People):
    """Aggregated data, and the mechanism that they came through."""

    mechanism: Mechanism
    """How the attribute was privatized."""
    population: AggregatedPopulation
    """Keyed by `reported_group`, or by `true_group` with mechanism `none`."""
    compare_to: CompareTo = None
    confidence: Confidence | None = None
    """The intervals' level. Default 0.95."""
    simultaneous: Flag | None = None
    """Whether the gaps' intervals must all hold at once, and likewise the rates' (Bonferroni). Default false."""
    max_gap: NonNegative | None = None
    """The tolerance, as the largest acceptable gap."""
    min_ratio: Annotated[float, number(gt=0, le=1)] | None = None
    """The tolerance, as the band [r, 1/r] for ratios; 0.8 is the four-fifths rule."""
    max_response_ratio: Annotated[float, number(ge=1, le=1e6)] | None = None
    """For a 0/1 metric: how many times as often, within a group, people with one outcome may answer as
    people with the other."""
    segments: Literal["each", "adjust"] | None = None
    """Needed when rows have a `segment`. `each` judges every segment, and `adjust` judges the gaps within segments,
    averaged."""


class Estimate(Response):
    group: str
    """The group."""
    metric: MetricName
    estimate: Double | None
    """Corrected for the mechanism; null where the data can't tell."""
    standard_error: Double | None
    """The estimate's large-sample standard error. The interval is not built from it, and is safer."""
    low: Double | None
    """The interval's lower end; null where it is unbounded."""
    high: Double | None
    """The interval's upper end; null where it is unbounded."""
    naive: Double | None
    """What taking the reports at face value gives; null where no report stands for the group."""


class AuditRate(Estimate):
    """One group's rate."""

    share: Double
    """The group's estimated share of the people, kept within [0, 1]. With sample weights, its share of Σh."""


class AuditGap(Estimate):
    """A group's rate minus the reference's, or minus everyone's."""

    p_value: Double | None
    """For "this gap is 0", from the same interval; corrected when `simultaneous` is set."""
    ratio: Double | None
    """The group's rate over the reference's; null where that is not defined."""
    ratio_low: Double | None
    """The lower end of the ratio's interval; null where it is unbounded."""
    ratio_high: Double | None
    """The upper end of the ratio's interval; null where it is unbounded."""
    naive_ratio: Double | None
    """The ratio of the naive rates."""
    sensitivity_low: Double | None
    """`low`, widened to every gap that `max_response_ratio` allows."""
    sensitivity_high: Double | None
    """`high`, widened likewise."""
    sensitivity_ratio_low: Double | None
    """`ratio_low`, widened likewise."""
    sensitivity_ratio_high: Double | None
    """`ratio_high`, widened likewise."""
    verdict: Verdict | None
    """This interval against the tolerance; null with no tolerance."""


class AuditSegment(Response):
    """One segment's audit."""

    segment: str
    """The segment."""
    rates: list[AuditRate]
    """Each group's rate in it."""
    gaps: list[AuditGap]
    """Each gap in it."""
    verdict: Verdict | None
    """With `fail` corrected for the number of segments; null with no tolerance."""


class EqualityTest(Response):
    """A χ² test that all groups' rates are equal."""

    statistic: Double
    """Pearson's χ² for a 0/1 metric, otherwise a score statistic."""
    degrees_of_freedom: Count
    """One less than the groups that the data speak of, for each metric."""
    p_value: Double | None
    """Null where the data hold no two groups to compare."""


class AuditResult(Answer):
    """How unfair the model really is."""

    groups: GroupNames
    reference: ReferenceName
    epsilon: Double | None
    """The mechanism's ε, in total for a product; null where there is no finite guarantee."""
    sample_size: Double
    """The rows, those with no report included."""
    confidence: Double
    """The intervals' level."""
    rates: list[AuditRate]
    """Each group's rate."""
    gaps: list[AuditGap]
    """Each gap, in the population's order."""
    equality_test: EqualityTest
    """The test that all groups' rates are equal."""
    verdict: Verdict | None
    """Over every pair of groups, or over the gaps against everyone: `pass` if every interval is inside the
    tolerance, `fail` if one is wholly outside after correcting for their number, and the equality test
    rejects too. Null with no tolerance."""
    worst_pair: list[str] | None
    """The two groups that decide the verdict; the second is `overall` against everyone."""
    segments: list[AuditSegment] | None = None
    """With `segments: each`, what the verdict is about. `rates` and `gaps` are those of all rows together."""
    adjusted_gaps: list[AuditGap] | None = None
    """With `segments: adjust`, what the verdict is about: Mantel and Haenszel's gaps and ratios, corrected."""
