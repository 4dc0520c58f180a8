"""The audit of a model from privatized or incomplete attributes."""

from typing import Annotated, Any, Literal, cast

from pydantic import Field

from ..definitions.metrics import Metric
from .common import Answer, GroupNames, MetricName, Notice, People, Problem, ReferenceName, RequestMechanism
from .fields import (
    MAX_AUDITS,
    MAX_GROUPS,
    AsFlag,
    Confidence,
    Count,
    Double,
    Flag,
    GroupName,
    Misreport,
    Name,
    NonNegative,
    Position,
    Ratio,
    Request,
    Response,
    ResponseRatio,
    number,
)
from .mechanisms import Mechanism
from .populations import AggregatedPopulation

Verdict = Literal["pass", "fail", "inconclusive"]
GroupList = Annotated[list[GroupName], Field(max_length=MAX_GROUPS)]


class Comparing(People):
    mechanism: RequestMechanism = Field(default=cast(Any, None), validate_default=True)
    """How the attribute was privatized. Default: the population's own."""
    compare_to: Literal["reference", "overall", "highest"] | None = None
    """`reference` (the default); `overall`, for each group against everyone; or `highest`, for each against the highest
    rate, which makes `ratio` the impact ratio."""
    metrics: Annotated[list[Metric], Field(min_length=1, max_length=16), AsFlag("NAME", "metric")] | None = None
    """For confusion counts, in place of their `metric`: several metrics under one verdict. For scores, those of each
    threshold; by default the selection rate and the two positive rates."""
    attributes: Annotated[list[Position], Field(min_length=1, max_length=8)] | None = None
    """Audit only these attributes of an intersection, by their positions from 0."""
    combine: Annotated[dict[Name, GroupList], Field(max_length=MAX_GROUPS), AsFlag("NAME=GROUP")] | None = None
    """True groups to merge, under their new names. This is done after the correction, and after `attributes`."""
    confidence: Confidence | None = None
    """The intervals' level. Default 0.95."""
    simultaneous: Flag | None = None
    """Whether the gaps' intervals must all hold at once, and likewise the rates' (Bonferroni). Default false."""
    answering: Literal["by_group", "at_random", "by_group_and_outcome"] | None = None
    """What the chance to answer may depend on: the group alone (the default with no proxy); the outcome alone, as in a
    drawn sample; or both. By default with a proxy, the intervals span the last two, and both must agree. Real values,
    sample weights, controls, adjusted gaps, monitors and scores need one of the first two, and take it to hold whatever
    the outcome."""


class AuditRequest(Comparing):
    """Aggregated data, and the mechanism that they came through."""

    population: AggregatedPopulation  # type: ignore[assignment]
    """Keyed by `reported_group`, or by `true_group` with mechanism `none`."""
    exclude: GroupList | None = None
    """Groups that are still shown, but left out of the verdict and of `highest`."""
    exclude_below: Annotated[float, number(ge=0, le=0.5)] | None = None
    """Exclude the groups with a smaller share: 0.02 is 2%. Under noise, only if the share's interval is below."""
    exclude_among: Literal["known", "everyone"] | None = None
    """Whom `exclude_below` is a share of: `known`, the people whose group is known (the default), or `everyone`."""
    max_gap: NonNegative | None = None
    """The tolerance, as the largest acceptable gap: 0.05 is five points."""
    min_ratio: Ratio | None = None
    """The tolerance, as the band [r, 1/r] for ratios; 0.8 is the four-fifths rule."""
    max_response_ratio: ResponseRatio | None = None
    """For a 0/1 metric: how many times as often, within a group, people with one outcome may answer as
    people with the other."""
    max_misreport: Misreport | None = None
    """The largest share of respondents who may have picked a group at random. The verdict must hold for every share up
    to it that the data allow."""
    only_reference: Flag | None = None
    """Judge each group against the reference, and no other pair. Default false."""
    segments: Literal["each", "adjust"] | None = None
    """Needed when rows have a `segment`. `each` judges every segment, and `adjust` judges the gaps within segments,
    averaged."""


