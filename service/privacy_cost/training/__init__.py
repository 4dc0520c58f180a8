"""scikit-learn estimators that are fair across true groups, and are trained on their reports."""

from ..tables.errors import optional_module

optional_module("sklearn", "fairlearn")
optional_module("pandas", "fairlearn")

from .classifier import FairClassifier  # noqa: E402
from .errors import TrainingError  # noqa: E402
from .regressor import FairRegressor  # noqa: E402
from .reports import group_weights  # noqa: E402
from .scoring import gap_scorer  # noqa: E402

__all__ = ["FairClassifier", "FairRegressor", "TrainingError", "gap_scorer", "group_weights"]
