"""The one writer: each output is written whole or not at all, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..signals import uninterrupted
from .errors import TableError
from .mechanism_files import paths_beside

_STANDARD_INPUT, _STANDARD_OUTPUT, _STANDARD_ERROR = range(3)


@dataclass(frozen=True)
class Output:
    """It is checked when it is made, which is before any work."""

    name: Path
    inputs: Sequence[Path | int]

    def __post_init__(self) -> None:
        if self.name.is_dir() or not (self.is_stream or self.file.parent.is_dir()):
            raise TableError("`out` must name a file in a folder that exists, and {name} does not.", name=self.name)
        for source in self.inputs if self.name.is_file() else ():
            if _is_same(self.name, source) or any(_is_same(folder, source) for folder in self.file.parents):
                raise TableError("`out` would replace {name}, which is the input. Choose another name.", name=self.name)

    @property
    def file(self) -> Path:
        """Where any link leads."""
        return Path(os.path.realpath(self.name))

    @property
    def is_standard_output(self) -> bool:
        return _is_same(self.name, _STANDARD_OUTPUT)

    @property
    def is_stream(self) -> bool:
        """A pipe or a device is written to, and so is a file that a standard stream has been sent to."""
        is_special = self.name.exists() and not self.name.is_file()
        return is_special or self.is_standard_output or _is_same(self.name, _STANDARD_ERROR)

    @property
    def replaces(self) -> bool:
        return self.name.exists() and not self.is_stream


def inputs_of(files: Iterable[str], mechanism: object) -> list[Path | int]:
    """The files, the mechanism files beside them, and any that `mechanism` names."""
    named = [Path(mechanism)] if isinstance(mechanism, str) else []
    read = (
        source for file in files for source in ([_STANDARD_INPUT] if file == "-" else [Path(file), *paths_beside(file)])
    )
    return [*(file for file in named if file.is_file()), *read]


@contextmanager
def writing(*outputs: Output) -> Iterator[list[Path]]:
    """Gives a path to write to for each output. They take the outputs' places together, if the block ends well."""
    with ExitStack() as folders:
        drafts = []
        for output in outputs:
            with uninterrupted(), _naming(output):
                folder = tempfile.TemporaryDirectory(
                    prefix=".privacy-cost-", dir=None if output.is_stream else output.file.parent
                )
                drafts.append(Path(folders.enter_context(folder)) / output.name.name)
        yield drafts
        files = [(draft, output.file) for draft, output in zip(drafts, outputs, strict=True) if not output.is_stream]
        for draft, output in zip(drafts, outputs, strict=True):
            _pour(draft, output) if output.is_stream else _finish(draft, output.file)
        with uninterrupted():
            for draft, file in files:
                os.replace(draft, file)


def _pour(draft: Path, output: Output) -> None:
    # Standard output may be a socket, which can't be opened by its name.
    target = _STANDARD_OUTPUT if output.is_standard_output else output.name
    with draft.open("rb") as content, open(target, "ab", closefd=target is output.name) as stream:
        shutil.copyfileobj(content, stream)


def _finish(draft: Path, file: Path) -> None:
    with draft.open("r+b") as written:  # Some file systems say only now that they are full.
        os.fsync(written.fileno())
    if file.exists():
        with suppress(OSError, AttributeError):  # Not everyone may give a file away, and Windows has no owners.
            os.chown(draft, -1, file.stat().st_gid)
            os.chown(draft, file.stat().st_uid, -1)
        shutil.copymode(file, draft)


@contextmanager
def _naming(output: Output) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TableError("{name} cannot be written: {cause}.", name=output.name, cause=error.strerror) from None


def _is_same(path: Path, other: Path | int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.stat(other))
    except OSError:
        return False
