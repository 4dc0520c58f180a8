import numpy as np
import pytest

from privacy_cost.api.examples import EXAMPLES
from tests.support import ask, refusal, warning_codes


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_trained_models_obey_the_theory(share):
    answer = ask("risk_parity", share_0=share, sample_size=3000, replicates=2000, gammas=[0.1, 0.2, 0.3])
    assert answer["empirical_sigma2"] == pytest.approx(answer["sigma2"], rel=0.1)
    for point in answer["points"]:
        assert point["empirical_are"] == pytest.approx(point["are"], rel=0.15)
        assert point["empirical_inflation_probability"] == pytest.approx(point["inflation_probability"], abs=0.04)
        assert point["failed_fits"] == 0
    if share == 0.3:
        assert (answer["sigma2"], answer["points"][1]["are"]) == pytest.approx((22.75, 0.3209), rel=3e-4)


def test_the_monte_carlo_interval_has_the_width_of_the_spread_between_seeds():
    points = [
        ask("risk_parity", share_0=0.5, sample_size=500, replicates=200, gammas=[0.15], seed=seed)["points"][0]
        for seed in range(40)
    ]
    stated = np.mean([np.log(point["empirical_high"] / point["empirical_low"]) / 3.92 for point in points])
    assert stated == pytest.approx(np.std(np.log([point["empirical_are"] for point in points])), rel=0.3)


def test_a_seed_repeats_its_answer_and_another_does_not():
    for route, extra in (("risk_parity", {}), ("long_tail", {"replicates": 5})):
        first, again, other = (ask(route, **EXAMPLES[route], **extra, seed=seed) for seed in (1, 1, 2))
        assert first == again != other


def test_fits_without_a_solution_are_counted():
    answer = ask("risk_parity", share_0=0.02, sample_size=20, gammas=[0, 0.2], replicates=300)
    # Group 0 is absent from 0.98²⁰ of the samples.
    assert answer["points"][0]["failed_fits"] >= 300 * 0.98**20 - 30
    assert answer["points"][0]["empirical_are"] == 1
    assert "failed_fits" in warning_codes(answer)


def test_a_constraint_that_is_flat_at_the_optimum_is_refused():
    # The two risks differ by 3β², which is zero only where its gradient is too.
    model = {"mean_0": [1], "mean_1": [2], "coefficients_0": [0], "coefficients_1": [1e-13]}
    assert refusal("risk_parity", **EXAMPLES["risk_parity"], **model)["code"] == "theorem_does_not_apply"


@pytest.mark.parametrize("prior", [[0.5, 0.5], [0.7, 0.2, 0.1, 0]])
def test_the_trained_learner_agrees_with_its_exact_errors(prior):
    request = EXAMPLES["long_tail"] | {"epsilons": [0.003, 0.03, 1, 800], "label_prior": prior, "replicates": 300}
    for point in ask("long_tail", **request)["points"]:
        for field, error in (
            ("majority_error", "majority"),
            ("minority_error", "minority"),
            ("discrepancy", "discrepancy"),
        ):
            allowed = 4 * point["simulated"][f"{error}_standard_error"] + 1e-6
            assert point["simulated"][field] == pytest.approx(point["learner"][field], abs=allowed)


def test_the_peak_is_the_largest_discrepancy():
    grid = np.geomspace(0.01, 1, 1000).tolist()
    answer = ask("long_tail", **EXAMPLES["long_tail"] | {"epsilons": grid})
    assert answer["peak_epsilon"] == pytest.approx(
        max(answer["points"], key=lambda point: point["learner"]["discrepancy"])["epsilon"], rel=5e-3
    )
    assert answer["hardness"] == 0.1


def test_no_tail_has_no_peak():
    answer = ask("long_tail", **EXAMPLES["long_tail"] | {"minority_subpopulations": 2})
    assert answer["peak_epsilon"] is None
    assert "no_long_tail" in warning_codes(answer)


def test_the_floors_discrepancy_needs_an_error_budget():
    strict, *_, loose = (point["floor"] for point in ask("long_tail", **EXAMPLES["long_tail"])["points"])
    assert (strict["attainable"], loose["attainable"]) == (False, True)
    assert loose["discrepancy"] == pytest.approx(loose["minority_error"] - 0.1)
    assert ask("long_tail", **EXAMPLES["long_tail"] | {"max_error": None})["points"][0]["floor"]["discrepancy"] is None
