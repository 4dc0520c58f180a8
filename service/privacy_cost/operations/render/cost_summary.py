"""A cost in plain words."""

from ...definitions.metrics import in_words
from ...schemas import CostResult, Scenario
from .numbers import amount, percent

_VARIANCE_NOTE = (
    "`variance` was read as Var[g − κh] over all of a group's rows, not only those with h = 1; for a 0/1 "
    "metric the `rates` form works that out for you."
)


def cost_summary(request: Scenario, cost: CostResult, setting: str, why_no_intervals: str) -> str:
    sentences = [
        f"With {setting} a fair model's efficiency is {percent(cost.are)}{_interval(cost)}, so the same precision takes"
        f" {amount(cost.sample_multiplier)} times the rows; the least precise gap is that of {_least_precise(cost)}."
    ]
    if cost.audited is not None and percent(cost.audited.are) != percent(cost.are):
        sentences.append(f"An audit of this very model, whose rates differ, keeps {percent(cost.audited.are)}.")
    if cost.audited is not None and cost.population is not None and not cost.population.binary:
        sentences.append("The fair model is this one with each group shifted to the same mean, and its spread kept.")
    if cost.intervals is None:
        sentences.append(f"Intervals need {why_no_intervals}.")
    elif cost.intervals.are.low is None:
        sentences.append("A group's variance rests on too few rows for any limits, so intervals need a larger pilot.")
    if _may_misread_variance(request):
        sentences.append(_VARIANCE_NOTE)
    return " ".join(sentences)


def _interval(cost: CostResult) -> str:
    if cost.intervals is None or cost.intervals.are.low is None or cost.intervals.are.high is None:
        return ""
    low = percent(cost.intervals.are.low)
    high = percent(cost.intervals.are.high)
    return "" if low == high else f" (95% interval {low} to {high})"


def _least_precise(cost: CostResult) -> str:
    gap = max(cost.gaps, key=lambda gap: gap.sigma2_private)
    if gap.metric is None or cost.gaps[0].metric == cost.gaps[-1].metric:
        return f"'{gap.group}'"
    return f"'{gap.group}' in the {in_words(gap.metric)}"


def _may_misread_variance(request: Scenario) -> bool:
    population = request.population
    if population.type != "statistics" or population.kappa is not None:
        return False
    return any(row.mean_h not in (None, 1) for row in population.groups)