Binary = Annotated[
    bool | None, Field(description="Whether the metric is a rate from 0 to 1, and not a mean in units of its own.")
]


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
    """The group's estimated share of the people, kept within [0, 1]. With sample weights, its share of Σh. With a
    proxy alone, the proxy's guess."""
    share_low: Double | None = None
    """The lower end of the share's interval."""
    share_high: Double | None = None
    """The upper end of the share's interval."""
    people: Double | None = None
    """The group's people among those with a report: exact without noise, and otherwise corrected."""
    count: Double | None = None
    """Likewise those that the metric counts, Σh. With sample weights, their weight."""
    events: Double | None = None
    """Likewise the events among those, Σg; null for a real-valued metric."""
    excluded: bool | None = None
    """Whether the group is left out of the verdict."""


class AuditGap(Estimate):
    """A group's rate minus the reference's, everyone's or the highest."""

    p_value: Double | None
    """For "this gap is 0", from the same interval, or from Fisher's test where events are few and there is no noise.
    Corrected when `simultaneous` is set."""
    ratio: Double | None
    """The group's rate over the reference's; null where that is not defined."""
    ratio_low: Double | None
    """The lower end of the ratio's interval; null where it is unbounded."""
    ratio_high: Double | None
    """The upper end of the ratio's interval; null where it is unbounded."""
    naive_ratio: Double | None
    """The ratio of the naive rates."""
    sensitivity_low: Double | None
    """`low`, widened to every gap that `max_response_ratio` and `max_misreport` allow."""
    sensitivity_high: Double | None
    """`high`, widened likewise."""
    sensitivity_ratio_low: Double | None
    """`ratio_low`, widened likewise."""
    sensitivity_ratio_high: Double | None
    """`ratio_high`, widened likewise."""
    verdict: Verdict | None
    """This interval against the tolerance; null with no tolerance, or with an excluded group."""


class AuditSegment(Response):
    """One segment's audit."""

    segment: str
    """The segment."""
    rates: list[AuditRate]
    """Each group's rate in it."""
    gaps: list[AuditGap]
    """Each gap in it."""
    adjusted_gaps: list[AuditGap] | None = None
    """With controls or strata, what its verdict is about."""
    linear_gaps: list[AuditGap] | None = None
    """With controls, the same without their squares and products."""
    verdict: Verdict | None
    """With `fail` corrected for the number of segments; null with no tolerance."""


class EqualityTest(Response):
    """A χ² test that the rates of all groups that are not excluded are equal."""

    statistic: Double
    """Pearson's χ² for a 0/1 metric, otherwise a score statistic. Without noise, a group with few events adds the χ²
    that has its exact p-value."""
    degrees_of_freedom: Count
    """One less than the groups that the data speak of, for each metric."""
    p_value: Double | None
    """Null where the data hold no two groups to compare."""


class Deciding(Response):
    """The comparison that decides the verdict, over any sensitivity range."""

    groups: list[str]
    """The lower group and the higher one; against everyone, the group and `overall`."""
    metric: MetricName
    segment: str | None
    """With `segments: each`, the segment."""
    confidence: Double
    """The level of these intervals. It is corrected for the number of comparisons for a fail, and where the plain
    interval is wholly outside the tolerance without earning one."""
    estimate: Double | None
    """The first group's rate minus the second's; null where the data can't tell."""
    low: Double | None
    """The lower end of its interval; null where it is unbounded."""
    high: Double | None
    """The upper end of its interval; null where it is unbounded."""
    ratio: Double | None
    """The first group's rate over the second's."""
    ratio_low: Double | None
    """The lower end of its interval; null where it is unbounded."""
    ratio_high: Double | None
    """The upper end of its interval; null where it is unbounded."""
    naive: Double | None
    """The gap that the reports show at face value."""


class Assumption(Response):
    """Something that the answer rests on, and that the data can't test."""

    code: str
    """A stable name: `nonresponse`, `misreporting`, `blind_model`, `proxy_response`, `adjustment`, `independent_rows`
    or `fixed_model`. New codes may appear."""
    message: str
    """What is assumed."""
    tipping_point: Double | None
    """For a pass: the smallest `max_response_ratio` (up to 100) or `max_misreport` (up to 0.5) that loses it, each
    alone. Otherwise null, as it is where no such option applies."""
    withstands: str | None = None
    """The tipping point, in a sentence."""


