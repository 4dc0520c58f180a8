"""A choice among models, as the report's template shows it."""

from typing import Any, NamedTuple

from .... import core
from ....definitions.metrics import in_words
from ....schemas import ModelsRequest, ModelsResult
from ....schemas.models import ModelAudit
from ..models_summary import choice_in_words, demands_in_words, leading_model
from ..numbers import level
from ..trouble import withheld_in_words
from .charts import Axis
from .disclosure import Disclosure, small_groups, without_revealing_warnings
from .pages import Page, plain_warnings, render
from .style import Style


class Entry(NamedTuple):
    """`estimate`, `low` and `high` are the deciding ratio, or the size of the deciding gap."""

    model: ModelAudit
    outcome: str
    estimate: float | None
    low: float | None
    high: float | None


def models_page(
    asked: ModelsRequest, result: ModelsResult, tolerance: core.Tolerance | None, disclosure: Disclosure
) -> Page:
    models = [*filter(None, [result.baseline]), *result.models]
    style = Style.of(asked, binary=True)
    if asked.min_ratio is None:  # A gap is shown by its size.
        style = Style(binary=True, by_ratio=False, band=None if asked.max_gap is None else (0, asked.max_gap))
    # Which pair decides depends on every judged group's outcomes.
    withheld = [group for group in small_groups(asked, disclosure) if group not in result.provenance.excluded]
    entries = [
        Entry(model, _outcome(model, result), *((None, None, None) if withheld else _disparity(model, style.by_ratio)))
        for model in models
    ]
    drawn = [entry for entry in entries if entry.estimate is not None and entry.model.accuracy is not None]
    disparities = [
        min(end, 1.5) for entry in drawn for end in (entry.estimate, entry.low, entry.high) if end is not None
    ]
    accuracies = [end for entry in drawn for end in (entry.model.accuracy_low, entry.model.accuracy_high)]
    edges = (style.band or ())[: 1 if style.by_ratio else 2]
    demands = demands_in_words(asked, result, tolerance)
    choice = choice_in_words(result, leading_model(result.models), demands)
    facts: dict[str, Any] = {
        "verdict": result.verdict,
        "summary": f"{withheld_in_words(result.withheld or ())} {choice}".strip() if withheld else result.summary,
        "withholds_gaps": bool(withheld),
        "demands": demands,
        "measure": ", ".join(map(in_words, result.provenance.metrics)) or "rate",
        "style": style,
        "points": Style(binary=True, by_ratio=False, band=None),
        "level": level(result.provenance.confidence),
        "corrected_level": level(round(result.corrected_confidence, 6)),
        "entries": entries,
        "drawn": drawn,
        "x": Axis.around([*disparities, *edges, int(style.by_ratio)]),
        "y": Axis.around(accuracies, ticks=5),
        "warnings": plain_warnings(without_revealing_warnings(result.warnings, small_groups(asked, disclosure))),
    }
    return render("models.html", asked, result, disclosure, withheld, **facts)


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
        chosen = next(candidate for candidate in result.models if candidate.name == result.selected)
        if model is chosen:
            return f"Selected: the {'first' if model.accuracy is None else 'most accurate'} that passes."
        return "Passes, but " + ("is listed later." if model.accuracy == chosen.accuracy else "is less accurate.")
    if model.verdict == "fail":
        return (
            "Fails: it widens a gap." if model.widening and model.widening.verdict == "fail" else "Fails the tolerance."
        )
    return "Inconclusive: not shown to pass." if model.verdict else ""
