"""Which columns to aggregate and how, and which of those options go together."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

from ..definitions.controls import MAX_CONTROLS, MAX_LINEAR_CONTROLS
from ..definitions.metrics import ANY_CLASSES, AUC, EQUALIZED_ODDS, LOSSES, MAX_MODELS, Metric, in_words, rate_names
from ..definitions.names import folded
from ..definitions.proxies import MAX_PROXY_GROUPS
from ..definitions.support import Feature, features_among, first_conflict
from ..definitions.titles import names_a_logarithm
from ..schemas.common import Notice, notice
from ..schemas.fields import MAX_NAME_LENGTH, Double
from .errors import TableError
from .leaves import Tree
from .options import Column, ColumnOptions, Columns


class Aggregation(ColumnOptions):
    """Its fields are the command's flags.

    Give `prediction` and `metric`, with `label` unless the metric is the selection rate; or `value`, a loss; or
    `events` and `count`. With no `group`, nobody has been asked yet.
    """

    error = TableError

    metric: str | None = None
    prediction: Column = None
    models: Columns = []
    """In place of `prediction`: the columns of several models' predictions for the same people."""
    baseline: Column = None
    """The one of `models` that the others are paired with."""
    cuts: list[Double] = []
    """For the metric `auc`: scores at which a bin must start, so that they are exact as thresholds."""
    same_people: bool = False
    """With `person` and `period`: a person may be in several periods, and is one unit in each."""
    dated_segments: bool = False
    """Whether a segment may be a date, whose time of day is then dropped as a period's is."""
    noiseless: bool = False
    """Whether reported groups are known to have no noise, so that `where` may be used on them."""
    private_groups: bool = False
    """Whether to skip the checks whose refusal could tell which group a person is in, such as those for totals."""

    tree: Tree | None = None
    """With `control`: its leaves are one more factor. A reader finds it by itself, and a query needs a sample."""
    by_control_values: bool = False
    """For that sample: each combination of the controls' values is a leaf, and there are no cross-products."""
    needs_ethnicity: bool = False
    """Whether Hispanic origin must be among the groups, if the table has it."""

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        _check_keys(self)
        _check_options(self)
        _check_controls(self)
        _check_models(self)
        _check_outcome(self)

    @property
    def features(self) -> set[Feature]:
        return features_among(
            {
                Feature.PROXY: self.proxy or self.ask_chance,
                Feature.REAL_VALUES: self.is_loss,
                Feature.WEIGHTS: self.weight,
                Feature.PERSONS: self.person,
                Feature.EQUALIZED_ODDS: self.metric == EQUALIZED_ODDS,
                Feature.F1: self.metric == "f1",
                Feature.EACH_SEGMENT: self.by,
                Feature.ADJUSTMENT: self.adjust_for,
                Feature.CONTROLS: self.control,
                Feature.MONITOR: self.period,
                Feature.SCORES: self.is_score,
                Feature.MODELS: self.models,
            }
        )

    def title_warnings(self) -> Iterator[Notice]:
        """What the columns' titles alone show."""
        if self.log and self.value and names_a_logarithm(self.value):
            yield notice("already_logged.twice", column=self.value)

    def column_names(self, median: float | None = None) -> dict[str, Any]:
        """As a population's `columns`."""
        single = {"label": self.label, "prediction": self.prediction, "value": self.value}
        single |= {"events": self.events or self.rate, "weight": self.weight, "person": self.person}
        several = {"group": self.group, "by": self.by, "adjust_for": self.adjust_for}
        names: dict[str, Any] = {role: column[:MAX_NAME_LENGTH] for role, column in single.items() if column}
        lists = {role: [column[:MAX_NAME_LENGTH] for column in columns] for role, columns in several.items() if columns}
        measure = self._outcome_in_words() if median is None else f"{self._outcome_in_words()}, {median:.10g}"
        if self.label and self.metric:
            measure = f"{in_words(self.metric)}: {measure}"
        return lists | names | {"measure": measure[:2000]}

    def in_words(self) -> str:
        """What is measured, for a report."""
        filters = [f"{column} is {' or '.join(map(repr, values))}" for column, values in self.where.items()]
        return self._outcome_in_words() + (f", in the rows where {' and '.join(filters)}" if filters else "")

    def _outcome_in_words(self) -> str:
        if self.is_tallied:
            return f"column {self.events or self.rate}, among the people of column {self.count}"
        if self.value is not None:
            return f"the logarithm of column {self.value}" if self.log else f"column {self.value}"
        subject = "each model's column" if self.models else f"column {self.prediction}"
        truth = "" if self.label is None else f", against the truth in column {self.label}"
        if self.is_score or self.is_loss or self.any_classes:
            return subject + truth
        if self.threshold is None:
            return f"{subject} is {' or '.join(self.positive) or 'yes'}{truth}"
        if self.threshold == "median":
            return f"{subject} is {'under' if self.below else 'above'} the median{truth}"
        return f"{subject} is {'under' if self.below else 'at least'} {self.threshold:g}{truth}"

    @property
    def proxy_columns(self) -> list[str]:
        return list(self.proxy.values())

    @property
    def segments(self) -> list[str]:
        return self.by + self.adjust_for

    @property
    def slices(self) -> dict[str, list[str]]:
        """The columns of a row's `segment`, and of its `stratum` where each segment is adjusted on its own."""
        given = [columns for columns in (self.by, self.adjust_for) if columns]
        return dict(zip(("segment", "stratum"), given, strict=False))

    @property
    def has_leaves(self) -> bool:
        return self.tree is not None or self.by_control_values

    @property
    def has_cross_products(self) -> bool:
        return bool(self.control) and not self.by_control_values

    @property
    def omits_rows(self) -> bool:
        return bool(self.missing_outcome or self.control)

    @property
    def is_loss(self) -> bool:
        return self.value is not None or self.metric in LOSSES

    @property
    def is_tallied(self) -> bool:
        """Whether each row gives the outcomes of its people added up."""
        return self.events is not None or self.rate is not None

    @property
    def is_score(self) -> bool:
        return self.metric == AUC

    @property
    def class_roles(self) -> list[str]:
        """Which of the label and the prediction there are to classify."""
        if self.is_loss:
            return []
        columns = {"label": self.label, "prediction": None if self.is_score else self.prediction}
        return [role for role, column in columns.items() if column]

    @property
    def any_classes(self) -> bool:
        """Whether the label and the prediction are only compared, so that they may have many classes."""
        return self.metric in ANY_CLASSES and self.threshold is None and not (self.positive or self.models)

    @property
    def counts_cells(self) -> bool:
        """Whether the result is `confusion_counts`, and not `moments`."""
        needs_sums = self.weight or self.person or self.control or self.is_loss
        return self.label is not None and not (needs_sums or self.is_score or self.models)

    @property
    def outcome_columns(self) -> list[str]:
        return _named([self.label, self.prediction, *self.models, self.value, self.events, self.rate])

    @property
    def numeric_outcomes(self) -> list[str]:
        if self.is_loss:
            return _named([self.value, self.label, self.prediction])
        if self.threshold is not None or self.is_score:
            return _named([self.prediction])
        return _named([self.events, self.rate])

    @property
    def measured_columns(self) -> list[str]:
        """Those whose numbers are measurements, among which a code could hide."""
        outcomes = [] if self.is_tallied else self.numeric_outcomes
        scores = self.models if self.threshold is not None else []
        return _named([*outcomes, *scores, *self.control, *self.bands])

    @property
    def numeric_columns(self) -> list[str]:
        scores = self.models if self.threshold is not None else []
        sampling = [*self.proxy_columns, self.ask_chance]
        return _named([*self.numeric_outcomes, *scores, self.weight, self.count, *sampling, *self.control])

    @property
    def columns(self) -> list[str]:
        keys = [*self.group, *self.segments, self.person, self.period]
        return _named([*keys, *self.outcome_columns, *self.numeric_columns, *self.where])


