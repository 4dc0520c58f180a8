"""Bad input gets an error that points at the field."""

import pytest

from privacy_cost.api.examples import EXAMPLES
from tests.support import COMPAS, NONE, ask, confusion, events, names, randomized, rates, refusal, reply, statistics

AB = ["a", "b"]
REPORTED = events({"a": (300, 1000), "b": (200, 800)})


def matrix(rows, **fields):
    return {"type": "transition_matrix", "groups": ["g0", "g1"], "matrix": rows, **fields}


def sums(binary=None, **first):
    rows = [{"name": "a", "count": 10, "sum_g": 5, "sum_gg": 5}, {"name": "b", "count": 10, "sum_g": 4, "sum_gg": 4}]
    if "sum_h" in first:
        rows[1] |= {"sum_h": 10, "sum_hh": 10, "sum_gh": 4}
    return {"type": "moments", "keyed_by": "true_group", "binary": binary, "groups": [rows[0] | first, rows[1]]}


MECHANISMS = [
    ({"type": "randomized_response", "epsilom": 1}, "/mechanism/epsilom", "Did you mean `epsilon`"),
    ({"type": "none", "none": 1}, "/mechanism/none", "Unknown field"),
    ({"type": "laplace"}, "/mechanism/type", "randomized_response"),
    ({"epsilon": 1}, "/mechanism/type", "Add `type`"),
    (randomized(True), "/mechanism/epsilon", "number"),
    (randomized("0.5"), "/mechanism/epsilon", "without quotes"),
    (randomized(0), "/mechanism/epsilon", "at least"),
    (randomized(None), "/mechanism", "exactly one"),
    (randomized() | {"gamma": 0.1}, "/mechanism", "exactly one"),
    ({"type": "randomized_response", "keep_probability": 0.5}, "/mechanism/keep_probability", "above 1/2"),
    (randomized(1, ["g0", "x"]), "/population/groups/1", "'g1' is not among"),
    (randomized(1, ["g0", "g1", "x"]), "/population/groups", "'x'"),
    (randomized(1, ["g0", "g1", "g0"]), "/mechanism/groups/2", "twice"),
    ({"type": "subset_selection", "epsilon": 1, "subset_size": 2}, "/mechanism/subset_size", "at most 1"),
    (matrix([[0.9, 0.2], [0.1, 0.8]]), "/mechanism/matrix/0", "transpose"),
    (matrix([[0.3, 0.7], [0.3, 0.7]]), "/mechanism/matrix", "cannot tell"),
    (matrix([[1], [1]], reports=["x"]), "/mechanism/matrix", "as many reports"),
    (matrix([[1, 0], [0, 0.5, 0.5]]), "/mechanism/matrix/1", "`reports`"),
    (
        {"type": "product", "attributes": [{"name": "x", "mechanism": randomized()}]},
        "/mechanism/attributes/0/mechanism/groups",
        "`groups`",
    ),
    (
        {"type": "product", "attributes": [{"name": "x", "mechanism": randomized(-1)}]},
        "/mechanism/attributes/0/mechanism/epsilon",
        "at least",
    ),
]
POPULATIONS = [
    (rates((0.8, 0.3)), "/population/groups", "sum to 1.1"),
    (rates((1.0,)), "/population/groups", "at least 2"),
    (statistics(variances=[1, -1]), "/population/groups/1/variance", "at least 0"),
    (statistics(variances=[0, 0]), "/population/groups", "does not vary"),
    (statistics(variances=[1, 1e-320]), "/population/groups", "too small"),
    (confusion() | {"keyed_by": None}, "/population/keyed_by", "true_group"),
    (confusion([COMPAS[0]] * 2), "/population/groups/1", "twice"),
    (confusion([COMPAS[0], COMPAS[1] | {"fp": 0, "tn": 0}]), "/population/groups/1", "'Caucasian' has no rows that"),
    (events({"a": (0, 10), "b": (0, 10)}, "true_group"), "/population", "never varies"),
    (REPORTED, "/mechanism/groups", "wrong answer silently"),
]
# Inputs on which other tools answer wrongly, and silently.
AGGREGATES = [
    (confusion([COMPAS[0] | {"tp": "yes"}, COMPAS[1]]), "/population/groups/0/tp", "whole number"),
    (confusion([COMPAS[0] | {"tp": 12.7}, COMPAS[1]]), "/population/groups/0/tp", "whole number"),
    (confusion([COMPAS[0] | {"tp": -3}, COMPAS[1]]), "/population/groups/0/tp", "at least 0"),
    (confusion(COMPAS[:1]), "/population/groups", "at least two groups"),
    (confusion([*COMPAS, COMPAS[0] | {"name": None}]), "/population/groups/2/name", "reported_group"),
    (confusion([*COMPAS, COMPAS[0] | {"name": ""}]), "/population/groups/2/name", "null name"),
    (confusion([COMPAS[0] | {"invalid_rows": 3}, COMPAS[1]]), "/population/groups/0/invalid_rows", "3 rows"),
    (sums(sum_g=6, sum_gg=3), "/population/groups/0", "'a' cannot come from any data"),
    (sums(binary=True, sum_gg=3.1), "/population/groups/0", "scores"),
    (sums(binary=True, sum_g=15, sum_gg=25), "/population/groups/0", "0/1"),
    (sums(sum_g=7, sum_gg=13, sum_h=4, sum_hh=22, sum_gh=13), "/population/groups/0", "negative weights"),
    (sums(sum_g=1, sum_gg=1, sum_h=-4, sum_hh=22, sum_gh=1), "/population/groups/0", "negative weights"),
    (sums(sum_h=10), "/population/groups/0", "all of"),
    (sums(sum_h=9, sum_hh=9, sum_gh=0), "/population/groups/0", "correlation"),
]


