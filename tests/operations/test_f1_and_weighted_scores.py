"""The F1 score, the metrics' other names, and scores with sample weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, recall_score, roc_auc_score

import privacy_cost
from privacy_cost import core
from tests.support import NONE, ask, confusion, refusal

COLUMNS = {"group": "g", "label": "y", "keyed_by": "true_group"}


def people(rng, rows=600):
    label = rng.random(rows) < 0.4
    score = (rng.normal(size=rows) + label).round().clip(0, 2)
    return pd.DataFrame({"g": rng.choice(["a", "b"], rows), "y": label, "s": score, "w": rng.lognormal(0, 0.6, rows)})


def test_f1_and_the_other_names_are_scikit_learns(rng):
    frame = people(rng)
    oracles = {
        "f1": f1_score,
        "recall": recall_score,
        "sensitivity": recall_score,
        "specificity": lambda y, p: recall_score(~y, ~p),
    }
    for metric, oracle in oracles.items():
        answer = privacy_cost.audit(frame, **COLUMNS, prediction="s", threshold=1, metric=metric)
        expected = [(oracle(part.y, part.s >= 1), len(part) / len(frame)) for _, part in frame.groupby("g")]
        assert [(rate.estimate, rate.share) for rate in answer.rates] == [pytest.approx(one) for one in expected]


def test_f1s_interval_is_near_wilsons_for_the_jaccard_index():
    """F1 is 2J / (1 + J), where J is a plain share: tp among tp, fp and fn."""
    rows = [{"name": "a", "tp": 0, "fp": 12, "fn": 8, "tn": 70}, {"name": "b", "tp": 30, "fp": 9, "fn": 11, "tn": 50}]
    for row, rate in zip(rows, ask("audit", mechanism=NONE, population=confusion(rows, "f1"))["rates"], strict=True):
        wilson = binomtest(row["tp"], row["tp"] + row["fp"] + row["fn"]).proportion_ci(method="wilson")
        assert [rate["low"], rate["high"]] == pytest.approx([2 * one / (1 + one) for one in wilson], abs=0.04)


@pytest.mark.parametrize(("epsilon", "rows"), [(30, 60), (30, 1000), (2, 3000)])
def test_f1_gaps_are_covered(rng, epsilon, rows):
    cells = np.array([[0.3, 0.1, 0.1, 0.5], [0.06, 0.14, 0.1, 0.7]])
    mechanism, truth = (
        core.RandomizedResponse(epsilon, 2),
        2 * cells[:, 0] / (2 * cells[:, 0] + cells[:, 1] + cells[:, 2]),
    )
    keep = 1 / (1 + np.exp(-epsilon))
    reported = np.array([[keep, 1 - keep], [1 - keep, keep]]) @ (cells * [[0.6], [0.4]])
    counts = rng.multinomial(rows, reported.ravel(), 1500).reshape(-1, 2, 4)
    sums = core.Tally.from_confusion(counts, "f1", report=["a", "b"]).sums["f1"]
    gaps = core.audit(mechanism, sums, reference=0).gaps
    assert np.mean((gaps.low <= truth[1] - truth[0]) & (truth[1] - truth[0] <= gaps.high)) > 0.935


def test_f1_is_refused_where_a_count_must_be_of_people():
    noisy = {
        "type": "noisy_counts",
        "noise_deviation": 1,
        "metric": "f1",
        "groups": [{"name": name, "events": 9, "others": 9} for name in "ab"],
    }
    assert "F1" in refusal("audit", mechanism=NONE, population=noisy)["message"]


def test_weighted_scores_are_scikit_learns_and_do_not_depend_on_the_weights_scale(rng):
    frame = people(rng)
    answer, scaled = (
        privacy_cost.scores(frame.assign(w=frame.w * scale), **COLUMNS, prediction="s", weight="w", threshold=1)
        for scale in (1, 1000)
    )
    expected = [roc_auc_score(part.y, part.s, sample_weight=part.w) for _, part in frame.groupby("g")]
    assert [one.estimate for one in answer.auc] == pytest.approx(expected)
    assert scaled.auc_gaps[0].model_dump() == pytest.approx(answer.auc_gaps[0].model_dump())
    audited = privacy_cost.audit(frame, **COLUMNS, prediction="s", weight="w", threshold=1, metric="recall")
    at_threshold = [rate for rate in answer.thresholds[0].rates if rate.metric == "true_positive_rate"]
    for ours, theirs in zip(at_threshold, audited.rates, strict=True):
        assert (ours.estimate, ours.low, ours.high) == pytest.approx((theirs.estimate, theirs.low, theirs.high))
    top = frame[(frame.s == 2) & (frame.g == "a")]
    assert answer.calibration[-1].rates[0].estimate == pytest.approx(np.average(top.y, weights=top.w))


def test_weighted_auc_gaps_are_covered(rng):
    """Both groups are drawn alike, so the true gap is 0."""
    covered, source = [], core.Reporting(core.RandomizedResponse(2, 2), ["a", "b"])
    for _ in range(300):
        frame = people(rng, 1000)
        frame = frame.assign(g_sum=frame.w * frame.y, gg=frame.w**2 * frame.y, hh=frame.w**2, n=1.0)
        table = frame.groupby(["g", "s"], as_index=False).sum()
        sums = core.Moments(*(table[name].to_numpy() for name in ("n", "g_sum", "w", "gg", "hh", "gg")), binary=True)
        gaps = core.Scores(core.Tally.from_moments(sums, report=[*table.g], score=[*table.s]), source).auc.gaps
        covered.append(gaps.low[0] <= 0 <= gaps.high[0])
    assert 0.93 <= np.mean(covered) <= 0.99


def test_weights_are_in_every_row_or_in_none():
    rows = [{"name": name, "score": score, "positives": 3, "negatives": 4} for name in "ab" for score in (0, 1)]
    rows[1]["positive_weight"] = 2.5
    population = {"type": "score_counts", "keyed_by": "true_group", "groups": rows}
    assert refusal("scores", mechanism=NONE, population=population)["pointer"] == "/population/groups/1"
