"""Requests that could be passed without deserving it."""

import itertools

import numpy as np
import pytest

from benchmarks import studies
from privacy_cost.core import Moments, UnaryEncoding, audit
from tests.support import NONE, ask, confusion, events, moments, randomized, rates, refusal, reply, warning_codes


def plain(table, **options):
    return ask("audit", mechanism=NONE, population=events(table), **options)


@pytest.mark.parametrize("points", [1, 5])
def test_a_tolerance_in_points_is_refused(points):
    error = refusal("audit", mechanism=NONE, population=events({"a": (800, 1000), "b": (200, 1000)}), max_gap=points)
    assert (error["pointer"], f"{points / 100} for" in error["message"]) == ("/max_gap", True)


def test_a_ratio_against_everyone_is_not_the_four_fifths_rule():
    answer = plain({"a": (50_000, 100_000), "b": (35_000, 100_000)}, min_ratio=0.8, compare_to="overall")
    assert (answer["verdict"], warning_codes(answer)) == ("pass", {"not_four_fifths"})


def test_with_no_row_for_the_silent_everyones_rate_is_uncertain_too():
    table, options = {"a": (27_000, 67_500), "b": (2790, 6930)}, {"compare_to": "overall", "max_response_ratio": 1.5}
    answer = plain(table, max_gap=0.12, **options)
    assert answer["verdict"] == "inconclusive"
    assert answer["gaps"][1]["sensitivity_low"] < -0.171
    assert plain(table | {None: (0, 0)}, max_gap=0.12, **options)["verdict"] == "pass"


def test_ten_silent_people_hardly_widen_a_gap():
    (gap,) = plain({"a": (10_000, 20_000), "b": (3500, 10_000), None: (5, 10)}, max_response_ratio=1.5)["gaps"]
    assert (gap["sensitivity_low"], gap["sensitivity_high"]) == pytest.approx((-0.162, -0.138), abs=5e-4)


@pytest.mark.parametrize("epsilon", [np.inf, 1])
def test_the_counted_range_holds_when_the_silent_are_as_bad_as_they_can_be(rng, epsilon):
    answering = np.array([[0.8, 1], [1, 0.7]])
    found = studies.audited(
        rng, 20_000, [0.7, 0.3], studies.coin([0.5, 0.4]), epsilon, 4000, answering, max_response_ratio=100
    )
    assert 0.96 < studies.covers(found.gap_sensitivity, -0.1).mean() < 0.99


def test_data_from_another_epsilon_get_no_verdict_and_no_cost():
    table = events({"a": (8500, 17_000), "b": (1900, 4200), "c": (1500, 3100), "d": (1400, 2850), "e": (1400, 2850)})
    request = {"mechanism": randomized(1, list("abcde")), "population": table}
    answer = ask("audit", **request, max_gap=0.9)
    assert (answer["verdict"], warning_codes(answer)) == ("inconclusive", {"mechanism_mismatch"})
    assert refusal("cost", **request)["code"] == "mechanism_mismatch"


@pytest.mark.parametrize(("stated", "doubted"), [(2, 0), (1.7, 1), (2.3, 1)])
def test_unary_reports_must_add_up_to_their_people(rng, stated, doubted):
    patterns = np.array(list(itertools.product([False, True], repeat=3)))
    on = np.where(np.eye(3), 0.5, 1 / (1 + np.exp(2)))[:, None]
    counts = rng.multinomial(40_000, np.where(patterns, on, 1 - on).prod(axis=2).mean(axis=0), 500)
    found = audit(UnaryEncoding(stated, 3), Moments.from_counts(rng.binomial(counts, 0.3), counts), patterns=patterns)
    assert found.lack_of_fit.any(axis=1).mean() == doubted


@pytest.mark.parametrize(("rows", "epsilon"), [(60, 0.5), (2000, 1), (2000, 8), (10**6, 3)])
def test_the_right_mechanism_is_not_doubted_even_when_a_group_is_empty(rng, rows, epsilon):
    found = studies.audited(rng, rows, [0.7, 0.3, 0], studies.weighted_coin([0.3, 0, 0.5]), epsilon, 5000)
    assert found.lack_of_fit.any(axis=1).mean() <= 0.001


@pytest.mark.parametrize(("kind", "base"), [("rare claims", 0.01), ("squared t₅", 1), ("0/1", 0.02), ("weighted", 0.3)])
@pytest.mark.parametrize(
    ("rule", "epsilon", "rows"), list(itertools.product(["gap", "ratio"], [np.inf, 2], [2000, 50_000]))
)
def test_a_truth_just_beyond_the_tolerance_seldom_passes(rng, kind, base, rule, epsilon, rows):
    assert studies.false_passes(rng, kind, rule, 2, rows, 1 / 9, base, 3, epsilon, 6000) <= 0.035


