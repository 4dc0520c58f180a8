"""The bound to train with."""

import numpy as np
import pytest
from scipy.stats import norm

from tests.support import NONE, ask, confusion, randomized, rates, refusal, statistics

PLAN = {"mechanism": randomized(1), "population": rates(), "max_gap": 0.05, "sample_size": 50_000}
GAMMA, SHARES = 1 / (1 + np.e), np.array([0.8, 0.2])
REPORTED = (1 - GAMMA) * SHARES + GAMMA * SHARES[::-1]
PSI = (1 - 2 * GAMMA) * SHARES.prod() / REPORTED.prod()
SIGMA = np.sqrt(0.31 * 0.69 * (1 / REPORTED).sum()) / PSI


def test_two_groups_follow_the_papers_closed_form():
    answer, bound = ask("plan_training", **PLAN), 0.05 - norm.ppf(0.95) * SIGMA / 50_000**0.5
    assert [answer["bound"], answer["reported_bound"]] == pytest.approx([bound, PSI * bound], rel=2e-5)
    assert answer["bound"] <= bound


def test_a_later_audit_takes_a_wider_margin():
    margin = SIGMA * (norm.ppf(0.975) / 200_000**0.5 + norm.ppf(0.9) * (1 / 50_000 + 1 / 200_000) ** 0.5)
    assert ask("plan_training", **PLAN, audit_size=200_000, power=0.9)["bound"] == pytest.approx(
        0.05 - margin, rel=1e-5
    )


def test_a_ratios_reported_bound_holds_whichever_group_is_lower():
    answer = ask("plan_training", **PLAN | {"max_gap": None, "min_ratio": 0.8})
    bound = 0.8 + norm.ppf(0.95) * SIGMA / 0.31 / 50_000**0.5
    matrix = np.array([[1 - GAMMA, GAMMA], [GAMMA, 1 - GAMMA]])
    seen = [(SHARES * true) @ matrix / REPORTED for true in ([bound, 1], [1, bound])]
    expected = [bound, max(one.min() / one.max() for one in seen)]
    assert [answer["bound"], answer["reported_bound"]] == pytest.approx(expected, rel=1e-5)


def test_each_pair_has_its_own_bound_and_the_strictest_stands():
    answer = ask("plan_training", **PLAN | {"mechanism": NONE, "population": rates((0.7, 0.2, 0.1))})
    errors = np.sqrt(0.31 * 0.69 * np.array([1 / 0.7 + 5, 1 / 0.7 + 10, 15]) / 50_000)
    assert [one["standard_error"] for one in answer["pairs"]] == pytest.approx(errors)
    assert (answer["bound"], answer["reported_bound"]) == (answer["pairs"][2]["bound"], None)
    both = ask("plan_training", **PLAN | {"population": confusion(metric="equalized_odds")})
    assert [one["metric"] for one in both["pairs"]] == ["true_positive_rate", "false_positive_rate"]


@pytest.mark.parametrize("options", [{}, {"audit_size": 100_000}])
def test_too_few_rows_get_the_number_that_would_do(options):
    answer = ask("plan_training", **PLAN | options | {"sample_size": 1000})
    assert (answer["bound"], answer["reported_bound"]) == (None, None)
    near = [
        ask("plan_training", **PLAN | options | {"sample_size": answer["sample_size_needed"] + step})
        for step in (-1, 0)
    ]
    assert [one["bound"] is None for one in near] == [True, False]


def test_an_audit_that_is_too_small_is_named():
    answer = ask("plan_training", **PLAN, audit_size=1000)
    assert (answer["bound"], answer["sample_size_needed"]) == (None, None)
    size = answer["audit_size_needed"]
    assert ask("plan_training", **PLAN | {"sample_size": size}, audit_size=size)["bound"] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"max_gap": 5}, "impossible_gap"),
        ({"max_gap": 0}, "bad_tolerance"),
        ({"max_gap": None}, "missing_field"),
        ({"sample_size": None}, "missing_field"),
        ({"mechanism": {"type": "central", "epsilon": 1}}, "conflicting_fields"),
        ({"max_gap": None, "min_ratio": 0.8, "population": statistics()}, "no_rate"),
    ],
)
def test_slips_are_refused(change, code):
    assert refusal("plan_training", **PLAN | change)["code"] == code
