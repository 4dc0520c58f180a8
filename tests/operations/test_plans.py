import numpy as np
import pytest
import scipy.stats

from privacy_cost.core import Population, RandomizedResponse, Study
from tests.support import NONE, ask, confusion, randomized, rates, statistics, warning_codes

FAMILY = {"type": "randomized_response"}
SETTINGS = [
    {"population": rates()},
    {
        "population": rates((0.6, 0.3, 0.1), 0.1),
        "simultaneous": True,
        "response_rates": {"g0": 1, "g1": 0.5, "g2": 0.8},
    },
    {"population": rates((0.6, 0.3, 0.1)), "compare_to": "overall", "confidence": 0.99},
    {"population": statistics((0.5, 0.3, 0.2), [1, 4, 2])},
    {"population": confusion(metric="equalized_odds")},
]


def test_the_worked_example():
    answer = ask("plan_sample_size", mechanism=randomized(), population=rates(), gap=0.02)
    assert (answer["sample_size"], answer["sample_size_without_privacy"]) == pytest.approx((177_400, 26_400), rel=1e-3)
    ordinary = ask("plan_power", mechanism=randomized(), population=rates(), gap=0.02, sample_size=26_400)
    assert (ordinary["power"], ordinary["power_without_privacy"]) == pytest.approx((0.19, 0.8), abs=0.005)


def test_the_figure_in_the_vignette_of_rs_pwr():
    answer = ask("plan_sample_size", mechanism=NONE, population=rates((0.5, 0.5), 0.525), gap=0.05)
    assert answer["sample_size"] / 2 == pytest.approx(1564.5, rel=0.01)


def test_bounding_a_trained_models_gap_drops_the_power_term():
    scenario = {"mechanism": randomized(), "population": statistics()}
    expected = scipy.stats.norm.ppf(0.975) ** 2 * ask("cost", **scenario)["sigma2_private"] / 0.1**2
    rows = ask("plan_sample_size", **scenario, gap=0.1, objective="bound_gap")["sample_size"]
    assert rows == np.ceil(expected)
    assert ask("plan_power", **scenario, gap=0.1, objective="bound_gap", sample_size=rows)["power"] == pytest.approx(
        0.95, abs=1e-4
    )


@pytest.mark.parametrize("reference", [0, "overall"])
def test_the_variance_at_a_gap_is_that_of_the_influence_function_listed_cell_by_cell(reference):
    shares, answering, kappa, gap, rows = np.array([0.5, 0.3, 0.2]), np.array([0.9, 0.6, 0.7]), 0.3, 0.1, 20_000
    matrix = (1 + (np.e - 1) * np.eye(3)) / (2 + np.e)
    channel = np.column_stack([matrix * answering[:, None], 1 - answering])
    weights = np.vstack([np.linalg.inv(matrix) / answering / shares, np.zeros(3)])

    def deviation(signed):
        moves = [-0.25, -0.25, 1] if reference == "overall" else [-2 / 7, 0, 5 / 7]
        true = kappa + signed * np.array(moves)
        base_weight, base = (1, kappa) if reference == "overall" else (weights[:, 0], true[0])
        return np.sqrt(
            sum(
                (shares * chance) @ channel @ (weights[:, 2] * (g - true[2]) - base_weight * (g - base)) ** 2
                for g, chance in ((1, true), (0, 1 - true))
            )
        )

    def margin(signed):
        return 1.959964 * max(deviation(0), deviation(signed) if reference == "overall" else 0)

    expected = min(scipy.stats.norm.cdf((gap * rows**0.5 - margin(one)) / deviation(one)) for one in (gap, -gap))
    study = Study(
        RandomizedResponse(1, 3), Population.from_rate(shares, kappa, response_rates=answering), reference, kappa
    )
    assert study.power(gap, rows)[-1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("gap", [0.03, 0.35])
def test_each_inverse_lands_just_on_the_safe_side(setting, gap):
    def power(epsilon, gap, rows):
        return ask("plan_power", **setting, mechanism=randomized(epsilon), gap=gap, sample_size=rows)["power"]

    rows = ask("plan_sample_size", **setting, mechanism=randomized(), gap=gap)["sample_size"]
    assert power(1, gap, rows) >= 0.8 > power(1, gap, rows - 1)
    smallest = ask("plan_detectable_gap", **setting, mechanism=randomized(), sample_size=rows)["gap"]
    assert power(1, smallest, rows) >= 0.8 > power(1, smallest * (1 - 1e-5), rows)
    epsilon = ask("plan_epsilon", **setting, family=FAMILY, gap=gap, sample_size=rows)["epsilon"]
    assert power(epsilon, gap, rows) >= 0.8 > power(epsilon * (1 - 1e-4), gap, rows)


@pytest.mark.parametrize("kind", ["randomized_response", "unary_encoding", "subset_selection"])
def test_min_are_binds_every_gap(kind):
    population = rates((0.6, 0.3, 0.1))
    answer = ask("plan_epsilon", family={"type": kind}, population=population, min_are=0.2)
    gaps = ask("cost", mechanism=answer["mechanism"], population=population)["gaps"]
    assert 0.2 <= min(gap["are"] for gap in gaps) < 0.2001
    assert answer["limiting_group"] == "g2"


@pytest.mark.parametrize(
    "target",
    [
        {"gap": 0.02, "sample_size": 20_000},
        {"min_are": 0.8, "response_rates": {"g0": 0.7, "g1": 0.7}},
        {"min_are": 0.6, "family": {"type": "unary_encoding"}},
        {"min_are": 1},
    ],
)
def test_a_target_that_no_epsilon_reaches(target):
    answer = ask("plan_epsilon", **{"family": FAMILY, "population": rates()} | target)
    assert (answer["feasible"], answer["epsilon"]) == (False, None)
    assert answer["summary"].startswith("No ε is enough")


def test_too_few_people_for_any_gap():
    answer = ask("plan_detectable_gap", mechanism=randomized(0.1), population=rates(), sample_size=1000)
    assert answer["gap"] is None
    assert answer["gap_without_privacy"] == pytest.approx(2.8 * (0.31 * 0.69 / 160) ** 0.5, rel=0.02)


def test_a_gap_that_is_possible_in_one_direction_only_is_planned_for_that_one():
    assert "one_sided_gap" in warning_codes(
        ask("plan_sample_size", mechanism=NONE, population=rates(rate=0.01), gap=0.03)
    )
