"""The cost of privacy: one scenario, a batch, or a curve over ε."""

from typing import Annotated

from pydantic import Field

from .common import Answer, FamilyScenario, GroupNames, MetricName, Problem, ReferenceName, Scenario
from .fields import MAX_SCENARIOS, Count, Double, Epsilons, Gammas, Matrix, Request, Response
from .populations import StatisticsPopulation


class AuditedCost(Response):
    """What privacy costs an audit of this very model, unfair as it may be."""

    sigma2: Double
    """The variance per row with the true attribute."""
    sigma2_private: Double
    """The variance per row with the mechanism and the missingness."""
    are: Double
    """`sigma2 / sigma2_private`."""


class Interval(Response):
    """At 95%. A limit that the pilot can't give is null."""

    low: Double | None
    """The lower limit."""
    high: Double | None
    """The upper limit."""


class CostIntervals(Response):
    """The sampling error that the pilot leaves in a fair model's figures."""

    psi: Interval | None
    """For ψ; null where `psi` is."""
    sigma2: Interval
    """For σ²."""
    sigma2_private: Interval
    """For σ̃²."""
    are: Interval
    """For the ARE."""


Audited = Annotated[
    AuditedCost | None, Field(description="The cost for an audit of the data's own model; null without data.")
]
Intervals = Annotated[
    CostIntervals | None,
    Field(description="Null without data, for real values without their fourth powers, and above 32 groups."),
]


class CostGap(Response):
    """A fair model's cost for one gap: a group's rate minus the reference's."""

    group: str
    """The group."""
    metric: MetricName
    sigma2: Double
    """The gap's variance per row with the true attribute."""
    sigma2_private: Double
    """The gap's variance per row with the mechanism and the missingness."""
    are: Double
    """`sigma2 / sigma2_private`."""
    correlation: Double
    """The correlation between the gaps of models trained with and without privacy."""
    cauchy_scale: Double
    """The scale of the Cauchy law of those two gaps' ratio, whose location is `are`."""
    inflation_probability: Double
    """The chance that training with privacy gives the larger violation."""
    standard_error: Double | None
    """√(`sigma2` / n); null without a sample size."""
    standard_error_private: Double | None
    """√(`sigma2_private` / n); null without a sample size."""
    audited: Audited = None
    intervals: Intervals = None


class Disclosure(Response):
    """What ε means for one group."""

    group: str
    """The group."""
    share: Double
    """Its share of the people: the chance that a stranger is in it."""
    greatest_chance: Double
    """The most that this chance can become on seeing that person's report, or the noisy counts."""
    chance_if_declined: Double | None = None
    """What it becomes on seeing that the person gave no answer, which ε does not protect. Null if everyone answers."""


class Efficiency(Response):
    sigma2_private: Double
    """σ̃², the gaps' mean variance per row with the mechanism and the missingness."""
    are: Double
    """The asymptotic relative efficiency σ² / σ̃²: the worth of a private row, in rows with the true attribute."""
    sample_multiplier: Double
    """1 / `are`: how many times the rows are needed."""


class CostResult(Answer, Efficiency):
    """What privacy costs a fair model. Variances are per row: divide by n."""

    groups: GroupNames
    reference: ReferenceName
    population: StatisticsPopulation | None
    """The statistics that the data amount to. In place of the data, they give the same costs and plans."""
    sample_size: Count | None
    """The rows that the standard errors are for."""
    epsilon: Double | None
    """The mechanism's ε, in total for a product; null where there is no finite guarantee."""
    gamma: Double | None
    """For randomized response, the chance of each wrong group."""
    keep_probability: Double | None
    """For randomized response, the chance of the true group."""
    subset_size: Count | None
    """For subset selection, the groups in a report."""
    psi: Double | None
    """ψ, the share of a true gap that shows between the reported groups. With more than two groups, or with equalized
    odds, it is null, and `psi_matrix` takes its place."""
    sigma2: Double
    """σ², the gaps' mean variance per row with the true attribute."""
    are_privacy_only: Double
    """The ARE if everyone answered."""
    are_missing_only: Double
    """The missing-data ARE: what nonresponse alone costs, if the answers were not randomized."""
    worst_case_are: Double
    """The lowest ARE of any contrast between groups, whatever the reference is."""
    kappa: Double | None
    """κ, the metric's pooled value; null for equalized odds, and for `statistics` that do not give it."""
    r1: Double | None
    """For two groups, w₀ / w₁ with w = share × mean_h, where 0 is the reference."""
    r2: Double | None
    """For two groups, (v₀ / m₀) / (v₁ / m₁), where 0 is the reference."""
    gaps: list[CostGap]
    """Each gap, in the population's order."""
    covariance: Matrix
    """Σ, the gaps' covariance per row with the true attribute, in the order of `gaps`."""
    covariance_private: Matrix
    """The same with the mechanism and the missingness."""
    psi_matrix: Matrix | None
    """Ψ, which is `psi` for any number of groups: reported gaps = Ψ × true gaps. It is null unless the mechanism has
    one report for each group, and the gaps are against a reference."""
    covariance_proxy: Matrix | None
    """Σ̃, the covariance of the uncorrected gaps between reported groups; null where `psi_matrix` is. "Proxy" is the
    paper's word for a randomized report. It has nothing to do with BISG or `proxy_groups`."""
    disclosure: list[Disclosure] | None = None
    """What one report can reveal, for each group."""
    audited: Audited = None
    intervals: Intervals = None


class BatchRequest(Request):
    """Many scenarios at once."""

    scenarios: Annotated[list[Scenario], Field(min_length=1, max_length=MAX_SCENARIOS)]
    """The scenarios. A bad one does not fail the others."""


class BatchItem(Response):
    """Exactly one of the two fields is not null."""

    result: CostResult | None
    """The scenario's answer."""
    error: Problem | None
    """What is wrong with the scenario, with pointers into the whole request."""


class BatchResult(Answer):
    """An answer or an error for each scenario."""

    results: list[BatchItem]
    """In the order of the scenarios."""


class CurveRequest(FamilyScenario):
    """The cost over a range of ε. Give `epsilons`, `gammas`, or neither for a grid from 0.1 to 10."""

    epsilons: Epsilons | None = None
    """The values of ε."""
    gammas: Gammas | None = None
    """The values of γ, for randomized response."""


class CurvePoint(Efficiency):
    """The cost at one ε."""

    epsilon: Double | None
    """ε; null where γ is 0."""
    gamma: Double | None
    """γ, for randomized response."""
    subset_size: Count | None
    """The groups in a report, for subset selection."""
    psi: Double | None
    """ψ; null with more than two groups, where `/v1/cost` has `psi_matrix`."""
    standard_error_private: Double | None
    """√(`sigma2_private` / n); null without a sample size."""


class CurveResult(Answer):
    """The cost at each ε."""

    groups: GroupNames
    reference: ReferenceName
    sigma2: Double
    """σ², the gaps' mean variance per row with the true attribute."""
    points: list[CurvePoint]
    """In the order asked for."""
