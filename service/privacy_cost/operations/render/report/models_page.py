"""A choice among models, as the report's template shows it."""

from typing import NamedTuple

from .... import core
from ....definitions.metrics import in_words
from ....schemas import ModelsRequest, ModelsResult, ReportRequest
from ....schemas.encoding import canonical
from ....schemas.models import ModelAudit
from ..models_summary import demands_in_words
from ..numbers import level
from .charts import Axis
from .pages import plain_warnings, render
from .style import Style


class Entry(NamedTuple):
    """`estimate`, `low` and `high` are the deciding ratio, or the size of the deciding gap."""

    model: ModelAudit
    outcome: str
    estimate: float | None
    low: float | None
    high: float | None


def models_page(
    request: ReportRequest, asked: ModelsRequest, result: ModelsResult, tolerance: core.Tolerance | None
) -> str:
    style, models = Style.of(asked, binary=True), [*filter(None, [result.baseline]), *result.models]
    if asked.min_ratio is None:  # A gap is shown by its size.
        style = Style(True, False, None if asked.max_gap is None else (0, asked.max_gap))
    entries = [Entry(model, _outcome(model, result), *_disparity(model, style.by_ratio)) for model in models]
    drawn = [one for one in entries if one.estimate is not None and one.model.accuracy is not None]
    disparities = [min(end, 1.5) for one in drawn for end in one[2:] if end is not None]
    facts = {
        "asked": asked,
        "result": result,
        "verdict": result.verdict,
        "demands": demands_in_words(asked, result, tolerance),
        "measure": ", ".join(map(in_words, result.provenance.metrics)) or "rate",
        "style": style,
        "points": Style(True, False, None),
        "level": level(result.provenance.confidence),
        "corrected_level": level(round(result.corrected_confidence, 6)),
        "entries": entries,
        "drawn": drawn,
        "x": Axis.around([*disparities, *(style.band or ())[: 1 if style.by_ratio else 2], int(style.by_ratio)]),
        "y": Axis.around([end for one in drawn for end in (one.model.accuracy_low, one.model.accuracy_high)], ticks=5),
        "warnings": plain_warnings(result.warnings),
        "request_text": canonical(asked),
    }
    return render("models.html", request, **facts)


def _disparity(model: ModelAudit, by_ratio: bool) -> tuple[float | None, float | None, float | None]:
    deciding = model.deciding
    if by_ratio:
        return deciding.ratio, deciding.ratio_low, deciding.ratio_high
    if deciding.estimate is None or deciding.low is None or deciding.high is None:
        return None, None, None
    return abs(deciding.estimate), max(deciding.low, -deciding.high, 0), max(deciding.high, -deciding.low)


def _outcome(model: ModelAudit, result: ModelsResult) -> str:
    """Why it was selected, or was not."""
    if model is result.baseline:
        return "The baseline, and no candidate."
    if model.verdict == "pass":
        chosen = next(one for one in result.models if one.name == result.selected)
        if model is chosen:
            return f"Selected: the {'first' if model.accuracy is None else 'most accurate'} that passes."
        return "Passes, but " + ("is listed later." if model.accuracy == chosen.accuracy else "is less accurate.")
    if model.verdict == "fail":
        return (
            "Fails: it widens a gap." if model.widening and model.widening.verdict == "fail" else "Fails the tolerance."
        )
    return "Inconclusive: not shown to pass." if model.verdict else ""
