"""Which columns to aggregate, and how."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ..definitions.messages import Message
from ..definitions.metrics import ANY_CLASSES, AUC, LOSSES, Metric, rate_names
from ..definitions.proxies import MAX_PROXY_GROUPS
from ..definitions.support import Feature, features_among, first_conflict
from .errors import TableError

_LISTS = ("group", "by", "adjust_for", "positive", "negative", "missing", "keep_group", "missing_outcome")


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    """Give `prediction` and `metric`, with `label` unless the metric is the selection rate; or `value`, a loss.

    docs/tables.md explains each option.
    """

    group: str | Sequence[str] | None = None
    """None if nobody has been asked yet."""
    keyed_by: Literal["true_group", "reported_group"] | None = None
    metric: str | None = None
    label: str | None = None
    prediction: str | None = None
    threshold: float | Literal["median"] | None = None
    below: bool = False
    weight: str | None = None
    value: str | None = None
    count: str | None = None
    person: str | None = None
    positive: object = ()
    negative: object = ()
    missing: object = ()
    missing_outcome: object = ()
    keep_group: object = ()
    patterns: bool = False
    by: str | Sequence[str] = ()
    adjust_for: str | Sequence[str] = ()
    bands: Any = ()
    """For a numeric group or segment column, the bounds to cut it at: `{"age": [40, 55]}`."""
    proxy: Any = ()
    """For each group, the column of a person's chance to be in it: `{"white": "p_white", …}`."""
    ask_chance: str | None = None
    period: str | None = None
    """Its dates stay as they are written, without any time of day."""
    cuts: Sequence[float] = ()
    """For the metric `auc`: scores at which a bin must start, so that they are exact as thresholds."""
    same_people: bool = False
    """With `person` and `period`: a person may be in several periods, and is one unit in each."""

    def __post_init__(self) -> None:
        for field in _LISTS[self.group is None :]:
            object.__setattr__(self, field, as_texts(getattr(self, field)))
        for field in ("label", "prediction", "weight", "value", "count", "person", "ask_chance", "period"):
            object.__setattr__(self, field, _one_column(field, getattr(self, field)))
        object.__setattr__(self, "bands", _bands(self.bands))
        object.__setattr__(self, "proxy", _proxy(self.proxy))
        object.__setattr__(self, "cuts", tuple(sorted({*map(float, self.cuts)})))
        for broken, cause in self._rules():
            if broken:
                raise TableError(cause)

    def _rules(self) -> Iterator[tuple[object, str | Message]]:
        keys, positive = (*self.groups, *self.segments), as_texts(self.positive)
        once = len(set(self.groups)) == len(self.groups) > 0 and not (self.patterns and len(self.groups) > 1)
        yield (
            not once and (self.group is not None or self.patterns),
            "Give `group` once for each attribute, and only once with `patterns=True`.",
        )
        yield (
            self.proxy and not 2 <= len(set(self.proxy_columns)) == len(self.proxy) <= MAX_PROXY_GROUPS,
            Message(
                "Give `proxy` GROUP=COLUMN for each of 2 to {limit} groups, each with a column of its own.",
                limit=MAX_PROXY_GROUPS,
            ),
        )
        # The cost and the plans add segments up, so only an audit refuses them beside a proxy.
        features, segments = features_of(self), {Feature.EACH_SEGMENT, Feature.ADJUSTMENT}
        if conflict := first_conflict(features - segments) or first_conflict(features - {Feature.PROXY}):
            yield True, conflict.message
        yield len(set(keys)) < len(keys), "A column can be a group or a segment, and only once."
        for column, _ in self.bands:
            yield (
                column not in keys,
                Message("`bands` is for a group or a segment, and {column!r} is neither.", column=column),
            )
        finite = isinstance(self.threshold, int | float) and math.isfinite(self.threshold)
        yield not (finite or self.threshold in (None, "median")), "`threshold` must be a finite number, or median."
        yield self.below and self.threshold is None, "`below=True` goes with `threshold`."
        yield (
            self.count and self.person,
            "`count` and `person` can't be combined: a row is many people, or part of one.",
        )
        yield self.count and self.count == self.weight, "A column is either `count` or `weight`."
        yield (
            set(positive) & set(as_texts(self.negative)) or (self.negative and not positive),
            "`negative` goes with `positive`, and lists other values.",
        )
        scored = self.threshold is not None
        yield self.period in keys, "A column can't be both the `period` and a `group`."
        yield (
            self.period and self.threshold == "median",
            "The median moves as periods are added, which would change the past. Give `threshold` a number.",
        )
        yield self.is_score and scored, "An audit of scores takes the scores themselves, and not one `threshold`."
        yield (
            self.cuts and not (self.is_score and all(map(math.isfinite, self.cuts))),
            "Cuts are finite, and for scores.",
        )
        if self.value is not None:
            others = self.metric or self.label or self.prediction or scored or positive
            yield others, "`value` is the metric itself; drop `metric`, `label`, `prediction` and their options."
            return
        yield (
            self.prediction is None or self.metric is None,
            "Give `prediction` and `metric` for a classifier, or `value` for a loss.",
        )
        known = (*get_args(Metric), *LOSSES, AUC)
        yield (
            self.metric not in known,
            Message("Unknown metric '{metric}'. Choose one of {known}.", metric=self.metric, known=", ".join(known)),
        )
        rates = rate_names(self.metric or "")
        yield (
            self.label is None and rates != ("selection_rate",),
            Message("{metric} needs the true outcome; give its column as `label`.", metric=self.metric),
        )
        yield self.label == self.prediction, "`label` and `prediction` name the same column."
        yield (
            self.is_loss and (scored or positive),
            Message("{metric} compares numbers; drop `threshold` and `positive`.", metric=self.metric),
        )
        cause = (
            "`positive` names a class, and with `threshold` the prediction has none. If a low score is the positive one"
        )
        yield (
            scored and positive and rates == ("selection_rate",) and self.label is None,
            cause + ", give `below=True`.",
        )

    def in_words(self) -> str:
        """What is measured, for a report."""
        if self.value is not None:
            return f"column {self.value}"
        truth = "" if self.label is None else f", against the truth in column {self.label}"
        if self.is_score:
            return f"column {self.prediction}{truth}"
        if self.threshold is None:
            positive = " or ".join(as_texts(self.positive)) or "yes"
            return f"column {self.prediction}{'' if self.is_loss or self.any_classes else f' is {positive}'}{truth}"
        side = "under" if self.below else "above" if self.threshold == "median" else "at least"
        return (
            f"column {self.prediction} is {side}"
            f" {'the median' if self.threshold == 'median' else f'{self.threshold:g}'}{truth}"
        )

    @property
    def groups(self) -> tuple[str, ...]:
        return () if self.group is None else as_texts(self.group)

    @property
    def proxy_columns(self) -> tuple[str, ...]:
        return tuple(column for _, column in self.proxy)

    @property
    def segments(self) -> tuple[str, ...]:
        return as_texts(self.by or self.adjust_for)

    @property
    def is_loss(self) -> bool:
        return self.value is not None or self.metric in LOSSES

    @property
    def is_score(self) -> bool:
        return self.metric == AUC

    @property
    def class_roles(self) -> tuple[str, ...]:
        """Which of the label and the prediction there are to classify."""
        roles = () if self.is_loss else ("label",) if self.is_score else ("label", "prediction")
        return tuple(role for role in roles if getattr(self, role))

    @property
    def any_classes(self) -> bool:
        """Whether the label and the prediction are only compared, so that they may have many classes."""
        return self.metric in ANY_CLASSES and self.threshold is None and not self.positive

    @property
    def numeric_outcomes(self) -> tuple[str, ...]:
        named = (
            (self.value, self.label, self.prediction)
            if self.is_loss
            else (self.prediction,) * (self.threshold is not None or self.is_score)
        )
        return tuple(name for name in named if name is not None)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(
                name
                for name in (*self.numeric_outcomes, self.weight, self.count, *self.proxy_columns, self.ask_chance)
                if name is not None
            )
        )

    @property
    def columns(self) -> tuple[str, ...]:
        named = (
            *self.groups,
            *self.segments,
            self.label,
            self.prediction,
            self.weight,
            self.value,
            self.count,
            self.person,
            *self.proxy_columns,
            self.ask_chance,
            self.period,
        )
        return tuple(dict.fromkeys(name for name in named if name is not None))

    @property
    def counts_cells(self) -> bool:
        """Whether the result is `confusion_counts`, and not `moments`."""
        return (
            self.label is not None
            and self.weight is None
            and self.person is None
            and not (self.is_loss or self.is_score)
        )


