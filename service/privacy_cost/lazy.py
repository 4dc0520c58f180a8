"""Names that a package exports without importing them until they are used."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def exported(package: str, name: str, homes: Mapping[str, str]) -> Any:
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return getattr(import_module(f"{package}.{homes[name]}"), name)
