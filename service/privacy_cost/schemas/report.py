"""The report to sign."""

from typing import Annotated, Literal

from pydantic import Field

from .audit import AuditRequest
from .fields import Accept, AsFlag, Flag, Name, Request, Sum
from .models import ModelsRequest
from .monitor import MonitorRequest
from .scores import ScoresRequest

Text = Annotated[str, Field(strict=True, min_length=1, max_length=2000)]
Date = Annotated[str, Field(strict=True, pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"), AsFlag("YYYY-MM-DD")]


class Heading(Request):
    title: Name | None = None
    """The report's title."""
    date: Date | None = None
    """The date of the audit, as YYYY-MM-DD. Default: today, in UTC."""
    data_source: Text | None = None
    """Where the data came from, and which people and period they cover."""
    outcome: Text | None = None
    """What was measured, in words, such as "was invited to interview"."""
    notes: Annotated[list[Text], Field(max_length=50), AsFlag(name="note")] | None = None
    """Anything else that the reader should know, such as why a group is excluded."""
    omit_request: Flag | None = None
    """Leave out the request from which the report can be recomputed, and its SHA-256."""
    accept: Accept | None = None
    """With `tiny_cells`, the report shows and embeds the outcomes of fewer than 5 people. Other codes go to its
    audit."""


class ReportRequest(Heading):
    """An audit as one self-contained HTML file. An intersection gets a table for each attribute, and one for all."""

    audit: AuditRequest | None = None
    """The audit to report. Give this, `monitor`, `scores` or `models`."""
    monitor: MonitorRequest | None = None
    """The monitor to report, with its gaps over time."""
    scores: ScoresRequest | None = None
    """The audit of a score to report, with its curves."""
    models: ModelsRequest | None = None
    """The choice among models to report, as a search for a less discriminatory alternative."""
    rules: Literal["nyc_ll144"] | None = None
    """`nyc_ll144`: the selection rate against the highest, with `min_ratio` 0.8 and `exclude_below` 0.02."""
    attribute_names: (
        Annotated[list[Name], Field(min_length=1, max_length=8), AsFlag("NAME", "attribute_name")] | None
    ) = None
    """What the attributes are called, in the order of the groups' values. Default: a product's own names."""
    distribution_date: Date | None = None
    """With `rules`: when the employer began to use the tool, as YYYY-MM-DD."""
    median_score: Sum | None = None
    """Where an event is a score above the sample's median: that median. With `rules`, the rate is then called the
    scoring rate."""
