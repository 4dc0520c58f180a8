"""How the command ends when it has no answer: quietly for a signal or a closed pipe, and otherwise with the cause."""

import errno
import io
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress

from ..definitions.errors import PrivacyCostError
from ..definitions.names import printable
from ..signals import ending_on_signals
from .spelling import FLAGS

NO_ANSWER = 2
_BY_SIGNAL = 128
_CLOSED_PIPE = 141
_NO_ROOM = {
    errno.ENOSPC: "The disk is full",
    errno.EDQUOT: "The disk quota is full",
    errno.EFBIG: "The disk takes no larger file",
}


def status_of(command: Callable[[], int], handles_signals: bool) -> int:
    """The server `handles_signals` itself, and finishes its requests first."""
    signals: list[int] = []
    try:
        with nullcontext(signals) if handles_signals else ending_on_signals(_interrupt_queries) as signals:
            status = command()
            sys.stdout.flush()
            return status
    # A library may turn a signal into an error of its own. And Python's own status for a crash is 1, which a pipeline
    # would read as a verdict.
    except (Exception, KeyboardInterrupt) as error:
        _drop_unwritable_output()
        if signals or isinstance(error, KeyboardInterrupt):
            return _BY_SIGNAL + next(iter(signals), 2)
        if isinstance(error, BrokenPipeError):
            return _CLOSED_PIPE
        with suppress(OSError):
            _explain(error)
        return NO_ANSWER


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def _explain(error: Exception) -> None:
    # DuckDB and Arrow pass on the system's words, and not its number.
    full = [
        words for number, words in _NO_ROOM.items() for cause in _causes(error) if os.strerror(number) in str(cause)
    ]
    if full:
        say(
            f"privacy-cost: {full[0]}, so no file was written or replaced. Make room there, or in the temporary folder."
        )
    elif isinstance(error, PrivacyCostError):
        say(*f"privacy-cost: {error.wording.render(FLAGS)}".split("\n"))
    elif isinstance(error, ImportError | OSError):
        say(f"privacy-cost: {error}")
    else:
        traceback.print_exception(error)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _drop_unwritable_output() -> None:
    """Python flushes again on exit, and would complain of the same pipe or disk."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(io.UnsupportedOperation):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _interrupt_queries() -> None:
    """There is none until that module has been imported, and importing it here would slow the start."""
    interrupt = getattr(sys.modules.get("privacy_cost.tables.engine"), "interrupt_queries", None)
    if interrupt is not None:
        interrupt()
