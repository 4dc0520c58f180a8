"""Watching a model over time."""

from typing import Annotated

from .audit import Assumptions, AuditGap, AuditRequest, Binary, Deciding, Provenance, Verdict, Withheld
from .common import Answer, GroupNames, ReferenceName
from .fields import Count, Double, Flag, Period, Response, integer


class MonitorRequest(AuditRequest):
    """An audit with a tolerance, whose rows each have a `period`. Send every period so far, in any order."""

    horizon: Annotated[int, *integer(1, 100_000)] | None = None
    """The most periods that will ever be sent. Default 1,000. Keep it the same from one call to the next."""
    same_people: Flag | None = None
    """Whether the same people recur from period to period. Each period is then judged alone. Default false."""


class MonitorSegment(Response):
    """What was known of one segment at the end of a period."""

    segment: str
    """The segment."""
    verdict: Verdict
    """With its alarm corrected for the number of segments so far."""
    gaps: list[AuditGap]
    """As for the period, in this segment alone."""
    adjusted_gaps: list[AuditGap] | None
    """With strata, what its verdict is about."""


class MonitorPeriod(Response):
    """What was known at the end of one period. No later period changes it."""

    period: Period
    """The period."""
    verdict: Verdict
    """The verdict at the end of it."""
    gaps: list[AuditGap]
    """Over this period and all earlier ones, as a confidence sequence; with `same_people`, over this one alone.
    They have no p-value."""
    adjusted_gaps: list[AuditGap] | None = None
    """With `segments: adjust`, what the verdict is about."""
    segments: list[MonitorSegment] | None = None
    """With `segments: each`, what the verdict is about: the segments that have had a row so far."""


class MonitorResult(Answer):
    """Whether the tolerance has been broken at any time."""

    alarm: bool
    """Whether it was broken over some window of periods. It stays on."""
    alarm_period: Period | None
    """The first period at which the alarm was raised."""
    since_period: Period | None
    """The first period of the window that raised it. The change may have begun earlier or later."""
    verdict: Verdict
    """`fail` with an alarm; `pass` if all the periods together are within the tolerance, or with `same_people` if the
    last one is."""
    deciding: Deciding | None
    """With an alarm: for whom, and their figures over that window."""
    groups: GroupNames
    reference: ReferenceName
    epsilon: Double | None
    """The mechanism's ε; null where there is no finite guarantee."""
    sample_size: Double
    """The rows of all the periods."""
    horizon: Count
    """As understood."""
    periods: list[MonitorPeriod]
    """From the earliest."""
    provenance: Provenance
    """What was asked, and of which version."""
    binary: Binary = None
    withheld: Withheld = None
    assumptions: Assumptions = None
