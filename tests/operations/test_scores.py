import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import privacy_cost
from benchmarks import watching
from privacy_cost.tables import Aggregation, aggregation_sql
from tests.collection.laws import MECHANISMS, law
from tests.support import NONE, ask, confusion, public_data, refusal, reply, warning_codes

COLUMNS = {"group": "g", "label": "y", "prediction": "s", "keyed_by": "true_group"}


def counts(rows, key="name", keyed_by="reported_group"):
    groups = [{key: name, "score": score, "positives": int(yes), "negatives": int(no)} for name, score, yes, no in rows]
    return {"type": "score_counts", "keyed_by": keyed_by, "groups": groups}


def people(rng, rows):
    labels = rng.random(rows) < 0.3
    return pd.DataFrame({"g": rng.choice([*"abc"], rows, p=[0.7, 0.29, 0.01]), "y": labels, "s": rng.normal(labels)})


def by_scikit_learn(frame):
    return {group: roc_auc_score(part.y, part.s) for group, part in frame.groupby("g")}


def test_with_no_noise_it_is_scikit_learns_auc_and_delongs_variance(rng):
    frame = people(rng, 3000).round(1)
    answer = privacy_cost.scores(frame, **COLUMNS)
    assert {one.group: one.estimate for one in answer.auc} == pytest.approx(by_scikit_learn(frame), abs=1e-12)
    own = frame[frame.g == "b"]
    wins = (np.sign(own.s[own.y].to_numpy()[:, None] - own.s[~own.y].to_numpy()) + 1) / 2
    variance = wins.mean(axis=1).var() / wins.shape[0] + wins.mean(axis=0).var() / wins.shape[1]
    assert answer.auc[1].standard_error ** 2 == pytest.approx(variance)
    everyone = privacy_cost.scores(frame, **COLUMNS, compare_to="overall").auc_gaps[1].estimate
    assert everyone == pytest.approx(answer.auc[1].estimate - roc_auc_score(frame.y, frame.s))


@pytest.mark.parametrize("shape", ["normal", "crowded near 1", "a small group apart"])
def test_bins_move_no_auc_by_a_thousandth_and_keep_a_threshold_exact(rng, shape):
    frame = people(rng, 60_000)
    frame["s"] = {
        "normal": frame.s,
        "crowded near 1": 1 - 1e-9 * np.exp(-frame.s),
        "a small group apart": np.where(frame.g == "c", 0.5 + 1e-7 * frame.s, frame.s),
    }[shape]
    cut = frame.s.quantile(0.4321)
    answer = privacy_cost.scores(frame, **COLUMNS, thresholds=[cut])
    assert {one.group: one.estimate for one in answer.auc} == pytest.approx(by_scikit_learn(frame), abs=1e-3)
    assert answer.thresholds[0].rates[0].estimate == pytest.approx((frame.s >= cut)[frame.g == "a"].mean(), abs=1e-12)
    aggregation = Aggregation(**COLUMNS, metric="auc")
    rows = duckdb.sql(aggregation_sql(aggregation, "frame")).to_arrow_table().to_pylist()
    assert len(rows) < 12_000
    queried = ask(
        "scores", mechanism=NONE, population={"type": "score_counts", "keyed_by": "true_group", "groups": rows}
    )
    assert [one["estimate"] for one in queried["auc"]] == pytest.approx([one.estimate for one in answer.auc], abs=1e-4)


def test_a_float32_score_meets_its_threshold():
    frame = pd.DataFrame({"g": [*"aabb"], "y": [0, 1] * 2, "s": np.float32([0.1, 0.7] * 2)})
    assert privacy_cost.scores(frame, **COLUMNS, threshold=0.7).thresholds[0].rates[0].estimate == 0.5


