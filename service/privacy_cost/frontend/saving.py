"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import QuestionError


@contextmanager
def replacing(name: str | Path, *inputs: str | Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the file's place only if the block ends well. It is never an input."""
    target = Path(name)
    if target.exists() and any(Path(one).exists() and target.samefile(one) for one in inputs):
        raise QuestionError("`out` is {name}, which is the input. Choose another name.", name=name)
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise QuestionError("`out` must name a file in a folder that exists, and {name} does not.", name=name)
    with tempfile.TemporaryDirectory(prefix=".privacy-cost-", dir=target.parent) as folder:
        yield Path(folder) / target.name
        os.replace(Path(folder) / target.name, target)
