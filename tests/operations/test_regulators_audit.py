import hashlib
import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats

from benchmarks import studies
from privacy_cost import __version__
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.core import Population, Product, RandomizedResponse, SubsetSelection, Tolerance, design
from privacy_cost.core.auditing.audit import Audit
from privacy_cost.core.inference.contrast import Contrast
from privacy_cost.core.inference.level import Level
from privacy_cost.core.sources.merging import merged, new_names
from privacy_cost.core.sources.weighted import weigh
from tests.support import (
    NONE,
    ask,
    berkeley_rows,
    confusion,
    events,
    moments,
    randomized,
    rates,
    refusal,
    warning_codes,
)

TABLE = {"a": (4000, 9000), "b": (2400, 4000), "c": (1600, 4000), "tiny": (9, 10)}


def plain(table=TABLE, **options):
    return ask("audit", mechanism=NONE, population=events(table), **options)


def column(rows, field):
    return [row[field] for row in rows]


def test_impact_ratios_are_those_of_a_hand_calculation():
    answer = plain(TABLE | {None: (20, 70)}, compare_to="highest", exclude_below=0.02, min_ratio=0.8)
    assert column(answer["gaps"], "ratio") == pytest.approx([4 / 9 / 0.6, 1, 0.4 / 0.6, 0.9 / 0.6])
    assert column(answer["gaps"], "verdict") == ["fail", "pass", "fail", None]
    assert [(row["events"], row["count"]) for row in answer["rates"]] == list(TABLE.values())
    assert (answer["reference"], answer["unknown_count"], answer["provenance"]["excluded"]) == ("b", 70, ["tiny"])
    wilson = scipy.stats.binomtest(9000, 17_010).proportion_ci(method="wilson")
    assert (answer["rates"][0]["share_low"], answer["rates"][0]["share_high"]) == pytest.approx(wilson)


@pytest.mark.parametrize("true", [(0.4, 0.3), (0.4, 0.4), (0.4,) * 6, (0.4, 0.4, 0.4, 0.3, 0.2, 0.39)])
@pytest.mark.parametrize("epsilon", [1, np.inf])
def test_impact_ratios_cover_when_groups_tie_for_highest(rng, true, epsilon):
    assert studies.impact_ratio_coverage(rng, 20_000, np.ones(len(true)) / len(true), true, epsilon, 3000) >= 0.935


def test_against_a_highest_rate_of_zero_there_is_no_ratio():
    assert column(plain({"a": (0, 500), "b": (0, 400)}, compare_to="highest")["gaps"], "ratio") == [None, None]
    assert column(plain({"a": (50, 500), "b": (0, 400)}, compare_to="highest")["gaps"], "ratio") == [1, 0]


SHARES, TRUE = np.array([0.3, 0.25, 0.2, 0.1, 0.1, 0.05]), np.array([0.45, 0.35, 0.3, 0.2, 0.5, 0.25])
NAMES = [f"{race} × {sex}" for race in "xyz" for sex in "fm"]


@pytest.mark.parametrize("kind", ["randomized", "subsets", "product", "design"])
@pytest.mark.parametrize("how", [([1], None), ([0], None), (None, {"small": NAMES[3:]})])
def test_merged_groups_and_single_attributes_cover(rng, kind, how):
    mechanism = {
        "randomized": lambda: RandomizedResponse(2, 6),
        "subsets": lambda: SubsetSelection(2, 6, 2),
        "product": lambda: Product([RandomizedResponse(2, 3), RandomizedResponse(1, 2)]),
        "design": lambda: design(Population(SHARES, 1), 1.5).mechanism,
    }[kind]()
    patterns = (
        np.array([np.isin(range(6), pair) for pair in itertools.combinations(range(6), 2)])
        if kind == "subsets"
        else None
    )
    matrix = mechanism.square_matrix() if kind == "randomized" else getattr(mechanism, "matrix", None)
    if kind == "subsets":
        matrix = np.where(patterns.T, np.exp(2), 1) / (5 * np.exp(2) + 10)
    answering = np.array([0.9, 0.5, 0.8, 0.6, 1, 0.7])
    reported, _ = studies.draw(rng, 10_000, SHARES, studies.coin(TRUE), matrix, 3000, answering[:, None])
    names = new_names(NAMES, *how)
    weighted = merged(
        replace(
            weigh(mechanism, NAMES, [*map(str, range(matrix.shape[1]))], reported, patterns), response_rates=answering
        ),
        names,
    )
    found = Audit(weighted, Contrast("highest", np.ones(len(weighted.groups), bool)), Level(), np.zeros(1, bool))
    member = np.equal.outer(weighted.groups, names) * SHARES
    truth = member @ TRUE / member.sum(axis=1)
    for interval, true in (
        (found.rates, truth),
        (found.ratios, truth / truth.max()),
        (found.shares, member.sum(axis=1)),
    ):
        assert studies.covers(interval, true).mean(axis=0).min() >= 0.935


