import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    NONE,
    ROOT,
    ask,
    confusion,
    events,
    names,
    randomized,
    rates,
    refusal,
    reply,
    statistics,
    warning_codes,
)

CASES = json.loads((ROOT / "tests/data/cost_cases.json").read_text())


def assert_matches(actual, expected, field=""):
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_matches(actual[name], value, name)
    elif field == "gaps":
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair)
    elif expected is None or isinstance(expected, str):
        assert actual == expected, field
    else:
        tolerance = 1e-7 if field == "inflation_probability" else 1e-9
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), err_msg=field)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case):
    """The expected values were computed in 60-digit arithmetic by listing each mechanism's reports."""
    assert_matches(ask("cost", **case["request"]), case["expected"])


def test_a_batch_gives_each_scenario_its_own_answer_to_the_last_digit():
    requests = [case["request"] for case in CASES]
    results = ask("cost_batch", scenarios=requests * 8)["results"]
    assert [item["result"] for item in results] == [ask("cost", **request) for request in requests] * 8


@pytest.mark.parametrize("least", [0, 1], ids=["some refused", "none refused"])
@pytest.mark.parametrize("metric", ["false_positive_rate", "equalized_odds"])
def test_a_batch_of_counts_gives_each_what_it_gets_alone(metric, least):
    rng, requests = np.random.default_rng(0), []
    for at in range(120):
        cells = rng.integers(least, rng.choice([3, 30, 3000], (3, 1)), (3, 4)).tolist()
        rows = [
            dict(zip(("name", "tp", "fp", "fn", "tn"), (name, *row), strict=True))
            for name, row in zip("abc" if at % 4 else "bca", cells, strict=True)
        ]
        answering = {"a": 0.5, "b": 0.9, "c": 1} if at % 3 else None
        requests.append(
            {"mechanism": randomized(1 + at / 50), "population": confusion(rows, metric), "response_rates": answering}
        )
    alone = [reply("cost", request)[1] for request in requests]
    together = ask("cost_batch", scenarios=requests)["results"]
    assert [one["result"] or one["error"]["code"] for one in together] == [one.get("code", one) for one in alone]
    assert any("code" in one for one in alone) == (least == 0)


def test_a_bad_scenario_does_not_fail_the_others():
    good = {"mechanism": randomized(), "population": rates()}
    results = ask(
        "cost_batch",
        scenarios=[good] * 1250 + [{**good, "reference": "x"}, 7, {**good, "mechanism": randomized("1")}, good],
    )["results"]
    pointers = [item["error"] and item["error"]["errors"][0]["pointer"] for item in results[1249:]]
    assert pointers == [None, "/scenarios/1250/reference", "/scenarios/1251", "/scenarios/1252/mechanism/epsilon", None]
    assert all((item["result"] is None) != (item["error"] is None) for item in results)


@st.composite
def settings(draw):
    size = draw(st.integers(2, 6))

    def values(low, high):
        return np.array(draw(st.lists(st.floats(low, high), min_size=size, max_size=size)))

    shares = values(1e-4, 1)
    answering = dict(zip(names(size), values(0.05, 1).tolist(), strict=True)) if draw(st.booleans()) else None
    return {
        "mechanism": {
            "type": draw(st.sampled_from(["randomized_response", "unary_encoding", "subset_selection"])),
            "epsilon": draw(st.floats(0.01, 8)),
        },
        "population": statistics(shares / shares.sum(), values(1e-3, 100), values(0.01, 1)),
        "response_rates": answering,
        "reference": draw(st.sampled_from(names(size))),
        "compare_to": draw(st.sampled_from(["reference", "overall"])),
    }


def efficiencies(answer):
    overall = {field: answer[field] for field in ("are", "are_privacy_only", "are_missing_only", "worst_case_are")}
    return overall | {gap["group"]: gap["are"] for gap in answer["gaps"]}


@given(settings())
def test_every_efficiency_is_in_the_unit_interval_and_privacy_only_adds_variance(request):
    answer = ask("cost", **request)
    assert all(0 < are <= 1 for are in efficiencies(answer).values())
    private = np.array(answer["covariance_private"])
    assert np.linalg.eigvalsh(private - answer["covariance"]).min() >= -1e-12 * private.max()


@given(settings(), st.floats(1.01, 3))
def test_the_efficiency_rises_with_epsilon(request, factor):
    weaker = {**request["mechanism"], "epsilon": factor * request["mechanism"]["epsilon"]}
    assert ask("cost", **request | {"mechanism": weaker})["are"] > ask("cost", **request)["are"]


