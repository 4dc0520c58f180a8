"""The ways to describe the people."""

from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import Field
from typing_extensions import TypeAliasType

from ..definitions.controls import MAX_CONTROLS, MAX_LINEAR_CONTROLS, product_count
from ..definitions.metrics import MAX_MODELS, Metric
from ..definitions.proxies import MAX_PROXY_GROUPS
from .fields import (
    MAX_GROUPS,
    MAX_NAME_LENGTH,
    MAX_REPORT_ROWS,
    Accept,
    AttributeValue,
    Count,
    Echoed,
    Flag,
    MeanH,
    Name,
    NonNegative,
    Period,
    PositiveCount,
    Power,
    Request,
    ResponseRate,
    SegmentName,
    Share,
    Sum,
    integer,
    number,
    tagged,
)
from .mechanisms import Mechanism

KeyedBy = Annotated[
    Literal["true_group", "reported_group"],
    Field(
        description=(
            "`true_group` for complete pilot or test data, before anyone declines. `reported_group` "
            "for what came out of the mechanism; use it with mechanism `none` for data that are only incomplete."
        )
    ),
]
ProxyGroups = Annotated[
    Annotated[list[Name], Field(min_length=2, max_length=MAX_PROXY_GROUPS)] | None,
    Field(description="The groups that each row's `proxy` gives the chances of, named as the answers name them."),
]
ColumnName = Annotated[str, Field(strict=True, max_length=MAX_NAME_LENGTH)]
ColumnList = Annotated[list[ColumnName], Field(max_length=100)]
Controls = Annotated[
    Annotated[list[Name], Field(min_length=1, max_length=MAX_LINEAR_CONTROLS)] | None,
    Field(description="The names of the numeric controls in the rows' `cross_products`. An audit adjusts for them."),
]
CrossProducts = Annotated[list[Power], Field(max_length=product_count(MAX_CONTROLS, linear=False))] | None
Chance = Annotated[float, number(ge=0, le=1)]
Proxy = Annotated[
    Annotated[list[Chance], Field(max_length=MAX_PROXY_GROUPS)] | None,
    Field(description="These people's mean chance of being in each of `proxy_groups`; null or empty with no proxy."),
]
ProxySums = Annotated[
    Annotated[list[Sum], Field(max_length=MAX_PROXY_GROUPS)] | None,
    Field(
        description="The sums of these people's own chances. Adding aggregates up needs them, and an audit does not."
    ),
]
AskChance = Annotated[
    Chance | None,
    Field(
        description="The known chance with which each of these people was asked for their group; in all rows or none."
    ),
]


Factors = Annotated[
    Annotated[int, *integer(1, 100)] | None,
    Field(
        description=(
            "How many additive factors are adjusted for. Their levels, joined by ` × `, are the row's `stratum`, or"
            " else its `segment`. Default: one."
        )
    ),
]


class Row(Request):
    name: Name | None = None
    """The group or report. In reported data, null stands for the people with no report."""
    values: Annotated[list[Name], Field(min_length=1, max_length=8)] | None = None
    """For an intersection, in place of `name`: each attribute's value. Its name is these joined by ` × `."""


class StatisticsGroup(Row, Echoed):
    """One group's share and variance."""

    share: Share
    """The group's share π of the people. Shares must sum to within 0.02 of 1."""
    variance: NonNegative
    """A fair model's Var[g − κh] over all the group's rows, not only those with h = 1."""
    mean_h: MeanH | None = None
    """E[h], the mean of the metric's denominator. Default 1."""
    mean_hh: Annotated[float, number(ge=1e-40, le=1e40)] | None = None
    """E[h²], where sample weights make it differ from E[h]. A `binary` metric needs none."""
    response_rate: ResponseRate | None = None
    """The chance that a member answers; in all groups or none. The request's `response_rates` replace it."""
    variance_rows: NonNegative | None = None
    """How many of a pilot's rows the variance rests on: (Σd²)² / Σd⁴ of the residuals d. A plan needs at least 10."""
    fpr_variance: NonNegative | None = None
    """With `fpr_kappa`: the false positive rate's `variance`."""
    fpr_mean_h: MeanH | None = None
    """With `fpr_kappa`: its `mean_h`."""


class RatesGroup(Row):
    """One group's share."""

    share: Share
    """The group's share π of the people. Shares must sum to within 0.02 of 1."""
    mean_h: Annotated[float, number(ge=1e-20, le=1)] | None = None
    """The part of the group that the metric counts; for equal opportunity, P(y = 1). Default 1."""


class CountedRow(Row):
    values: Annotated[list[AttributeValue | None], Field(min_length=1, max_length=8)] | None = None  # type: ignore[assignment]
    """For an intersection, in place of `name`: each attribute's value. Its name is these joined by ` × `. A value is
    null or empty for people who did not give that attribute."""