def features_of(aggregation: Aggregation) -> set[Feature]:
    return features_among(
        {
            Feature.PROXY: aggregation.proxy or aggregation.ask_chance,
            Feature.REAL_VALUES: aggregation.is_loss,
            Feature.WEIGHTS: aggregation.weight,
            Feature.PERSONS: aggregation.person,
            Feature.SEVERAL_RATES: rate_names(aggregation.metric or "")[1:],
            Feature.EACH_SEGMENT: aggregation.by,
            Feature.ADJUSTMENT: aggregation.adjust_for,
            Feature.MONITOR: aggregation.period,
            Feature.SCORES: aggregation.is_score,
        }
    )


def as_texts(values: object) -> tuple[str, ...]:
    return tuple(map(str, values)) if isinstance(values, list | tuple | set | frozenset) else (str(values),)


def _one_column(field: str, name: object) -> str | None:
    if not (name is None or isinstance(name, str | int)):
        raise TableError("`{option}` takes one column's name, not a {kind}.", option=field, kind=type(name).__name__)
    return None if name is None else str(name)


def _proxy(given: Any) -> tuple[tuple[str, str], ...]:
    try:
        return tuple((str(group), str(column)) for group, column in dict(given or ()).items())
    except (TypeError, ValueError):
        raise TableError("`proxy` takes each group with its column, such as white with p_white.") from None


def _bands(given: Any) -> tuple[tuple[str, tuple[float, ...]], ...]:
    bands = []
    try:
        for column, cuts in given.items() if isinstance(given, Mapping) else given:
            bounds = tuple(map(float, cuts.split(",") if isinstance(cuts, str) else as_texts(cuts)))
            if not (bounds and all(map(math.isfinite, bounds)) and sorted(set(bounds)) == list(bounds)):
                raise ValueError
            bands.append((str(column), bounds))
    except (TypeError, ValueError):
        raise TableError("`bands` takes a column and its bounds in rising order, such as age with 40,55.") from None
    return tuple(bands)
