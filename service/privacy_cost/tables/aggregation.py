"""Which columns to aggregate, and how."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..definitions.metrics import ANY_CLASSES, AUC, LOSSES
from ..readers.errors import TableError
from .rules import check_options

_LISTS = (
    "group",
    "by",
    "adjust_for",
    "control",
    "positive",
    "negative",
    "missing",
    "keep_group",
    "missing_outcome",
    "models",
)
_SINGLE_COLUMNS = (
    "label",
    "prediction",
    "weight",
    "value",
    "count",
    "person",
    "ask_chance",
    "period",
    "events",
    "rate",
    "baseline",
)


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    """Give `prediction` and `metric`, with `label` unless the metric is the selection rate; or `value`, a loss;
    or `events` and `count`.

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
    events: str | None = None
    """With `count`: how many of the row's people had the outcome."""
    rate: str | None = None
    """Or what share of them had it, as a fraction or written with %."""
    where: Any = ()
    """For a column, the value or values of the rows to keep: `{"action": [1, 2, 3]}`."""
    randomized: bool | None = None
    """Whether the group column may hold randomized reports, which `where` can't be used on. By default it may, unless
    the data are keyed by `true_group`."""
    missing_proxy: bool = False
    """Whether a row whose proxy is unusable counts as having none."""
    dated_segments: bool = False
    """Whether a segment may be a date, whose time of day is then dropped as a period's is."""
    control: str | Sequence[str] = ()
    """Numeric columns to adjust for. A row that lacks one is left out, and counted."""
    linear: bool = False
    """Whether to leave out the controls' squares and products."""
    log: bool = False
    """With `value`: whether to take its natural logarithm."""
    private_groups: bool = False
    """Whether to skip the checks whose refusal could tell which group a person is in, such as those for totals."""
    models: str | Sequence[str] = ()
    """In place of `prediction`: the columns of several models' predictions for the same people."""
    baseline: str | None = None
    """The one of `models` that the others are paired with."""

    def __post_init__(self) -> None:
        for field in _LISTS[self.group is None :]:
            object.__setattr__(self, field, as_texts(getattr(self, field)))
        for field in _SINGLE_COLUMNS:
            object.__setattr__(self, field, _one_column(field, getattr(self, field)))
        object.__setattr__(self, "bands", _bands(self.bands))
        object.__setattr__(self, "proxy", _proxy(self.proxy))
        object.__setattr__(self, "cuts", tuple(sorted({*map(float, self.cuts)})))
        object.__setattr__(self, "where", _where(self.where))
        check_options(self)

    def values_of(self, option: str) -> tuple[str, ...]:
        return as_texts(getattr(self, option))

    def in_words(self) -> str:
        """What is measured, for a report."""
        filters = " and ".join(f"{column} is {' or '.join(map(repr, values))}" for column, values in self.where)
        return self._outcome_in_words() + (f", in the rows where {filters}" if filters else "")

    def _outcome_in_words(self) -> str:
        if self.is_tallied:
            return f"column {self.events or self.rate}, among the people of column {self.count}"
        if self.value is not None:
            return f"{'the logarithm of ' * self.log}column {self.value}"
        truth = "" if self.label is None else f", against the truth in column {self.label}"
        if self.is_score:
            return f"column {self.prediction}{truth}"
        subject = "each model's column" if self.models else f"column {self.prediction}"
        if self.threshold is None:
            positive = " or ".join(as_texts(self.positive)) or "yes"
            return f"{subject}{'' if self.is_loss or self.any_classes else f' is {positive}'}{truth}"
        side = "under" if self.below else "above" if self.threshold == "median" else "at least"
        return f"{subject} is {side} {'the median' if self.threshold == 'median' else f'{self.threshold:g}'}{truth}"

    @property
    def groups(self) -> tuple[str, ...]:
        return () if self.group is None else as_texts(self.group)

    @property
    def proxy_columns(self) -> tuple[str, ...]:
        return tuple(column for _, column in self.proxy)

    @property
    def segments(self) -> tuple[str, ...]:
        return as_texts(self.by) + as_texts(self.adjust_for)

    @property
    def slices(self) -> dict[str, tuple[str, ...]]:
        """The columns of a row's `segment`, and of its `stratum` where each segment is adjusted on its own."""
        return dict(zip(("segment", "stratum"), filter(None, map(as_texts, (self.by, self.adjust_for))), strict=False))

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
    def class_roles(self) -> tuple[str, ...]:
        """Which of the label and the prediction there are to classify."""
        roles = () if self.is_loss else ("label",) if self.is_score else ("label", "prediction")
        return tuple(role for role in roles if getattr(self, role))

    @property
    def any_classes(self) -> bool:
        """Whether the label and the prediction are only compared, so that they may have many classes."""
        return self.metric in ANY_CLASSES and self.threshold is None and not (self.positive or self.models)

    @property
    def numeric_outcomes(self) -> tuple[str, ...]:
        named = (
            (self.value, self.label, self.prediction)
            if self.is_loss
            else (self.events, self.rate)
            if self.is_tallied
            else (self.prediction,) * (self.threshold is not None or self.is_score)
        )
        return tuple(name for name in named if name is not None)

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.label, self.prediction, *self.models, self.value, self.events, self.rate)))

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(
                name
                for name in (
                    *self.numeric_outcomes,
                    self.weight,
                    self.count,
                    *self.proxy_columns,
                    self.ask_chance,
                    *self.control,
                    *(self.models if self.threshold is not None else ()),
                )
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
            self.events,
            self.rate,
            *self.control,
            *self.models,
            *(column for column, _ in self.where),
        )
        return tuple(dict.fromkeys(name for name in named if name is not None))

    @property
    def counts_cells(self) -> bool:
        """Whether the result is `confusion_counts`, and not `moments`."""
        return (
            self.label is not None
            and self.weight is None
            and self.person is None
            and not (self.is_loss or self.is_score or self.control or self.models)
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


def _where(given: Any) -> tuple[tuple[str, tuple[str, ...]], ...]:
    try:
        filters = tuple((str(column), as_texts(values)) for column, values in dict(given or ()).items())
        if not all(values for _, values in filters):
            raise ValueError
    except (TypeError, ValueError):
        raise TableError("`where` takes each column with the value or the values to keep.") from None
    return filters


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
