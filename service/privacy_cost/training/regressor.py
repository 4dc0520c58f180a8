"""Least squares under risk parity ("The Cost of Privacy in Fair Machine Learning", §4), trained on reports.

The mean squared error, and each true group's corrected one, are quadratic forms in the coefficients. So one pass over
the rows gives them all.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.numerics.arrays import Array
from ..core.numerics.constrained import evaluate, minimise_subject_to
from .checks import checked_rows
from .errors import TrainingError, as_training_errors
from .features import is_sparse
from .margin import margin_for
from .reports import GivenMechanism

_MOST_FEATURES = 2000
_CELLS_AT_ONCE = 400_000
_ROUNDS = 6
_SLACK = 1e-6


class Figures(NamedTuple):
    """On the training rows."""

    mean_squared_error: float
    gap: float
    """The largest corrected gap between two groups' mean squared errors."""
    risks: pd.Series
    """Each true group's corrected mean squared error."""


class _Problem(NamedTuple):
    """In coordinates in which the objective is a squared distance. Each matrix M is of (θ, −1)ᵀ M (θ, −1)."""

    objective: Array
    gaps: Array
    """One for each pair of groups."""
    basis: Array
    """From those coordinates to the intercept and the coefficients of the centred features."""


class FairRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model whose true groups' mean squared errors differ by at most a tolerance.

    mechanism: as the API writes it, or the path of a mechanism file.
    max_gap: the tolerance, in squared units of y.
    alpha: a penalty on the squared coefficients, as in `Ridge`.
    confidence: the chance that every pair of groups is truly within the tolerance.
    fit_intercept: whether there is one.

    The fitted model has `coef_` and `intercept_`. It was held to `bound_`, and reached `figures_`.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        *,
        mechanism: GivenMechanism,
        max_gap: float,
        alpha: float = 0,
        confidence: float = 0.95,
        fit_intercept: bool = True,
    ) -> None:
        self.mechanism = mechanism
        self.max_gap = max_gap
        self.alpha = alpha
        self.confidence = confidence
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        """`sensitive_features` has each row's report, or None or NaN for no answer. X must not hold the report."""
        features, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, y_numeric=True, ensure_min_samples=2)
        self._check_options()
        with as_training_errors():
            named = X if hasattr(X, "columns") else features
            reports, weights = checked_rows(named, y, sensitive_features, sample_weight, self.mechanism)
            averaging = reports.averaging(np.ones(len(y)), weights)
        total_weight = len(y) if sample_weight is None else float(np.asarray(sample_weight).sum())
        centres = np.append(features.T @ weights, y @ weights) / len(y) * self.fit_intercept
        averages = np.vstack([weights / len(y), averaging])
        blocks = partial(_blocks, features, y, centres, self.fit_intercept)
        problem = _problem(blocks(), averages, self.alpha / total_weight)

        # The margin depends on the fitted model's losses, and the model on the margin.
        margin = optimism = 0.0
        for attempt in range(_ROUNDS):
            point = _solution(problem, self.max_gap - margin)
            intercept, *slopes = problem.basis @ point
            self.coef_ = np.array(slopes)
            self.intercept_ = float(intercept + centres[-1] - centres[:-1] @ self.coef_)
            self.bound_ = self.max_gap - margin
            losses = (y - features @ self.coef_ - self.intercept_) ** 2
            if attempt == 1:
                optimism = _optimism(problem, point, self.bound_, blocks(), averages, losses)
            room = max(self.max_gap - optimism, self.max_gap / 10)
            needed = optimism + margin_for(room, _standard_errors(losses, averaging), self.confidence, len(y))
            if needed <= margin * (1 + 1e-3):
                break
            margin = needed
        risks = averaging @ losses
        self.groups_ = list(reports.source.groups)
        self.figures_ = Figures(float(losses @ weights / len(y)), float(np.ptp(risks)), pd.Series(risks, self.groups_))
        return self

    def predict(self, X: Any) -> Array:
        """It takes no group."""
        check_is_fitted(self, "figures_")
        features = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        return np.asarray(features @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_options(self) -> None:
        if not 0 < self.max_gap < np.inf:
            raise TrainingError("`max_gap` must be above 0, in squared units of y.")
        if not 0 <= self.alpha < np.inf:
            raise TrainingError("`alpha` must be at least 0.")
        if self.n_features_in_ > _MOST_FEATURES:
            raise TrainingError("X has over {limit:,} features. Select or project them first.", limit=_MOST_FEATURES)


def _problem(blocks: Iterator[tuple[slice, Array]], averages: Array, penalty: float) -> _Problem:
    """`averages` has the rows' weights for everyone, and then for each group."""
    forms: Any = sum(np.array([(block.T * own) @ block for own in averages[:, rows]]) for rows, block in blocks)
    objective, *risks = forms
    size = len(objective)
    slopes = np.arange(1, size - 1)
    objective[slopes, slopes] += penalty
    # Collinear features get the shortest coefficients, as in ordinary least squares.
    scales = np.sqrt(np.diag(objective)[:-1])
    scales = np.where(scales > 0, scales, 1)
    values, vectors = np.linalg.eigh(objective[:-1, :-1] / np.outer(scales, scales))
    kept = values > 1e-12 * values[-1]
    basis = vectors[:, kept] / np.sqrt(values[kept]) / scales[:, None]
    change = np.zeros((size, kept.sum() + 1))
    change[:-1, :-1] = basis
    change[-1, -1] = 1
    first, second = np.triu_indices(len(risks), 1)
    gaps = np.array(risks)[first] - np.array(risks)[second]
    return _Problem(change.T @ objective @ change, change.T @ gaps @ change, basis)


def _blocks(features: Any, y: Array, centres: Array, has_intercept: bool) -> Iterator[tuple[slice, Array]]:
    """Some rows at a time, as (1, x, y) less the centres."""
    step = max(_CELLS_AT_ONCE // len(centres), 1)
    for start in range(0, len(y), step):
        rows = slice(start, start + step)
        dense = features[rows].toarray() if is_sparse(features) else features[rows]
        constant = np.full(len(dense), float(has_intercept))
        yield rows, np.column_stack([constant, dense - centres[:-1], y[rows] - centres[-1]])


def _solution(problem: _Problem, bound: float) -> Array:
    """With one pair on its bound, the optimum is global. With more, it is a local one that starts from there."""
    point = problem.objective[:-1, -1]
    gaps = evaluate(problem.gaps, point)
    if np.abs(gaps).max() <= bound:
        return point
    worst = int(np.abs(gaps).argmax())
    constraint = np.sign(gaps[worst]) * problem.gaps[worst]
    constraint[-1, -1] -= bound
    fit = minimise_subject_to(problem.objective, constraint)
    if fit.solved:
        point = fit.coefficients
    if not _is_within(problem, point, bound):
        point = _local_optimum(problem, point, bound)
    if not _is_within(problem, point, bound):
        raise TrainingError("No linear model was found whose groups' errors are that close. Give a wider `max_gap`.")
    return point


def _is_within(problem: _Problem, point: Array, bound: float) -> bool:
    return bool(np.abs(evaluate(problem.gaps, point)).max() <= bound + _SLACK * problem.objective[-1, -1])


def _local_optimum(problem: _Problem, start: Array, bound: float) -> Array:
    """In units of the outcome's spread, so that the optimiser's tolerances mean the same for any y."""
    unit = np.sqrt(problem.objective[-1, -1])
    target = problem.objective[:-1, -1] / unit
    signed = np.concatenate([problem.gaps, -problem.gaps])
    options: Any = {"maxiter": 300, "ftol": 1e-10}
    constraints: Any = {
        "type": "ineq",
        "fun": lambda point: (bound - evaluate(signed, unit * point)) / unit**2,
        "jac": lambda point: -2 * signed[:, :-1] @ np.append(unit * point, -1) / unit,
    }

    def distance(point: Array) -> tuple[float, Array]:
        return float((point - target) @ (point - target)), 2 * (point - target)

    found = minimize(distance, start / unit, jac=True, method="SLSQP", constraints=constraints, options=options)
    return np.asarray(unit * found.x)


def _optimism(
    problem: _Problem, point: Array, bound: float, blocks: Iterator[tuple[slice, Array]], averages: Array, losses: Array
) -> float:
    """By how much a gap that is held on its bound looks smaller on the training rows than on new ones.

    The fit is weighted least squares, with the weights that the Lagrange multipliers give. So a row's loss, had it
    been left out, is larger by twice its leverage.
    """
    gaps = evaluate(problem.gaps, point)
    active = np.flatnonzero(np.abs(gaps) >= bound - _SLACK * problem.objective[-1, -1])
    if not active.size:
        return 0.0
    gradients = problem.gaps[active, :-1] @ np.append(point, -1)
    multipliers = np.linalg.lstsq(gradients.T, problem.objective[:-1, -1] - point, rcond=None)[0]
    curvature = (problem.objective + np.tensordot(multipliers, problem.gaps[active], 1))[:-1, :-1]
    inverse = problem.basis @ np.linalg.pinv(curvature) @ problem.basis.T
    first, second = np.triu_indices(len(averages) - 1, 1)
    contrasts = averages[1 + first[active]] - averages[1 + second[active]]
    reach = np.concatenate([((block[:, :-1] @ inverse) * block[:, :-1]).sum(axis=1) for _, block in blocks])
    leverages = (averages[0] + multipliers @ contrasts) * reach
    return max(float((np.sign(gaps[active]) * (contrasts @ (2 * leverages * losses))).max()), 0.0)


def _standard_errors(losses: Array, averaging: Array) -> Array:
    """Of each pair's corrected gap: σ̃/√n."""
    influence = averaging * (losses - (averaging @ losses)[:, None])
    covariance = influence @ influence.T
    first, second = np.triu_indices(len(averaging), 1)
    variances = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    return np.asarray(np.sqrt(variances.clip(0)))
