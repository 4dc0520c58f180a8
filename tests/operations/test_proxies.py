"""Audits with a proxy, and the plan of whom to ask."""

from collections import Counter

import numpy as np
import pytest

from benchmarks import proxy_studies
from privacy_cost.definitions.trouble import ACCEPTABLE
from tests.support import NONE, ask, events, proxied, randomized, rates, refusal, reply, warning_codes

# 100,000 people in each group, with rates of 0.5 and 0.3. Four in five have the proxy that leans to their group.
TRUTH = {"a": (50_000, 50_000), "b": (30_000, 70_000)}
EVEN, SELECTIVE = {"a": (0.2, 0.2), "b": (0.2, 0.2)}, {"a": (0.1, 0.3), "b": (0.4, 0.2)}


def expected_counts(answering, flip=0.0):
    rows = []
    for p in (0.8, 0.2):
        people = {name: np.array(counts) * (p if name == "a" else 1 - p) for name, counts in TRUTH.items()}
        a, b = (people[name] * answering[name] for name in "ab")
        cells = {"a": a + flip * (b - a), "b": b + flip * (a - b), None: sum(people.values()) - a - b}
        rows += [(name, p, *counts.round().astype(int).tolist()) for name, counts in cells.items()]
    return proxied(rows)


def audit(population, mechanism=NONE, **fields):
    return ask("audit", mechanism=mechanism, population=population, reference="a", **fields)


@pytest.mark.parametrize("flip", [0, 0.1])
def test_the_proxy_undoes_selective_answering(flip):
    mechanism = {"type": "randomized_response", "gamma": flip, "groups": ["a", "b"]} if flip else NONE
    answer = audit(
        expected_counts(SELECTIVE, flip),
        mechanism,
        max_gap=0.05,
        answering="by_group_and_outcome",
        accept=["answering_contradicted"],
    )
    assert [rate["estimate"] for rate in answer["rates"]] == pytest.approx([0.5, 0.3])
    assert [rate["share"] for rate in answer["rates"]] == pytest.approx([0.5, 0.5])
    assert (answer["verdict"], warning_codes(answer)) == ("fail", {"answering_contradicted"})
    assert "may depend on their group and outcome" in answer["summary"]
    assert answer["provenance"]["answering"] == "by_group_and_outcome"


@pytest.mark.parametrize("answering", ["by_group", "at_random"])
def test_a_stronger_assumption_is_doubted_only_where_it_is_wrong(answering):
    right, wrong = (audit(expected_counts(chances), answering=answering) for chances in (EVEN, SELECTIVE))
    assert right["gaps"][0]["estimate"] == pytest.approx(-0.2, abs=1e-4)
    assert "answering_contradicted" in warning_codes(wrong) - warning_codes(right)


@pytest.mark.parametrize("compare_to", ["overall", "highest"])
def test_other_comparisons_take_the_same_rates(compare_to):
    gaps = audit(expected_counts(SELECTIVE), compare_to=compare_to, min_ratio=0.8)["gaps"]
    assert gaps[-1]["ratio"] == pytest.approx(0.3 / {"overall": 0.4, "highest": 0.5}[compare_to])


def test_a_calibrated_proxy_is_said_to_be():
    answer = audit(expected_counts(EVEN))
    assert [[one[field] for field in ("mean_chance", "share", "slope")] for one in answer["proxy_calibration"]] == [
        pytest.approx([0.5, 0.5, 1])
    ] * 2
    assert answer["proxy_gain"] > 1.2


def test_a_proxy_that_cannot_tell_the_groups_apart_says_so():
    answer = audit(proxied([("a", 0.5, 300, 700), ("b", 0.5, 300, 700), (None, 0.5, 9000, 9000)]), max_gap=0.5)
    assert (answer["verdict"], answer["gaps"][0]["estimate"]) == ("inconclusive", None)
    assert "sharper proxy" in answer["warnings"][0]["message"]


def test_with_nobody_silent_the_proxy_changes_nothing():
    ours = audit(proxied([("a", 0.5, 300, 700), ("b", 0.5, 200, 900)]))["gaps"][0]
    plain = audit(events({"a": (300, 1000), "b": (200, 1100)}))["gaps"][0]
    assert [ours[end] for end in ("estimate", "low", "high")] == pytest.approx(
        [plain[end] for end in ("estimate", "low", "high")]
    )


@pytest.mark.parametrize(
    "fields", [{"max_gap": 0.9}, {"max_gap": 0}, {"min_ratio": 0.8, "compare_to": "highest", "exclude_below": 0.02}]
)
def test_a_proxy_alone_gets_no_pass_or_fail(fields):
    answer = audit(proxied([(None, 0.8, 4000, 6000), (None, 0.2, 2000, 8000)]), **fields)
    assert (answer["verdict"], answer["gaps"][-1]["estimate"], answer["rates"][0]["people"]) == (
        "inconclusive",
        None,
        None,
    )
    assert "proxy_only" in warning_codes(answer)


