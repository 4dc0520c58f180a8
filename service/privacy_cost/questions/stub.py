"""`python -m privacy_cost.questions.stub` prints `__init__.pyi`, which shows the functions to editors and mypy."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

import privacy_cost

from . import functions

_HEAD = """\
# Written by `make stub` from the options of each question.

from collections.abc import Hashable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal

from pydantic import BaseModel

from . import schemas
from .definitions.errors import PrivacyCostError as PrivacyCostError
from .definitions.errors import QuestionError as QuestionError
from .questions.functions import run as run

__version__: str
"""


def stub() -> str:
    names = privacy_cost.__all__
    definitions = [_definition(getattr(functions, name)) for name in names if name.islower() and name != "run"]
    listed = "".join(f'    "{name}",\n' for name in names)
    return "\n".join([f"{_HEAD}__all__ = [\n{listed}]\n", *definitions])


def _definition(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    data, *keywords = signature.parameters.values()
    listed = [f"{data.name}: Any", "/", "*", *(f"{keyword.name}: {keyword.annotation} = None" for keyword in keywords)]
    kind = signature.return_annotation
    result = {dict: "dict[str, Any]", str: "str"}.get(kind, f"schemas.{kind.__name__}")
    summary = (function.__doc__ or "").partition("\n")[0]
    arguments = textwrap.indent(",\n".join(listed).replace("'", '"'), "    ")
    return f'def {function.__name__}(\n{arguments},\n) -> {result}:\n    """{summary}"""\n'


if __name__ == "__main__":
    print(stub(), end="")