class ReportRow(CountedRow):
    pattern: Annotated[str, Field(strict=True, pattern="^[01]+$", max_length=MAX_GROUPS)] | None = None
    """For a set-valued report, in place of `name`: a 0 or 1 for each of `mechanism.groups`."""
    omitted_rows: Count | None = None
    """The rows that were left out for having no outcome, and are not in the sums."""
    invalid_rows: Count | None = None
    """The rows that the aggregation could not read, as `privacy-cost sql` counts them. Must be 0."""


class AggregateRow(ReportRow):
    segment: SegmentName | None = None
    """The region, product or other slice that these rows are from; in all rows or none."""
    stratum: SegmentName | None = None
    """With `segments: each`, what each segment is adjusted for, such as the branch; in all rows or none."""
    factors: Factors = None
    proxy: Proxy = None
    proxy_sums: ProxySums = None
    ask_chance: AskChance = None
    period: Period | None = None
    """For a monitor, when these rows are from; in all rows or none."""


class MomentsGroup(AggregateRow):
    """The sums over one group or report. Sample weights multiply both g and h."""

    count: Count
    """The number of rows."""
    people: NonNegative | None = None
    """Where each of a person's m rows counts as 1/m in the sums: the sum of those shares."""
    sum_g: Sum
    """Σg, the metric's numerator."""
    sum_gg: NonNegative
    """Σg²."""
    sum_h: Sum | None = None
    """Σh, the metric's denominator. Give all of `sum_h`, `sum_hh` and `sum_gh`, or none for h = 1."""
    sum_hh: NonNegative | None = None
    """Σh²."""
    sum_gh: Sum | None = None
    """Σgh."""
    sum_ggg: Power | None = None
    """Σg³, where h = 1. With `sum_gggg`, it shows whether a few large values carry the variance."""
    sum_gggg: Power | None = None
    """Σg⁴."""
    sum_gggh: Power | None = None
    """Σg³h. With `sum_h`, give this and the next three in place of `sum_ggg`."""
    sum_gghh: Power | None = None
    """Σg²h²."""
    sum_ghhh: Power | None = None
    """Σgh³."""
    sum_hhhh: Power | None = None
    """Σh⁴. A 0/1 metric needs no other fourth power."""
    fpr_sum_g: NonNegative | None = None
    """For equalized odds with sample weights or persons: Σg of the false positive rate. The sums above are then the
    true positive rate's. Give this and the next five in all rows, or in none."""
    fpr_sum_h: NonNegative | None = None
    """The false positive rate's Σh."""
    fpr_sum_gg: NonNegative | None = None
    """Its Σg²."""
    fpr_sum_hh: NonNegative | None = None
    """Its Σh²."""
    fpr_sum_gh: NonNegative | None = None
    """Its Σgh."""
    fpr_sum_hhhh: Power | None = None
    """Its Σh⁴."""
    negative_rows: Count | None = None
    """The rows whose value is below 0, as `privacy-cost sql` counts them. If every row says 0, `nonnegative` holds."""
    rounding: Count | None = None
    """Where the events come from a rounded rate: by how many people they may be off."""
    logged_rows: Count | None = None
    """The rows whose value is a natural logarithm: all, or none. With those, a ratio compares geometric means."""
    cross_products: CrossProducts = None
    """With `controls`: the upper triangle of Σh·zzᵀ, row by row. z is 1, the controls, any products of two of them in
    the order (1, 1), (1, 2) … (2, 2) …, and the outcome g / h. Subtract a typical value from each control first."""
    squared_weight_products: CrossProducts = None
    """The same with h² for h. Needed only with sample weights."""
    rows_without_controls: Count | None = None
    """The rows that were left out for lacking a control, and are not in the sums."""
    sums_without_controls: Annotated[list[Power], Field(min_length=6, max_length=6)] | None = None
    """Those rows' own Σ1, Σg, Σh, Σg², Σh² and Σgh, which show whether leaving them out changes the verdict."""
    centres: Annotated[list[Sum], Field(max_length=MAX_LINEAR_CONTROLS)] | None = None
    """The value that was subtracted from each control. Aggregates can be added up only with these."""
    leaf: SegmentName | None = None
    """With `controls`: the leaf of a regression tree that these rows are in, which is one more factor; in all rows or
    none."""


class ConfusionGroup(AggregateRow):
    """The confusion matrix of one group or report. For weighted counts, use `moments`."""

    tp: Count
    """Rows predicted positive with a positive label."""
    fp: Count
    """Rows predicted positive with a negative label."""
    fn: Count
    """Rows predicted negative with a positive label."""
    tn: Count
    """Rows predicted negative with a negative label."""


