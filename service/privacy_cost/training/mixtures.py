"""The most accurate mixture of a learner's predictors whose corrected gaps are within a bound.

Any prices on the constraints turn the problem into weighted classification (Agarwal and others, 2018). The prices here
are the duals of a linear programme over the predictors so far, which is column generation.
"""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linprog
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..core.numerics.arrays import Array
from .reports import Reports

COUNTED_LABEL = {"selection_rate": None, "true_positive_rate": 1, "false_positive_rate": 0}
"""For each rate that is linear in the predictions: the label of the rows that it counts, or None for all."""
# A learner only approximates the best response, so where one brings no gain, the prices are tried at other scales.
_PRICE_SCALES = (1, 0.6, 1.5, 0.3)
_LEAST_GAIN = 1e-4
_HALVINGS = 6
_QUIET_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Sample:
    X: Any
    y: Array
    weights: Array
    reports: Reports
    rates: Sequence[str]

    def take(self, rows: Array) -> "Sample":
        X = _safe_indexing(self.X, rows)
        return Sample(X, self.y[rows], self.weights[rows], self.reports.take(rows), self.rates)

    def counted(self, rate: str) -> Array:
        label = COUNTED_LABEL[rate]
        return np.ones(len(self.y)) if label is None else 1.0 * (self.y == label)

    @cached_property
    def averaging(self) -> Array:
        """Indexed [rate, group, row]. Times the predictions, it gives each true group's corrected rates."""
        return np.array([self.reports.averaging(self.counted(rate), self.weights) for rate in self.rates])

    def errors(self, predictions: Array) -> Array:
        return np.asarray(np.abs(predictions - self.y) @ self.weights / self.weights.sum())


class Bound(NamedTuple):
    """For each rate and each ordered pair of groups, `ratio`·R_a − R_b ≤ `gap`."""

    gap: float
    ratio: float

    def contrasts(self, groups: int) -> Array:
        identity = np.eye(groups)
        first, second = np.nonzero(1 - identity)
        return np.asarray(self.ratio * identity[first] - identity[second])

    def excesses(self, sample: Sample, predictions: Array) -> Array:
        rates = sample.averaging @ predictions
        return np.asarray((rates @ self.contrasts(rates.shape[-1]).T).ravel() - self.gap)


class Constant(NamedTuple):
    """It is always fair."""

    label: int

    def predict(self, X: Any) -> Array:
        return np.full(X.shape[0] if hasattr(X, "shape") else len(X), self.label)


class Learner:
    def __init__(self, estimator: Any, weight_name: str, shows_progress: bool) -> None:
        self._estimator = estimator
        self._weight_name = _routed(estimator, weight_name)
        self._shows_progress = shows_progress
        self._fits = 0
        self._start = self._last_shown = time.monotonic()

    def fit(self, X: Any, gains: Array) -> Any:
        """`gains` has what each row gains if it is predicted 1."""
        labels = 1 * (gains > 0)
        if len(np.unique(labels[gains != 0])) < 2:
            return Constant(int(labels.max()))
        self._show_progress()
        weights = np.abs(gains) / np.abs(gains).mean()
        with config_context(enable_metadata_routing=False):
            return clone(self._estimator, safe=False).fit(X, labels, **{self._weight_name: weights})

    def _show_progress(self) -> None:
        self._fits += 1
        now = time.monotonic()
        if self._shows_progress and now - self._last_shown >= _QUIET_SECONDS:
            print(f"FairClassifier: fit {self._fits} of the learner, after {now - self._start:.0f} s.", file=sys.stderr)
            self._last_shown = now


def _routed(estimator: Any, keyword: str) -> str:
    """A pipeline's sample weights go to its last step."""
    if not isinstance(estimator, Pipeline) or "__" in keyword:
        return keyword
    name, last = estimator.steps[-1]
    return f"{name}__{_routed(last, keyword)}"


def predictions_of(predictor: Any, X: Any) -> Array:
    return np.asarray(predictor.predict(X), float).ravel()


class Mixture(NamedTuple):
    weights: Array
    error: float
    prices: Array


def best_mixture(predictions: Sequence[Array], judged: Sample, bound: Bound) -> Mixture:
    """Among the predictors are the constants, so there always is one."""
    excesses = np.column_stack([bound.excesses(judged, own) for own in predictions])
    solution = linprog(
        judged.errors(np.array(predictions)),
        A_ub=excesses,
        b_ub=np.zeros(len(excesses)),
        A_eq=np.ones((1, len(predictions))),
        b_eq=[1],
    )
    weights = np.asarray(solution.x).clip(0)
    return Mixture(weights / weights.sum(), float(solution.fun or 0), -np.asarray(solution.ineqlin.marginals))


class Search:
    """The predictors so far, of which the first two are the constants, with their predictions for the judged rows.

    The learner is reweighted on the rows that it fits, and judged on others. A flexible learner would otherwise fit
    the noise in the reports, and look fair on its own rows alone (Cotter and others, 2019).
    """

    def __init__(self, learner: Learner, fitted: Sample, judged: Sample) -> None:
        self._learner = learner
        self._fitted = fitted
        self._judged = judged
        self._accuracy_gains = (2 * fitted.y - 1) * fitted.weights / fitted.weights.sum()
        self.predictors: list[Any] = []
        self.predictions: list[Array] = []
        for predictor in (Constant(0), Constant(1), learner.fit(fitted.X, self._accuracy_gains)):
            self._add(predictor)

    def improve_mixture(self, bound: Bound, most_fits: int) -> None:
        mixture = best_mixture(self.predictions, self._judged, bound)
        failures = 0
        for _ in range(most_fits - 1):
            if failures == len(_PRICE_SCALES) or mixture.prices.max() < 1e-9:
                return
            self._respond(_PRICE_SCALES[failures] * mixture.prices, bound)
            earlier = mixture
            mixture = best_mixture(self.predictions, self._judged, bound)
            failures = 0 if mixture.error < earlier.error - _LEAST_GAIN else failures + 1

    def approach_bound(self, prices: Array, bound: Bound) -> None:
        """A mixture's members may lie far on either side of the bound, so a single predictor is sought between."""
        low = 0.0
        high = 2.0
        for _ in range(_HALVINGS if prices.max() > 1e-9 else 0):
            scale = (low + high) / 2
            self._respond(scale * prices, bound)
            if bound.excesses(self._judged, self.predictions[-1]) @ prices > 0:
                low = scale
            else:
                high = scale

    def _respond(self, prices: Array, bound: Bound) -> None:
        averaging = self._fitted.averaging
        by_group = prices.reshape(len(averaging), -1) @ bound.contrasts(averaging.shape[1])
        self._add(self._learner.fit(self._fitted.X, self._accuracy_gains - np.tensordot(by_group, averaging, 2)))

    def _add(self, predictor: Any) -> None:
        self.predictors.append(predictor)
        self.predictions.append(predictions_of(predictor, self._judged.X))
