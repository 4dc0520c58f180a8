"""The error of this package."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..definitions.errors import PrivacyCostError
from ..operations.problems import Refusal


class TrainingError(PrivacyCostError, ValueError):
    """A fit was refused. With too few rows, `rows_needed` says about how many would do."""

    rows_needed: int | None = None


@contextmanager
def as_training_errors() -> Iterator[None]:
    try:
        yield
    except TrainingError:
        raise
    except Refusal as refusal:
        raise TrainingError("{detail}", detail=refusal.problem()["detail"]) from None
    except PrivacyCostError as error:
        raise TrainingError(error.wording) from None
