"""Reading a query's result."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from ..definitions.metrics import Metric
from .common import Answer
from .fields import MAX_GROUPS, Accept, Count, Name, NonNegative, Request
from .populations import Controls, KeyedBy, ProxyGroups

SumsOf: TypeAlias = Literal["rate_by_person", "loss"]


class ReadRequest(Request):
    """A query's result or a pasted table of counts, as text: JSON, CSV, or the table that psql or DuckDB prints."""

    text: Annotated[str, Field(strict=True)]
    """With its header. It holds counts, and never a row for each person."""
    keyed_by: KeyedBy
    metric: Metric | None = None
    """Needed for `tp`, `fp`, `fn` and `tn`."""
    proxy_groups: ProxyGroups = None
    controls: Controls = None
    noise_deviation: NonNegative | None = None
    """Needed for `events` and `others`, which are noisy counts."""
    sums_of: SumsOf | None = None
    """Needed where the sums could be those of a rate added up by person, or of a weighted loss between 0 and 1."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where the numbers leave it open."""
    missing: Annotated[list[Name], Field(max_length=MAX_GROUPS)] | None = None
    """The names that mean no answer."""
    keep_group: Annotated[list[Name], Field(max_length=MAX_GROUPS)] | None = None
    """Real groups that look like a total or a code."""
    accept: Accept | None = None
    """The codes of trouble that must not stop the reading."""


class ReadResult(Answer):
    """The population that the text holds."""

    population: dict[str, Any]
    """Ready to send to the route that takes its `type`, which checks its sums. `moments` come with `binary`."""
    lines: list[Count]
    """For each of its rows, the line of the text; for JSON, its position from 1."""
    non_answers: list[str] | None = None
    """The names that say that no answer was given. An audit counts those people as unknown, unless its mechanism or
    `keep_group` names them."""