@given(settings(), st.floats(1e-6, 1e6), st.randoms())
def test_reordering_groups_or_rescaling_g_changes_no_efficiency(request, scale, random):
    groups = [{**group, "variance": group["variance"] * scale**2} for group in request["population"]["groups"]]
    random.shuffle(groups)
    changed = ask("cost", **request | {"population": {"type": "statistics", "groups": groups}})
    assert efficiencies(changed) == pytest.approx(efficiencies(ask("cost", **request)), rel=1e-9, abs=0)


@given(st.lists(st.tuples(st.integers(1, 500), st.integers(0, 500)), min_size=2, max_size=5), st.integers(1, 9))
def test_the_four_population_forms_agree_on_fair_data(tens, tenths):
    kappa, rows = tenths / 10, 10 * sum(map(sum, tens))
    forms = {"statistics": [], "rates": [], "moments": [], "confusion_counts": []}
    for name, (positives, negatives) in zip(names(len(tens)), tens, strict=True):
        count, h, g = 10 * (positives + negatives), 10 * positives, tenths * positives
        described = {"name": name, "share": count / rows, "mean_h": h / count}
        forms["statistics"].append({**described, "variance": h / count * kappa * (1 - kappa)})
        forms["rates"].append(described)
        forms["moments"].append(
            {"name": name, "count": count, "sum_g": g, "sum_gg": g, "sum_h": h, "sum_hh": h, "sum_gh": g}
        )
        forms["confusion_counts"].append({"name": name, "tp": g, "fn": h - g, "fp": 0, "tn": count - h})
    extra = {"rates": {"rate": kappa}, "moments": {"keyed_by": "true_group"}}
    extra["confusion_counts"] = {"keyed_by": "true_group", "metric": "equal_opportunity"}
    first, *others = (
        ask(
            "cost",
            mechanism=randomized(),
            reference="g0",
            population={"type": form, "groups": groups, **extra.get(form, {})},
        )
        for form, groups in forms.items()
    )
    for other in others:
        np.testing.assert_allclose(
            other["covariance_private"], first["covariance_private"], atol=1e-11 * first["sigma2_private"]
        )


def test_reported_data_come_back_as_the_population_that_made_them():
    # 8,000 and 2,000 people at a rate of 0.3; a fifth are silent, and a quarter of the rest misreport.
    reported = events({"b": (840, 2800), "a": (1560, 5200), None: (600, 2000)})
    mechanism = {"type": "randomized_response", "gamma": 0.25, "groups": ["a", "b"]}
    answer = ask("cost", mechanism=mechanism, population=reported)
    assert (answer["groups"], answer["reference"], answer["sample_size"]) == (["b", "a"], "a", 10_000)
    assert [group["share"] for group in answer["population"]["groups"]] == pytest.approx([0.2, 0.8])
    assert answer["are_missing_only"] == pytest.approx(0.8)
    assert answer["gaps"][0]["standard_error"] == pytest.approx((0.21 / 8000 + 0.21 / 2000) ** 0.5)
    assert warning_codes(answer) == {"missing_equally"}
    assert ask("cost", mechanism=mechanism, population=answer["population"])["are"] == pytest.approx(answer["are"])


def test_a_matrix_is_matched_by_name_in_any_order():
    def written(groups, reports, matrix):
        mechanism = {"type": "transition_matrix", "groups": groups, "reports": reports, "matrix": matrix}
        answer = ask("cost", mechanism=mechanism, population=statistics())
        return answer["psi"], answer["are"]

    plain = pytest.approx(written(["g0", "g1"], None, [[0.9, 0.1], [0.3, 0.7]]))
    assert written(["g1", "g0"], ["g0", "g1"], [[0.3, 0.7], [0.9, 0.1]]) == plain
    assert written(["g1", "g0"], ["x", "y"], [[0.7, 0.3], [0.1, 0.9]]) == plain


