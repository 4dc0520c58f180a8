"""Least squares under risk parity."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

from privacy_cost import core
from privacy_cost.training import FairRegressor, TrainingError
from tests.support import NONE, randomized

NAMES = np.array(["a", "b", "c"])
SLOPES = np.array([[1, 0.5, 0], [1, -0.3, 0.4], [0.4, 0.5, 0.6]])


def drawn(rng, rows, groups=2):
    shares = np.array([0.65, 0.35, 0.25])[:groups]
    group = rng.choice(groups, rows, p=shares / shares.sum())
    X = rng.normal(size=(rows, 3))
    return X, 3 + (X * SLOPES[group]).sum(axis=1) + rng.normal(0, 0.5, rows), group


def true_gap(model, groups):
    """The features are standard normal in every group."""
    return np.ptp(((SLOPES[:groups] - model.coef_) ** 2).sum(axis=1))


@pytest.mark.parametrize("groups", [2, 3])
def test_the_true_gap_is_within_the_tolerance_as_often_as_promised(rng, groups):
    gaps = []
    for _ in range(60):
        X, y, group = drawn(rng, 8000, groups)
        reports = NAMES[core.RandomizedResponse(2.5, groups).sample(group, rng.random)].astype(object)
        reports[::10] = None
        model = FairRegressor(mechanism=randomized(2.5, list(NAMES[:groups])), max_gap=0.12)
        gaps.append(true_gap(model.fit(X, y, sensitive_features=reports), groups))
    assert np.mean(np.array(gaps) <= 0.12) >= 0.9
    assert np.mean(gaps) > 0.04


@pytest.mark.parametrize("groups", [2, 3])
def test_it_is_the_optimum_that_a_general_solver_finds(rng, groups):
    X, y, group = drawn(rng, 3000, groups)
    model = FairRegressor(mechanism=NONE, max_gap=0.15).fit(X, y, sensitive_features=group)

    def losses(theta):
        return (y - theta[0] - X @ theta[1:]) ** 2

    def room(theta):
        risks = np.bincount(group, losses(theta)) / np.bincount(group)
        return model.bound_ - np.subtract.outer(risks, risks).ravel()

    found = minimize(
        lambda theta: losses(theta).mean(), np.ones(4), constraints={"type": "ineq", "fun": room}, tol=1e-12
    )
    assert [model.intercept_, *model.coef_] == pytest.approx(found.x, abs=1e-4)
    assert model.figures_.gap == pytest.approx(model.bound_, abs=1e-5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, np.ndarray.tolist])
def test_with_a_wide_tolerance_it_is_ridge_regression(rng, container):
    X, y, group = drawn(rng, 500)
    X = np.column_stack([X + 1000, X[:, 0] > 0, X[:, 0] <= 0])
    weights = rng.uniform(0.5, 3, 500)
    model = FairRegressor(mechanism=NONE, max_gap=50, alpha=20)
    model.fit(container(X), y, sensitive_features=group, sample_weight=weights)
    assert model.predict(container(X)) == pytest.approx(Ridge(20).fit(X, y, weights).predict(X))


def test_too_few_rows_are_refused_with_a_number_that_will_do(rng):
    def fitted(rows):
        X, y, group = drawn(rng, rows)
        return FairRegressor(mechanism=NONE, max_gap=0.04).fit(X, y, sensitive_features=group)

    with pytest.raises(TrainingError, match="1,000 rows are too few") as refused:
        fitted(1000)
    assert 0 <= fitted(int(1.4 * refused.value.rows_needed)).bound_ < 0.02