Withheld = Annotated[
    list[Notice] | None,
    Field(description="The evidence in the data that made the verdict `inconclusive`; empty if there is none."),
]
Assumptions = Annotated[list[Assumption] | None, Field(description="What this answer rests on.")]


class UsualGaps(Response):
    """A group's gap by the three usual ways to take a proxy at face value. Each is biased, by an unknown amount."""

    group: str
    """The group."""
    metric: MetricName
    likeliest: Double | None
    """With each cell counted as its likeliest group; null if a group is nowhere the likeliest."""
    weighted: Double | None
    """With each person weighted by their chance of being in the group."""
    linear: Double | None
    """From a regression of the outcome on the chances."""


class ProxyCalibration(Response):
    """One group's proxy against the answers, corrected for the mechanism and the chance of being asked."""

    group: str
    """The group, before any merging."""
    mean_chance: Double | None
    """The proxy's mean among those who answered."""
    share: Double | None
    """The group's share of them. A calibrated proxy's mean is near it."""
    slope: Double | None
    """Of membership on the proxy: near 1 if it is calibrated, and near 0 if it is useless."""


class Provenance(Response):
    """What was asked, as it was understood, so that a saved answer says what it passed or failed."""

    version: str
    """The service's version."""
    request_sha256: str
    """Of the canonical request: JSON in UTF-8 with sorted keys, no spaces and no nulls, after validation."""
    mechanism: Mechanism
    """The mechanism that was undone."""
    max_gap: Double | None
    """The tolerance, as a gap."""
    min_ratio: Double | None
    """The tolerance, as a ratio."""
    compare_to: str
    """What each group was compared with."""
    metrics: list[str]
    """The rates that were judged; empty unless the data are confusion counts."""
    confidence: Double
    """The intervals' level."""
    simultaneous: bool
    """Whether the intervals hold all at once."""
    response_rates: dict[str, Double] | None
    """As given."""
    max_response_ratio: Double | None
    """As given."""
    segments: str | None
    """As given."""
    attributes: list[Count] | None
    """As given."""
    combine: dict[str, list[str]] | None
    """As given."""
    exclude_below: Double | None
    """As given."""
    excluded: list[str]
    """The groups that were left out of the verdict, by name or by share."""
    answering: str | None = None
    """What the chance to answer was allowed to depend on; `either` for a proxy's default."""
    max_misreport: Double | None = None
    """As given."""
    only_reference: bool | None = None
    """As given."""
    accepted: list[str] | None = None
    """The codes of the trouble that was accepted, and did arise."""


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
    """What the verdict is about: with `segments: adjust`, Mantel and Haenszel's gaps and ratios, corrected; with
    `controls` or several `factors`, those of a regression, with fixed effects for each factor and for any leaves."""
    linear_gaps: list[AuditGap] | None = None
    """With `controls`, the textbook regression: no squares, products or leaves. No verdict rests on these."""
    unknown_count: Double | None = None
    """The people with no report, those who have no outcome either included."""
    proxy_only: list[UsualGaps] | None = None
    """With a proxy and no report at all: what the usual methods would say. These are not estimates."""
    proxy_calibration: list[ProxyCalibration] | None = None
    """With a proxy and some reports: how well they agree."""
    proxy_gain: Double | None = None
    """How many times the answers it would take to be as precise with no proxy, under `at_random`."""
    deciding: Deciding | None = None
    """Null with no tolerance."""
    provenance: Provenance | None = None
    """What was asked, and of which version."""
    compared_share: Double | None = None
    """With `segments: adjust`: the share of two groups' people who are in segments that hold both. It is the least over
    the pairs that are judged."""
    binary: Binary = None
    withheld: Withheld = None
    assumptions: Assumptions = None


class AuditBatchRequest(Request):
    """Many audits at once."""

    scenarios: Annotated[list[AuditRequest], Field(min_length=1, max_length=MAX_AUDITS)]
    """The audits. A bad one does not fail the others. Their verdicts are not corrected for their number."""


class AuditBatchItem(Response):
    """Exactly one of the two fields is not null."""

    result: AuditResult | None
    """The audit's answer."""
    error: Problem | None
    """What is wrong with the audit, with pointers into the whole request."""


class AuditBatchResult(Answer):
    """An answer or an error for each audit."""

    results: list[AuditBatchItem]
    """In the order of the audits."""
