import json
import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import privacy_cost
from benchmarks import noisy_counts
from privacy_cost.collection.counting import with_noise
from privacy_cost.core import Tolerance
from tests.collection.laws import MECHANISMS, law
from tests.support import NONE, ask, confusion, events, randomized, rates, refusal, reply, statistics, warning_codes

CENTRAL = {"type": "central", "epsilon": 1.0}
VARIANCE = scipy.stats.dlaplace(1 / 2).var()


def noisy(table, deviation=10, **fields):
    groups = [{"name": name, "events": hits, "others": misses} for name, (hits, misses) in table.items()]
    return {"type": "noisy_counts", "noise_deviation": deviation, "groups": groups, **fields}


def test_the_variance_gains_the_noise():
    rate = ask("audit", mechanism=NONE, population=noisy({"a": (300.5, 699.5), "b": (50, 50)}))["rates"][0]
    assert rate["standard_error"] == pytest.approx(
        math.sqrt(1000 * 0.3005 * 0.6995 + 100 * (0.3005**2 + 0.6995**2)) / 1000
    )
    for limit in (rate["low"], rate["high"]):
        variance = 1000 * limit * (1 - limit) + 100 * ((1 - limit) ** 2 + limit**2)
        assert (300.5 - 1000 * limit) ** 2 == pytest.approx(1.959964**2 * variance, rel=1e-5)


def test_with_no_noise_it_is_the_plain_audit():
    plain = ask("audit", mechanism=NONE, population=events({"a": (30, 100), "b": (2, 12)}))
    assert ask("audit", mechanism=NONE, population=noisy({"a": (30, 70), "b": (2, 10)}, 0))["gaps"] == plain["gaps"]


def test_intervals_cover_on_the_grid(rng):
    assert min(noisy_counts.coverage(rng, *cell, 6000) for cell in noisy_counts.GRID) >= 0.925


@pytest.mark.parametrize("reference", [0, "overall"])
@pytest.mark.parametrize("epsilon", [0.02, 0.1, 1])
def test_a_plan_gets_its_power(rng, epsilon, reference):
    power = noisy_counts.power_at_plan(rng, 0.2, 0.31, 0.05, epsilon, 6000, reference)
    # Against everyone, any plan allows for the widest of three intervals.
    assert 0.77 <= power <= (0.86 if reference == "overall" else 0.83)


def test_verdicts_keep_their_promises(rng):
    assert noisy_counts.false_fails(rng, 10_000, 6, 20, 0.02, 4000) <= 0.06
    assert noisy_counts.false_passes(rng, 10_000, 0.1, 20, (0.02, 0.04), 6000) <= 0.035
    assert 0.77 <= noisy_counts.verdict_at_plan(rng, (0.8, 0.2), 0.5, Tolerance(0.05), 0, 0.05, 4000) <= 0.88


def test_negative_counts_give_an_answer_or_a_warning():
    def audit(*counts):
        table = {"a": (500, 500), "b": counts, None: (-4, -9)}
        return ask("audit", mechanism=NONE, population=noisy(table), min_ratio=0.8, compare_to="highest")

    assert (audit(-6, 400)["verdict"], audit(-6, 400)["rates"][1]["estimate"]) == ("fail", 0)
    assert (audit(-6, 3)["verdict"], audit(-6, 3)["rates"][1]["estimate"]) == ("inconclusive", None)
    assert "mechanism_mismatch" in warning_codes(audit(-200, 400))
    assert audit(200, 200)["unknown_count"] == 0


def test_merged_groups_add_their_noise():
    apart = noisy({"a": (300, 700), "b": (20, 50), "c": (40, 60)})
    merged = ask("audit", mechanism=NONE, population=apart, combine={"bc": ["b", "c"]})["rates"][1]
    alone = ask("audit", mechanism=NONE, population=noisy({"a": (300, 700), "bc": (60, 110)}, 200**0.5))["rates"][1]
    assert (merged["low"], merged["high"]) == pytest.approx((alone["low"], alone["high"]))
    assert "noise added" in reply("report", {"audit": {"mechanism": NONE, "population": apart}})[1]


