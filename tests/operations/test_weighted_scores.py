"""Scores with sample weights."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import privacy_cost
from privacy_cost import core
from tests.operations.weighted_people import COLUMNS, people
from tests.support import NONE, refusal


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