def assert_refused(error, pointer, words):
    assert error["pointer"] == pointer, error
    assert words in error["message"], error


@pytest.mark.parametrize(("mechanism", "pointer", "words"), MECHANISMS)
def test_mechanisms(mechanism, pointer, words):
    assert_refused(refusal("cost", mechanism=mechanism, population=rates()), pointer, words)


@pytest.mark.parametrize(("population", "pointer", "words"), POPULATIONS)
def test_populations(population, pointer, words):
    assert_refused(refusal("cost", mechanism=randomized(), population=population), pointer, words)


@pytest.mark.parametrize(("route", "extra"), [("cost", {}), ("audit", {}), ("plan_sample_size", {"gap": 0.1})])
@pytest.mark.parametrize(("population", "pointer", "words"), AGGREGATES)
def test_aggregates(route, extra, population, pointer, words):
    assert_refused(refusal(route, mechanism=NONE, population=population, **extra), pointer, words)


@pytest.mark.parametrize(
    ("route", "change", "pointer", "words"),
    [
        ("audit", {"combine": {"": ["a", "b"]}}, "/combine/", "empty"),
        ("scores", {"combine": {"": ["a", "b"]}}, "/combine/", "empty"),
        ("cost", {"reference": "Majority"}, "/reference", "'majority'"),
        ("cost", {"response_rates": {"majority": 0.9}}, "/response_rates", "'minority'"),
        ("cost", {"response_rates": {"majority": 1, "a/b~": 1}}, "/response_rates/a~1b~0", "not a group"),
        ("cost", {"response_rates": {"majority": 0, "minority": 1}}, "/response_rates/majority", "at least"),
        (
            "cost",
            {"mechanism": randomized(0.1, AB), "population": REPORTED, "response_rates": None},
            "/population/groups/1",
            "'b' has a recovered share",
        ),
        ("curve", {"population": REPORTED}, "/population/keyed_by", "/v1/cost"),
        ("curve", {"gammas": [0.1]}, "/gammas", "not both"),
        (
            "curve",
            {"epsilons": None, "gammas": [0.1, 0.4], "population": rates((0.5, 0.3, 0.2))},
            "/gammas/1",
            "below 1/3",
        ),
        ("curve", {"family": {"type": "randomized_response", "variant": "symmetric"}}, "/family/variant", "only for"),
        ("curve", {"population": rates([1 / 256] * 256), "epsilons": [1] * 31}, "/epsilons", "2,000,000"),
        (
            "cost_batch",
            {"scenarios": [{"mechanism": NONE, "population": rates([1 / 256] * 256)}] * 31},
            "/scenarios",
            "2,000,000",
        ),
        ("audit", {"reference": "x"}, "/reference", "not a group"),
        ("audit", {"sample_size": 5}, "/sample_size", "does not belong"),
        ("audit", {"min_ratio": 0.8}, "/min_ratio", "not both"),
        ("audit", {"population": rates()}, "/population/type", "moments"),
        ("audit", {"population": confusion()}, "/population/keyed_by", "no noise"),
        ("audit", {"population": events({"majority": (1, 9), "-1": (1, 9)})}, "/population/groups/1", "no answer"),
        ("audit", {"response_rates": {"majority": 1, "minority": 0.5}}, "/population/groups", "null name"),
        (
            "audit",
            {"mechanism": NONE, "population": sums(sum_gg=3), "max_response_ratio": 2},
            "/max_response_ratio",
            "0/1",
        ),
        (
            "audit",
            {"mechanism": {"type": "unary_encoding", "epsilon": 1, "groups": AB}},
            "/population/groups/0/name",
            "`pattern`",
        ),
        ("plan_sample_size", {"gap": 2}, "/gap", "0.02 for two points"),
        ("plan_sample_size", {"mechanism": randomized(1e-9)}, "/gap", "more than can be counted"),
        ("plan_power", {"sample_size": None}, "/sample_size", "no count"),
        ("plan_epsilon", {"min_are": 0.5}, "/gap", "either"),
        ("design_mechanism", {"population": rates([1 / 17] * 17)}, "/population/groups", "at most 16 groups"),
        ("risk_parity", {"coefficients_1": [1, 2]}, "/coefficients_1", "gradient is zero"),
        ("risk_parity", {"mean_1": [1]}, "/mean_1", "one length"),
        ("risk_parity", {"sample_size": 10**6}, "/replicates", "limit"),
        ("long_tail", {"label_prior": [0.5, 0.6]}, "/label_prior", "1.1"),
        ("long_tail", {"minority_subpopulations": 10**9, "replicates": 1}, "/replicates", "no simulation"),
    ],
)
def test_routes(route, change, pointer, words):
    assert_refused(refusal(route, **EXAMPLES[route] | change), pointer, words)


