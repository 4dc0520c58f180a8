"""Auditing a score."""

from typing import Annotated

from pydantic import Field

from .audit import Assumptions, AuditGap, AuditRate, Comparing, Estimate
from .common import Answer, GroupNames, ReferenceName
from .fields import AsFlag, Double, Response, Sum
from .populations import ScorePopulation

Cuts = Annotated[list[Sum], Field(min_length=1, max_length=200)]


class ScoresRequest(Comparing):
    """Counts by score and label, and the mechanism that they came through."""

    population: ScorePopulation  # type: ignore[assignment]
    """Keyed by `reported_group`, or by `true_group` with mechanism `none`."""
    thresholds: Annotated[Cuts, AsFlag(name="threshold")] | None = None
    """A score of at least one of these is a positive. Default: each score, or each fortieth of the people."""
    bands: Cuts | None = None
    """For calibration, the scores at which a new band starts. Default: each score, or each tenth of the people."""


class Auc(Estimate):
    """A group's AUC: the chance that one of its positives has a higher score than one of its negatives, with a tie as
    a half."""


class ScoreBand(Response):
    """The people whose scores are in one range."""

    lowest: Double
    """Their lowest score."""
    highest: Double
    """Their highest score."""
    mean_score: Double
    """Their mean score, over all groups."""
    rates: list[AuditRate]
    """Each group's rate of positive labels. Where the score means the same for all, these are equal."""
    gaps: list[AuditGap]
    """The gaps between those at equal scores, since the groups' scores differ even within a band."""


class ScoreThreshold(Response):
    """The audit of one threshold."""

    threshold: Double
    """A score of at least this is a positive."""
    rates: list[AuditRate]
    """Each group's rate, for each metric. The two positive rates are a point of its ROC curve."""
    gaps: list[AuditGap]
    """The gaps and the ratios."""


class ScoresResult(Answer):
    """How a score treats each group. An interval holds for its own band or threshold, and not for all at once."""

    groups: GroupNames
    reference: ReferenceName
    epsilon: Double | None
    """The mechanism's ε; null where there is no finite guarantee."""
    sample_size: Double
    """The rows, those with no report included."""
    unknown_count: Double
    """The people with no report."""
    confidence: Double
    """The intervals' level."""
    auc: list[Auc]
    """For each group."""
    auc_gaps: list[AuditGap]
    """A group's AUC minus the reference's, everyone's or the highest."""
    calibration: list[ScoreBand]
    """From the lowest band."""
    thresholds: list[ScoreThreshold]
    """From the lowest."""
    assumptions: Assumptions = None
