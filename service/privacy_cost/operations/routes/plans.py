"""The four plans."""

from dataclasses import replace
from typing import Any

import numpy as np

from ... import core
from ...core.numerics.arrays import Array
from ...core.numerics.rounding import rounded_down, rounded_up
from ...core.planning.cost import scarce_groups
from ...core.planning.plans import LARGEST_EPSILON, BasePlan
from ...schemas import (
    DetectableGapRequest,
    DetectableGapResult,
    EpsilonRequest,
    EpsilonResult,
    PowerRequest,
    PowerResult,
    SampleSizeRequest,
    SampleSizeResult,
)
from ...schemas.common import Notice, notice
from ...schemas.plans import Goal
from ..convert.families import read_family, write_mechanism
from ..convert.goals import checked_gap, read_goal
from ..convert.mechanisms import in_words, name_of
from ..convert.people import People, read_people, read_scenario
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from ..render.audit_summary import rule_in_words
from ..render.numbers import amount, gap_size, level, percent
from ..render.revealing import disclosure_rows, revealed_in_words
from .cost import scarcity_warnings


def sample_size(request: SampleSizeRequest, limits: Limits) -> SampleSizeResult:
    people, mechanism = read_scenario(request, limits)
    case = read_goal(request, people, mechanism)
    plan = case.plan
    gap, warnings = checked_gap(case)
    if request.sample_size is not None:
        warnings.append(notice("unused_field.sample_size"))
    with error_location("", out_of_range=case.pointer):
        rows = plan.sample_size(gap)
        plain = plan.without_privacy().sample_size(gap).value
    assured = None
    if people.pilot and people.pilot.error:
        assured = plan.assured_sample_size(gap, rows.value, people.pilot.error)
    return SampleSizeResult(
        summary=(
            f"With {in_words(request.mechanism.type, float(mechanism.epsilon))} it takes {rows.value:,} people to "
            f"{_goal_in_words(plan, people, gap)}; {_baseline_in_words(people)},"
            f" {plain:,}.{_assurance_in_words(people, assured)}"
        ),
        sample_size=rows.value,
        sample_size_without_privacy=plain,
        assured_sample_size=assured,
        **_shared_fields(request, people, plan, gap, rows.limiting_group, rows.value, warnings),
    )


def _assurance_in_words(people: People, assured: int | None) -> str:
    if people.pilot is None:
        return ""
    if people.pilot.error is None:
        return f" To allow for the pilot's own error would need {people.pilot.why_no_error}."
    if assured is None:
        return " The pilot is too small or too noisy to set an upper limit on that."
    return f" Allowing for the pilot's own error, plan for {assured:,}, which is enough for four pilots in five."


def power(request: PowerRequest, limits: Limits) -> PowerResult:
    people, mechanism = read_scenario(request, limits)
    case = read_goal(request, people, mechanism)
    rows = required_rows(people)
    plan = case.plan
    gap, warnings = checked_gap(case)
    if plan.objective != "bound_gap":
        warnings += _unused_fields(request, "power")
    chance = plan.chance(gap, rows)
    plain = plan.without_privacy().chance(gap, rows).value
    return PowerResult(
        summary=(
            f"With {in_words(request.mechanism.type, float(mechanism.epsilon))} and {rows:,} people, the chance to "
            f"{_event_in_words(plan, people, gap)} is {percent(rounded_down(chance.value, 3))};"
            f" {_baseline_in_words(people)}, "
            f"{percent(rounded_down(plain, 3))}."
        ),
        power=chance.value,
        power_without_privacy=plain,
        **_shared_fields(request, people, plan, gap, chance.limiting_group, rows, warnings),
    )


def detectable_gap(request: DetectableGapRequest, limits: Limits) -> DetectableGapResult:
    people, mechanism = read_scenario(request, limits)
    plan, _, pointer = read_goal(request, people, mechanism)
    rows = required_rows(people)
    if request.true_gap is not None or request.true_ratio is not None:
        raise Refusal(
            pointer, "conflicting_fields", "This route finds the smallest true gap that fails. Remove this field."
        )
    found = plan.detectable_gap(rows)
    plain = plan.without_privacy().detectable_gap(rows).value
    gap = found.value
    relative = request.min_ratio is not None
    outcome = (
        f"can {_goal_in_words(plan, people, rounded_up(gap, 3))}"
        if gap
        else "are too few to detect any possible gap in every group"
    )
    comparison = f"; {_baseline_in_words(people)}, {_gap_in_words(plan, people, rounded_up(plain, 3))}" if plain else ""
    unit = max(float(population.kappa or 0) for population in people.populations) if relative else 1
    return DetectableGapResult(
        summary=(
            f"With {in_words(request.mechanism.type, float(mechanism.epsilon)).rstrip(',')}, {rows:,} people"
            f" {outcome}{comparison}."
        ),
        gap=gap and gap * unit,
        gap_without_privacy=plain and plain * unit,
        ratio=round(1 - gap, 12) if gap and relative else None,
        **_shared_fields(request, people, plan, gap, found.limiting_group, rows, []),
    )


