"""Costs and plans from data: whose variances they are, and how sure a pilot can be of them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import privacy_cost
from benchmarks import pilots as studies
from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits
from tests.compatibility.answers import changes, promised
from tests.support import NONE, ask, confusion, events, randomized, rates, refusal, reply, statistics, warning_codes

UNFAIR = {"mechanism": randomized(4), "population": events({"a": (3600, 9000), "b": (50, 1000)}, "true_group")}
Z = norm.ppf(0.975)


def test_an_unfair_pilot_gives_a_fair_models_cost_and_its_own_audits():
    answer = ask("cost", **UNFAIR)
    assert answer["sigma2"] == pytest.approx(0.365 * 0.635 * (1 / 0.9 + 1 / 0.1))
    assert answer["audited"]["sigma2"] == pytest.approx(0.4 * 0.6 / 0.9 + 0.05 * 0.95 / 0.1)
    assert (answer["are"], answer["audited"]["are"]) == pytest.approx((0.826, 0.505), abs=5e-4)
    assert answer["gaps"][0]["audited"] == answer["audited"]
    assert "a fair model's efficiency is 82.6%" in answer["summary"]
    assert "An audit of this very model, whose rates differ, keeps 50.5%" in answer["summary"]
    assert not answer["warnings"]


def test_a_fair_pilot_has_one_figure():
    answer = ask("cost", mechanism=randomized(), population=events({"a": (300, 1000), "b": (90, 300)}, "true_group"))
    assert answer["audited"] == pytest.approx({name: answer[name] for name in answer["audited"]})
    assert "very model" not in answer["summary"]


def test_plans_from_an_unfair_pilot_use_the_fair_models_variance():
    deviation = np.sqrt(ask("cost", mechanism=randomized(4), population=rates((0.9, 0.1), 0.365))["sigma2_private"])
    bound = ask("plan_training", **UNFAIR, max_gap=0.05, sample_size=5000)["bound"]
    assert (
        bound
        == pytest.approx(0.05 - norm.ppf(0.95) * deviation / 5000**0.5, rel=1e-5)
        == pytest.approx(0.0089, abs=5e-5)
    )
    assert ask("plan_sample_size", **UNFAIR, objective="bound_gap", gap=0.05)["sample_size"] == 4793
    returned = UNFAIR | {"population": ask("cost", **UNFAIR)["population"]}
    assert ask("plan_sample_size", **returned, gap=0.05)["sample_size"] == 9890


def test_a_pilot_whose_small_group_varies_most_does_not_ask_for_too_many():
    population = events({"a": (450, 9000), "b": (400, 1000)}, "true_group")
    rows = ask("plan_sample_size", mechanism=randomized(4), population=population, gap=0.05)["sample_size"]
    assert rows == pytest.approx(3600, rel=0.03)


def test_rows_that_a_rate_does_not_count_matter_only_through_the_shares():
    def efficiency(true_positives):
        rows = [
            {"name": "a", "tp": 9 * true_positives, "fp": 3600, "fn": 0, "tn": 5400},
            {"name": "b", "tp": true_positives, "fp": 50, "fn": 0, "tn": 950},
        ]
        answer = ask("cost", mechanism=randomized(4), population=confusion(rows))
        return answer["are"], answer["audited"]["are"]

    assert efficiency(2000) == pytest.approx(efficiency(0))


def test_a_noisy_pilot_with_an_impossible_rate_gets_wide_intervals():
    reported = events({"a": (180, 685), "b": (62, 315)})
    answer = ask("cost", mechanism=randomized(1, ["a", "b"]), population=reported)
    limits = answer["intervals"]["sigma2_private"]
    assert limits["high"] > 4 * limits["low"]
    assert 0 <= answer["audited"]["are"] <= 1


@pytest.mark.parametrize("name", ["0/1, 4 groups", "real, 2 groups", "real, weighted"])
@pytest.mark.slow
def test_each_variance_is_what_simulation_gives(rng, name):
    """4,000 draws tell a variance to 2.2%."""
    ratios = studies.variance_ratios(rng, studies.unfair_people(rng)[name], epsilon=3, rows=2000, draws=4000)
    assert list(ratios.values()) == pytest.approx([1] * 4, abs=0.08)


@pytest.mark.parametrize("compare_to", ["reference", "overall"])
@pytest.mark.parametrize("weight_spread", [0, 0.5])
def test_audited_is_the_variance_that_an_audit_of_the_expected_reports_finds(rng, compare_to, weight_spread):
    people = studies.made_up(rng, (0.5, 0.3, 0.2), (0, 3, -1), (1, 2, 1), 3000, weight_spread)
    true = studies.moments(people, people.names)
    answering = np.array([0.9, 0.6, 0.8])
    channel = np.column_stack([answering[:, None] * (0.1 + 0.7 * np.eye(3)), 1 - answering])
    fields = [field for field in true["groups"][0] if field != "name"]
    expected = 100 * channel.T @ [[row[field] for field in fields] for row in true["groups"]]
    rows = [
        {"name": name, **dict(zip(fields, sums, strict=True)), "count": round(sums[0])}
        for name, sums in zip([*people.names, None], expected.tolist(), strict=True)
    ]
    request = {
        "mechanism": {"type": "randomized_response", "gamma": 0.1, "groups": people.names},
        "response_rates": dict(zip(people.names, answering.tolist(), strict=True)),
        "compare_to": compare_to,
    }
    audit = ask("audit", **request, population=true | {"keyed_by": "reported_group", "groups": rows})
    cost = ask("cost", **request, population=true)
    assert [gap["audited"]["sigma2_private"] for gap in cost["gaps"]] == pytest.approx(
        [300_000 * gap["standard_error"] ** 2 for gap in audit["gaps"]]
    )


def test_the_interval_of_sigma2_follows_the_closed_form():
    """σ² = κ(1 − κ) / (π(1 − π)), and for a fair pilot the two estimates are independent."""
    share, rate, rows = 0.2, 0.3, 1000
    answer = ask("cost", mechanism=NONE, population=events({"a": (240, 800), "b": (60, 200)}, "true_group"))
    error = np.sqrt(sum((1 - 2 * chance) ** 2 / (chance * (1 - chance)) for chance in (share, rate)) / rows)
    expected = answer["sigma2"] * np.exp([-Z * error, Z * error])
    assert list(answer["intervals"]["sigma2"].values()) == pytest.approx(expected, rel=1e-5)
    assert answer["intervals"]["are"] == {"low": 1, "high": 1}


@pytest.mark.parametrize(
    ("people", "options"),
    [
        ({"shares": (0.7, 0.3), "means": (0.3, 0.1)}, {}),
        ({"shares": (0.5, 0.3, 0.2), "means": (0, 1, 3), "spreads": (1, 2, 1)}, {}),
        ({"shares": (0.7, 0.3), "means": (0.3, 0.1), "weight_spread": 0.4}, {}),
        ({"shares": (0.7, 0.3), "means": (0.3, 0.1)}, {"randomized": True, "response_rate": 0.7}),
    ],
)
def test_the_intervals_cover(rng, people, options):
    covered, limited = studies.coverage(rng, studies.made_up(rng, **people), 1000, 600, **options)
    assert limited > 0.95
    assert all(0.915 <= share <= 0.985 for share in covered.values()), covered


@pytest.mark.parametrize(
    "mechanism",
    [
        {"type": "unary_encoding", "epsilon": 2},
        {"type": "subset_selection", "epsilon": 1},
        {"type": "central", "epsilon": 0.1},
        {"type": "transition_matrix", "groups": [*"ab"], "matrix": [[0.1, 0.9], [0.8, 0.2]]},
        {
            "type": "transition_matrix",
            "groups": [*"ab"],
            "reports": [*"xyz"],
            "matrix": [[0.6, 0.1, 0.3], [0.1, 0.7, 0.2]],
        },
    ],
    ids=lambda mechanism: mechanism["type"],
)
@pytest.mark.parametrize("metric", ["false_positive_rate", "equalized_odds"])
def test_every_mechanisms_intervals_cover(rng, mechanism, metric):
    chances = np.array([[0.2, 0.15, 0.1, 0.3], [0.03, 0.02, 0.08, 0.12]])

    def scenario(counts):
        cells = [dict(zip(("tp", "fp", "fn", "tn"), row, strict=True)) for row in counts.reshape(2, 4).tolist()]
        rows = [{"name": name, **row} for name, row in zip("ab", cells, strict=True)]
        return {"mechanism": mechanism, "population": confusion(rows, metric), "sample_size": 5000}

    truth = ask("cost", **scenario(np.rint(1000 * chances)))
    scenarios = [scenario(counts) for counts in rng.multinomial(1500, chances.ravel(), 400)]
    found = [item["result"]["intervals"] for item in studies.answer("cost_batch", scenarios=scenarios)["results"]]
    for figure in (figure for figure in studies.FIGURES if truth[figure] is not None):
        covered = np.mean([one[figure]["low"] <= truth[figure] <= one[figure]["high"] for one in found])
        assert 0.91 <= covered <= 0.99, figure


@pytest.mark.parametrize("goal", [{"gap": 0.02}, {"objective": "verdict", "min_ratio": 0.8}])
def test_the_assured_size_is_enough_for_four_pilots_in_five(rng, goal):
    enough, _ = studies.assurance(rng, studies.made_up(rng, (0.8, 0.2), (0.3, 0.1)), 600, 150, **goal)
    assert 0.7 <= enough <= 0.9


def test_persons_get_intervals(rng):
    frame = pd.DataFrame({"id": np.repeat(range(600), 3), "hired": 1 * (rng.random(1800) < 0.3)})
    frame["sex"] = np.where(frame.id < 400, "a", "b")
    answer = privacy_cost.cost(frame, group="sex", prediction="hired", person="id", keyed_by="true_group", epsilon=1)
    assert answer.intervals.sigma2.low < answer.sigma2 < answer.intervals.sigma2.high < 1.3 * answer.sigma2


def without_fourth_powers(population):
    return population | {"groups": [{key: row[key] for key in row if len(key) < 8} for row in population["groups"]]}


def test_the_summary_says_what_would_give_intervals(rng):
    real = studies.made_up(rng, (0.5, 0.5), (0, 1), (1, 1), 1000)
    offset = real._replace(g=real.g + 1e5)
    many = events({f"g{index}": (30 + index, 100) for index in range(33)}, "true_group")
    for population, advice in (
        (rates(), "a pilot's counts or moments"),
        (statistics(), "a pilot's counts or moments"),
        (without_fourth_powers(studies.moments(real, real.names)), "the sums of fourth powers"),
        (studies.moments(offset, real.names), "more digits"),
        (many, "at most 32 groups"),
    ):
        answer = ask("cost", mechanism=randomized(), population=population)
        assert answer["intervals"] is answer["gaps"][0]["intervals"] is None
        assert f"Intervals need {advice}" in answer["summary"]
        assert (answer["audited"] is None) == (population["type"] != "moments")
        assert (
            ask("plan_sample_size", mechanism=randomized(), population=population, gap=0.1)["assured_sample_size"]
            is None
        )


PLANS = {
    "plan_sample_size": {"mechanism": randomized(), "gap": 0.1},
    "plan_power": {"mechanism": randomized(), "gap": 0.1},
    "plan_detectable_gap": {"mechanism": randomized()},
    "plan_epsilon": {"family": {"type": "randomized_response"}, "gap": 0.2},
    "plan_training": {"mechanism": randomized(2), "max_gap": 0.3},
}


@pytest.mark.parametrize("route", PLANS)
def test_a_pilot_that_rests_on_a_few_large_values_gets_no_limits_and_no_plan(rng, route):
    people = studies.People(np.arange(200) % 2, np.where(np.arange(200) < 6, 1e4, rng.random(200)), np.ones(200))
    population = studies.moments(people, people.names)
    cost = ask("cost", mechanism=randomized(), population=population)
    assert cost["intervals"]["sigma2_private"] == {"low": None, "high": None}
    assert warning_codes(cost) == {"small_sample"}
    for given in (population, cost["population"]):
        assert refusal(route, **PLANS[route], population=given)["code"] == "pilot_too_small"


def data_of_each_kind():
    rng = np.random.default_rng(0)
    weighted = studies.made_up(rng, (0.2, 0.8), (0.1, 0.4), size=5000, weight_spread=0.5)
    real = studies.made_up(rng, (0.2, 0.5, 0.3), (3, 4, 6), (1, 2, 1), size=5000, weight_spread=0.3)
    return {
        "counts": events({"b": (50, 1000), "a": (3600, 9000)}, "true_group"),
        "equalized odds": confusion(metric="equalized_odds"),
        "f1": confusion(metric="f1"),
        "weighted": studies.moments(weighted, weighted.names),
        "real": studies.moments(real, real.names),
        "reported": events({"b": (700, 2800), "a": (1560, 5200), None: (600, 2000)}),
    }


@pytest.mark.parametrize("kind", data_of_each_kind())
def test_the_returned_population_gives_the_same_answers_as_the_data(kind):
    data = data_of_each_kind()[kind]
    mechanism = randomized(1, ["a", "b"]) if kind == "reported" else randomized()
    returned = ask("cost", mechanism=mechanism, population=data)["population"]
    questions = [
        *PLANS.items(),
        ("cost", {"mechanism": mechanism, "compare_to": "overall"}),
        ("plan_sample_size", {"mechanism": mechanism, "objective": "verdict", "min_ratio": 0.8}),
        ("plan_training", {"mechanism": mechanism, "min_ratio": 0.5}),
        ("curve", {"family": {"type": "unary_encoding"}}),
        ("compare_mechanisms", {"epsilon": 1}),
        ("design_mechanism", {"epsilon": 1}),
    ]
    for route, request in questions:
        if "mechanism" in request:
            request = request | {"mechanism": mechanism}
        elif kind == "reported":
            continue
        from_data = promised(ask(route, **request, population=data))
        from_data["warnings"].pop("missing_equally", None)
        changed = changes(promised(ask(route, **request, population=returned)), from_data, {"rel": 1e-6})
        assert {place.rpartition("/")[2] for place in changed} <= {"audited", "intervals", "assured_sample_size"}


def test_the_same_request_gives_the_same_bytes():
    body = json.dumps(UNFAIR).encode()
    assert respond("cost", body, Limits()) == respond("cost", body, Limits())


@pytest.mark.parametrize(
    ("fields", "of_first_group", "pointer"),
    [
        ({"binary": True}, {}, "/population/kappa"),
        ({"fpr_kappa": 0.3}, {}, "/population"),
        ({"reference": "nobody"}, {}, "/population/reference"),
        ({}, {"response_rate": 0.5}, "/population/groups/1/response_rate"),
    ],
)
def test_incomplete_statistics_are_refused(fields, of_first_group, pointer):
    population = statistics() | fields
    population["groups"][0] |= of_first_group
    _, problem = reply("cost", {"mechanism": NONE, "population": population})
    assert problem["errors"][0]["pointer"] == pointer