def _named(columns: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(column for column in columns if column is not None))


def _repeats(columns: list[str]) -> bool:
    return len(set(map(folded, columns))) < len(columns)


def _check_outcome_is_no_key(given: Aggregation, keys: list[str]) -> None:
    """Beside a label, errors may well be compared within a class, or within bands of the score."""
    if given.label:
        return
    for column in _named([given.prediction, given.value, given.events, given.rate]):
        if folded(column) in map(folded, keys):
            raise TableError(
                "Column {column!r} is the outcome, so it can't also be a group, a segment or the period. People with"
                " the same outcome show no gap.",
                column=column,
            )


def _check_keys(given: Aggregation) -> None:
    if _repeats(given.group) or (given.patterns and len(given.group) != 1):
        raise TableError("Give `group` once for each attribute, and only once with `patterns=True`.")
    if given.proxy and not 2 <= len(set(given.proxy_columns)) == len(given.proxy) <= MAX_PROXY_GROUPS:
        template = "Give `proxy` GROUP=COLUMN for each of 2 to {limit} groups, each with a column of its own."
        raise TableError(template, limit=MAX_PROXY_GROUPS)
    if given.missing_proxy and not given.proxy:
        raise TableError("`missing_proxy=True` goes with `proxy`.")
    conflict = first_conflict(given.features)
    if conflict:
        raise TableError(conflict.message)
    keys = given.group + given.segments
    if _repeats(keys):
        raise TableError("A column can be a group or a segment, and only once.")
    _check_outcome_is_no_key(given, _named([*keys, given.period]))
    if given.period in keys:
        raise TableError("A column can't be both the `period` and a group or a segment.")
    for column in given.bands:
        if column not in keys:
            raise TableError("`bands` is for a group or a segment, and {column!r} is neither.", column=column)
    may_be_randomized = given.keyed_by != "true_group" and not given.noiseless
    for column, values in given.where.items():
        if not values:
            raise TableError("`where` takes each column with the value or the values to keep.")
        if folded(column) in map(folded, given.group) and (may_be_randomized or given.proxy):
            raise TableError(
                "`where` can't be used on {column!r}, which holds reports: the correction needs all of them. To "
                "leave a group out of the verdict, give `exclude`. If the column holds true groups, say so with "
                "`keyed_by=true_group`.",
                column=column,
            )