def epsilon(request: EpsilonRequest, limits: Limits) -> EpsilonResult:
    has_a_goal = request.gap is not None or request.objective == "verdict"
    if has_a_goal == (request.min_are is not None):
        raise Refusal(
            "/gap",
            "conflicting_fields",
            "Give either `gap` or a verdict's tolerance, with a sample size; or `min_are`.",
        )
    people = read_people(request, limits)
    family = read_family(request.family, people)
    rows = people.rows if request.min_are else required_rows(people)
    case = read_goal(request, people, family(LARGEST_EPSILON))
    best = case.plan
    gap = case.gap
    target = request.min_are or case.plan.wanted_chance

    def scores(mechanism: core.Mechanism) -> Array:
        plan = replace(best, mechanism=mechanism)
        return plan.efficiencies() if gap is None or rows is None else plan.chances(gap, rows)

    warnings = _unused_fields(request, *Goal.model_fields) if gap is None else checked_gap(case)[1]
    task = (
        f"keep an efficiency of {level(target)} in every gap"
        if gap is None
        else f"{_goal_in_words(best, people, gap)} from {rows:,} people"
    )
    found = core.smallest_epsilon(family, scores, target, at_once=not isinstance(best, core.VerdictPlan))
    plan = best if found is None else replace(best, mechanism=family(found))
    disclosure = None
    if found is not None:
        chances = plan.mechanism.greatest_chances(people.populations[0].responding(people.populations[0].shares))
        disclosure = disclosure_rows(people.names, people.populations[0], chances.tolist())
        summary = f"With {name_of(request.family.type)}, ε = {found:.6g} is the smallest that can {task}."
        summary += revealed_in_words(plan.mechanism, disclosure)
    elif gap is not None:
        summary = (
            f"No ε is enough to {task}: however large ε is, it takes at least"
            f" {amount(np.ceil(best.rows_needed(gap).max()))} people."
        )
    else:
        summary = (
            f"No ε is enough to {task}: however large ε is, the efficiency only approaches"
            f" {percent(scores(best.mechanism).min())}."
        )
    limiting_group = plan.hardest(-scores(plan.mechanism))
    return EpsilonResult(
        summary=summary,
        feasible=found is not None,
        epsilon=found,
        disclosure=disclosure,
        mechanism=None if found is None else write_mechanism(plan.mechanism, people.names),
        **_shared_fields(request, people, plan, gap, limiting_group, rows if found else None, warnings),
    )


def _baseline_in_words(people: People) -> str:
    response_rates = people.populations[0].response_rates
    if response_rates is not None and response_rates.min() < 1:
        return "without privacy and if everyone answered"
    return "without privacy"


def _unused_fields(goal: Goal, *fields: str) -> list[Notice]:
    return [notice("unused_field.goal", option=field) for field in fields if getattr(goal, field) is not None]


def required_rows(people: People) -> int:
    if people.rows is None:
        raise Refusal("/sample_size", "missing_field", "Add `sample_size`: this population has no count of its own.")
    return people.rows


def _gap_in_words(plan: BasePlan, people: People, gap: float) -> str:
    if isinstance(plan, core.VerdictPlan) and plan.relative:
        return f"a ratio of {1 - gap:.10g}"
    return gap_size(gap, people.populations[0].binary)


def _event_in_words(plan: BasePlan, people: People, gap: float) -> str:
    size = _gap_in_words(plan, people, gap)
    if plan.objective == "bound_gap":
        return f"keep a trained model's gap within {size}"
    if not isinstance(plan, core.VerdictPlan):
        return f"detect a gap of {size}"
    model = "a fair model" if gap == 0 else f"a model with {'' if plan.relative else 'a gap of '}{size}"
    verb = "passes" if plan.target(gap) == "pass" else "fails"
    return f"show that {model} {verb} {rule_in_words(plan.tolerance, people.populations[0].binary)}"


def _goal_in_words(plan: BasePlan, people: People, gap: float) -> str:
    kind = "confidence" if plan.objective == "bound_gap" else "power"
    return f"{_event_in_words(plan, people, gap)} with {level(plan.wanted_chance)} {kind}"


def _shared_fields(
    goal: Goal,
    people: People,
    plan: BasePlan,
    gap: float | None,
    limiting_group: int,
    rows: int | None,
    warnings: list[Notice],
) -> dict[str, Any]:
    unused = [notice("unused_field.power")] if goal.power is not None and plan.objective == "bound_gap" else []
    target = None
    names = people.names
    if isinstance(plan, core.VerdictPlan):
        target = "fail" if gap is None else plan.target(gap)
        names = plan.audit.merged_names or names
    efficiencies = plan.for_rows(rows or people.rows).efficiencies()
    scarce = scarce_groups(people.populations, people.against, rows or 0, efficiencies)
    return {
        "warnings": people.warnings + warnings + unused + scarcity_warnings(people, rows, scarce),
        "reference": names[people.reference],
        "limiting_group": names[limiting_group],
        "target": target,
    }
