"""What every learner checks of its rows."""

from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from ..core.numerics.arrays import Array
from .errors import TrainingError
from .features import refuse_the_report
from .reports import GivenMechanism, Reports


def checked_rows(
    X: Any, y: Array, sensitive_features: Any, sample_weight: Any, mechanism: GivenMechanism
) -> tuple[Reports, Array]:
    """The rows' reports, and their sample weights with a mean of 1."""
    if sensitive_features is None:
        raise TrainingError("Give each row's report as `sensitive_features`.")
    check_consistent_length(X, y, sensitive_features)
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != y.shape or not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise TrainingError("`sample_weight` needs a finite number of at least 0 for each row, and not all zero.")
    reports = Reports.read(sensitive_features, mechanism)
    refuse_the_report(X, sensitive_features, reports)
    return reports, weights / weights.mean()
