"""The learners and the scorer, in scikit-learn's own hands."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from privacy_cost import core
from privacy_cost.training import FairClassifier, FairRegressor, TrainingError, gap_scorer
from privacy_cost.training.features import refuse_the_report
from privacy_cost.training.reports import Reports
from tests.support import NONE, ask, events, randomized
from tests.training.test_classifier import LEARNER, NAMES, PRIVATE, drawn


class WithReports:
    """The checks give no `sensitive_features`, so the rows are put in two groups by turns."""

    def fit(self, X, y, sample_weight=None):
        rows = 0 if y is None else len(np.asarray(y))
        return super().fit(X, y, sensitive_features=np.arange(rows) % 2, sample_weight=sample_weight)


class Classifier(WithReports, FairClassifier):
    pass


class Regressor(WithReports, FairRegressor):
    pass


def expected_failures(estimator):
    if isinstance(estimator, FairRegressor):
        return {}
    reason = "A weight of 2 is one report that counts twice, and so has a wider margin than two rows."
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        Classifier(LogisticRegression(), mechanism=NONE, max_gap=0.99, confidence=0.5, holdout=0),
        Regressor(mechanism=NONE, max_gap=1e9),
    ],
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=expected_failures(estimator), on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.fixture
def people(rng):
    X, y, group = drawn(rng, 6000)
    return X, y, NAMES[core.RandomizedResponse(2, 2).sample(group, rng.random)]


def fair(learner=LEARNER, **options):
    return FairClassifier(learner, **{"mechanism": PRIVATE, "max_gap": 0.1, "random_state": 0} | options)


def test_a_row_gets_the_same_answer_in_any_batch_and_form(people):
    X, y, reports = people
    X = X.round(1)
    model = fair(holdout=0).fit(X, y, sensitive_features=reports)
    answers = model.predict(X)
    undecided = np.flatnonzero(model.predict_proba(X).min(axis=1) > 0)
    assert 0 < answers[undecided].mean() < 1
    assert [model.predict(X[[row]].tolist())[0] for row in undecided[:20]] == answers[undecided[:20]].tolist()
    for form in (sparse.csr_array(X), pd.DataFrame(X), X.astype(object)):
        assert (pickle.loads(pickle.dumps(model)).predict(form) == answers).all()
    assert model.figures_.accuracy == pytest.approx(np.mean(answers == y))
    with config_context(enable_metadata_routing=True):
        assert model.figures_.gap == pytest.approx(-gap_scorer(PRIVATE)(model, X, y, sensitive_features=reports))


def test_a_pipeline_is_a_learner_with_no_further_keyword(people):
    X, y, reports = people
    frame = pd.DataFrame(X, columns=[*"uvw"]).assign(w=np.where(X[:, 2] > 0, "high", "low"))
    learner = make_pipeline(make_column_transformer((OneHotEncoder(), ["w"]), remainder="passthrough"), LEARNER)
    model = fair(learner).fit(frame, y, sensitive_features=reports, sample_weight=1 + (X[:, 1] > 0))
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (3, [*"uvw"])
    assert (model.predict(frame[::-1])[::-1] == model.predict(frame)).all()
    assert model.score(frame, y) > 0.65


def test_it_is_never_less_accurate_than_a_constant(people, rng):
    X, _, reports = people
    y = X[:, 0] + 3 * rng.normal(size=len(X)) > -5
    model = fair().fit(X, y, sensitive_features=reports)
    assert model.score(X, y) >= y.mean()


@pytest.mark.parametrize(
    "encode", [lambda is_b: is_b, lambda is_b: 3 - 2.5 * is_b, lambda is_b: np.where(is_b, "x", "y")]
)
@pytest.mark.parametrize("estimator", [fair(), FairRegressor(mechanism=PRIVATE, max_gap=1)])
def test_a_feature_that_holds_the_report_is_refused(people, encode, estimator):
    X, y, reports = people
    frame = pd.DataFrame(X, columns=[*"uvw"]).assign(code=encode(reports == "b"))
    encoding = make_column_transformer((OneHotEncoder(), ["code"]), remainder=StandardScaler())
    pipeline = make_pipeline(encoding, estimator)
    with pytest.raises(TrainingError, match=r"column 0 \(from 0\) holds the report"):
        pipeline.fit(frame, y, **{f"{pipeline.steps[-1][0]}__sensitive_features": reports})
    with pytest.raises(TrainingError, match="the column 'code' holds the report"):
        refuse_the_report(frame, reports, Reports.read(reports, PRIVATE))
    with pytest.raises(TrainingError, match="holds the report"):
        estimator.fit(sparse.csr_array(encoding.fit_transform(frame)), y, sensitive_features=reports)


@pytest.mark.parametrize("epsilon", [0.5, 3])
def test_a_feature_that_predicts_the_true_group_perfectly_is_not(rng, epsilon):
    refusals = 0
    for _ in range(100):
        group = rng.choice(3, 2000, p=[0.5, 0.3, 0.2])
        reports = core.RandomizedResponse(epsilon, 3).sample(group, rng.random)
        X = np.column_stack([group, group == 1, group + rng.normal(0, 0.1, 2000)])
        try:
            refuse_the_report(X, reports, Reports.read(reports, randomized(epsilon, ["0", "1", "2"])))
        except TrainingError:
            refusals += 1
    assert refusals == 0


def test_the_scorer_is_minus_the_audits_gap(people):
    X, y, reports = people
    model = clone(LEARNER).fit(X, y)
    counts = {name: (model.predict(X)[(reports == name) & (y == 1)].sum(), y[reports == name].sum()) for name in NAMES}
    (gap,) = ask("audit", mechanism=PRIVATE, population=events(counts))["gaps"]
    with config_context(enable_metadata_routing=True):
        score = gap_scorer(PRIVATE, "equal_opportunity")(model, X, y, sensitive_features=reports)
    assert score == pytest.approx(-abs(gap["estimate"]))
    with pytest.raises(TrainingError, match="metadata routing"):
        gap_scorer(PRIVATE)(model, X, y)


def test_a_seeded_search_repeats_exactly(people):
    X, y, reports = people

    def scores():
        search = GridSearchCV(fair(), {"max_gap": [0.15, 0.4]}, scoring=gap_scorer(PRIVATE), cv=2, error_score="raise")
        with config_context(enable_metadata_routing=True):
            return search.fit(X, y, sensitive_features=reports).cv_results_["mean_test_score"].tolist()

    first = scores()
    assert (first, first[0] > first[1]) == (scores(), True)
