"""What a plan is for."""

from typing import NamedTuple

from ... import core
from ...core.planning.planned_audit import PlannedAudit
from ...core.planning.plans import BasePlan
from ...core.sources.merging import new_names
from ...schemas import common
from ...schemas.common import Notice, notice
from ...schemas.plans import Goal, StudyGoal
from ..problems import Refusal
from ..refusals import error_location
from .audits import read_tolerance
from .people import People, check_pilot_size

_OF_A_VERDICT = ("max_gap", "min_ratio", "true_gap", "true_ratio", "max_response_ratio", "max_misreport", "attributes")


class PlanCase(NamedTuple):
    plan: BasePlan
    gap: float | None
    """The gap to detect, or a verdict's true shortfall."""
    pointer: str
    """To the field that gave the gap."""


def read_goal(goal: Goal, people: People, mechanism: core.Mechanism) -> PlanCase:
    assert isinstance(goal, common.People)
    check_pilot_size(goal, people)
    options = goal.model_dump(include={"confidence", "power", "simultaneous"}, exclude_none=True)
    gap: float | None = getattr(goal, "gap", None)
    if goal.objective != "verdict":
        for field in _OF_A_VERDICT:
            if getattr(goal, field, None) is not None:
                raise Refusal(
                    f"/{field}",
                    "conflicting_fields",
                    "`{option}` is for the `objective` verdict. Set that, or remove it.",
                    option=field,
                )
        objective = goal.objective or "detect_gap"
        return PlanCase(core.Plan(mechanism, people.populations, people.against, objective, **options), gap, "/gap")
    if gap is not None:
        raise Refusal(
            "/gap", "conflicting_fields", "For a verdict, give the tolerance as `max_gap` and the truth as `true_gap`."
        )
    tolerance = read_tolerance(goal.max_gap, goal.min_ratio)
    if tolerance is None:
        raise Refusal(
            "/max_gap", "missing_field", "A plan for a verdict needs its tolerance: `max_gap` or `min_ratio`."
        )
    if goal.true_gap is not None and goal.true_ratio is not None:
        raise Refusal("/true_ratio", "conflicting_fields", "Give `true_gap` or `true_ratio`, not both.")
    relative = goal.true_gap is None and (goal.true_ratio is not None or goal.min_ratio is not None)
    audit = _planned_audit(goal, people)
    with error_location("/population", impossible_gap="/max_gap", not_binary="/max_response_ratio"):
        plan = core.VerdictPlan(
            mechanism,
            people.populations,
            people.against,
            tolerance=tolerance,
            relative=relative,
            audit=audit,
            **options,
        )
    shortfall = abs(goal.true_gap or 0.0) if goal.true_ratio is None else 1 - goal.true_ratio
    return PlanCase(plan, shortfall, "/true_ratio" if relative else "/true_gap")


def _planned_audit(goal: Goal, people: People) -> PlannedAudit:
    if not isinstance(goal, StudyGoal):
        return PlannedAudit()
    with error_location("/attributes"):
        names = new_names(people.names, goal.attributes, None) if goal.attributes else ()
    return PlannedAudit(names, goal.max_response_ratio or 1.0, goal.max_misreport or 0.0)


def checked_gap(case: PlanCase) -> tuple[float, list[Notice]]:
    if case.gap is None:
        raise Refusal("/gap", "missing_field", "Add `gap`, or a tolerance to plan for a verdict.")
    with error_location(case.pointer, verdict_out_of_reach=""):
        return case.gap, [notice("one_sided_gap")] if case.plan.is_one_sided(case.gap) else []