class StatisticsPopulation(Echoed):
    """Shares and variances, for any metric."""

    type: Literal["statistics"]
    """Always `statistics`."""
    kappa: Sum | None = None
    """κ, the metric's pooled value. A ratio needs it, and so does a `binary` metric."""
    binary: Flag | None = None
    """Whether the metric is 0/1. A plan then allows for the variance changing with the rate."""
    fpr_kappa: Annotated[float, number(gt=0, lt=1)] | None = None
    """For equalized odds: the pooled false positive rate. `kappa` and the rest are then the true positive rate's."""
    metric: Name | None = None
    """What answers call the metric."""
    reference: Annotated[str, Field(strict=True, max_length=2000)] | None = None
    """The default for the request's `reference`."""
    sample_size: PositiveCount | None = None
    """The default for the request's `sample_size`."""
    groups: Annotated[list[StatisticsGroup], Field(min_length=2, max_length=MAX_GROUPS)]
    """The true groups."""


class RatesPopulation(Request):
    """Shares and one rate, for a 0/1 metric."""

    type: Literal["rates"]
    """Always `rates`."""
    rate: Annotated[float, number(ge=1e-15, lt=1)]
    """The metric's value κ, which a fair model has in every group."""
    groups: Annotated[list[RatesGroup], Field(min_length=2, max_length=MAX_GROUPS)]
    """The true groups."""


class Columns(Request):
    """The names of the columns that an aggregate was made from, each under the option that named it."""

    group: ColumnList | None = None
    """The attributes."""
    label: ColumnName | None = None
    """The true outcome."""
    prediction: ColumnName | None = None
    """The decision, or the score."""
    value: ColumnName | None = None
    """The real-valued metric."""
    events: ColumnName | None = None
    """How many of a row's people had the outcome, or what share."""
    weight: ColumnName | None = None
    """The sample weights."""
    person: ColumnName | None = None
    """Who each row was about."""
    by: ColumnList | None = None
    """The segments that are each judged."""
    adjust_for: ColumnList | None = None
    """The factors that are adjusted for."""
    measure: Annotated[str, Field(strict=True, max_length=2000)] | None = None
    """The metric and the rule that made an outcome of the columns, in words."""


class Aggregate(Request):
    """What all counted populations can say of themselves."""

    mechanism: Mechanism | None = None
    """The one that the reports came through. A request may then leave its own out, and must not contradict it."""
    columns: Columns | None = None
    """Summaries and reports then name them."""
    no_totals: Flag | None = None
    """Whether no row is a total, though one may be the sum of others. It turns that check off."""
    keep_group: Annotated[list[SegmentName], Field(max_length=MAX_GROUPS)] | None = None
    """Real groups that look like a total or a non-answer."""
    accepted: Accept | None = None
    """The trouble that was found and accepted when the table was read. Answers repeat it."""


class MomentsPopulation(Aggregate):
    """Aggregated sums, for any metric, weighted or not."""

    type: Literal["moments"]
    """Always `moments`."""
    keyed_by: KeyedBy
    binary: Flag | None = None
    """Whether g and h were 0/1 before any weighting. Default: read off the sums."""
    nonnegative: Flag | None = None
    """Whether no row's value is below 0. That allows the safeguard for skewed losses, so say it where it holds."""
    clustered: Flag | None = None
    """Whether each of `count` is a person whose rows were added up, so that a `binary` g can lie between 0 and h."""
    controls: Controls = None
    proxy_groups: ProxyGroups = None
    groups: Annotated[list[MomentsGroup], Field(min_length=1, max_length=MAX_REPORT_ROWS)]
    """A row for each group or report."""


class ConfusionPopulation(Aggregate):
    """Confusion matrices, for a classifier."""

    type: Literal["confusion_counts"]
    """Always `confusion_counts`."""
    keyed_by: KeyedBy
    metric: Metric
    """The metric. `equalized_odds` is the true and the false positive rate together."""
    proxy_groups: ProxyGroups = None
    groups: Annotated[list[ConfusionGroup], Field(min_length=1, max_length=MAX_REPORT_ROWS)]
    """A row for each group or report."""


class NoisyGroup(CountedRow):
    """One group's counts, each with noise. They may be negative or fractional."""

    segment: SegmentName | None = None
    """The slice that these counts are from; in all rows or none."""
    stratum: SegmentName | None = None
    """With `segments: each`, what each segment is adjusted for; in all rows or none."""
    factors: Factors = None
    period: Period | None = None
    """For a monitor, when they are from; in all rows or none."""
    events: Sum
    """The people whom the metric counts, with an event."""
    others: Sum
    """Those with none."""
    fpr_events: Sum | None = None
    """For equalized odds: the false positives. `events` and `others` are then the true positives and the false
    negatives."""
    fpr_others: Sum | None = None
    """For equalized odds: the true negatives."""
    noise_variance: NonNegative | None = None
    """The variance of the noise on each of this row's counts, if that is not `noise_deviation` squared."""