def test_the_usual_methods_are_those_of_their_closed_forms():
    (usual,) = audit(proxied([(None, 0.8, 4000, 6000), (None, 0.2, 2000, 8000)]))["proxy_only"]
    assert [usual[method] for method in ("likeliest", "weighted", "linear")] == pytest.approx(
        [-0.2, -0.2 * 0.6, -0.2 / 0.6]
    )


def test_a_proxy_alone_gives_the_shares_and_the_largest_group():
    answer = ask("audit", mechanism=NONE, population=proxied([(None, 0.8, 40, 60), (None, 0.2, 100, 200)]))
    assert (answer["reference"], [rate["share"] for rate in answer["rates"]]) == ("b", pytest.approx([0.35, 0.65]))


def test_a_group_that_never_answered_is_not_dropped():
    population = expected_counts(EVEN) | {"proxy_groups": ["a", "b", "c"]}
    for row in population["groups"]:
        row["proxy"] = [0.9 * p for p in row["proxy"]] + [0.1]
    assert audit(population, max_gap=0.5)["verdict"] == "inconclusive"


def test_unequal_chances_to_ask_are_undone_without_a_proxy():
    rows = [
        ("a", 2500, 0, 0.05),
        ("b", 1500, 0, 0.05),
        (None, 76_000, 0, 0.05),
        ("a", 0, 500, 0.01),
        ("b", 0, 700, 0.01),
        (None, 0, 118_800, 0.01),
    ]
    population = proxied([(name, None, *rest) for name, *rest in rows]) | {"proxy_groups": None}
    for answering in (None, "at_random"):
        assert audit(population, answering=answering)["gaps"][0]["estimate"] == pytest.approx(-0.2)
    assert refusal("cost", mechanism=NONE, population=population)["code"] == "not_with_proxies"


def changed(**fields):
    population = expected_counts(EVEN)
    population["groups"][1] |= fields
    return population


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"population": changed(proxy=[0.5, 0.3])}, "not_a_distribution"),
        ({"population": changed(proxy=[0.5, 0.3, 0.2])}, "size_mismatch"),
        ({"population": changed(name="c")}, "unknown_proxy_group"),
        ({"population": changed(name="a")}, "duplicate_group"),
        ({"population": changed(ask_chance=0.5)}, "missing_field"),
        ({"population": changed(sum_g=0.5, sum_gg=0.25)}, "answering_required"),
        ({"population": changed() | {"proxy_groups": None}}, "missing_field"),
        ({"population": proxied([("a", 0.8, 9, 9, 0), ("b", 0.2, 9, 8, 1)])}, "never_asked"),
        ({"population": proxied([("a", 0.8, 90, 90, 0.1), ("b", 0.2, 90, 80, 0.1)])}, "unasked_missing"),
        ({"max_response_ratio": 2}, "not_with_proxies"),
        ({"response_rates": {"a": 0.2, "b": 0.2}}, "conflicting_fields"),
        ({"population": events({"a": (1, 9), "b": (2, 9)}), "answering": "by_group_and_outcome"}, "proxy_required"),
    ],
)
def test_a_slip_is_refused(fields, code):
    assert refusal("audit", **{"mechanism": NONE, "population": changed()} | fields)["code"] == code


def test_the_report_shows_the_proxy_and_the_assumption():
    page = ask("report", audit={"mechanism": NONE, "population": expected_counts(SELECTIVE), "max_gap": 0.05})
    assert "Proxy's mean" in page
    assert "the intervals span both cases" in page
    alone = {"mechanism": NONE, "population": proxied([(None, 0.8, 4000, 6000), (None, 0.2, 2000, 8000)])}
    assert "None of them can be trusted" in ask("report", audit=alone)
    assert refusal("report", audit=alone, rules="nyc_ll144")["pointer"] == "/audit/population/proxy_groups"


@pytest.mark.parametrize("assumption", ["at_random", "by_group_and_outcome"])
@pytest.mark.parametrize("epsilon", [np.inf, 3])
@pytest.mark.slow
def test_a_miscalibrated_proxy_costs_no_coverage(assumption, epsilon):
    people = proxy_studies.synthetic(0.8, calibrated=False)
    answering = 0.1 if assumption == "at_random" else proxy_studies.SELECTIVE[:, :3] / 3
    found = proxy_studies.gaps(np.random.default_rng(0), people, 20_000, answering, epsilon, assumption, 300)
    assert 0.92 <= proxy_studies.coverage(people, found) <= 0.98


