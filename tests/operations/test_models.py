"""Choosing among models, and gating a new one."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

import privacy_cost
from benchmarks import models as studies
from privacy_cost import QuestionError, core
from privacy_cost.api.examples import EXAMPLES
from tests.support import NONE, ask, events, moments, refusal

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
TRUE = {"group": "race", "keyed_by": "true_group"}
NOISY = {"group": "report", "epsilon": 2, "domain": ["a", "b", "c"]}
GATE = {"baseline": "old", "prediction": "new", "max_widening": 0.01}


@pytest.fixture(scope="module")
def people():
    """The old model is the most accurate, and selects group b far less. The new one has no gap."""
    rng, rows = np.random.default_rng(0), 30_000
    group = rng.choice(3, rows, p=(0.5, 0.3, 0.2))
    merit, noise = rng.normal(size=rows), rng.normal(size=rows)
    score, names = merit - 0.5 * (group == 1), np.array([*"abc"])
    columns = {"y": score + 0.5 * noise, "old": score, "new": merit, "vague": merit + rng.normal(size=rows)}
    frame = pd.DataFrame({name: 1 * (value > 0.3) for name, value in columns.items()})
    return frame.assign(race=names[group], report=names[core.RandomizedResponse(2, 3).sample(group, rng.random)])


def gaps_of(people, column, rows=slice(None)):
    rates = people[rows].groupby("race")[column].mean()
    return np.array([rates.a - rates.b, rates.a - rates.c, rates.b - rates.c])


def test_the_most_accurate_candidate_that_passes_is_selected(people):
    answer = privacy_cost.models(people, **TRUE, label="y", prediction=["vague", "old", "new"], max_gap=0.05)
    assert (answer.verdict, answer.selected) == ("pass", "new")
    assert [one.verdict for one in answer.models] == ["pass", "fail", "pass"]
    expected = binomtest((people.new == people.y).sum(), len(people))
    new = answer.models[2]
    assert [new.accuracy, new.accuracy_low, new.accuracy_high] == pytest.approx(
        [expected.statistic, *expected.proportion_ci()]
    )
    unlabelled = privacy_cost.models(people, **TRUE, prediction=["old", "vague", "new"], max_gap=0.05)
    assert (unlabelled.selected, unlabelled.models[0].accuracy) == ("vague", None)


@pytest.mark.parametrize("metric", ["selection_rate", "equalized_odds", "precision", "f1"])
def test_each_candidate_gets_its_own_audit_at_the_corrected_level(people, metric):
    options = NOISY | {"label": "y", "metric": metric, "min_ratio": 0.8}
    answer = privacy_cost.models(people, **options, prediction=["old", "new"])
    for model in answer.models:
        alone = privacy_cost.audit(people, **options, prediction=model.name, confidence=0.975)
        assert (model.verdict, model.deciding.groups) == (alone.verdict, alone.deciding.groups)
        assert model.deciding.ratio_low == pytest.approx(alone.deciding.ratio_low)


def test_the_verdict_is_a_fail_only_if_all_fail_and_the_baseline_is_no_candidate(people):
    frame = people.assign(again=people.old)
    assert privacy_cost.models(frame, **TRUE, prediction=["old", "again"], max_gap=0.05).verdict == "fail"
    assert privacy_cost.models(frame, **TRUE, prediction=["old", "new"], max_gap=0.001).verdict == "inconclusive"
    answer = privacy_cost.models(frame, **TRUE, prediction=["old", "NEW"], baseline="new", max_gap=0.05)
    assert (answer.verdict, answer.selected, answer.baseline.verdict, len(answer.models)) == ("fail", None, "pass", 1)


def test_narrowing_passes_the_gate_and_widening_fails_it(people):
    frame = people[people.race != "c"]
    forward = privacy_cost.models(frame, **TRUE, **GATE).models[0]
    backward = privacy_cost.models(frame, **TRUE, **GATE | {"baseline": "new", "prediction": "old"}).models[0]
    change = abs(gaps_of(people, "new")[0]) - abs(gaps_of(people, "old")[0])
    assert (forward.verdict, backward.verdict) == ("pass", "fail")
    assert [forward.widening.estimate, backward.widening.estimate] == pytest.approx([change, -change])


def test_the_pair_that_widened_most_decides(people):
    frame = people.assign(new=people.new * (people.race != "c"))
    widening = privacy_cost.models(frame, **TRUE, **GATE).models[0].widening
    changes = np.abs(gaps_of(frame, "new")) - np.abs(gaps_of(frame, "old"))
    assert (widening.estimate, {*widening.groups}, widening.verdict) == (
        pytest.approx(changes.max()),
        {"a", "c"},
        "fail",
    )


@pytest.mark.parametrize("metric", ["selection_rate", "precision"])
def test_the_paired_standard_error_is_the_bootstraps(people, rng, metric):
    frame = people[people.race != "c"].assign(new=lambda rows: rows.old * (rows.vague | (rows.race == "a")))
    frame["report"] = np.array([*"ab"])[
        core.RandomizedResponse(2, 2).sample(1 * (frame.race == "b").to_numpy(), rng.random)
    ]
    cells = frame.value_counts(["report", "y", "old", "new"]).reset_index()
    inverse = np.linalg.inv(core.RandomizedResponse(2, 2).square_matrix())[1 * (cells.report == "b")]
    counts = rng.multinomial(len(frame), cells["count"] / len(frame), 20_000)

    def gap(model):
        g, h = (cells[model] * cells.y, cells[model]) if metric == "precision" else (cells[model], 1 + 0 * cells.y)
        return np.diff((counts * g.to_numpy()) @ inverse / ((counts * h.to_numpy()) @ inverse))[:, 0]

    options = {"group": "report", "epsilon": 2, "domain": [*"ab"], "label": "y", "metric": metric}
    widening = privacy_cost.models(frame, **options, **GATE).models[0].widening
    contrasts = [[s * gap("new") - t * gap("old") for t in (1, -1)] for s in (1, -1)]
    low = (np.mean(contrasts, axis=-1) - norm.ppf(1 - 0.05 / 4) * np.std(contrasts, axis=-1)).min(axis=1).max()
    assert widening.estimate - widening.low == pytest.approx(widening.estimate - low, rel=0.03)


def test_arms_are_independent_and_their_variances_add():
    arms = {"old": {"a": (8000, 20_000), "b": (2000, 10_000)}, "new": {"a": (7000, 20_000), "b": (2500, 10_000)}}
    rows = [row | {"segment": arm} for arm, table in arms.items() for row in events(table)["groups"]]
    request = {"mechanism": NONE, "population": moments(rows), "baseline": "old", "max_widening": 0}
    errors = np.sqrt([sum(k / n * (1 - k / n) / n for k, n in table.values()) for table in arms.values()])
    apart, same = (ask("models", **request, same_people=flag) for flag in (False, True))
    highs = [one["models"][0]["widening"]["high"] + 0.1 for one in (apart, same)]
    assert highs == pytest.approx([1.96 * np.hypot(*errors), 1.96 * errors.sum()], rel=2e-3)
    assert (apart["sample_size"], same["sample_size"], same["warnings"][-1]["code"]) == (60_000, 30_000, "unpaired")


def test_arms_from_a_table_with_exact_and_noisy_counts(people):
    arm = np.where(people.index % 2, "old", "new")
    frame = people.assign(arm=arm, selected=np.where(arm == "old", people.old, people.new))
    expected = np.abs(gaps_of(frame, "selected", arm == "new")) - np.abs(gaps_of(frame, "selected", arm == "old"))
    noisy = privacy_cost.aggregate(frame, **TRUE, prediction="selected", by="arm", central_epsilon=20, domain=[*"abc"])
    for answer in (
        privacy_cost.models(frame, **TRUE, prediction="selected", arm="arm", baseline="old", max_gap=0.05),
        privacy_cost.models(noisy, baseline="old", max_gap=0.05),
    ):
        assert (answer.selected, answer.models[0].widening.estimate) == ("new", pytest.approx(expected.max(), abs=1e-3))


def test_a_group_that_one_arm_lacks_allows_no_pass(people):
    frame = people.assign(arm=np.where((people.index % 2 == 0) | (people.race == "c"), "x", "z"))
    answer = privacy_cost.models(frame, **TRUE, prediction="new", arm="arm", max_gap=0.2)
    assert [one.verdict for one in answer.models] == ["pass", "inconclusive"]


def test_a_proxy_with_a_perfect_sample_gives_everyones_widening(people):
    chance = 0.2 + 0.5 * (people.race == "b") + 0.1 * people.y
    frame = people.assign(p_a=1 - chance, p_b=chance)[people.race != "c"]
    drawn = pd.concat([frame, frame.assign(race=None)])
    options = {"group": "race", "proxy": {"a": "p_a", "b": "p_b"}, "mechanism": "none", **GATE}
    ours = privacy_cost.models(drawn, **options, answering="at_random").models[0].widening
    assert ours.estimate == pytest.approx(privacy_cost.models(frame, **TRUE, **GATE).models[0].widening.estimate)
    with pytest.raises(QuestionError, match="With a baseline on the same people"):
        privacy_cost.models(drawn, **options)


@pytest.mark.parametrize(("code", "option"), [("nonresponse", "max_response_ratio"), ("misreporting", "max_misreport")])
def test_a_gates_tipping_point_is_where_its_pass_is_lost(rng, code, option):
    request = studies.challenger(rng, (0.4, 0.2), (0.41, 0.19), 200_000, 2) | {"max_widening": 0.03}
    rows = request["population"]["groups"]
    rows.append(rows[0] | {"name": None})
    request["accept"] = ["selective_answering"]
    point = next(one["tipping_point"] for one in ask("models", **request)["assumptions"] if one["code"] == code)
    assert [ask("models", **request, **{option: point + step})["verdict"] for step in (-2e-3, 2e-3)] == [
        "pass",
        "inconclusive",
    ]


@pytest.mark.parametrize("change", ["no gap, then one", "the sign changes"])
@pytest.mark.slow
def test_the_gate_covers_and_seldom_passes_falsely(rng, change):
    coverage, passes = studies.gate_errors(rng, *studies.CHANGES[change], 150, rows=50_000, epsilon=1)
    assert (coverage >= 0.93, passes <= 0.05) == (True, True), (coverage, passes)


def test_fifty_unfair_candidates_do_not_buy_a_pass(rng):
    requests = [studies.slightly_unfair(rng, 20_000, np.inf) for _ in range(15)]
    assert sum(ask("models", **one)["verdict"] == "pass" for one in requests) <= 1
    alone = [
        one
        | {
            "population": events(
                {row["name"]: (hits, row["count"]) for row, hits in zip(one["population"]["groups"], pair, strict=True)}
            )
        }
        for one in requests
        for pair in zip(*(row["predicted"] for row in one["population"]["groups"]), strict=True)
    ]
    passes = [one["result"]["verdict"] == "pass" for one in ask("audit_batch", scenarios=alone)["results"]]
    assert np.reshape(passes, (15, 50)).any(axis=1).sum() >= 4, "Audited one by one, some would pass."


def test_words_scores_counts_and_a_querys_result_give_the_same_answer(run, people, tmp_path):
    flags = ["--group=race", "--keyed-by=true_group", "--label=y", "--baseline=old", "--prediction=new"]
    counted = people.value_counts(["race", "y", "old", "new"]).reset_index()
    tables = {
        "plain": (people, []),
        "words": (people.assign(old=people.old.map({1: "Yes", 0: "no"}), new=people.new == 1), []),
        "scores": (people.assign(old=people.old * 0.5 + 0.2, new=people.new * 0.9), ["--threshold=0.7"]),
        "counted": (counted, ["--count=count"]),
        "gaps": (pd.concat([people, people.head(9).assign(new="pending")]), ["--missing-outcome=pending"]),
    }
    for name, (table, _) in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    duckdb.sql(run("sql", "--table=people", *flags)[1]).write_csv(str(tmp_path / "result.csv"))
    answers = [
        json.loads(run("models", tmp_path / f"{name}.csv", *flags, *more, "--max-gap=0.05", "--json")[1])["models"]
        for name, (_, more) in (tables | {"result": (None, [])}).items()
    ]
    assert answers == [answers[0]] * 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prediction": ["old", "race"]}, "can't be given again"),
        ({"prediction": ["old", "old"]}, "can't be given again"),
        ({"prediction": ["old", "report"]}, "Column 'report' holds '.' .*not a known class"),
        ({"prediction": ["old", "new"], "positive": 0}, "not a known class"),
        ({"prediction": ["old", "new"], "max_widening": 0.01}, "needs a `baseline`"),
        ({**GATE, "max_widening": 2}, "0.02 for 2 points"),
        ({"prediction": "old", "baseline": "old"}, "no candidate"),
        ({"prediction": ["old", "new"], "arm": "report"}, "Give one column"),
        ({"prediction": ["old", "new"], "weight": "vague"}, "not possible to combine several models"),
    ],
)
def test_slips_get_a_message(people, options, cause):
    with pytest.raises(QuestionError, match=cause):
        privacy_cost.models(people.head(500), **TRUE, **options)


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda one: one["groups"][0].update(predicted=[40_000, 13_900]), "impossible_sums"),
        (lambda one: one["groups"][0].update(predicted=[1]), "size_mismatch"),
        (lambda one: one.update(baseline="new"), "impossible_sums"),
        (lambda one: one.update(metric="accuracy"), "missing_field"),
        (lambda one: one.update(models=["old", "old"]), "duplicate_name"),
    ],
)
def test_counts_that_do_not_hang_together_are_refused(edit, code):
    request = json.loads(json.dumps(EXAMPLES["models"]))
    edit(request["population"])
    assert refusal("models", **request)["code"] == code


def test_the_report_records_every_candidate_and_why(run, people, tmp_path):
    people.assign(again=people.old).rename(columns={"vague": "<b>"}).to_csv(tmp_path / "people.csv", index=False)
    flags = ["--group=race", "--keyed-by=true_group", "--label=y", "--baseline=old", "--max-gap=0.05"]
    candidates = [f"--prediction={name}" for name in ("<b>", "new", "again")]
    assert run("models", tmp_path / "people.csv", *flags, *candidates, "--out", tmp_path / "page.html")[0] == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    reasons = (
        "The baseline, and no",
        "Passes, but is less accurate",
        "Selected: the most accurate",
        "Fails the tolerance",
    )
    assert (sorted(reasons, key=page.index), page.count("<circle"), "<b>" in page) == ([*reasons], 4, False)
