"""Training on reports."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from privacy_cost import core
from privacy_cost.training import FairClassifier, TrainingError, group_weights, mixtures
from privacy_cost.training.margin import margin_for
from tests.support import NONE, randomized

NAMES = np.array(["a", "b"])
PRIVATE = randomized(2, ["a", "b"])
LEARNER = LogisticRegression(solver="newton-cholesky")


def drawn(rng, rows):
    """Group b is lower on the first feature, which the label follows too."""
    group = 1 * (rng.random(rows) < 0.4)
    X = rng.normal(size=(rows, 3)) - np.outer(group, (1.5, 0, 0))
    return X, 1 * (X[:, 0] + X[:, 1] + rng.normal(size=rows) > -0.5), group


def fitted(rng, rows=12_000, learner=LEARNER, epsilon=2, **options):
    X, y, group = drawn(rng, rows)
    reports = NAMES[core.RandomizedResponse(epsilon, 2).sample(group, rng.random)].astype(object)
    reports[::10] = None
    model = FairClassifier(
        learner, mechanism=randomized(epsilon, ["a", "b"]), random_state=0, progress=False, **options
    )
    return model.fit(X, y, sensitive_features=reports)


def true_rates(model, label=None):
    X, y, group = drawn(np.random.default_rng(1), 100_000)
    counted = (y == label) | (label is None)
    return pd.Series(model.predict_proba(X)[counted, 1]).groupby(group[counted]).mean().to_numpy()


@pytest.mark.parametrize(
    ("metric", "labels"),
    [("selection_rate", [None]), ("equal_opportunity", [1]), ("false_positive_rate", [0]), ("equalized_odds", [0, 1])],
)
def test_the_true_gap_is_within_the_tolerance_and_not_far_within(rng, metric, labels):
    model = fitted(rng, metric=metric, max_gap=0.1)
    assert 0.01 < max(np.ptp(true_rates(model, label)) for label in labels) <= 0.1
    assert model.figures_.gap == pytest.approx(model.bound_, abs=0.005)
    assert model.figures_.accuracy > 0.65


def test_a_ratio_and_the_best_single_predictor(rng):
    model = fitted(rng, min_ratio=0.8)
    single, (X, _, _) = model.best_predictor_, drawn(rng, 500)
    for one in (model, single):
        assert 0.8 <= true_rates(one).min() / true_rates(one).max() < 0.95
    assert single.figures_.within_bound
    assert single.figures_.accuracy == pytest.approx(model.figures_.accuracy, abs=0.02)
    assert (single.predict(X) == single.predict(X)).all()


def test_the_margin_is_the_closed_forms(rng):
    X, y, group = drawn(rng, 6000)
    model = FairClassifier(LEARNER, mechanism=NONE, max_gap=0.1).fit(X, y, sensitive_features=group)
    assert model.bound_ == pytest.approx(0.1 - 1.645 * np.sqrt(0.25 * (1 / 0.4 + 1 / 0.6) / 2000), rel=0.01)


def test_the_margin_allows_for_every_pair_and_both_sides():
    """Near the fewest rows, a margin of 1.645 standard errors would hold only 90% of the time."""
    errors = np.array([0.01, 0.02, 0.02])
    margin = margin_for(0.048, errors, 0.95, 1000)
    true_gaps = 0.048 - margin + errors * np.random.default_rng(0).normal(size=(100_000, 3))
    assert np.mean((np.abs(true_gaps) <= 0.048).all(axis=1)) == pytest.approx(0.95, abs=0.003)


def test_without_the_holdout_a_flexible_learner_fits_the_noise():
    tree = DecisionTreeClassifier(min_samples_leaf=4, random_state=0)
    options = {"rows": 6000, "learner": tree, "epsilon": 1.5, "max_gap": 0.1, "max_iter": 15}
    gaps = [np.ptp(true_rates(fitted(np.random.default_rng(0), **options, holdout=share))) for share in (1 / 3, 0)]
    assert gaps[0] <= 0.1 < gaps[1]


def test_it_clones_pickles_and_goes_in_a_pipeline_with_a_mechanism_file(rng, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps({"format_version": 1, "mechanism": PRIVATE, "columns": ["race"]}))
    X, y, group = drawn(rng, 6000)
    reports = pd.Series(NAMES[core.RandomizedResponse(2, 2).sample(group, rng.random)], index=range(9, 6009))
    pipeline = clone(
        make_pipeline(StandardScaler(), FairClassifier(LEARNER, mechanism=tmp_path / "m.json", max_gap=0.1))
    )
    pipeline.fit(X, np.where(y, "yes", "no"), fairclassifier__sensitive_features=reports)
    saved = pickle.dumps(pipeline)
    assert len(saved) < 10_000, "The model must not keep its rows or their reports."
    assert (pickle.loads(saved).predict(X, random_state=1) == pipeline.predict(X, random_state=1)).all()
    assert np.mean(pipeline.predict(X) == np.where(y, "yes", "no")) > 0.65


def test_too_few_rows_are_refused_with_a_number_that_will_do(rng):
    with pytest.raises(TrainingError, match="1,000 rows are too few") as refused:
        fitted(rng, 1000, max_gap=0.05)
    assert 0 <= fitted(rng, int(1.3 * refused.value.rows_needed), max_gap=0.05).bound_ < 0.015


def test_only_a_long_fit_shows_progress(rng, capsys, monkeypatch):
    X, y, group = drawn(rng, 1500)
    monkeypatch.setattr(mixtures, "_QUIET_SECONDS", 1000)
    model = FairClassifier(LEARNER, mechanism="none", max_gap=0.2).fit(X, y, sensitive_features=group)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(mixtures, "_QUIET_SECONDS", 0)
    model.fit(X, y, sensitive_features=group)
    assert capsys.readouterr().err.startswith("FairClassifier: fit 1 of the learner")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_gap": 5}, "0.05 for 5 points"),
        ({"min_ratio": 0.8}, "either max_gap"),
        ({"metric": "precision"}, "must be one of"),
        ({"mechanism": randomized(2, ["a", "c"])}, "'b' is not among"),
        ({"mechanism": randomized(0.05, ["a", "b"])}, "come through this mechanism"),
        ({"mechanism": randomized(2)}, "List every group"),
        ({"mechanism": {"type": "randomised"}}, "randomized_response"),
        ({"audit_size": 100}, "An audit of 100 rows is too small"),
        ({"holdout": 30}, "a share of the rows"),
        ({"max_iter": 0}, "must be at least 1"),
    ],
)
def test_slips_are_refused(rng, options, cause):
    X, y, group = drawn(rng, 3000)
    group = core.RandomizedResponse(2, 2).sample(group, rng.random)
    with pytest.raises(TrainingError, match=cause):
        FairClassifier(LEARNER, **{"mechanism": PRIVATE, "max_gap": 0.1} | options).fit(
            X, y, sensitive_features=NAMES[group]
        )


def test_the_report_is_refused_as_a_feature(rng):
    X, y, group = drawn(rng, 100)
    frame = pd.DataFrame({"x": X[:, 0], "race": group})
    with pytest.raises(TrainingError, match="the column 'race' holds the report"):
        FairClassifier(LEARNER, mechanism=NONE, max_gap=0.1).fit(frame, y, sensitive_features=frame.race)


def test_weights_are_the_inverse_matrix_and_0_for_nonrespondents():
    weights = group_weights(pd.Series([2, np.nan, 1, 2], index=[*"wxyz"]), randomized(np.log(3), ["1", "2"]))
    assert ([*weights.columns], [*weights.index]) == (["1", "2"], [*"wxyz"])
    assert weights.to_numpy() == pytest.approx(np.array([[-0.5, 1.5], [0, 0], [1.5, -0.5], [-0.5, 1.5]]))


@pytest.mark.parametrize("kind", ["unary_encoding", "subset_selection", "product"])
def test_weights_undo_other_mechanisms(rng, kind):
    group, names = rng.choice(4, 40_000, p=(0.4, 0.3, 0.2, 0.1)), [*"abcd"]
    mechanism = {"type": kind, "epsilon": 2, "groups": names}
    if kind == "product":
        mechanism = {"type": kind, "attributes": [{"name": name, "mechanism": PRIVATE} for name in "xz"]}
        reports = NAMES[
            np.column_stack([core.RandomizedResponse(2, 2).sample(one, rng.random) for one in divmod(group, 2)])
        ]
    elif kind == "unary_encoding":
        reports = 1 * (rng.random((len(group), 4)) < np.where(np.eye(4)[group], 0.5, 1 / (1 + np.exp(2))))
    else:
        mechanism["subset_size"] = 1
        reports = [f"{8 >> one:04b}" for one in core.RandomizedResponse(2, 4).sample(group, rng.random)]
    assert group_weights(reports, mechanism).groupby(group).mean().to_numpy() == pytest.approx(np.eye(4), abs=0.07)
