"""The four plans."""

from dataclasses import replace
from typing import Any

import numpy as np

from ... import core
from ...core.numerics.arrays import Array
from ...core.numerics.rounding import rounded_down, rounded_up
from ...core.questions.plans import LARGEST_EPSILON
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
from ...schemas.common import Notice
from ...schemas.plans import Goal
from ..limits import Limits
from ..problems import Refusal
from ..read.families import read_family, written
from ..read.mechanisms import in_words
from ..read.people import People, read_people, read_scenario
from ..refusing import blaming
from ..say.numbers import amount, gap_size, level, percent
from ..say.warnings import notice
from .cost import scarcity_warnings


def sample_size(request: SampleSizeRequest, limits: Limits) -> SampleSizeResult:
    people, mechanism = read_scenario(request, limits)
    plan = _plan(request, people, mechanism)
    warnings = _gap_warnings(plan, request.gap)
    warnings += [] if request.sample_size is None else [notice("unused_field.sample_size")]
    with blaming("", out_of_range="/gap"):
        rows, plain = plan.sample_size(request.gap), plan.without_privacy().sample_size(request.gap).value
    return SampleSizeResult(
        summary=f"With {in_words(request.mechanism.type, float(mechanism.epsilon))} it takes {rows.value:,} people to "
        f"{_aim(plan, people, request.gap)}; without privacy, {plain:,}.",
        sample_size=rows.value,
        sample_size_without_privacy=plain,
        **_shared_fields(request, people, plan, rows.limiting_group, rows.value, warnings),
    )


def power(request: PowerRequest, limits: Limits) -> PowerResult:
    people, mechanism = read_scenario(request, limits)
    plan, rows = _plan(request, people, mechanism), _required_rows(people)
    warnings = _gap_warnings(plan, request.gap)
    warnings += _unused(request, "power") if plan.objective != "bound_gap" else []
    chance, plain = plan.chance(request.gap, rows), plan.without_privacy().chance(request.gap, rows).value
    return PowerResult(
        summary=f"With {in_words(request.mechanism.type, float(mechanism.epsilon))} and {rows:,} people, the chance to "
        f"{_event(plan, people, request.gap)} is {percent(rounded_down(chance.value, 3))}; without privacy, "
        f"{percent(rounded_down(plain, 3))}.",
        power=chance.value,
        power_without_privacy=plain,
        **_shared_fields(request, people, plan, chance.limiting_group, rows, warnings),
    )


def detectable_gap(request: DetectableGapRequest, limits: Limits) -> DetectableGapResult:
    people, mechanism = read_scenario(request, limits)
    plan, rows = _plan(request, people, mechanism), _required_rows(people)
    gap, plain = plan.detectable_gap(rows), plan.without_privacy().detectable_gap(rows).value
    outcome = "are too few to detect any possible gap in every group"
    if gap.value:
        outcome = f"can {_aim(plan, people, rounded_up(gap.value, 3))}"
    comparison = f"; without privacy, {gap_size(rounded_up(plain, 3), people.populations[0].binary)}" if plain else ""
    name = in_words(request.mechanism.type, float(mechanism.epsilon)).rstrip(",")
    return DetectableGapResult(
        summary=f"With {name}, {rows:,} people {outcome}{comparison}.",
        gap=gap.value,
        gap_without_privacy=plain,
        **_shared_fields(request, people, plan, gap.limiting_group, rows, []),
    )


def epsilon(request: EpsilonRequest, limits: Limits) -> EpsilonResult:
    gap, min_are = request.gap, request.min_are
    if (gap is None) == (min_are is None):
        raise Refusal("/gap", "conflicting_fields", "Give either `gap` with a sample size, or `min_are`.")
    people = read_people(request, limits)
    family, rows = read_family(request.family, people), people.rows if gap is None else _required_rows(people)
    best = _plan(request, people, family(LARGEST_EPSILON))

    def scores(mechanism: core.Mechanism) -> Array:
        plan = replace(best, mechanism=mechanism)
        return plan.chances(gap, rows) if gap and rows else plan.efficiencies()

    target, warnings = min_are or best.wanted_chance, _gap_warnings(best, gap) if gap else []
    aim = (
        f"{_aim(best, people, gap)} from {rows:,} people"
        if gap
        else f"keep an efficiency of {level(target)} in every gap"
    )
    warnings += _unused(request, *Goal.model_fields) if min_are else []
    found = core.smallest_epsilon(family, scores, target)
    plan = best if found is None else replace(best, mechanism=family(found))
    if found is not None:
        summary = f"With {request.family.type.replace('_', ' ')}, ε = {found:.6g} is the smallest that can {aim}."
    elif gap:
        least = amount(np.ceil(best.rows_needed(gap).max()))
        summary = f"No ε is enough to {aim}: however large ε is, it takes at least {least} people."
    else:
        limit = percent(scores(best.mechanism).min())
        summary = f"No ε is enough to {aim}: however large ε is, the efficiency only approaches {limit}."
    return EpsilonResult(
        summary=summary,
        feasible=found is not None,
        epsilon=found,
        mechanism=None if found is None else written(plan.mechanism, people.names),
        **_shared_fields(
            request, people, plan, plan.hardest(-scores(plan.mechanism)), rows if found else None, warnings
        ),
    )


def _plan(goal: Goal, people: People, mechanism: core.Mechanism) -> core.Plan:
    options = {name: value for name in Goal.model_fields if (value := getattr(goal, name)) is not None}
    return core.Plan(mechanism, people.populations, people.against, **options)


def _unused(goal: Goal, *fields: str) -> list[Notice]:
    return [notice("unused_field.goal", fields=f"`{field}`") for field in fields if getattr(goal, field) is not None]


def _required_rows(people: People) -> int:
    if people.rows is None:
        raise Refusal("/sample_size", "missing_field", "Add `sample_size`: this population has no count of its own.")
    return people.rows


def _gap_warnings(plan: core.Plan, gap: float) -> list[Notice]:
    with blaming("/gap"):
        return [notice("one_sided_gap")] if plan.is_one_sided(gap) else []


def _event(plan: core.Plan, people: People, gap: float) -> str:
    event = "keep a trained model's gap within" if plan.objective == "bound_gap" else "detect a gap of"
    return f"{event} {gap_size(gap, people.populations[0].binary)}"


def _aim(plan: core.Plan, people: People, gap: float) -> str:
    kind = "confidence" if plan.objective == "bound_gap" else "power"
    return f"{_event(plan, people, gap)} with {level(plan.wanted_chance)} {kind}"


def _shared_fields(
    goal: Goal, people: People, plan: core.Plan, limiting_group: int, rows: int | None, warnings: list[Notice]
) -> dict[str, Any]:
    unused = [notice("unused_field.power")] if goal.power is not None and plan.objective == "bound_gap" else []
    return {
        "warnings": people.warnings + warnings + unused + scarcity_warnings(people, rows, plan.efficiencies()),
        "reference": people.names[people.reference],
        "limiting_group": people.names[limiting_group],
    }
