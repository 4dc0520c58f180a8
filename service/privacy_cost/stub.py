"""`python -m privacy_cost.stub` prints `__init__.pyi`, which shows the one-call functions to editors and mypy."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

import privacy_cost

from . import one_call

_HEAD = """\
# Written by `make stub` from frontend/options.py.

from collections.abc import Hashable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal

from pydantic import BaseModel

from . import schemas
from .definitions.errors import PrivacyCostError as PrivacyCostError
from .frontend.errors import QuestionError as QuestionError

__version__: str
"""


def stub() -> str:
    names = privacy_cost.__all__
    functions = [getattr(one_call, name) for name in names if name.islower()]
    listed = "".join(f'    "{name}",\n' for name in names)
    return "\n".join([f"{_HEAD}__all__ = [\n{listed}]\n", *map(_definition, functions)])


def _definition(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    data, *keywords = signature.parameters.values()
    listed = [f"{data.name}: Any", "/", "*", *(f"{one.name}: {one.annotation} = None" for one in keywords)]
    kind = signature.return_annotation
    result = {dict: "dict[str, Any]", str: "str"}.get(kind, f"schemas.{kind.__name__}")
    summary = (function.__doc__ or "").partition("\n")[0]
    arguments = textwrap.indent(",\n".join(listed).replace("'", '"'), "    ")
    return f'def {function.__name__}(\n{arguments},\n) -> {result}:\n    """{summary}"""\n'


if __name__ == "__main__":
    print(stub(), end="")