def _check_options(given: Aggregation) -> None:
    if given.below and given.threshold is None:
        raise TableError("`below=True` goes with `threshold`.")
    if given.count and given.person:
        raise TableError("`count` and `person` can't be combined: a row is many people, or part of one.")
    if given.count and given.count == given.weight:
        raise TableError("A column is either `count` or `weight`.")
    if given.negative and not (given.positive and set(given.positive).isdisjoint(given.negative)):
        raise TableError("`negative` goes with `positive`, and lists other values.")
    if given.period and given.threshold == "median":
        raise TableError(
            "The median moves as periods are added, which would change the past. Give `threshold` a number."
        )
    if given.is_score and given.threshold is not None:
        raise TableError("An audit of scores takes the scores themselves, and not one `threshold`.")
    if given.cuts and not given.is_score:
        raise TableError("Cuts are for scores.")
    if given.log and not given.value:
        raise TableError("`log=True` goes with `value`.")


def _check_controls(given: Aggregation) -> None:
    if given.linear and not given.control:
        raise TableError("`linear=True` goes with `control`.")
    if given.control and given.is_tallied:
        raise TableError("`control` needs each person's outcome, and not `events` or `rate`.")
    if len(given.control) > (MAX_LINEAR_CONTROLS if given.linear else MAX_CONTROLS):
        template = "Give `control` at most {most} times, or {linear} with `linear=True`."
        raise TableError(template, most=MAX_CONTROLS, linear=MAX_LINEAR_CONTROLS)
    _check_used_once("control", given.control, [*given.group, *given.segments, *given.outcome_columns, given.count])


def _check_models(given: Aggregation) -> None:
    if given.baseline and given.baseline not in given.models:
        raise TableError("`baseline` goes with several of `prediction`.")
    if not given.models:
        return
    if given.prediction or given.is_tallied:
        raise TableError("Several models need a `prediction` column each, and no other outcome.")
    if given.threshold == "median":
        raise TableError("For several models, give `threshold` a number.")
    if len(given.models) - bool(given.baseline) > MAX_MODELS:
        raise TableError("Give `prediction` at most {most} times, and perhaps a `baseline`.", most=MAX_MODELS)
    _check_used_once("prediction", given.models, [*given.group, given.label, given.count])


def _check_used_once(option: str, columns: list[str], others: list[str | None]) -> None:
    used = {folded(column) for column in _named(others)}
    for column in columns:
        if folded(column) in used:
            template = "Column {column!r} is a `{option}`, so it can't be given again, or as anything else."
            raise TableError(template, column=column, option=option)
        used.add(folded(column))


def _check_outcome(given: Aggregation) -> None:
    classifies = given.label or given.prediction or given.positive or given.threshold is not None
    if given.is_tallied:
        _check_events(given)
        if given.value or classifies:
            raise TableError(
                "`events` or `rate` is the outcome itself; drop `value`, `label`, `prediction` and their options."
            )
    elif given.value is None:
        _check_predictions(given)
    elif given.metric or classifies:
        raise TableError("`value` is the metric itself; drop `metric`, `label`, `prediction` and their options.")


def _check_events(given: Aggregation) -> None:
    if given.events and given.rate:
        raise TableError("Give `events` or `rate`, not both.")
    if given.count is None:
        raise TableError("`events` and `rate` need `count`, the column of how many people each row is about.")
    if given.count in (given.events, given.rate):
        raise TableError("`count` is everyone in the row, so it needs a column of its own.")
    if rate_names(given.metric or "selection_rate") != ("selection_rate",):
        raise TableError(
            "`events` or `rate` is the metric itself; drop `metric`. For a table of tp, fp, fn and tn, name no column."
        )


def _check_predictions(given: Aggregation) -> None:
    if not (given.prediction or given.models) or given.metric is None:
        raise TableError(
            "Give `prediction` and `metric` for a classifier, `value` for a loss, or `events` with `count`."
        )
    known = (*get_args(Metric), *LOSSES, AUC)
    if given.metric not in known:
        template = "Unknown metric '{metric}'. Choose one of {known}."
        raise TableError(template, metric=given.metric, known=", ".join(known))
    if given.label is None and rate_names(given.metric) != ("selection_rate",):
        raise TableError("{metric} needs the true outcome; give its column as `label`.", metric=given.metric)
    if given.label and given.label == given.prediction:
        raise TableError("`label` and `prediction` name the same column.")
    if given.is_loss and (given.threshold is not None or given.positive):
        raise TableError("{metric} compares numbers; drop `threshold` and `positive`.", metric=given.metric)
    if given.threshold is not None and given.positive and given.label is None:
        raise TableError(
            "`positive` names a class, and with `threshold` the prediction has none. If a low score is the positive"
            " one, give `below=True`."
        )
