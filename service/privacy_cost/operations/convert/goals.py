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


class Aim(NamedTuple):
    plan: BasePlan
    gap: float | None
    """The gap to detect, or a verdict's true shortfall."""
    pointer: str


def read_aim(goal: Goal, people: People, mechanism: core.Mechanism) -> Aim:
    assert isinstance(goal, common.People)
    check_pilot_size(goal, people)
    options = {
        name: value for name in ("confidence", "power", "simultaneous") if (value := getattr(goal, name)) is not None
    }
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
        return Aim(
            core.Plan(mechanism, people.populations, people.against, goal.objective or "detect_gap", **options),
            gap,
            "/gap",
        )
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
    return Aim(plan, shortfall, "/true_ratio" if relative else "/true_gap")


def _planned_audit(goal: Goal, people: People) -> PlannedAudit:
    if not isinstance(goal, StudyGoal):
        return PlannedAudit()
    with error_location("/attributes"):
        names = new_names(people.names, goal.attributes, None) if goal.attributes else ()
    return PlannedAudit(names, goal.max_response_ratio or 1.0, goal.max_misreport or 0.0)


def checked_gap(aim: Aim) -> tuple[float, list[Notice]]:
    if aim.gap is None:
        raise Refusal("/gap", "missing_field", "Add `gap`, or a tolerance to plan for a verdict.")
    with error_location(aim.pointer, verdict_out_of_reach=""):
        return aim.gap, [notice("one_sided_gap")] if aim.plan.is_one_sided(aim.gap) else []
