"""The plan of whom to ask."""

from ...core.sources.proxy import OUTCOMES
from ...schemas import WhomToAskRequest, WhomToAskResult
from ...schemas.common import Notice
from ...schemas.plans import Goal
from ..convert.goals import checked_gap, read_goal
from ..convert.people import People
from ..convert.whom_to_ask import Candidates, read_candidates
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from ..render.numbers import amount


def answer(request: WhomToAskRequest, limits: Limits) -> WhomToAskResult:
    has_a_goal = any(getattr(request, field) is not None for field in ("gap", *Goal.model_fields))
    if has_a_goal == (request.budget is not None):
        raise Refusal(
            "/budget", "conflicting_fields", "Give either `budget` or a goal: `gap`, or a verdict's tolerance."
        )
    candidates = read_candidates(request, limits)
    allocation, names, proxies, warnings = candidates
    budget, of_goal = (request.budget, []) if request.budget else _budget_for_goal(request, candidates)
    with error_location("/budget"):
        chances = allocation.ask_chances(budget)
        gain = allocation.gain_over_uniform(budget)
    cells = [
        {"proxy": proxy and list(proxy), "outcome": outcome, "ask_chance": chance, "count": count}
        for proxy, own, counts in zip(proxies, chances.T.tolist(), allocation.counts.T.tolist(), strict=True)
        for outcome, chance, count in zip(OUTCOMES, own, counts, strict=True)
    ]
    condition = ", if the proxy is calibrated" if any(proxies) else ""
    summary = (
        f"Ask about {budget:,} of the {amount(allocation.counts.sum())} people, each with their cell's chance. Asking"
        f" everyone alike would take {gain:.3g} times as many{condition}."
    )
    return WhomToAskResult(
        summary=summary,
        warnings=warnings + of_goal,
        reference=names[allocation.reference],
        budget=budget,
        cells=cells,
        gain_over_uniform=gain,
    )


def _budget_for_goal(request: WhomToAskRequest, candidates: Candidates) -> tuple[int, list[Notice]]:
    allocation = candidates.allocation
    reference = allocation.reference
    people = People([allocation.population], candidates.names, reference, against=reference, rows=None, warnings=[])
    case = read_goal(request, people, allocation.mechanism)
    gap, warnings = checked_gap(case)
    with error_location(case.pointer):
        return allocation.budget_like(case.plan.sample_size(gap).value), warnings
