"""The F1 score, and the metrics' other names."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, recall_score

import privacy_cost
from privacy_cost import core
from tests.operations.weighted_people import COLUMNS, people
from tests.support import NONE, ask, confusion, refusal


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
