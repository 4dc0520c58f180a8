"""A scikit-learn classifier that is fair across true groups, and is trained on their reports."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import train_test_split
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from .. import core
from ..core.numerics.arrays import Array, divide
from ..core.planning.training import TrainingPlan
from ..definitions.metrics import rate_names
from .constraints import COUNTED_LABEL, CorrectedGaps, Sample
from .errors import TrainingError, as_training_errors
from .margin import bound_for, expected_people
from .progress import Progress
from .reductions import reduced
from .reports import GivenMechanism, Reports

# The optimiser meets a constraint only to within about this.
_SLACK = 1e-3


class Figures(NamedTuple):
    """On the rows that judged the constraint. Those also chose the model, so confirm it on fresh ones."""

    accuracy: float
    gap: float
    """The largest corrected gap, over all pairs and rates."""
    ratio: float
    """The smallest corrected ratio."""
    within_bound: bool
    rates: pd.DataFrame
    """Each true group's corrected rates."""


class FairClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier whose true gaps are within a tolerance, by fairlearn's ExponentiatedGradient.

    estimator: any classifier whose `fit` takes sample weights.
    mechanism: as the API writes it, or the path of a mechanism file.
    metric: selection_rate, true_positive_rate, false_positive_rate or equalized_odds.
    max_gap, min_ratio: the tolerance. Give one.
    confidence: the one-sided chance that a pair of groups is truly within it.
    audit_size, power: to also pass a later audit of so many fresh rows, with this chance.
    holdout: the share of the rows that judge the constraint, and that the learner does not fit. With 0 all rows do
        both, which is safe only for a learner that is too simple to fit the noise, such as logistic regression.
    max_iter: the most rounds of the optimiser.
    sample_weight_name: the keyword of `estimator.fit` for sample weights, such as "model__sample_weight".
    progress: whether a long fit prints a line every few seconds.
    random_state: for the choice of the holdout. `predict` takes its own.

    The fitted model is a random mixture of `predictors_`, with the chances `weights_`. It was held to `bound_`, and
    reached `figures_`. `best_predictor_` is a copy that always uses one predictor, and has
    `figures_` of its own: the most accurate within the bound, or else the nearest to it.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        mechanism: GivenMechanism,
        metric: str = "selection_rate",
        max_gap: float | None = None,
        min_ratio: float | None = None,
        confidence: float = 0.95,
        audit_size: int | None = None,
        power: float = 0.8,
        holdout: float = 1 / 3,
        max_iter: int = 50,
        sample_weight_name: str = "sample_weight",
        progress: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.mechanism = mechanism
        self.metric = metric
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.confidence = confidence
        self.audit_size = audit_size
        self.power = power
        self.holdout = holdout
        self.max_iter = max_iter
        self.sample_weight_name = sample_weight_name
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any) -> Self:
        """`sensitive_features` has each row's report, or None or NaN for no answer. X must not hold the report."""
        with as_training_errors():
            rates, tolerance = self._checked_options()
            classes, labels = _encoded(y)
            check_consistent_length(X, labels, sensitive_features)
            _check_blind(X, sensitive_features)
            reports = Reports.read(sensitive_features, self.mechanism)
            fitted, judged = self._split(Sample(X, labels, reports))
            # The variance of a gap depends on how often the model predicts 1, which a plain fit tells well enough.
            plain = clone(self.estimator, safe=False).fit(fitted.X, fitted.y)
            people = expected_people(Sample(X, labels, reports), rates, _predictions(plain, X))
            plan = TrainingPlan(
                reports.source.mechanism, people, tolerance, self.confidence, self.audit_size, self.power
            )
            bound, averaging = bound_for(plan, len(judged.y), len(labels)), judged.averaging(rates)
            bounds = (bound, 1.0) if self.min_ratio is None else (0.0, bound)
            constraint = CorrectedGaps(fitted.averaging(rates), averaging, judged.X, bounds, Progress(self.progress))
        predictors, weights = reduced(self.estimator, constraint, fitted, self.max_iter, self.sample_weight_name)
        each = np.array([_predictions(one, judged.X) for one in predictors])

        def figures(chances: Array) -> Figures:
            table = pd.DataFrame((averaging @ chances).T, list(reports.source.groups), list(rates))
            return _figures(table, 1 - np.abs(chances - judged.y).mean(), constraint.excesses(chances).max())

        if not (reached := figures(weights @ each)).within_bound:
            raise TrainingError("The optimiser did not reach the bound. Raise `max_iter`, or try another estimator.")
        best = min(
            range(len(each)),
            key=lambda at: (max(constraint.excesses(each[at]).max(), _SLACK), np.abs(each[at] - judged.y).mean()),
        )
        self.classes_, self.groups_, self.bound_ = classes, list(reports.source.groups), bound
        self.predictors_ = [one for one, weight in zip(predictors, weights, strict=True) if weight > 0]
        self.weights_, self.figures_ = weights[weights > 0] / weights.sum(), reached
        self.best_predictor_ = self._with_only(predictors[best], figures(each[best]))
        return self

    def predict_proba(self, X: Any) -> Array:
        """The chance that the mixture predicts each class. It is not a calibrated probability of the label."""
        check_is_fitted(self)
        chances = (self.weights_ @ np.array([_predictions(one, X) for one in self.predictors_])).clip(0, 1)
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any, random_state: int | np.random.RandomState | None = None) -> Array:
        """It takes no group. Each row's predictor is drawn at random.

        A whole number as the seed gives the same draws in every call, so leave it out when rows come one at a time.
        """
        chances = self.predict_proba(X)[:, 1]
        draws = check_random_state(random_state).uniform(size=len(chances))
        return np.asarray(self.classes_[1 * (draws < chances)])

    def _checked_options(self) -> tuple[Sequence[str], core.Tolerance]:
        if not {*(rates := rate_names(self.metric))} <= COUNTED_LABEL.keys():
            known = ", ".join(COUNTED_LABEL)
            raise TrainingError("`metric` must be one of {known} and equalized_odds.", known=known)
        if not 0 <= self.holdout < 1:
            raise TrainingError("`holdout` is a share of the rows, from 0 to under 1.")
        if not self.max_iter >= 1:
            raise TrainingError("`max_iter` must be at least 1.")
        if self.audit_size is not None and not self.audit_size >= 1:
            raise TrainingError("`audit_size` is a number of rows.")
        return rates, core.Tolerance(self.max_gap, self.min_ratio)

    def _split(self, sample: Sample) -> tuple[Sample, Sample]:
        """The rows that the learner fits, and those that judge it."""
        if not self.holdout:
            return sample, sample
        fitted_X, judged_X, fitted, judged = train_test_split(
            sample.X, np.arange(len(sample.y)), test_size=self.holdout, random_state=self.random_state
        )
        return (
            Sample(fitted_X, sample.y[fitted], sample.reports.take(fitted)),
            Sample(judged_X, sample.y[judged], sample.reports.take(judged)),
        )

    def _with_only(self, predictor: Any, figures: Figures) -> Self:
        single = copy.copy(self)
        single.__dict__.pop("best_predictor_", None)
        single.predictors_, single.weights_, single.figures_ = [predictor], np.ones(1), figures
        return single


def _check_blind(X: Any, reports: Any) -> None:
    names = getattr(reports, "columns", [getattr(reports, "name", None)])
    if read := [name for name in names if isinstance(name, str) and name in getattr(X, "columns", ())]:
        raise TrainingError(
            "X has the column {name!r}. A model that reads the report can look fair and be far from it, so drop it.",
            name=read[0],
        )


def _encoded(y: Any) -> tuple[Array, Array]:
    """As elsewhere in scikit-learn, the positive class is the one that sorts last."""
    if pd.isna(y := column_or_1d(y)).any() or len(classes := np.unique(y)) != 2:
        raise TrainingError("y must have exactly two classes, and no missing value.")
    return classes, 1 * (y == classes[1])


def _predictions(predictor: Any, X: Any) -> Array:
    return np.asarray(predictor.predict(X), float).ravel()


def _figures(rates: pd.DataFrame, accuracy: float, excess: float) -> Figures:
    lowest, highest = rates.min().to_numpy(), rates.max().to_numpy()
    gap, ratio = (highest - lowest).max(), divide(lowest.clip(0), highest, 1.0).min()
    return Figures(float(accuracy), float(gap), float(ratio), bool(excess <= _SLACK), rates)