def test_a_skewed_loss_is_guarded_if_it_is_known_to_be_nonnegative():
    rows = [
        {"name": "a", "count": 1800, "sum_g": 18, "sum_gg": 36},
        {"name": "b", "count": 200, "sum_g": 1, "sum_gg": 0.6},
    ]

    def outcome(rows, **fields):
        answer = ask("audit", mechanism=NONE, population=moments(rows, **fields), max_gap=0.02, accept=["heavy_tails"])
        return answer["verdict"], "`nonnegative`" in str(answer["warnings"])

    assert outcome(rows) == ("pass", True)
    assert (
        outcome(rows, nonnegative=True)
        == outcome([row | {"negative_rows": 0} for row in rows])
        == ("inconclusive", False)
    )
    impossible = moments([rows[0], rows[1] | {"sum_gg": 2}], nonnegative=True)
    assert "`nonnegative`" in refusal("audit", mechanism=NONE, population=impossible)["message"]


@pytest.mark.parametrize("cell", [(200, 0.5, 20, (0.3, 0.4)), (1000, 0.1, 3, (0.02, 0.04)), (1000, 0.5, 1, (0.1, 0.7))])
def test_persons_with_correlated_rows_are_covered(rng, cell):
    assert studies.coverage(rng, *cell, 4000, "persons")[0] >= 0.93


def test_shares_and_the_default_reference_use_the_sample_weights():
    def row(name, count, weight):
        sums = {"sum_g": count / 2 * weight, "sum_h": count * weight, "sum_hh": count * weight**2}
        return {"name": name, "count": count, **sums, "sum_gg": sums["sum_hh"] / 2, "sum_gh": sums["sum_hh"] / 2}

    request = {
        "mechanism": NONE,
        "population": moments([row("oversampled", 800, 1), row("most", 200, 16)], "true_group"),
    }
    answer = ask("audit", **request)
    assert [rate["share"] for rate in answer["rates"]] == pytest.approx([0.2, 0.8])
    assert answer["reference"] == ask("cost", **request)["reference"] == "most"


@pytest.mark.parametrize(
    "name",
    [
        "Decline to self-identify",
        "UNKNOWN",
        "I prefer not to say",
        "not_specified",
        "F × Unknown",
    ],
)
def test_a_name_that_means_no_answer_is_no_group(name):
    answer = plain({"a": (500, 1000), "b": (400, 900), name: (90, 200)})
    assert (answer["groups"], answer["unknown_count"]) == (["a", "b"], 200)
    assert "non_answer" in warning_codes(answer)


def test_a_refusal_says_where_a_group_went():
    error = refusal("audit", mechanism=NONE, population=events({"a": (500, 1000), "Unknown": (90, 200)}))
    assert (error["code"], "'Unknown' says that no answer was given" in error["message"]) == ("too_few_groups", True)


@pytest.mark.parametrize("name", ["#N/A", "-1.0", "8888"])
def test_a_name_that_may_be_a_code_stops(name):
    population = events({"a": (500, 1000), name: (90, 200)})
    assert refusal("audit", mechanism=NONE, population=population)["code"] == "missing_code"
    assert ask("audit", mechanism=NONE, population=population | {"keep_group": [name]})["groups"] == ["a", name]


@pytest.mark.parametrize("name", ["Not Hispanic or Latino", "Other", "Two or more races", "Nonbinary", "Native", "1"])
def test_a_real_group_is_not(name):
    assert not plain({"a": (500, 1000), name: (90, 200)})["warnings"]


def test_a_total_is_not_a_group():
    groups = {"a": (60, 100), "b": (40, 150)}
    assert plain(groups | {"Total": (100, 250)})["sample_size"] == 250
    for table in ({"c": (100, 250), **groups}, groups | {None: (100, 250)}, groups | {"Total": (100, 260)}):
        assert refusal("audit", mechanism=NONE, population=events(table))["code"] == "possible_total"


def test_the_new_rates_are_the_complements_of_precision_and_npv():
    def estimates(metric):
        return np.array(
            [rate["estimate"] for rate in ask("audit", mechanism=NONE, population=confusion(metric=metric))["rates"]]
        )

    assert estimates("false_discovery_rate") == pytest.approx(1 - estimates("precision"))
    assert estimates("false_omission_rate") == pytest.approx([532 / (532 + 990), 461 / (461 + 1139)])


@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("cost", {"mechanism": NONE, "compare_to": "overall", "reference": "g0"}),
        ("plan_power", {"mechanism": NONE, "gap": 0.1, "sample_size": 9000, "power": 0.9}),
        ("plan_epsilon", {"family": {"type": "randomized_response"}, "min_are": 0.5, "confidence": 0.9}),
    ],
)
def test_a_field_with_no_effect_is_pointed_out(route, fields):
    assert warning_codes(ask(route, population=rates(), **fields)) == {"unused_field"}


@pytest.mark.parametrize("route", ["audit", "monitor"])
@pytest.mark.parametrize(("max_gap", "stops"), [(5, True), (0.44, True), (0.43, False)])
def test_a_tolerance_in_points_on_a_small_loss_stops(route, max_gap, stops):
    """Two standard deviations are 2 √(0.17 − 0.35²) = 0.436."""
    period = {"period": 1} if route == "monitor" else {}
    rows = [
        {"name": name, "count": 1000, "sum_g": g, "sum_gg": gg, **period}
        for name, g, gg in (("a", 200, 60), ("b", 500, 280))
    ]
    _, answer = reply(route, {"mechanism": NONE, "population": moments(rows), "max_gap": max_gap})
    assert (answer.get("code") == "wide_tolerance") == stops