def test_the_cost_and_the_plans():
    cost = ask("cost", mechanism=CENTRAL, population=rates(), sample_size=1000, response_rates={"g0": 1, "g1": 0.5})
    noise = VARIANCE * (0.69**2 + 0.31**2) * (1 / 800**2 + 1 / 100**2)
    assert cost["gaps"][0]["standard_error_private"] ** 2 == pytest.approx(0.31 * 0.69 * (1 / 800 + 1 / 100) + noise)
    rows = ask("plan_sample_size", mechanism=CENTRAL, population=rates(), gap=0.02)["sample_size"]
    assert rows == pytest.approx(26_500, abs=50)
    study = {"population": rates(), "gap": 0.02}
    below, at = (ask("plan_power", mechanism=CENTRAL, **study, sample_size=n)["power"] for n in (rows - 1, rows))
    assert below < 0.8 <= at
    found = ask("plan_epsilon", family={"type": "central"}, **study, sample_size=rows)
    assert (found["mechanism"]["type"], found["epsilon"]) == ("central", pytest.approx(1, abs=0.01))
    gap = ask("plan_detectable_gap", mechanism=CENTRAL, population=rates(), sample_size=rows)["gap"]
    assert gap == pytest.approx(0.02, rel=1e-4)


def test_the_comparison_the_curve_and_the_batch_agree_with_the_cost():
    scenarios = [{"mechanism": CENTRAL, "population": rates(rate=rate), "sample_size": 500} for rate in (0.1, 0.5)]
    costs = [ask("cost", **one) for one in scenarios]
    assert [one["result"] for one in ask("cost_batch", scenarios=scenarios)["results"]] == costs
    people, are = {"population": rates(rate=0.1), "sample_size": 500}, pytest.approx(costs[0]["are"])
    assert ask("compare_mechanisms", **people, epsilon=1)["central"]["are"] == are
    assert ask("curve", **people, family={"type": "central"}, epsilons=[1, 2])["points"][0]["are"] == are
    assert ask("compare_mechanisms", population=rates(), epsilon=1)["central"] is None
    assert ask("cost", mechanism=CENTRAL, population=confusion(metric="equalized_odds"))["are"] < 1


TWO = noisy({"a": (30, 70), "b": (20, 80)})


@pytest.mark.parametrize(
    ("route", "request_", "pointer"),
    [
        ("cost", {"mechanism": CENTRAL, "population": rates()}, "/sample_size"),
        ("cost", {"mechanism": CENTRAL, "population": statistics(), "sample_size": 9}, "/population"),
        ("audit", {"mechanism": CENTRAL, "population": events({"a": (1, 2), "b": (1, 2)})}, "/mechanism/type"),
        ("audit", {"mechanism": randomized(1, ["a", "b"]), "population": TWO}, "/mechanism/type"),
        ("audit", {"mechanism": NONE, "population": TWO, "answering": "at_random"}, "/population"),
        ("audit", {"mechanism": NONE, "population": noisy({"a": (1, 2), "Total": (2, 2)})}, "/population/groups"),
        ("plan_whom_to_ask", {"mechanism": CENTRAL, "population": rates(), "budget": 5}, "/mechanism/type"),
    ],
)
def test_what_cannot_be_combined_is_refused(route, request_, pointer):
    assert refusal(route, **request_)["pointer"] == pointer


def test_opendps_noise_has_the_stated_law():
    draws, law = np.array(with_noise([0] * 20_000, 1.0)).clip(-8, 8), scipy.stats.dlaplace(1 / 2)
    chances = np.diff([0, *law.cdf(np.arange(-8, 8)), 1])
    assert scipy.stats.chisquare(np.bincount(draws + 8), 20_000 * chances).pvalue > 1e-9


