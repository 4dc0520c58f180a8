import itertools
import math

import numpy as np
import pytest
import scipy.optimize

from benchmarks.workloads import CENSUS_SHARES
from tests.support import ask, confusion, events, names, rates, statistics


def epsilon_of(mechanism):
    return max(math.log(max(column) / min(column)) for column in zip(*mechanism["matrix"], strict=True))


@pytest.mark.parametrize(("epsilon", "gain"), [(0.5, 2.13), (1, 1.64), (2, 1.155)])
def test_the_gain_for_census_like_groups(epsilon, gain):
    answer = ask("design_mechanism", population=rates(CENSUS_SHARES), epsilon=epsilon)
    assert gain <= answer["gain_over_randomized_response"] < gain + 0.02
    assert len(answer["mechanism"]["reports"]) <= 21
    assert all(set(report.split(" or ")) <= set(names(6)) for report in answer["mechanism"]["reports"])


def test_for_two_groups_the_design_is_randomized_response():
    mechanism = ask("design_mechanism", population=statistics(variances=[5, 1]), epsilon=math.log(3))["mechanism"]
    assert mechanism["reports"] == ["g0", "g1"]
    np.testing.assert_allclose(mechanism["matrix"], [[0.75, 0.25], [0.25, 0.75]])


@pytest.mark.parametrize("seed", range(24))
def test_a_design_beats_the_standard_mechanisms_within_its_epsilon(seed):
    rng = np.random.default_rng(seed)
    size, epsilon = 3 + seed % 10, float(10 ** rng.uniform(-2, 1))
    shares = rng.dirichlet(np.full(size, [0.5, 3, 1e12][seed % 3])) + 1e-5
    people = {
        "population": statistics(shares / shares.sum(), rng.uniform(0.2, 3, size) if seed % 3 < 2 else None),
        "response_rates": dict(zip(names(size), rng.uniform(0.3, 1, size).tolist(), strict=True)) if seed % 2 else None,
        "reference": f"g{rng.integers(size)}",
    }
    best, ranking = (
        ask("design_mechanism", **people, epsilon=epsilon),
        ask("compare_mechanisms", **people, epsilon=epsilon)["ranking"],
    )
    assert best["optimality_gap"] <= 1e-3
    assert epsilon_of(best["mechanism"]) <= epsilon
    assert best["are"] >= ranking[0]["are"] * (1 - 1e-8)
    assert [entry["are"] for entry in ranking] == sorted((entry["are"] for entry in ranking), reverse=True)
    for entry in (best, *ranking):
        assert ask("cost", **people, mechanism=entry["mechanism"])["are"] == pytest.approx(entry["are"], rel=1e-9)


@pytest.mark.parametrize("epsilon", [1e-6, 0.1, 35, 800])
def test_rounding_never_breaks_epsilon(epsilon):
    answer = ask("design_mechanism", population=rates(CENSUS_SHARES), epsilon=epsilon)
    assert epsilon_of(answer["mechanism"]) <= epsilon
    assert answer["optimality_gap"] <= 1e-3


def test_a_linear_programme_over_all_columns_confirms_the_certificate():
    shares, answering, epsilon = np.array([0.5, 0.25, 0.15, 0.07, 0.03]), np.array([0.9, 0.5, 0.7, 1, 0.6]), 0.8
    answer = ask(
        "design_mechanism",
        population=statistics(shares),
        epsilon=epsilon,
        response_rates=dict(zip(names(5), answering.tolist(), strict=True)),
    )
    matrix, spread = np.array(answer["mechanism"]["matrix"]), shares * answering
    inverse = np.linalg.inv(matrix / (spread @ matrix) @ matrix.T)
    contrasts = (np.eye(5)[1:] - np.eye(5)[0]) / spread
    columns = np.array(list(itertools.product([1, math.exp(epsilon)], repeat=5)))
    gains = ((columns @ inverse @ contrasts.T) ** 2).sum(axis=1) / (columns @ spread)
    best_gain = -scipy.optimize.linprog(-gains, A_eq=columns.T, b_eq=np.ones(5)).fun
    assert best_gain == pytest.approx(np.trace(contrasts @ inverse @ contrasts.T), rel=1e-6)


def test_a_design_for_equalized_odds_serves_both_rates():
    cells = [(900, 300, 400, 4000), (50, 200, 40, 900), (300, 20, 200, 60), (30, 30, 20, 50)]
    groups = [
        dict(zip(("name", "tp", "fp", "fn", "tn"), (name, *row), strict=True))
        for name, row in zip(names(4), cells, strict=True)
    ]
    both = confusion(groups, "equalized_odds")
    answer = ask("design_mechanism", population=both, epsilon=0.7)
    assert answer["optimality_gap"] <= 1e-6
    for metric in ("true_positive_rate", "false_positive_rate"):
        single = ask("design_mechanism", population=confusion(groups, metric), epsilon=0.7)["mechanism"]
        assert ask("cost", mechanism=single, population=both)["are"] < answer["are"]


def test_the_audit_undoes_a_designed_mechanism():
    mechanism = ask("design_mechanism", population=rates(CENSUS_SHARES), epsilon=1)["mechanism"]
    people, true = 1e10 * np.array(CENSUS_SHARES), np.linspace(0.2, 0.7, 6)
    expected = zip((people * true) @ mechanism["matrix"], people @ mechanism["matrix"], strict=True)
    answer = ask(
        "audit", mechanism=mechanism, population=events(dict(zip(mechanism["reports"], expected, strict=True)))
    )
    assert [rate["estimate"] for rate in answer["rates"]] == pytest.approx(true, abs=1e-5)


def test_long_names_still_give_a_mechanism_that_can_be_sent():
    population = rates(CENSUS_SHARES)
    for group in population["groups"]:
        group["name"] *= 90
    answer = ask("design_mechanism", population=population, epsilon=0.5)
    assert ask("cost", mechanism=answer["mechanism"], population=population)["are"] == pytest.approx(answer["are"])
