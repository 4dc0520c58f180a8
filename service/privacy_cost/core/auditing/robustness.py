"""What a pass can withstand, and what it hides."""

from typing import NamedTuple

from ...definitions.support import Feature
from ..inference.verdict import Tolerance
from .figures import AuditFigures, Figure
from .findings import Findings
from .hidden_fails import failing_members, failing_segments
from .pipeline import Pipeline
from .tipping import TippingPoints, tipping_points


class Robustness(NamedTuple):
    """Read these only for a data set that passes."""

    tipping: TippingPoints = TippingPoints()
    failing_segments: Figure = None
    failing_members: dict[str, Figure] | None = None


def robustness(
    pipeline: Pipeline, audit: Findings, figures: AuditFigures, tolerance: Tolerance | None, reported: bool
) -> Robustness:
    """`reported` says that people gave their own groups, and so may have given wrong ones."""
    if tolerance is None or figures.verdict is None or not (passed := figures.verdict.outcome == "pass").any():
        return Robustness()
    of_nonresponse = pipeline.supports(Feature.RESPONSE_RATIO) and bool(figures.data.has_nonrespondents.any())
    tipping = tipping_points(audit.judged.values(), tolerance, passed, of_nonresponse, reported)
    return hidden_fails(pipeline, audit, tolerance)._replace(tipping=tipping)


def hidden_fails(pipeline: Pipeline, audit: Findings, tolerance: Tolerance) -> Robustness:
    has_segments = audit.adjusted and not (audit.each or audit.controlled)
    return Robustness(
        failing_segments=failing_segments(pipeline, audit, tolerance) if has_segments else None,
        failing_members=failing_members(pipeline, tolerance) if pipeline.spec.combine else None,
    )
