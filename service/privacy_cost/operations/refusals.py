"""The core's errors as refusals, and the net under every computation: no overflow or NaN may become a number."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from pydantic import ValidationError

from ..core.errors import InputError
from ..schemas.common import Notice, People
from ..tables.errors import TableError, settled
from .problems import Refusal

# An answer fails its own validation when a figure in it is not finite.
REFUSED = (Refusal, InputError, ArithmeticError, np.linalg.LinAlgError, ValidationError)


_PLACES = {"sample_size_required": "/sample_size", "not_counts": "/population"}


def strict_arithmetic() -> np.errstate:
    return np.errstate(over="raise", invalid="raise", divide="raise", under="ignore")


@contextmanager
def strict_refusals() -> Iterator[None]:
    """Arithmetic is strict, and whatever is refused is raised as a `Refusal`."""
    try:
        with strict_arithmetic():
            yield
    except REFUSED as error:
        raise as_refusal(error) from None


@contextmanager
def error_location(pointer: str, **by_code: str) -> Iterator[None]:
    """The errors of the core and of the rules on labels point at `pointer`, or at the place given for their code."""
    try:
        yield
    except (InputError, TableError) as error:
        raise Refusal((_PLACES | by_code).get(error.code, pointer), error.code, error.wording) from None


def accepted_stops(request: People, pointer: str, stops: Iterable[Notice]) -> list[Notice]:
    """As warnings. One that the request does not accept is a refusal."""
    found = list(stops)
    if not found:
        return []
    with error_location(pointer):
        return settled(found, request.accept or ())


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error.with_traceback(None)  # Its frames would keep a whole batch's arrays alive.
    if isinstance(error, InputError):
        return Refusal(_PLACES.get(error.code, ""), error.code, error.wording)
    return Refusal(
        "",
        "numeric_range",
        "These numbers are too extreme to compute with in double precision. Rescale the metric, or leave "
        "vanishingly small groups out of the plan.",
    )
