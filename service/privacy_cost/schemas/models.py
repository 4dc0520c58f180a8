"""Choosing among models, and gating a new one."""

from typing import Annotated, ClassVar

from pydantic import Field

from .audit import Assumptions, AuditRequest, Deciding, Provenance, Verdict, Withheld
from .common import Answer, GroupNames, MetricName
from .fields import Double, Flag, NonNegative, Response
from .populations import ModelsData


class ModelsRequest(AuditRequest):
    """Up to 200 candidates, for a 0/1 metric. Give a tolerance, or a baseline with `max_widening`, or both."""

    segments: ClassVar[None] = None  # type: ignore[misc]

    population: ModelsData  # type: ignore[assignment]
    """`model_counts`, for models on the same people. In any other type, each row's `segment` names its model, as for
    the arms of an experiment."""
    baseline: Annotated[str, Field(strict=True, min_length=1, max_length=1000)] | None = None
    """The model in use, which is no candidate. Default: the population's own, if it has one."""
    max_widening: NonNegative | None = None
    """The most by which any pair's gap may exceed the baseline's: 0.01 is one point."""
    same_people: Flag | None = None
    """Where the segments are the models: whether they are about the same people, and not independent arms."""


class Widening(Response):
    """The most by which any pair's gap is larger in size than the baseline's. Below 0, every gap narrowed."""

    estimate: Double | None
    """Null where the data can't tell."""
    low: Double
    """The interval's lower end, corrected for the number of pairs and metrics."""
    high: Double
    """The interval's upper end."""
    groups: list[str]
    """The pair whose estimate is largest."""
    metric: MetricName
    verdict: Verdict | None
    """Against `max_widening` alone; null without it."""


class ModelAudit(Response):
    """One model's figures."""

    name: str
    """The model."""
    accuracy: Double | None
    """Over everyone, with or without a report; null unless the data are exact counts with labels."""
    accuracy_low: Double | None
    """The lower end of its interval (Clopper and Pearson's), with no correction."""
    accuracy_high: Double | None
    """The upper end."""
    verdict: Verdict | None
    """On all that was asked of it; null if nothing was. A baseline's is on the tolerance alone."""
    deciding: Deciding
    """The comparison that decides against the tolerance; with none, the one that may be largest."""
    widening: Widening | None
    """Null with no baseline, and for the baseline itself."""
    withheld: Withheld = None


class ModelsResult(Answer):
    """Which candidates pass, and which one to use."""

    verdict: Verdict | None
    """`pass` if one is selected, and `fail` if all fail. Null if there is neither a tolerance nor `max_widening`."""
    selected: str | None
    """The most accurate candidate that passes; with no accuracy, the first."""
    models: list[ModelAudit]
    """The candidates, in the population's order."""
    baseline: ModelAudit | None
    """The baseline's own figures."""
    corrected_confidence: Double
    """The level of each candidate's intervals, after Bonferroni's correction for their number."""
    groups: GroupNames
    epsilon: Double | None
    """The mechanism's ε; null where there is no finite guarantee."""
    sample_size: Double
    """The people; for an experiment, those of all its arms."""
    max_widening: Double | None
    """As given."""
    provenance: Provenance
    """What was asked, and of which version."""
    withheld: Withheld = None
    assumptions: Assumptions = None