@pytest.mark.parametrize("name", MECHANISMS)
def test_any_mechanism_is_undone_and_each_threshold_is_an_ordinary_audit(name):
    mechanism, chances = MECHANISMS[name], law(MECHANISMS[name])
    # The expected counts of groups whose positives are at the higher of two scores with these chances.
    high, key = (
        dict(zip(chances, np.linspace(0.9, 0.6, len(chances)), strict=True)),
        "pattern" if name in ("optimized", "symmetric", "subsets") else "name",
    )
    rows = [
        (
            report,
            score,
            sum(1e9 * row[report] * abs(1 - score - high[group]) for group, row in chances.items()),
            sum(1e9 * row[report] * (0.7 - 0.4 * score) for row in chances.values()),
        )
        for report in next(iter(chances.values()))
        for score in (0, 1)
    ] + [(None, 1, 10**8, 10**7)]
    answer = ask("scores", mechanism=mechanism, population=counts(rows, key))
    assert {one["group"]: one["estimate"] for one in answer["auc"]} == pytest.approx(
        {group: 0.35 + one / 2 for group, one in high.items()}
    )
    top = {one["group"]: one["estimate"] for one in answer["calibration"][1]["rates"]}
    assert top == pytest.approx({group: one / (one + 0.3) for group, one in high.items()})
    cells = {row[0]: {key: row[0], "tp": 0, "fp": 0, "fn": 0, "tn": 0} for row in rows}
    for report, score, yes, no in rows:
        cells[report] |= dict(zip(("tp", "fp") if score else ("fn", "tn"), (int(yes), int(no)), strict=True))
    population = confusion([*cells.values()], "false_positive_rate", "reported_group")
    audit = ask("audit", mechanism=mechanism, population=population, reference=answer["reference"])
    ours = [gap for gap in answer["thresholds"][0]["gaps"] if gap["metric"] == "false_positive_rate"]
    assert [(gap["low"], gap["ratio_high"]) for gap in ours] == [
        pytest.approx((gap["low"], gap["ratio_high"])) for gap in audit["gaps"]
    ]


@pytest.mark.parametrize("epsilon", [1, 2])
@pytest.mark.slow
def test_gaps_cover_on_a_continuous_score(rng, epsilon):
    assert watching.score_coverage(rng, watching.binormal(values=200), 5000, epsilon, 1000) >= 0.935


@pytest.mark.parametrize("epsilon", [1, 2])
@pytest.mark.slow
def test_gaps_cover_on_compas(rng, epsilon):
    table = pd.read_csv(public_data("compas.csv")).groupby(["race", "decile_score", "two_year_recid"]).size()
    chances = table.loc[["Caucasian", "African-American"]].to_numpy(float).reshape(2, 10, 2)
    covered = watching.score_coverage(rng, chances, int(chances.sum()), epsilon, 2000)
    print(f"COMPAS at ε = {epsilon}: {covered:.1%}")
    assert covered >= 0.935


def test_compas_by_one_command(run, tmp_path):
    flags = ["--group=race", "--keyed-by=true_group", "--label=two_year_recid", "--prediction=decile_score", "--json"]
    answer = json.loads(run("scores", public_data("compas.csv"), *flags, "--out", tmp_path / "r.html")[1])
    auc = {one["group"]: round(one["estimate"], 4) for one in answer["auc"]}
    assert (auc["Caucasian"], auc["African-American"]) == (0.6931, 0.6918)
    (five,) = (one for one in answer["thresholds"] if one["threshold"] == 5)
    assert round(next(one["estimate"] for one in five["rates"] if one["metric"] == "false_positive_rate"), 4) == 0.4485
    assert (tmp_path / "r.html").read_text().count('class="curve"') == 18


ROWS = [("a", 1, 10, 90), ("a", 2, 80, 20), ("<b>", 1, 20, 60), ("<b>", 2, 50, 30)]


def test_slips_get_a_warning_or_a_refusal():
    def codes(rows, **options):
        return warning_codes(ask("scores", mechanism=NONE, population=counts(rows), **options))

    assert codes(ROWS) == set()
    assert codes([(name, -score, yes, no) for name, score, yes, no in ROWS]) == {"score_reversed"}
    assert refusal("scores", mechanism=NONE, population=counts(ROWS), thresholds=[50])["code"] == "threshold_outside"
    assert codes([*ROWS, ("c", 1, 0, 5)]) == {"undetermined_rate", "small_sample"}
    assert refusal("scores", mechanism=NONE, population=counts([*ROWS, ROWS[0]]))["code"] == "duplicate_group"
    assert (
        refusal("scores", mechanism=NONE, population=counts([(*row[:3], 0) for row in ROWS]))["code"]
        == "constant_outcome"
    )
    assert (
        "<b>" not in reply("report", {"scores": {"mechanism": NONE, "population": counts([*ROWS, ("c", 1, 0, 5)])}})[1]
    )


def test_rows_with_no_score_stop_it_or_are_counted():
    frame = pd.DataFrame({"g": [*"aaabb"], "y": [0, 1, 1, 0, 1], "s": [0.1, None, 0.8, 0.3, 0.2]})
    with pytest.raises(privacy_cost.QuestionError, match="'s' is empty"):
        privacy_cost.scores(frame, **COLUMNS)
    with pytest.warns(UserWarning, match="Left out"):
        answer = privacy_cost.scores(frame, **COLUMNS, missing_outcome="")
    assert ([one.estimate for one in answer.auc], answer.sample_size) == ([1, 0], 4)
