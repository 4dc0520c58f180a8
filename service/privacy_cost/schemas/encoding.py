"""A request as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

_CANONICAL = json.JSONEncoder(sort_keys=True, ensure_ascii=False, separators=(",", ":"), check_circular=False)


def encoded(request: BaseModel | Mapping[str, Any]) -> str:
    """NaN is an error here: written as null, it would silently select a default."""
    return json.dumps(request, allow_nan=False, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def canonical(request: BaseModel) -> str:
    """The one spelling of a validated request."""
    return _CANONICAL.encode(request.model_dump(exclude_none=True))
