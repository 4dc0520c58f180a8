"""Plans for a verdict."""

import numpy as np
import pytest

from benchmarks import studies
from privacy_cost.core import Tolerance
from tests.support import (
    NONE,
    ask,
    confusion,
    randomized,
    rates,
    refusal,
)


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.4, 0.2, 0.15, 0.1, 0.1, 0.05)])
@pytest.mark.parametrize("epsilon", [1, np.inf])
@pytest.mark.parametrize(
    ("tolerance", "shortfall"),
    [
        (Tolerance(max_gap=0.05), 0),
        (Tolerance(max_gap=0.05), 0.08),
        (Tolerance(min_ratio=0.8), 0),
        (Tolerance(min_ratio=0.8), 0.25),
    ],
)
def test_audits_of_the_planned_size_give_the_planned_verdict(rng, shares, epsilon, tolerance, shortfall):
    assert 0.77 <= studies.verdict_at_plan(rng, shares, 0.3, tolerance, shortfall, epsilon, 4000)[0] <= 0.88


@pytest.mark.parametrize(
    "goal", [{"min_ratio": 0.8}, {"min_ratio": 0.8, "true_ratio": 0.7}, {"max_gap": 0.05, "true_gap": 0.09}]
)
@pytest.mark.parametrize("population", [rates(rate=0.3), confusion(metric="equalized_odds")])
def test_the_four_plans_for_a_verdict_agree(goal, population):
    shared = {"population": population, "objective": "verdict", **goal}
    planned = ask("plan_sample_size", mechanism=randomized(), **shared)
    rows = planned["sample_size"]
    assert planned["target"] == ("fail" if len(goal) > 1 else "pass")
    assert ask("plan_power", mechanism=randomized(), sample_size=rows, **shared)["power"] == pytest.approx(
        0.8, abs=1e-3
    )
    assert ask("plan_epsilon", family={"type": "randomized_response"}, sample_size=rows, **shared)[
        "epsilon"
    ] == pytest.approx(1, abs=0.005)
    if len(goal) > 1:
        found = ask(
            "plan_detectable_gap",
            mechanism=randomized(),
            sample_size=rows,
            **shared | {"true_gap": None, "true_ratio": None},
        )
        assert (found["ratio"] or found["gap"]) == pytest.approx(goal.get("true_ratio") or goal["true_gap"], abs=5e-4)


@pytest.mark.parametrize(
    ("goal", "pointer"),
    [
        ({"objective": None, "max_gap": 0.05, "gap": 0.1}, "/max_gap"),
        ({"objective": None}, "/gap"),
        ({}, "/max_gap"),
        ({"max_gap": 5}, "/max_gap"),
        ({"max_gap": 0.05, "gap": 0.1}, "/gap"),
        ({"max_gap": 0.05, "true_gap": 8}, "/true_gap"),
        ({"min_ratio": 0.8, "true_ratio": 0.8}, "/true_ratio"),
    ],
)
def test_plans_that_have_no_answer(goal, pointer):
    assert (
        refusal("plan_sample_size", mechanism=NONE, population=rates(), **{"objective": "verdict"} | goal)["pointer"]
        == pointer
    )
