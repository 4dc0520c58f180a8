"""Which columns to aggregate, and how."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, get_args
from unicodedata import normalize

from ..terms.metrics import Metric, rate_names
from .errors import TableError

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


@dataclass(frozen=True, kw_only=True)
class Aggregation:
    """Give `prediction` and `metric`, with `label` unless the metric is the selection rate; or `value`, a loss.

    docs/tables.md explains each option.
    """

    group: str | Sequence[str]
    keyed_by: Literal["true_group", "reported_group"] | None = None
    metric: str | None = None
    label: str | None = None
    prediction: str | None = None
    threshold: float | None = None
    weight: str | None = None
    value: str | None = None
    positive: object = ()
    negative: object = ()
    missing: object = ()
    keep_group: object = ()
    patterns: bool = False
    by: str | Sequence[str] = ()
    adjust_for: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in ("group", "positive", "negative", "missing", "keep_group", "by", "adjust_for"):
            object.__setattr__(self, field, as_texts(getattr(self, field)))
        if not 0 < len(self.groups) == len(set(self.groups)) or (self.patterns and len(self.groups) > 1):
            raise TableError("Give --group once for each attribute, and only once with --patterns.")
        if self.by and self.adjust_for:
            raise TableError("--by and --adjust-for can't be combined yet. Give one, or filter the table first.")
        if len({*self.groups, *self.segments}) < len(self.groups) + len(self.segments):
            raise TableError("A column can be a group or a segment, and only once.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise TableError("--threshold must be a finite number.")
        if self.value is not None:
            if self.metric or self.label or self.prediction or self.threshold is not None or self.positive:
                raise TableError(
                    "--value is the metric itself; drop --metric, --label, --prediction and their options."
                )
        elif self.prediction is None or self.metric is None:
            raise TableError("Give --prediction and --metric for a classifier, or --value for a loss.")
        elif self.metric not in get_args(Metric):
            raise TableError(f"Unknown metric '{self.metric}'. Choose one of {', '.join(get_args(Metric))}.")
        elif self.label is None and rate_names(self.metric) != ("selection_rate",):
            raise TableError(f"{self.metric} needs the true outcome; give its column as --label.")
        elif self.weight is not None and len(rate_names(self.metric)) > 1:
            raise TableError("With --weight, run true_positive_rate and false_positive_rate one at a time.")
        if set(as_texts(self.positive)) & set(as_texts(self.negative)) or (self.negative and not self.positive):
            raise TableError("--negative goes with --positive, and lists other values.")

    @property
    def groups(self) -> tuple[str, ...]:
        return as_texts(self.group)

    @property
    def segments(self) -> tuple[str, ...]:
        return as_texts(self.by or self.adjust_for)

    @property
    def numeric_columns(self) -> tuple[str, ...]:
        score = None if self.threshold is None else self.prediction
        return tuple(dict.fromkeys(name for name in (score, self.weight, self.value) if name is not None))

    @property
    def columns(self) -> tuple[str, ...]:
        named = (*self.groups, *self.segments, self.label, self.prediction, self.weight, self.value)
        return tuple(dict.fromkeys(name for name in named if name is not None))

    @property
    def counts_cells(self) -> bool:
        """Whether the result is `confusion_counts`, and not `moments`."""
        return self.label is not None and self.weight is None


def as_texts(values: object) -> tuple[str, ...]:
    return tuple(map(str, values)) if isinstance(values, list | tuple | set | frozenset) else (str(values),)


def visible(text: str) -> str:
    """The text with its accents composed, and without padding or marks that have no width."""
    return normalize("NFC", text).translate(_INVISIBLE).strip()


def folded(text: str) -> str:
    """The text without the differences that people do not see or mean."""
    return " ".join(visible(text).split()).casefold()


def find_columns(wanted: Sequence[str], header: Sequence[str]) -> list[int]:
    """Each column's position: by its exact name, or else ignoring case and spaces."""
    positions = []
    for name in wanted:
        found = [index for index, title in enumerate(header) if title == name]
        found = found or [index for index, title in enumerate(header) if folded(title) == folded(name)]
        if len(found) > 1:
            raise TableError(f"{len(found)} columns are called {name!r}. Rename all but one.")
        if not found:
            close = get_close_matches(name, header, 1)
            titles = ", ".join(repr(title[:40]) for title in header[:30]) or "none"
            hint = f"Did you mean {close[0]!r}?" if close else f"The columns are: {titles}."
            raise TableError(f"There is no column {name!r}. {hint}")
        positions.append(found[0])
    return positions
