"""The net under every computation: no overflow or NaN may become a number in an answer."""

import numpy as np

from ..core.errors import InputError
from .problems import Refusal

REFUSED = (Refusal, InputError, ArithmeticError, np.linalg.LinAlgError)


def strict_arithmetic() -> np.errstate:
    return np.errstate(over="raise", invalid="raise", divide="raise", under="ignore")


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InputError):
        return Refusal("", error.code, error.message)
    return Refusal(
        "",
        "numeric_range",
        "These numbers are too extreme to compute with in double precision. Rescale the metric, or merge "
        "vanishingly small groups.",
    )
