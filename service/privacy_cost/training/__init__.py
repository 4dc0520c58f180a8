"""Training fair classifiers on privatized attributes. It needs the extra `fairlearn`."""

from ..tables.errors import optional_module

optional_module("fairlearn", "fairlearn")

from .classifier import FairClassifier  # noqa: E402
from .errors import TrainingError  # noqa: E402
from .reports import group_weights  # noqa: E402

__all__ = ["FairClassifier", "TrainingError", "group_weights"]
