"""A scorer of fairness, for scikit-learn's model selection."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.metrics import make_scorer

from ..core.numerics.arrays import Array
from ..definitions.metrics import LOSSES, RATES, rate_names
from .errors import TrainingError, as_training_errors
from .reports import GivenMechanism, Reports

_CELLS = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


def gap_scorer(mechanism: GivenMechanism, metric: str = "selection_rate") -> Any:
    """Minus the largest corrected gap between two true groups, so that higher is fairer.

    It gets `sensitive_features` by metadata routing: call `sklearn.set_config(enable_metadata_routing=True)`.
    `metric` is any rate that an audit takes, or mean_squared_error or mean_absolute_error.
    """
    if metric not in LOSSES and not RATES.keys() >= set(rate_names(metric)):
        raise TrainingError("`metric` must be one of {known}.", known=", ".join([*RATES, "equalized_odds", *LOSSES]))
    scorer = make_scorer(largest_gap, greater_is_better=False, mechanism=mechanism, metric=metric)
    with config_context(enable_metadata_routing=True):
        return scorer.set_score_request(sensitive_features=True)


def largest_gap(
    y_true: Any,
    y_pred: Any,
    *,
    mechanism: GivenMechanism,
    metric: str,
    sensitive_features: Any = None,
    sample_weight: Any = None,
) -> float:
    if sensitive_features is None:
        raise TrainingError(
            "This scorer needs each row's report. Enable scikit-learn's metadata routing, and pass"
            " `sensitive_features`."
        )
    truth = np.ravel(y_true)
    weights = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight, float)
    with as_training_errors():
        reports = Reports.read(sensitive_features, mechanism)
        terms = _terms(metric, truth, np.ravel(y_pred))
        return max(float(np.ptp(reports.averaging(1.0 * (h > 0), weights * h) @ values)) for values, h in terms)


def _terms(metric: str, truth: Array, predictions: Array) -> Iterator[tuple[Array, Array]]:
    """For each rate, every row's value and how many times the rate counts it."""
    if metric in LOSSES:
        errors = np.abs(predictions - truth)
        yield errors**2 if metric == "mean_squared_error" else errors, np.ones(len(truth))
        return
    classes = np.unique(np.concatenate([truth, predictions]))
    if len(classes) > 2:
        raise TrainingError("A rate needs two classes. For a regressor, give `metric=mean_squared_error`.")
    cells = {
        name: ((truth == classes[-1]) == label) & ((predictions == classes[-1]) == prediction)
        for name, (label, prediction) in _CELLS.items()
    }
    for rate in rate_names(metric):
        events, counted = (np.sum([cells[name] for name in names], axis=0) for names in RATES[rate])
        yield 1.0 * (events > 0), counted
