"""The options that say how to read a table. docs/tables.md explains them at length."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic_core import PydanticCustomError

from ..schemas.fields import Accept, AsFlag, Double
from ..schemas.options import OptionModel


def _read_threshold(given: Any) -> Any:
    if isinstance(given, str) and given.lower() == "median":
        return "median"
    try:
        return float(given)
    except (TypeError, ValueError):
        raise PydanticCustomError("threshold", "Must be a finite number, or median") from None


def _read_bounds(given: Any) -> tuple[float, ...]:
    parts = given.split(",") if isinstance(given, str) else given
    if not isinstance(parts, list | tuple):
        parts = [parts]
    try:
        bounds = [float(part) for part in parts]
    except (TypeError, ValueError):
        bounds = []
    if not bounds or bounds != sorted(set(bounds)):
        raise PydanticCustomError("bounds", "Give a column and its bounds in rising order, such as age with 40,55")
    return tuple(bounds)


Column = Annotated[str | None, AsFlag("COLUMN")]
Columns = Annotated[list[str], AsFlag("COLUMN")]
Values = Annotated[list[str], AsFlag("VALUE")]
Threshold = Annotated[Double | Literal["median"], BeforeValidator(_read_threshold)]
Bounds = Annotated[tuple[Double, ...], BeforeValidator(_read_bounds)]


class GroupOptions(OptionModel):
    section = "The groups"

    group: Columns = []
    """The attribute; repeat it for intersections."""
    keyed_by: Literal["true_group", "reported_group"] | None = None
    """Whether that column is complete and true, or as reported."""
    missing: Annotated[list[str], AsFlag("CODE")] = []
    """A group value that means no answer, such as -1."""
    keep_group: Values = []
    """A real group that looks like such a code."""
    bands: Annotated[dict[str, Bounds], AsFlag("COLUMN=40,55")] = {}
    """Cut a numeric group or segment column at these bounds."""
    patterns: bool = False
    """The group column holds set-valued reports, such as 0110."""
    proxy: Annotated[dict[str, str], AsFlag("GROUP=COLUMN")] = {}
    """Once for each group: the column of a person's chance to be in it."""
    missing_proxy: bool = False
    """Count a row whose proxy is unusable as unmatched."""
    ask_chance: Column = None
    """The known chance with which each person was asked for their group."""


class OutcomeOptions(OptionModel):
    section = "The outcome"

    label: Column = None
    """The true outcome."""
    threshold: Annotated[Threshold | None, AsFlag("NUMBER", keyword_type='float | Literal["median"]')] = None
    """A score of at least this is positive; or median, for one above that."""
    below: bool = False
    """With `threshold`: a score under it is the positive one."""
    positive: Values = []
    """The positive class, unless it is 1, yes or true."""
    negative: Values = []
    """Each class that is a no, if there are several; '' for an empty cell."""
    missing_outcome: Values = []
    """Leave out the rows with this label, prediction or value, or with this code in a control; '' for an empty cell."""
    value: Column = None
    """A loss or other real-valued metric."""
    log: bool = False
    """With `value`: take logarithms, so that a ratio compares geometric means."""
    events: Column = None
    """With `count`: how many of the row's people had the outcome."""
    rate: Column = None
    """Or what share of them had it, as a fraction or with %."""


class RowOptions(OptionModel):
    section = "Rows, segments and dates"

    count: Column = None
    """How many people each row stands for."""
    weight: Column = None
    """Sample weights."""
    person: Column = None
    """Who each row is about; a person's rows count as one unit."""
    where: Annotated[dict[str, list[str]], AsFlag("COLUMN=VALUE")] = {}
    """Keep only these rows; values of one column are alternatives."""


class SegmentOptions(OptionModel):
    section = RowOptions.section

    by: Columns = []
    """Judge each value of this column on its own."""
    adjust_for: Columns = []
    """Compare the groups within each value of this column; several are additive factors."""
    control: Columns = []
    """A number or a date to adjust for, such as a credit score; up to 8."""
    linear: bool = False
    """The textbook regression: no squares, products or tree. Then up to 30 controls."""
    period: Column = None
    """When each row is from: a date, or a whole number."""


class TroubleOptions(OptionModel):
    section = "The question"

    accept: Accept = []
    """The code of trouble that you have looked into, and that must not stop this."""


class ColumnOptions(GroupOptions, OutcomeOptions, RowOptions, SegmentOptions, TroubleOptions):
    """What each column of a table holds."""


class DateOptions(OptionModel):
    section = RowOptions.section

    every: Literal["day", "week", "month", "quarter", "year"] | None = None
    """Add up the dates of `period` or `by` to longer periods; a week starts on Monday."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Where the dates leave it open."""
    date_format: Annotated[str | None, AsFlag("PATTERN")] = None
    """A strptime pattern for any other spelling, such as %Y%m."""

    @property
    def mentions_dates(self) -> bool:
        return bool(self.every or self.date_order or self.date_format)


class FileOptions(OptionModel):
    section = "Reading the file"

    sheet: str | None = None
    """For a workbook with several that fit."""
    no_header: bool = False
    """The columns are called 1, 2, 3 and so on."""
    encoding: str | None = None
    """Default: recognised from the file."""
    decimal: Annotated[Literal[".", ","] | None, AsFlag("MARK")] = None
    """The decimal mark, . or , where the numbers leave it open."""