class NoisyPopulation(Aggregate):
    """Counts with noise, for a 0/1 metric. Audit them with mechanism `none`."""

    keyed_by: ClassVar[str] = "reported_group"
    proxy_groups: ClassVar[None] = None

    type: Literal["noisy_counts"]
    """Always `noisy_counts`."""
    noise_deviation: Annotated[float, number(ge=0, le=1e15)]
    """The standard deviation of the noise on each count, not its scale or variance. Laplace noise of scale b has
    √2 b. It must be independent for each count, and none may have been clipped at 0 or withheld."""
    metric: Metric | None = None
    """The one rate that the counts are of, for the wording; or `equalized_odds`."""
    groups: Annotated[list[NoisyGroup], Field(min_length=2, max_length=MAX_REPORT_ROWS)]
    """A row for each group, and perhaps one with a null name for the people who gave none."""


class ScoreGroup(ReportRow):
    """The people with one group or report, and one score."""

    score: Sum
    """The score, which is higher for a likelier positive. For a range of scores, its lowest."""
    positives: Count
    """The people with a positive label."""
    negatives: Count
    """Those with a negative one."""
    positive_weight: NonNegative | None = None
    """With sample weights, their sum over the positives. Give this and the next three in all rows, or in none."""
    negative_weight: NonNegative | None = None
    """Likewise over the negatives."""
    positive_weight_squares: NonNegative | None = None
    """The sum of the positives' squared weights."""
    negative_weight_squares: NonNegative | None = None
    """Likewise for the negatives."""
    proxy: Proxy = None
    proxy_sums: ProxySums = None
    ask_chance: AskChance = None


class ScorePopulation(Aggregate):
    """Counts by score and label."""

    type: Literal["score_counts"]
    """Always `score_counts`."""
    keyed_by: KeyedBy
    proxy_groups: ProxyGroups = None
    groups: Annotated[list[ScoreGroup], Field(min_length=1, max_length=MAX_REPORT_ROWS)]
    """A row for each group or report at each score that it has."""


PerModel = Annotated[list[Count], Field(min_length=1, max_length=MAX_MODELS + 1)]


class ModelGroup(ReportRow):
    """What each of the population's `models` predicts for the people with one group or report."""

    count: Count
    """The people."""
    predicted: PerModel
    """For each model, the people whom it predicts positive."""
    positive_labels: Count | None = None
    """The people with a positive label. Give this and `true_positives` in all rows, or in none."""
    true_positives: PerModel | None = None
    """For each model, those of `predicted` who have a positive label."""
    predicted_by_both: PerModel | None = None
    """With the population's `baseline`: for each model, the people whom both it and the baseline predict positive."""
    true_positives_of_both: PerModel | None = None
    """With that and labels: those of them who have a positive label."""
    proxy: Proxy = None
    proxy_sums: ProxySums = None
    ask_chance: AskChance = None


class ModelPopulation(Aggregate):
    """Several models' 0/1 predictions for the same people."""

    type: Literal["model_counts"]
    """Always `model_counts`."""
    keyed_by: KeyedBy
    metric: Metric
    """The metric. With no labels, it is the selection rate."""
    models: Annotated[list[Name], Field(min_length=1, max_length=MAX_MODELS + 1)]
    """The models' names, in the order of the rows' lists: up to 200 candidates, and perhaps a baseline."""
    baseline: Name | None = None
    """The model that `predicted_by_both` is about."""
    proxy_groups: ProxyGroups = None
    groups: Annotated[list[ModelGroup], Field(min_length=1, max_length=MAX_REPORT_ROWS)]
    """A row for each group or report."""


Population = TypeAliasType(
    "Population",
    Annotated[StatisticsPopulation | RatesPopulation | MomentsPopulation | ConfusionPopulation, tagged("The people")],
)
ExactPopulation: TypeAlias = MomentsPopulation | ConfusionPopulation
AggregatedPopulation = TypeAliasType(
    "AggregatedPopulation", Annotated[ExactPopulation | NoisyPopulation, tagged("Aggregated data")]
)
CountedPopulation: TypeAlias = ExactPopulation | NoisyPopulation | ScorePopulation | ModelPopulation
ModelsData = TypeAliasType(
    "ModelsData", Annotated[ModelPopulation | ExactPopulation | NoisyPopulation, tagged("The models' results")]
)