@pytest.mark.parametrize(
    ("size", "patterns", "pointer"),
    [
        (None, ["110"], "/mechanism/subset_size"),
        (2, ["11"], "/population/groups/0/pattern"),
        (2, ["110", "100"], "/population/groups/1/pattern"),
    ],
)
def test_patterns(size, patterns, pointer):
    mechanism = {"type": "subset_selection", "epsilon": 1, "subset_size": size, "groups": names(3)}
    population = events(dict.fromkeys(patterns, (1, 5)), key="pattern")
    assert refusal("audit", mechanism=mechanism, population=population)["pointer"] == pointer


@pytest.mark.parametrize(
    ("route", "limit", "enough"),
    [
        ("compare_mechanisms", "max_groups", 6),
        ("audit", "max_report_rows", 2),
        ("cost", "max_name_length", 8),
        ("cost_batch", "max_scenarios", 2),
        ("curve", "max_points", 4),
        ("curve", "max_matrix_cells", 16),
        ("risk_parity", "max_simulation_work", 200 * 1300 * 6 * 3),
    ],
)
def test_each_limit_can_be_configured(route, limit, enough):
    assert reply(route, EXAMPLES[route], **{limit: enough})[0] == 200
    assert reply(route, EXAMPLES[route], **{limit: enough - 1})[1]["code"] == "limit_exceeded"


def test_a_batch_counts_the_largest_scenarios_towards_its_limit():
    with_null_row = events(dict.fromkeys([*names(256), None], (5, 20)))
    scenarios = [{"mechanism": NONE, "population": with_null_row}] * 31
    assert refusal("cost_batch", scenarios=scenarios)["code"] == "limit_exceeded"


def test_equalized_odds_counts_by_the_size_of_its_matrices():
    request = {"scenarios": [{"mechanism": NONE, "population": confusion(metric="equalized_odds")}]}
    assert [reply("cost_batch", request, max_matrix_cells=cells)[0] for cells in (16, 15)] == [200, 422]


def test_a_scenario_with_too_many_groups_fails_alone():
    scenarios = [{"mechanism": NONE, "population": statistics([1 / 2000] * 2000)}, EXAMPLES["cost"]]
    crowded, usual = ask("cost_batch", scenarios=scenarios)["results"]
    assert (crowded["error"]["code"], usual["error"]) == ("limit_exceeded", None)


def test_a_count_may_be_written_with_a_decimal_point():
    assert ask("cost", **EXAMPLES["cost"], sample_size=12_000.0)["sample_size"] == 12_000