@pytest.mark.parametrize(
    ("sums", "status"), [("50,50,100,100,50", 0), ("340,980,100,100,340", 2), ("150,450,300,900,450", 2)]
)
def test_a_querys_result_gets_noise_only_if_it_counts_people(run, tmp_path, sums, status):
    header = "name,count,sum_g,sum_gg,sum_h,sum_hh,sum_gh,invalid_rows"
    (result := tmp_path / "q.csv").write_text(f"{header}\na,100,{sums},0\nb,100,{sums},0\n")
    flags = ["--group=name", "--prediction=p", "--central-epsilon=1", "--domain=a", "--domain=b"]
    found, _, notes = run("aggregate", result, *flags)
    assert (found, "sums of a loss" in notes) == (status, status == 2)


def test_a_release_has_the_domains_rows_and_no_exact_count(run, tmp_path):
    (table := tmp_path / "t.csv").write_text("g,y\n" + "A,1\n" * 7001 + "b,0\n" * 5003 + ",1\n" * 1234 + "b,\n" * 77)
    flags = ["--group=g", "--prediction=y", "--missing-outcome=", "--central-epsilon=0.001"]
    status, printed, notes = run("aggregate", table, *flags, "--domain=c", "--domain=b", "--domain=a")
    population = json.loads(printed)
    assert (status, [row["name"] for row in population["groups"]]) == (0, ["c", "b", "a", None])
    assert population["noise_deviation"] == pytest.approx(scipy.stats.dlaplace(0.0005).std())
    assert {key for row in population["groups"] for key in row} == {"name", "events", "others"}
    assert sum(row[key] in (0, 7001, 5003, 1234) for row in population["groups"] for key in ("events", "others")) < 4
    assert not any(count in notes for count in ("1,234", "77"))
    assert "--domain go together" in run("aggregate", table, *flags)[2]
    assert "not among" in run("aggregate", table, *flags, "--domain=c", "--domain=b")[2]
    assert "not possible to combine" in run("aggregate", table, *flags, "--domain=a", "--domain=b", "--weight=y")[2]


def test_a_frame_with_segments_goes_to_an_audit():
    frame = pd.DataFrame({"g": [*"aabb"] * 3000, "y": 0, "p": [1, 0, 0, 0] * 3000, "site": [*"x" * 8, *"y" * 4] * 1000})
    with pytest.warns(UserWarning, match="spends"):
        population = privacy_cost.aggregate(
            frame,
            group="g",
            label="y",
            prediction="p",
            metric="false_positive_rate",
            by="site",
            domain=["a", "b"],
            central_epsilon=2,
        )
    answer = privacy_cost.audit(population, segments="each", max_gap=0.1)
    assert [one.verdict for one in answer.segments] == ["fail", "fail"]
    assert answer.rates[0].estimate == pytest.approx(0.5, abs=0.01)


def test_one_percent_becomes_at_most_2_7():
    answer = ask("cost", mechanism=randomized(), population=rates((0.99, 0.01)))
    assert "from 1% to at most 2.7%" in answer["summary"]


@pytest.mark.parametrize("name", MECHANISMS)
def test_the_greatest_chance_is_bayes_rule_at_its_worst(name):
    chances = law(MECHANISMS[name])
    shares = np.array([5, 1, 9, 2, 3, 7.0][: len(chances)])
    shares, answering = shares / shares.sum(), np.linspace(0.5, 1, len(chances))
    joint = (shares * answering)[:, None] * np.array([[*row.values()] for row in chances.values()])
    groups = [{"name": group, "share": share} for group, share in zip(chances, shares, strict=True)]
    answer = ask(
        "cost",
        mechanism=MECHANISMS[name],
        population={"type": "rates", "rate": 0.3, "groups": groups},
        response_rates=dict(zip(chances, answering, strict=True)),
    )
    assert [row["greatest_chance"] for row in answer["disclosure"]] == pytest.approx((joint / joint.sum(0)).max(1))
