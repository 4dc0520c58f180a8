"""The entry point. Each command imports only what it needs, since pool workers load this module too."""

import io
import json
import os
import sys
import traceback
import warnings
from argparse import Namespace
from collections.abc import Sequence

from .display import as_text, printable
from .errors import UsageError
from .parser import build_parser

_VERDICT_STATUS = {"fail": 1, "inconclusive": 3}
_NO_ANSWER = 2


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # An old Windows console has no ε.
    arguments = build_parser().parse_args(argv)
    # The matrices are small: threads would only cost memory and start-up time, and fight the other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _serve(arguments) if arguments.command == "serve" else _run(arguments)
    except (UsageError, ImportError, OSError) as error:
        print(printable(f"privacy-cost: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own status for a crash is 1, which a pipeline would read as a verdict.
        traceback.print_exc()
    return _NO_ANSWER


def _serve(arguments: Namespace) -> int:
    from pydantic import ValidationError

    from ..api.server import serve
    from ..api.settings import PREFIX, Settings

    for flag in ("host", "port", "workers"):
        if (value := getattr(arguments, flag)) is not None:
            os.environ[PREFIX + flag.upper()] = str(value)
    try:
        settings = Settings()
    except ValidationError as error:
        raise UsageError(
            "\n".join(f"{PREFIX}{str(one['loc'][0]).upper()}: {one['msg']}." for one in error.errors())
        ) from None
    serve(settings)
    return 0


def _run(arguments: Namespace) -> int:
    from ..tables import TableError, TableWarning

    with warnings.catch_warnings():
        warnings.simplefilter("always", TableWarning)
        warnings.showwarning = lambda message, *_, **__: print(printable(f"Note: {message}"), file=sys.stderr)
        try:
            return _answer(arguments)
        except TableError as error:
            raise UsageError(str(error)) from None


def _answer(arguments: Namespace) -> int:
    from ..tables import aggregation_sql
    from .asking import ask
    from .requests import aggregation_from, population_from_file, request_from

    if arguments.command == "sql":
        print(aggregation_sql(aggregation_from(arguments), arguments.table, arguments.dialect))
        return 0
    if arguments.command == "aggregate":
        print(json.dumps(population_from_file(arguments), indent=2))
        return 0
    route = f"plan_{arguments.plan.replace('-', '_')}" if arguments.command == "plan" else arguments.command
    answer = ask(route, request_from(arguments, route), arguments.url)
    print(json.dumps(answer, indent=2) if arguments.json else as_text(route, answer))
    return _VERDICT_STATUS.get(answer.get("verdict") or "", 0)