def test_a_product_is_the_kronecker_matrix_and_states_the_total_epsilon():
    attributes = [
        {"name": "race", "mechanism": randomized(1.0, ["x", "y", "z"])},
        {"name": "sex", "mechanism": randomized(2.0, ["f", "m"])},
    ]
    cells = [[race, sex] for race in "xyz" for sex in "fm"]
    groups = [{"values": values, "share": (index + 1) / 21} for index, values in enumerate(cells)][::-1]
    population = {"type": "rates", "rate": 0.3, "groups": groups}
    race, sex = ((1 + np.expm1(epsilon) * np.eye(k)) / (k - 1 + np.exp(epsilon)) for epsilon, k in ((1, 3), (2, 2)))
    matrix = {
        "type": "transition_matrix",
        "groups": [" × ".join(cell) for cell in cells],
        "matrix": np.kron(race, sex).tolist(),
    }
    product = ask("cost", mechanism={"type": "product", "attributes": attributes}, population=population)
    assert product["epsilon"] == 3
    assert product["population"]["groups"][0]["values"] == ["z", "m"]
    np.testing.assert_allclose(
        product["covariance_private"], ask("cost", mechanism=matrix, population=population)["covariance_private"]
    )


@pytest.mark.parametrize("kind", ["randomized_response", "unary_encoding", "subset_selection"])
def test_256_equal_groups_have_no_worst_contrast(kind):
    answer = ask("cost", mechanism={"type": kind, "epsilon": 2}, population=statistics([1 / 256] * 256))
    assert answer["worst_case_are"] == pytest.approx(answer["are"], rel=1e-9)


def test_the_default_subset_size_is_the_best():
    population = statistics(np.arange(1, 13) / 78)

    def at(size):
        return ask(
            "cost", mechanism={"type": "subset_selection", "epsilon": 0.7, "subset_size": size}, population=population
        )

    assert at(None)["subset_size"] == max(range(1, 12), key=lambda size: at(size)["are"]) == 4


def test_the_largest_group_is_the_default_reference_with_ties_by_name():
    population = events({"z": (5, 50), "small": (1, 10), "b": (5, 50)}, "true_group")
    assert ask("cost", mechanism=NONE, population=population)["reference"] == "b"


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("small_sample", {"sample_size": 100}),
        ("response_leak", {"response_rates": {"g0": 0.9, "g1": 0.7}}),
        ("shares_rescaled", {"population": rates((0.8, 0.21))}),
        ("zero_variance", {"population": statistics(variances=[1, 0])}),
        (
            "similar_names",
            {"population": events({"Male": (3000, 10_000), "male ": (30, 100), "F": (3000, 10_000)}, "true_group")},
        ),
        (
            "non_answer",
            {"population": events({"a": (3000, 10_000), "b": (2000, 9000), "Unknown": (30, 100)}, "true_group")},
        ),
    ],
)
def test_warnings(code, change):
    request = {"mechanism": randomized(), "population": rates()}
    assert not ask("cost", **request)["warnings"]
    assert warning_codes(ask("cost", **request | change)) == {code}


def test_the_summary_explains_variance_where_it_is_easy_to_get_wrong():
    assert "`rates`" in ask("cost", mechanism=randomized(), population=statistics(mean_h=[0.5, 1]))["summary"]
    assert "`rates`" not in ask("cost", mechanism=randomized(), population=statistics())["summary"]


@pytest.mark.parametrize("kind", ["randomized_response", "unary_encoding", "subset_selection"])
@pytest.mark.parametrize("population", [rates(), statistics(np.arange(1, 7) / 21), confusion(metric="equalized_odds")])
def test_a_curve_is_the_cost_at_each_point(kind, population):
    for point in ask("curve", family={"type": kind}, population=population)["points"][::8]:
        single = ask("cost", mechanism={"type": kind, "epsilon": point["epsilon"]}, population=population)
        fields = ("gamma", "psi", "sigma2_private", "are", "sample_multiplier", "subset_size")
        assert [point[field] for field in fields] == pytest.approx([single[field] for field in fields])


def test_a_curve_over_gamma_starts_with_no_noise():
    points = ask("curve", family={"type": "randomized_response"}, population=rates((0.5, 0.5)), gammas=[0, 0.1, 0.4])[
        "points"
    ]
    assert points[0]["epsilon"] is None
    assert [point["are"] for point in points] == pytest.approx([1, 0.64, 0.04])


def test_response_rates_with_no_mechanism_are_told_to_use_none():
    request = {"population": rates(), "response_rates": {"g0": 0.5, "g1": 0.5}}
    assert "only incomplete, and not randomized, its type is `none`" in refusal("cost", **request)["message"]
    assert ask("cost", **request, mechanism=NONE)["are_missing_only"] == pytest.approx(0.5)
