"""What a pass rests on, and how much it withstands."""

import numpy as np
import pytest

from benchmarks import departure_studies as studies
from tests.operations.passing import audit, tipping
from tests.support import NONE, ask, events, randomized, warning_codes

MANY_UNKNOWN = events({"m": (10500, 26250), "f": (3600, 9900), None: (4400, 13850)})


THREE = events({"a": (40000, 100_000), "b": (3700, 10000), "c": (1150, 3000), None: (3000, 9000)})


def test_a_pass_names_its_weakest_point():
    answer = audit(MANY_UNKNOWN, min_ratio=0.8, accept=["selective_answering"])
    assert 1.08 < tipping(answer)["nonresponse"] < 1.09
    assert "28% of groups are unknown; the pass holds unless" in answer["summary"]
    assert "by 8.2% or more" in answer["summary"]
    assert "fragile_pass" in warning_codes(answer)


def test_only_what_the_answer_rests_on_is_listed():
    table, always = {"a": (500, 1000), "b": (500, 1000)}, {"independent_rows": None, "fixed_model": None}
    assert tipping(audit(events(table, "true_group"), max_gap=0.1)) == always
    assert tipping(audit(MANY_UNKNOWN, min_ratio=0.95)) == {"nonresponse": None, "misreporting": None, **always}
    request = {"mechanism": randomized(2, ["a", "b"]), "population": events(table), "max_gap": 0.1}
    assert [*tipping(noisy := ask("audit", **request))] == ["misreporting", "blind_model", *always]
    assert "did not read the randomized group" in noisy["summary"]
    assert "its true gaps can be far larger" in ask("report", audit=request)


@pytest.mark.parametrize(("code", "option"), [("nonresponse", "max_response_ratio"), ("misreporting", "max_misreport")])
@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("audit", {"min_ratio": 0.8}),
        ("audit", {"max_gap": 0.05, "compare_to": "overall"}),
        ("audit", {"min_ratio": 0.88, "mechanism": randomized(5, ["a", "b", "c"]), "combine": {"d": ["b", "c"]}}),
        ("audit", {"max_gap": 0.06, "max_response_ratio": 1.01, "max_misreport": 0.001}),
        ("audit", {"min_ratio": 0.8, "segments": "each"}),
        ("monitor", {"min_ratio": 0.8}),
    ],
)
def test_a_pass_holds_just_below_its_tipping_point_and_is_lost_just_above(route, fields, code, option):
    key = "period" if route == "monitor" else "segment" if "segments" in fields else None
    rows = (
        [row | {key: part} for part in ("2026-01-01", "2026-01-02") for row in THREE["groups"]]
        if key
        else THREE["groups"]
    )
    request, none = {"mechanism": NONE, "population": THREE | {"groups": rows}} | fields, code == "nonresponse"
    request["accept"] = ["selective_answering"]  # A tipping point holds alone.
    departure = tipping(ask(route, **request))[code] - none
    verdicts = [ask(route, **request | {option: none + departure * factor})["verdict"] for factor in (0.99, 1.01)]
    assert verdicts == ["pass", "inconclusive"]


def test_a_pass_that_no_departure_overturns_has_the_largest_values():
    answer = audit(events({"a": (5000, 10000), "b": (5000, 10000), None: (1, 2)}), max_gap=0.1)
    assert (tipping(answer)["nonresponse"], tipping(answer)["misreporting"]) == (100, 0.5)
    assert "fragile_pass" not in warning_codes(answer)


@pytest.mark.parametrize("gamma", [0, 0.1])
def test_misreporting_is_the_same_as_auditing_with_the_mixed_channel(gamma):
    share, population = 0.04, events({"a": (400_000, 800_000), "b": (80_000, 200_000)})
    stated = {"type": "randomized_response", "gamma": gamma, "groups": ["a", "b"]} if gamma else NONE
    mixed = {"type": "randomized_response", "gamma": (1 - share) * gamma + share / 2, "groups": ["a", "b"]}
    (widened,), (plain,) = audit(population, stated, max_misreport=share)["gaps"], audit(population, stated)["gaps"]
    assert widened["sensitivity_low"] == pytest.approx(audit(population, mixed)["gaps"][0]["low"], abs=1e-7)
    assert (widened["sensitivity_high"], widened["low"]) == pytest.approx((plain["high"], plain["low"]))


def test_a_share_that_the_data_rule_out_is_not_tried():
    """With 100 of 100,000 in the smallest of three groups, at most about 0.4% can have picked at random."""
    population = events({"a": (40000, 80000), "b": (9000, 19900), "tiny": (50, 100)})
    answer = audit(population, min_ratio=0.8, exclude=["tiny"], max_misreport=0.5)
    assert answer["verdict"] == "pass"


@pytest.mark.parametrize(
    ("draw", "code", "departure"),
    [
        (studies.nonresponse, "nonresponse", 8 / 7),
        (lambda rng: studies.misreporting(rng, 0.03, 2), "misreporting", 0.03),
    ],
)
def test_an_unfair_model_seldom_passes_with_a_tipping_point_above_the_true_departure(rng, draw, code, departure):
    answers = [
        one["result"]
        for one in ask("audit_batch", scenarios=[draw(rng) | {"accept": ["selective_answering"]} for _ in range(500)])[
            "results"
        ]
    ]
    assert np.mean([studies.is_false_pass(one) for one in answers]) > 0.15
    assert np.mean([studies.is_false_pass(one, code, departure) for one in answers]) <= 0.035


def test_noisy_counts_take_the_response_ratio():
    def lowest(deviation):
        rows = [{"name": name, "events": 3000, "others": 7000} for name in "ab"] + [{"events": -5, "others": 40}]
        population = {"type": "noisy_counts", "noise_deviation": deviation, "groups": rows}
        return audit(population, max_response_ratio=2)["gaps"][0]["sensitivity_low"]

    assert -0.03 < lowest(30) < lowest(10) < -1.96 * (2 * 0.21 / 10000) ** 0.5
