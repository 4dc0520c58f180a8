"""The corrected gaps between true groups, as a constraint for fairlearn's reductions."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from fairlearn.reductions import ClassificationMoment, ErrorRate

from ..core.numerics.arrays import Array
from .errors import TrainingError
from .reports import Reports

# For each rate that is linear in the predictions: the label of the rows that it counts, or None for all.
COUNTED_LABEL = {"selection_rate": None, "true_positive_rate": 1, "false_positive_rate": 0}


class Sample(NamedTuple):
    X: Any
    y: Array
    reports: Reports

    def counted(self, rate: str) -> Array:
        return np.ones(len(self.y)) if COUNTED_LABEL[rate] is None else 1.0 * (self.y == COUNTED_LABEL[rate])

    def averaging(self, rates: Sequence[str]) -> Array:
        """Indexed [rate, group, row]. Times the predictions, it gives each true group's corrected rates."""
        weights = np.array([self.reports.weights(self.counted(rate)).T * self.counted(rate) for rate in rates])
        sizes = weights.sum(axis=-1, keepdims=True)
        if not sizes.min() > 0:
            raise TrainingError("Some group has too few rows to show through the noise. Use more rows, or merge it.")
        return np.asarray(weights / sizes)


class CorrectedGaps(ClassificationMoment):  # type: ignore[misc]
    """For each rate and each ordered pair of groups, `ratio`·R_a − R_b ≤ `gap`.

    The learner is reweighted on the rows that it fits, and judged on others. A flexible learner would otherwise fit
    the noise in the reports, and look fair on its own rows alone (Cotter et al., 2019).
    """

    # GridSearch reads these, and needs them only to make a grid of its own.
    pos_basis = neg_basis = neg_basis_present = default_objective_lambda_vec = None

    def __init__(
        self, fitted: Array, judged: Array, judged_X: Any, bounds: tuple[float, float], on_fit: Callable[[], None]
    ) -> None:
        """`fitted` and `judged` are the two samples' `averaging`."""
        super().__init__()
        self._fitted, self._judged, self._judged_X, self._on_fit = fitted, judged, judged_X, on_fit
        (self._gap, ratio), identity = bounds, np.eye(judged.shape[1])
        first, second = np.nonzero(1 - identity)
        self._contrasts = ratio * identity[first] - identity[second]

    @property
    def index(self) -> pd.Index:
        return pd.RangeIndex(len(self._judged) * len(self._contrasts))

    def load_data(self, X: Any, y: Any, **_: Any) -> None:
        super().load_data(X, pd.Series(y))

    def default_objective(self) -> ErrorRate:
        return ErrorRate()

    def excesses(self, predictions: Array) -> Array:
        """How far beyond its bound each constraint is, from the predictions for the judged rows."""
        return np.asarray((self._judged @ predictions @ self._contrasts.T).ravel() - self._gap)

    def gamma(self, predictor: Callable[[Any], Any]) -> pd.Series:
        return pd.Series(self.excesses(np.asarray(predictor(self._judged_X), float).ravel()), self.index)

    def bound(self) -> pd.Series:
        return pd.Series(0.0, self.index)

    def project_lambda(self, lambda_vec: pd.Series) -> pd.Series:
        return lambda_vec

    def signed_weights(self, lambda_vec: pd.Series) -> pd.Series:
        """What predicting 1 for each row gains in the Lagrangian, on the scale of one error."""
        self._on_fit()
        by_group = lambda_vec.to_numpy(float).reshape(len(self._fitted), -1) @ self._contrasts
        return pd.Series(-self.total_samples * np.tensordot(by_group, self._fitted, 2))
