"""A choice among models in a few sentences."""

from collections.abc import Iterator, Sequence

from ... import core
from ...definitions.metrics import in_words
from ...definitions.names import listing
from ...schemas import ModelsRequest, ModelsResult
from ...schemas.models import ModelAudit
from .audit_summary import comparison_in_words, rule_in_words
from .numbers import digits_to_tell, gap_size, percent, plain_digits

_ORDER = ("pass", "inconclusive", "fail", None)


def leading_model(models: Sequence[ModelAudit]) -> ModelAudit:
    """The most accurate of those with the best verdict. Ties go to the first."""
    return min(models, key=lambda model: (_ORDER.index(model.verdict), -(model.accuracy or 0)))


def demands_in_words(request: ModelsRequest, result: ModelsResult, tolerance: core.Tolerance | None) -> str:
    demands = [rule_in_words(tolerance, binary=True)] if tolerance else []
    if request.max_widening is not None and result.baseline:
        demands.append(
            f"the limit of {gap_size(request.max_widening, True)} on widening a gap of '{result.baseline.name}'"
        )
    return " and ".join(demands)


def models_summary(request: ModelsRequest, result: ModelsResult, tolerance: core.Tolerance | None) -> Iterator[str]:
    leading = leading_model(result.models)
    yield choice_in_words(result, leading, demands_in_words(request, result, tolerance))
    if tolerance or not leading.widening:
        yield comparison_in_words(request, leading.deciding, binary=True)
    if leading.widening:
        yield _widening(request, leading)
    if result.provenance.excluded:
        yield f"The verdict leaves out {listing(result.provenance.excluded, 3)}."


def choice_in_words(result: ModelsResult, leading: ModelAudit, demands: str) -> str:
    name = f"'{leading.name}'"
    count = len(result.models)
    best = (
        f"the first is {name}"
        if leading.accuracy is None
        else f"the most accurate is {name}, at {percent(leading.accuracy)}"
    )
    if result.verdict is None:
        return f"Nothing was asked, so nothing is selected; {best}."
    if count == 1:
        unsettled = f"The data can't settle whether {name} meets {demands}."
        return {"pass": f"{name} passes {demands}.", "fail": f"{name} fails {demands}."}.get(result.verdict, unsettled)
    alike = sum(model.verdict == leading.verdict for model in result.models)
    if result.verdict == "pass":
        verb = "passes" if alike == 1 else "pass"
        passing = f"Of {count} candidates, {alike} {verb} {demands}, allowing for their number"
        return f"{passing}; {best}, and it is selected."
    if result.verdict == "fail":
        return f"All {count} candidates fail {demands}; {best}."
    return (
        f"None of {count} candidates is shown to meet {demands}. The data can't settle it for {alike}, of which {best}."
    )


def _widening(request: ModelsRequest, model: ModelAudit) -> str:
    assert model.widening is not None
    widening = model.widening
    first, second = model.widening.groups
    other = "everyone" if request.compare_to == "overall" else f"'{second}'"
    where = f"in the {in_words(widening.metric)} between '{first}' and {other}"
    if widening.estimate is None:
        return f"The data can't tell how the gap {where} changed."
    style = f"+.{digits_to_tell((100 * widening.low, 100 * widening.high), [100 * (request.max_widening or 0)])}g"
    low, high = (plain_digits(100 * end, style) for end in (widening.low, widening.high))
    change = f"{gap_size(widening.estimate, True, '+.3g')} (interval {low} to {high})"
    return f"Against the baseline, the most that any gap widened is {change}, {where}."