def test_without_noise_merging_is_adding_rows():
    whole = plain({"a": TABLE["a"], "b": TABLE["b"], "rest": (1609, 4010)}, max_gap=0.1)
    combined = plain(combine={"rest": ["c", "tiny"]}, max_gap=0.1)
    for part in ("rates", "gaps"):
        assert combined[part] == [pytest.approx(row) for row in whole[part]]
    assert combined["equality_test"] == pytest.approx(whole["equality_test"])


def test_a_tiny_group_is_shown_and_not_judged_and_the_summary_says_what_that_changed():
    table = {"a": (4000, 9000), "b": (1800, 4000), "tiny": (4, 10)}
    assert plain(table, max_gap=0.05)["verdict"] == "inconclusive"
    for how in ({"exclude": ["tiny"]}, {"exclude_below": 0.02}):
        answer = plain(table, max_gap=0.05, **how)
        assert (answer["verdict"], column(answer["rates"], "excluded")) == ("pass", [False, False, True])
        assert "leaves out 'tiny'; with every group, the verdict would be inconclusive" in answer["summary"]
        assert answer["equality_test"] == pytest.approx(plain({"a": table["a"], "b": table["b"]})["equality_test"])


def test_under_noise_a_group_is_below_only_if_its_interval_is():
    def tiny(scale):
        table = {"a": (1200 * scale, 4204 * scale), "b": (1100 * scale, 3640 * scale), "c": (640 * scale, 2156 * scale)}
        return ask("audit", mechanism=randomized(1, list("abc")), population=events(table), exclude_below=0.02)[
            "rates"
        ][2]

    assert tiny(1)["share"] < 0.02 < tiny(1)["share_high"]
    assert (tiny(1)["excluded"], tiny(100)["excluded"]) == (False, True)


def test_the_summary_leads_with_the_deciding_pair():
    answer = plain({"a": (4000, 8000), "b": (2400, 4000), "c": (1600, 4000)}, max_gap=0.1)
    assert answer["summary"].startswith("The gap, 'c' minus 'b', is -20 points (98.33% interval")
    deciding = answer["deciding"]
    alone = plain({"b": (2400, 4000), "c": (1600, 4000)}, confidence=1 - 0.05 / 3)["gaps"][0]
    figures = ("estimate", "low", "high", "ratio", "ratio_low", "ratio_high")
    assert (deciding["groups"], [deciding[name] for name in figures]) == (
        ["c", "b"],
        pytest.approx([alone[name] for name in figures]),
    )


def test_with_no_tolerance_it_leads_with_the_clearest_gap_and_not_with_noise():
    assert plain({"a": (4000, 9000), "b": (2400, 4000), "tiny": (1, 8)})["summary"].startswith("The gap, 'b' minus 'a'")


def test_it_says_why_a_failing_row_does_not_fail_the_whole():
    table = {"a": (5000, 10_000), "b": (860, 2000), "c": (5010, 10_000), "d": (4990, 10_000)}
    answer = plain(table, max_gap=0.043, reference="a")
    assert (answer["gaps"][0]["verdict"], answer["verdict"]) == ("fail", "inconclusive")
    assert "Taken alone, the 95% interval of 'b'" in answer["summary"]


def test_it_shows_the_digits_that_decide():
    assert "0.7996" in plain({"a": (5 * 10**8, 10**9), "b": (399_800_000, 10**9)}, min_ratio=0.8)["summary"]


def test_several_metrics_share_one_verdict_and_the_failing_one_is_named():
    answer = ask(
        "audit",
        mechanism=NONE,
        population=confusion(metric="accuracy"),
        metrics=["accuracy", "false_positive_rate"],
        max_gap=0.1,
    )
    assert (answer["verdict"], answer["deciding"]["metric"]) == ("fail", "false_positive_rate")
    assert answer["summary"].startswith("The gap in the false positive rate")
    alone = ask("audit", mechanism=NONE, population=confusion())["equality_test"]["p_value"]
    assert answer["equality_test"]["p_value"] == pytest.approx(2 * alone)
    assert warning_codes(ask("audit", mechanism=NONE, population=confusion(), metrics=["accuracy"])) == {"unused_field"}


@pytest.mark.parametrize(
    ("first", "second"), [((20, 1000), (1, 8)), ((995, 1000), (5, 9)), ((3, 40), (0, 45)), ((7, 10**9), (2, 300))]
)
def test_few_events_get_fishers_test(first, second):
    expected = scipy.stats.fisher_exact([[hits, rows - hits] for hits, rows in (first, second)]).pvalue
    answer = plain({"a": first, "b": second})
    assert [answer["gaps"][0]["p_value"], answer["equality_test"]["p_value"]] == pytest.approx([expected] * 2, rel=1e-5)


@pytest.mark.parametrize("segments", ["each", "adjust"])
def test_the_options_go_together(segments):
    rows = [
        row | {"name": None, "values": [row["name"], half], "count": row["count"] + extra}
        for row in berkeley_rows()
        for half, extra in (("x", 0), ("y", 9))
    ]
    answer = ask(
        "audit",
        mechanism=NONE,
        population=moments(rows),
        segments=segments,
        attributes=[0],
        compare_to="highest",
        min_ratio=0.8,
    )
    judged = answer["adjusted_gaps"] or answer["segments"][0]["gaps"]
    assert (column(judged, "group"), judged[1]["ratio"], answer["reference"]) == (["men", "women"], 1, "men")


