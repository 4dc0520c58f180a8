"""The four plans. Each is an inverse of the core's one forward formula, rounded to the safe side."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from ..core import RandomizedResponse, Study
from ..core.arrays import Array
from ..core.efficiency import gap_variances
from ..core.mechanisms import MIN_EPSILON, Mechanism
from ..core.search import threshold
from ..schemas import DetectableGapRequest, EpsilonRequest, PowerRequest, SampleSizeRequest
from ..schemas.fields import MAX_COUNT
from ..schemas.plans import Goal
from .channels import family_channel
from .families import members, subset_sizes
from .limits import Limits
from .problems import Json, Refusal, notice
from .setting import Setting, resolve_people, resolve_scenario, small_sample_warnings
from .wording import amount, gap_size, level, percent

# Every family is at its limit here, to double precision.
_LARGEST_EPSILON = 200.0


class _Plan:
    """One study for each rate. Its arrays run over all their gaps."""

    def __init__(self, goal: Goal, setting: Setting, mechanism: Mechanism) -> None:
        self.goal, self.setting, self.mechanism = goal, setting, mechanism
        self.power, self.confidence = goal.power or 0.8, goal.confidence or 0.95
        self.detects = goal.objective != "bound_gap"
        self.studies = [
            Study(
                mechanism,
                setting.population(profile),
                setting.against,
                rate=profile.kappa if profile.binary else None,
                objective=goal.objective or "detect_gap",
                confidence=self.confidence,
                simultaneous=bool(goal.simultaneous),
                mean_hh=None if profile.mean_hh is None else np.array(profile.mean_hh),
                joint_metrics=len(setting.profiles),
            )
            for profile in setting.profiles
        ]

    def without_privacy(self) -> "_Plan":
        everyone = replace(self.setting, response_rates=None)
        return _Plan(self.goal, everyone, RandomizedResponse(math.inf, len(everyone.names)))

    def rows_needed(self, gap: float) -> Array:
        return np.concatenate([study.rows_needed(gap, self.power) for study in self.studies], -1)

    def chances(self, gap: float, rows: int) -> Array:
        return np.concatenate([study.power(gap, rows) for study in self.studies], -1)

    def detectable_gaps(self, rows: int) -> Array:
        return np.concatenate([study.detectable_gap(rows, self.power) for study in self.studies], -1)

    def efficiencies(self) -> Array:
        variances = [gap_variances(self.mechanism, study.population, study.reference) for study in self.studies]
        return np.concatenate([plain / private for plain, private in variances], -1)

    @property
    def wanted_chance(self) -> float:
        return self.power if self.detects else self.confidence

    def size(self, gap: float) -> str:
        return gap_size(gap, self.setting.profiles[0].binary)

    def aim(self, gap: float) -> str:
        if self.detects:
            return f"detect a gap of {self.size(gap)} with {level(self.power)} power"
        return f"keep a trained model's gap within {self.size(gap)} with {level(self.confidence)} confidence"

    def gap_warnings(self, gap: float) -> list[Json]:
        largest = np.concatenate([study.largest_gaps for study in self.studies], -1) * (1 + 1e-12)
        if gap > largest.max():
            raise Refusal(
                "/gap",
                "impossible_gap",
                f"Rates within [0, 1] that pool to this population's rate differ by at most {largest.max():.4g}. "
                "Give the gap as a fraction: 0.02 for two points.",
            )
        if gap <= largest.min():
            return []
        message = "For some groups a gap this large is impossible in one or both directions, since a rate would"
        return [notice("one_sided_gap", message + " leave [0, 1]. The plan covers the gaps that are possible.")]

    def document(self, summary: str, hardness: Array, rows: int | None, warnings: list[Json]) -> Json:
        setting, groups = self.setting, self.setting.gap_groups()
        scarce = small_sample_warnings(setting, rows, self.efficiencies().tolist()) if rows else []
        if self.goal.power is not None and not self.detects:
            warnings = [*warnings, notice("unused_field", "`bound_gap` uses `confidence`; `power` is not used.")]
        return {
            "summary": summary,
            "warnings": setting.warnings + warnings + scarce,
            "reference": setting.names[setting.reference],
            "limiting_group": setting.names[groups[int(hardness.argmax()) % len(groups)]],
        }


def sample_size(request: SampleSizeRequest, limits: Limits) -> Json:
    setting, channel = resolve_scenario(request, limits)
    plan = _Plan(request, setting, channel.build())
    warnings = plan.gap_warnings(request.gap)
    if request.sample_size is not None:
        warnings.append(notice("unused_field", "This route finds the sample size; `sample_size` is not used."))
    needed = plan.rows_needed(request.gap)
    rows, plain = _whole_rows(needed), _whole_rows(plan.without_privacy().rows_needed(request.gap))
    summary = (
        f"With {channel.in_words()} it takes {rows:,} people to {plan.aim(request.gap)}; without privacy, {plain:,}."
    )
    return {**plan.document(summary, needed, rows, warnings), "sample_size": rows, "sample_size_without_privacy": plain}


def power(request: PowerRequest, limits: Limits) -> Json:
    setting, channel = resolve_scenario(request, limits)
    plan, rows = _Plan(request, setting, channel.build()), _required_rows(setting)
    warnings = plan.gap_warnings(request.gap)
    chances = plan.chances(request.gap, rows)
    private, plain = (
        _rounded(one.min(), ROUND_FLOOR, 10) for one in (chances, plan.without_privacy().chances(request.gap, rows))
    )
    event = "detect a gap of" if plan.detects else "keep a trained model's gap within"
    summary = (
        f"With {channel.in_words()} and {rows:,} people, the chance to {event} {plan.size(request.gap)} is "
        f"{percent(_rounded(private, ROUND_FLOOR, 3))}; without privacy, {percent(_rounded(plain, ROUND_FLOOR, 3))}."
    )
    # Where every chance rounds to the same 0 or 1, the rows needed still tell the hardest gap.
    hardness = -chances if np.ptp(chances) > 0 else plan.rows_needed(request.gap)
    return {**plan.document(summary, hardness, rows, warnings), "power": private, "power_without_privacy": plain}


def detectable_gap(request: DetectableGapRequest, limits: Limits) -> Json:
    setting, channel = resolve_scenario(request, limits)
    plan, rows = _Plan(request, setting, channel.build()), _required_rows(setting)
    gaps = plan.detectable_gaps(rows)
    private, plain = (
        _rounded(one.max() * (1 + 1e-12), ROUND_CEILING, 8) if np.isfinite(one).all() else None
        for one in (gaps, plan.without_privacy().detectable_gaps(rows))
    )
    outcome = (
        f"can {plan.aim(_rounded(private, ROUND_CEILING, 3))}"
        if private
        else "are too few to detect any possible gap in every group"
    )
    comparison = f"; without privacy, {plan.size(_rounded(plain, ROUND_CEILING, 3))}" if plain else ""
    summary = f"With {channel.in_words().rstrip(',')}, {rows:,} people {outcome}{comparison}."
    return {**plan.document(summary, gaps, rows, []), "gap": private, "gap_without_privacy": plain}


def epsilon(request: EpsilonRequest, limits: Limits) -> Json:
    gap, min_are = request.gap, request.min_are
    if (gap is None) == (min_are is None):
        raise Refusal("/gap", "conflicting_fields", "Give either `gap` with a sample size, or `min_are`.")
    setting = resolve_people(request, limits)
    channel = family_channel(request.family, len(setting.names))
    rows = setting.sample_size if gap is None else _required_rows(setting)

    def plan_at(epsilons: float | Array) -> _Plan:
        return _Plan(request, setting, members(channel, setting, np.asarray(epsilons)))

    def scores(plan: _Plan) -> Array:
        return plan.chances(gap, rows) if gap and rows else plan.efficiencies()

    best = plan_at(_LARGEST_EPSILON)
    target = min_are or best.wanted_chance
    warnings = best.gap_warnings(gap) if gap else []
    aim = f"{best.aim(gap)} from {rows:,} people" if gap else f"keep an efficiency of {level(target)} in every gap"
    # Full efficiency is a limit that rounding would appear to reach.
    if scores(best).min() < target or target == 1:
        remedy = (
            f"it takes at least {amount(np.ceil(best.rows_needed(gap).max()))} people"
            if gap
            else f"the efficiency only approaches {percent(scores(best).min())}"
        )
        summary = f"No ε is enough to {aim}: however large ε is, {remedy}."
        return {
            **best.document(summary, -scores(best), None, warnings),
            "feasible": False,
            "epsilon": None,
            "mechanism": None,
        }

    def enough(log_epsilons: Array) -> Array:
        met: Array = scores(plan_at(np.exp(log_epsilons))).min(axis=-1) >= target
        return met

    span = np.log(2 * MIN_EPSILON), np.log(_LARGEST_EPSILON)
    found = float(np.exp(threshold(enough, *span, points=32 if channel.size <= 16 else 3, precision=1e-9)))
    rounded = _rounded(found, ROUND_CEILING, 6)
    channel.epsilon = rounded if scores(plan_at(rounded)).min() >= target else found
    plan = plan_at(channel.epsilon)
    if (size := subset_sizes(channel, setting, np.array(channel.epsilon))) is not None:
        channel.subset_size = int(size)
    summary = f"With {channel.kind.replace('_', ' ')}, ε = {channel.epsilon:.6g} is the smallest that can {aim}."
    answer = {"feasible": True, "epsilon": channel.epsilon, "mechanism": channel.as_wire(setting.names)}
    return {**plan.document(summary, -scores(plan), rows, warnings), **answer}


def _required_rows(setting: Setting) -> int:
    if setting.sample_size is None:
        raise Refusal("/sample_size", "missing_field", "Add `sample_size`: this population has no count of its own.")
    return setting.sample_size


def _whole_rows(needed: Array) -> int:
    if needed.max() >= MAX_COUNT:
        message = f"This plan needs {needed.max():.3g} rows, more than can be counted. Raise ε or the gap."
        raise Refusal("/gap", "out_of_range", message)
    return max(math.ceil(needed.max() * (1 + 1e-14)), 1)


def _rounded(value: float, direction: str, digits: int) -> float:
    return float(Context(digits, direction).create_decimal(repr(float(value))))