def scrappy_request(rng):
    """Tiny, sparse or lopsided data, under any of the options."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    names, size, chance = ["a", "b", "c"], pick(1, 3, 30, 10**5), pick(None, 0.5)
    proxies = [None, [1, 0, 0], [0, 0.5, 0.5], *rng.dirichlet([1, 1, 1], 3).tolist()]
    reports, kept = pick([None], [*names, None], [*names, None], ["a", None], names), pick(0.4, 1)
    rows = [
        {
            "name": name,
            "proxy": proxy,
            "ask_chance": chance,
            **dict(
                zip(
                    ("tp", "fp", "fn", "tn"),
                    (rng.integers(size + 1, size=4) * (rng.random(4) < 0.8)).tolist(),
                    strict=True,
                )
            ),
        }
        for name in reports
        for proxy in proxies
        if rng.random() < kept or proxy == proxies[-1]
    ]
    population = {
        "type": "confusion_counts",
        "keyed_by": "reported_group",
        "metric": pick("false_positive_rate", "equalized_odds"),
        "proxy_groups": names,
        "groups": rows,
    }
    return {
        "mechanism": pick(NONE, randomized(2, names)),
        "population": population,
        "answering": pick(None, "by_group", "at_random"),
        "compare_to": pick(None, "overall", "highest"),
        "combine": pick(None, None, {"rest": ["b", "c"]}),
        **pick({}, {"max_gap": 0.1}, {"min_ratio": 0.8}),
    }


@pytest.mark.slow
def test_scrappy_data_get_an_answer_and_few_answers_no_pass():
    rng = np.random.default_rng(0)
    verdicts = Counter()
    for _ in range(250):
        request = scrappy_request(rng) | {"accept": list(ACCEPTABLE)}
        status, answer = reply("audit", request)
        verdicts[answer["verdict"] if status == 200 else "refused"] += 1
        assert status == 200 or answer["code"] in ("possible_total", "unasked_missing"), (answer, request)
        answers = sum(row["fp"] + row["tn"] for row in request["population"]["groups"] if row["name"])
        assert answer.get("verdict") != "pass" or answers > 30, request
    assert verdicts["refused"] < 60
    assert min(verdicts["pass"], verdicts["fail"], verdicts["inconclusive"]) > 0


def plan(**fields):
    return ask(
        "plan_whom_to_ask", **{"mechanism": NONE, "population": rates((0.5, 0.5), 0.1), "sample_size": 10**6} | fields
    )


def test_with_no_proxy_the_plan_is_neymans():
    """√V is 1 − κ for an event and κ otherwise, so each kind gets half of the budget; 30% is then spread evenly."""
    answer = plan(budget=1000)
    event, other = 0.7 * 500 / 10**5 + 3e-4, 0.7 * 500 / (9 * 10**5) + 3e-4
    assert [cell["ask_chance"] for cell in answer["cells"]] == pytest.approx([event, other, 0])
    assert answer["gain_over_uniform"] == pytest.approx(0.09 / 1e-3 / (0.1 * 0.81 / event + 0.9 * 0.01 / other))


def test_no_chance_passes_one_and_the_budget_is_spent():
    cells = plan(budget=600_000)["cells"]
    assert cells[0]["ask_chance"] == 1
    assert sum(cell["count"] * cell["ask_chance"] for cell in cells) == pytest.approx(600_000)


def test_a_goal_needs_the_uniform_sample_over_the_gain():
    answer = plan(gap=0.02, mechanism=randomized())
    uniform = ask("plan_sample_size", mechanism=randomized(), population=rates((0.5, 0.5), 0.1), gap=0.02)[
        "sample_size"
    ]
    assert answer["budget"] == pytest.approx(uniform / answer["gain_over_uniform"], abs=2)


def test_a_gap_in_points_is_refused_as_in_any_plan():
    request = {"mechanism": NONE, "population": rates(), "sample_size": 10**6, "gap": 5}
    assert refusal("plan_whom_to_ask", **request) == refusal("plan_power", **request)


def test_an_earlier_chance_to_ask_is_said_to_be_unused():
    population = proxied([(None, 0.8, 400, 600, 0.1), (None, 0.2, 200, 800, 0.1)])
    assert warning_codes(plan(population=population, sample_size=None, budget=100)) == {"unused_field"}


def test_the_planned_gain_is_what_a_simulation_finds():
    measured, planned = proxy_studies.gain(np.random.default_rng(0), proxy_studies.synthetic(0.7), np.inf, 400)
    assert planned == pytest.approx(measured, rel=0.2)


@pytest.mark.parametrize(
    "fields", [{}, {"budget": 10, "gap": 0.1}, {"budget": 2000}, {"gap": 0.001}, {"budget": 10, "sample_size": None}]
)
def test_a_plan_that_cannot_be_is_refused(fields):
    request = {"mechanism": NONE, "population": rates(), "sample_size": 1000} | fields
    assert refusal("plan_whom_to_ask", **request)["code"] in ("conflicting_fields", "out_of_range")