def test_provenance_says_what_was_failed():
    request = EXAMPLES["audit"]
    provenance = ask("audit", **request)["provenance"]
    assert (provenance["version"], provenance["max_gap"], provenance["mechanism"]["epsilon"]) == (__version__, 0.05, 1)
    floats = [row | {name: float(row[name]) for name in ("sum_g", "sum_gg")} for row in request["population"]["groups"]]
    canonical = json.dumps(
        request | {"population": request["population"] | {"groups": floats}}, sort_keys=True, separators=(",", ":")
    )
    assert provenance["request_sha256"] == hashlib.sha256(canonical.encode()).hexdigest()


def test_a_batch_of_audits():
    first, broken, refused = ask("audit_batch", scenarios=[EXAMPLES["audit"], 7, EXAMPLES["audit"] | {"max_gap": 5}])[
        "results"
    ]
    assert first["result"] == ask("audit", **EXAMPLES["audit"])
    assert [item["error"]["errors"][0]["pointer"] for item in (broken, refused)] == [
        "/scenarios/1",
        "/scenarios/2/max_gap",
    ]


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"attributes": [0]}, "/attributes"),
        ({"combine": {"x": ["a", "nobody"]}}, "/combine"),
        ({"combine": {"x": ["a", "b"], "y": ["b", "c"]}}, "/combine"),
        ({"combine": {"a": ["b", "c"]}}, "/combine"),
        ({"combine": {"x": list(TABLE)}}, "/combine"),
        ({"combine": {"x": ["a", "b"]}, "reference": "a"}, "/reference"),
        ({"exclude": ["nobody"]}, "/exclude"),
        ({"exclude": ["a", "b", "c"]}, "/exclude"),
        ({"exclude_below": 2}, "/exclude_below"),
        ({"metrics": ["accuracy"]}, "/metrics"),
    ],
)
def test_refusals(options, pointer):
    assert refusal("audit", mechanism=NONE, population=events(TABLE), **options)["pointer"] == pointer


@pytest.mark.parametrize("shares", [(0.8, 0.2), (0.4, 0.2, 0.15, 0.1, 0.1, 0.05)])
@pytest.mark.parametrize("epsilon", [1, np.inf])
@pytest.mark.parametrize(
    ("tolerance", "shortfall"),
    [
        (Tolerance(max_gap=0.05), 0),
        (Tolerance(max_gap=0.05), 0.08),
        (Tolerance(min_ratio=0.8), 0),
        (Tolerance(min_ratio=0.8), 0.25),
    ],
)
def test_audits_of_the_planned_size_give_the_planned_verdict(rng, shares, epsilon, tolerance, shortfall):
    assert 0.77 <= studies.verdict_at_plan(rng, shares, 0.3, tolerance, shortfall, epsilon, 4000)[0] <= 0.88


@pytest.mark.parametrize(
    "goal", [{"min_ratio": 0.8}, {"min_ratio": 0.8, "true_ratio": 0.7}, {"max_gap": 0.05, "true_gap": 0.09}]
)
@pytest.mark.parametrize("population", [rates(rate=0.3), confusion(metric="equalized_odds")])
def test_the_four_plans_for_a_verdict_agree(goal, population):
    shared = {"population": population, "objective": "verdict", **goal}
    planned = ask("plan_sample_size", mechanism=randomized(), **shared)
    rows = planned["sample_size"]
    assert planned["target"] == ("fail" if len(goal) > 1 else "pass")
    assert ask("plan_power", mechanism=randomized(), sample_size=rows, **shared)["power"] == pytest.approx(
        0.8, abs=1e-3
    )
    assert ask("plan_epsilon", family={"type": "randomized_response"}, sample_size=rows, **shared)[
        "epsilon"
    ] == pytest.approx(1, abs=0.005)
    if len(goal) > 1:
        found = ask(
            "plan_detectable_gap",
            mechanism=randomized(),
            sample_size=rows,
            **shared | {"true_gap": None, "true_ratio": None},
        )
        assert (found["ratio"] or found["gap"]) == pytest.approx(goal.get("true_ratio") or goal["true_gap"], abs=5e-4)


@pytest.mark.parametrize(
    ("goal", "pointer"),
    [
        ({"objective": None, "max_gap": 0.05, "gap": 0.1}, "/max_gap"),
        ({"objective": None}, "/gap"),
        ({}, "/max_gap"),
        ({"max_gap": 5}, "/max_gap"),
        ({"max_gap": 0.05, "gap": 0.1}, "/gap"),
        ({"max_gap": 0.05, "true_gap": 8}, "/true_gap"),
        ({"min_ratio": 0.8, "true_ratio": 0.8}, "/true_ratio"),
    ],
)
def test_plans_that_have_no_answer(goal, pointer):
    assert (
        refusal("plan_sample_size", mechanism=NONE, population=rates(), **{"objective": "verdict"} | goal)["pointer"]
        == pointer
    )
