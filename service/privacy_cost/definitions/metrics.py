"""The metrics' names, and the cells of a confusion matrix that each is a ratio of."""

from typing import Literal, NamedTuple

Metric = Literal[
    "selection_rate",
    "demographic_parity",
    "true_positive_rate",
    "equal_opportunity",
    "false_positive_rate",
    "false_negative_rate",
    "true_negative_rate",
    "precision",
    "negative_predictive_value",
    "false_discovery_rate",
    "false_omission_rate",
    "accuracy",
    "error_rate",
    "equalized_odds",
    "recall",
    "sensitivity",
    "specificity",
    "f1",
]

LOSSES = ("mean_squared_error", "mean_absolute_error")
"""Made from a table's label and prediction, as `moments`."""
AUC = "auc"
"""Made from a table's label and score, as `score_counts`."""
ANY_CLASSES = ("accuracy", "error_rate")

CELLS = ("tp", "fp", "fn", "tn")
SCORE_WEIGHTS = ("positive_weight", "negative_weight", "positive_weight_squares", "negative_weight_squares")
"""The further sums of `score_counts` with sample weights."""
EQUALIZED_ODDS = "equalized_odds"
FPR_SUMS = tuple(f"fpr_sum_{name}" for name in ("g", "h", "gg", "hh", "gh", "hhhh"))
"""For equalized odds in `moments`, the false positive rate's sums. The usual ones are the true positive rate's."""
FPR_COUNTS = ("fpr_events", "fpr_others")
"""The same in `noisy_counts`."""
MAX_MODELS = 200
MODEL_LISTS = ("predicted", "true_positives", "predicted_by_both", "true_positives_of_both")
"""The fields of `model_counts` that have an entry for each model."""


class Rate(NamedTuple):
    """A cell that is listed twice counts twice."""

    events: tuple[str, ...]
    eligible: tuple[str, ...]


RATES = {
    "selection_rate": Rate(("tp", "fp"), CELLS),
    "true_positive_rate": Rate(("tp",), ("tp", "fn")),
    "false_positive_rate": Rate(("fp",), ("fp", "tn")),
    "false_negative_rate": Rate(("fn",), ("tp", "fn")),
    "true_negative_rate": Rate(("tn",), ("fp", "tn")),
    "precision": Rate(("tp",), ("tp", "fp")),
    "negative_predictive_value": Rate(("tn",), ("tn", "fn")),
    "false_discovery_rate": Rate(("fp",), ("tp", "fp")),
    "false_omission_rate": Rate(("fn",), ("tn", "fn")),
    "accuracy": Rate(("tp", "tn"), CELLS),
    "error_rate": Rate(("fp", "fn"), CELLS),
    "f1": Rate(("tp", "tp"), ("tp", "tp", "fp", "fn")),
}

_ALIASES = {
    "demographic_parity": ("selection_rate",),
    "equal_opportunity": ("true_positive_rate",),
    "recall": ("true_positive_rate",),
    "sensitivity": ("true_positive_rate",),
    "specificity": ("true_negative_rate",),
    EQUALIZED_ODDS: ("true_positive_rate", "false_positive_rate"),
}
YES = ("1", "+1", "true", "t", "yes", "y")
NO = ("0", "-0", "false", "f", "no", "n")
"""How a table writes the two classes of an outcome."""


def rate_names(metric: str) -> tuple[str, ...]:
    return _ALIASES.get(metric, (metric,))


def in_words(metric: str | None) -> str:
    return "F1 score" if metric == "f1" else (metric or "rate").replace("_", " ")


def share_no_row(metrics: list[str | None]) -> bool:
    """Whether no row counts in two of them, as with equalized odds."""
    cells = [cell for metric in metrics if metric for cell in set(RATES[metric].eligible)]
    return len(cells) == len(set(cells))
