"""The bound to train a fair model with."""

import numpy as np

from ...core.numerics.rounding import rounded_down, rounded_up
from ...core.planning.cost import gap_variances, scarce_groups
from ...core.planning.training import TrainingPlan
from ...schemas import TrainingRequest, TrainingResult
from ...schemas.common import notice
from ..convert.audits import read_tolerance
from ..convert.mechanisms import in_words
from ..convert.people import check_pilot_size, read_scenario
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from ..render.audit_summary import rule_in_words
from ..render.numbers import gap_size, level
from .cost import scarcity_warnings
from .plans import required_rows


def answer(request: TrainingRequest, limits: Limits) -> TrainingResult:
    if request.mechanism.type == "central":
        raise Refusal("/mechanism/type", "conflicting_fields", "Training needs a report for each person, not counts.")
    tolerance = read_tolerance(request.max_gap, request.min_ratio)
    if tolerance is None:
        raise Refusal("/max_gap", "missing_field", "A plan for training needs its tolerance: `max_gap` or `min_ratio`.")
    people, mechanism = read_scenario(request, limits)
    check_pilot_size(request, people)
    rows = required_rows(people)
    by_ratio = request.min_ratio is not None
    options = request.model_dump(include={"confidence", "audit_size", "power"}, exclude_none=True)
    with error_location("/min_ratio" if by_ratio else "/max_gap", out_of_range="", no_variance="/population"):
        plan = TrainingPlan(mechanism, people.populations, tolerance, **options)
        plain, private = gap_variances(mechanism, people.populations, people.reference)

    def safely(bound: float | None) -> float | None:
        """Rounded towards equal rates."""
        if bound is None or bound == np.inf:
            return None
        return rounded_up(bound, 6) if by_ratio else rounded_down(bound, 6)

    bounds = plan.bounds(rows)
    bound = safely(bounds.max() if by_ratio or bounds.max() == np.inf else bounds.min())
    needed = plan.rows_needed() if bound is None else None
    scarce = scarce_groups(people.populations, people.reference, rows, plain / private)
    unused = [notice("unused_field.training_power")] if request.power and not request.audit_size else []
    result = TrainingResult(
        summary="",
        warnings=people.warnings + unused + scarcity_warnings(people, rows, scarce),
        bound=bound,
        reported_bound=None if bound is None else safely(plan.reported_bound(bound)),
        pairs=[
            {
                "groups": [people.names[first], people.names[second]],
                "metric": population.metric,
                "standard_error": plan.deviations[metric, at] / rows**0.5,
                "bound": safely(bounds[metric, at]),
            }
            for metric, population in enumerate(people.populations)
            for at, (first, second) in enumerate(zip(*plan.pairs, strict=True))
        ],
        sample_size_needed=needed,
        audit_size_needed=plan.rows_needed(same_for_the_audit=True) if bound is None and needed is None else None,
    )
    setting = f"With {in_words(request.mechanism.type, float(mechanism.epsilon))} and {rows:,} rows"
    result.summary = f"{setting}, {_advice(plan, result, people.populations[0].binary)}"
    return result


def _advice(plan: TrainingPlan, result: TrainingResult, binary: bool) -> str:
    rule = rule_in_words(plan.tolerance, binary)
    by_ratio = plan.tolerance.min_ratio is not None
    aim = f"keeps a pair truly within {rule} with {level(plan.confidence)} confidence"
    if plan.audit_size:
        aim = (
            f"gives a pair a chance of {level(plan.power)} to pass {rule} in an audit of {plan.audit_size:,} fresh rows"
        )
    if result.bound is None:
        if result.sample_size_needed:
            return f"no bound {aim}. It takes at least {result.sample_size_needed:,} rows."
        both = f" It takes {result.audit_size_needed or 0:,} rows for training, and as many for the audit."
        return f"no bound {aim}, and more training rows would not help." + (both if result.audit_size_needed else "")

    def limit(bound: float) -> str:
        if by_ratio:
            return f"at least {rounded_up(bound, 3):g}"
        return f"at most {gap_size(rounded_down(bound, 3), binary)}"

    kind = "ratio" if by_ratio else "gap"
    advice = f"train with every corrected {kind} {limit(result.bound)}. That {aim}."
    if result.reported_bound is None or result.reported_bound == result.bound:
        return advice
    reported = limit(result.reported_bound)
    return f"{advice} For a library that takes the reports as true, the {kind} between them must be {reported}."
