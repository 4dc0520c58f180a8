"""The entry point. Each command imports only what it needs, since pool workers load this module too."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from ..definitions.errors import QuestionError
from ..startup import tune_startup
from .endings import status_of
from .parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # An old Windows console has no ε.
    # The matrices are small: threads would only cost memory and start-up time, and fight the other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = sys.argv[1:] if argv is None else list(argv)

    is_server = words[:1] == ["serve"]
    if argv is None and not is_server and not _asks_for_help(words):
        tune_startup()

    def command() -> int:
        arguments = parse(words)
        if arguments.command == "serve":
            return _serve(arguments)
        from .running import run

        return run(arguments)

    return status_of(command, handles_signals=is_server)


def _asks_for_help(words: Sequence[str]) -> bool:
    return not {"-h", "--help", "--help-all"}.isdisjoint(words)


def _serve(arguments: Namespace) -> int:
    from pydantic import ValidationError

    from ..api.server import serve
    from ..api.settings import PREFIX, Settings

    for flag in ("host", "port", "workers"):
        value = getattr(arguments, flag)
        if value is not None:
            os.environ[PREFIX + flag.upper()] = str(value)
    try:
        settings = Settings()
    except ValidationError as error:
        raise QuestionError(
            "\n".join(f"{PREFIX}{str(detail['loc'][0]).upper()}: {detail['msg']}." for detail in error.errors())
        ) from None
    if settings.workers > 1 and sys.platform == "win32":
        raise QuestionError(
            "On Windows, several workers get an event loop that can't start the pool for heavy work. Use one worker,"
            f" and raise {PREFIX}POOL_SIZE or start more servers."
        )
    serve(settings)
    return 0
