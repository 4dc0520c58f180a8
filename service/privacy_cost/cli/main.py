"""The entry point. Each command imports only what it needs, since pool workers load this module too."""

import io
import json
import os
import sys
import traceback
import warnings
from argparse import Namespace
from collections.abc import Sequence
from functools import cache

from ..definitions.names import printable
from ..frontend.errors import QuestionError
from ..frontend.options import QUESTIONS
from ..startup import tune_startup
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
    if argv is None and arguments.command != "serve":
        tune_startup()
    try:
        return _serve(arguments) if arguments.command == "serve" else _run(arguments)
    except (QuestionError, ImportError, OSError) as error:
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
        raise QuestionError(
            "\n".join(f"{PREFIX}{str(one['loc'][0]).upper()}: {one['msg']}." for one in error.errors())
        ) from None
    if settings.workers > 1 and sys.platform == "win32":
        raise QuestionError(
            "On Windows, several workers get an event loop that can't start the pool for heavy work. Use one worker,"
            f" and raise {PREFIX}POOL_SIZE or start more servers."
        )
    serve(settings)
    return 0


def _run(arguments: Namespace) -> int:
    from ..tables import TableError, TableWarning

    with warnings.catch_warnings():
        warnings.simplefilter("always", TableWarning)
        say = cache(lambda text: _progress(printable(f"Note: {text}")))  # Many files can give the same note.
        warnings.showwarning = lambda message, *_, **__: say(str(message))
        try:
            return _answer(arguments)
        except TableError as error:
            raise QuestionError(str(error)) from None


def _answer(arguments: Namespace) -> int:
    from ..frontend.data import aggregation_from
    from ..frontend.requests import report_request, request_from
    from ..frontend.transport import ask
    from ..tables import aggregation_sql
    from ..tables.errors import note

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if arguments.command in ("sql", "aggregate") and len(set(given.get("metric", ()))) > 1:
        raise QuestionError(
            "Give one --metric here. Confusion counts hold every metric, and an audit of them takes several."
        )
    if arguments.command == "sql":
        if arguments.keyed_by:
            note("--keyed-by does not change the query. Give it again when you audit the result.")
        source, verbatim = given.get("table", arguments.source), "source" in given
        print(aggregation_sql(aggregation_from(given), source, arguments.dialect or "duckdb", verbatim=verbatim))
        return 0
    if arguments.command == "aggregate":
        from ..collection.counting import aggregate

        print(json.dumps(aggregate(arguments.file, given, _progress), indent=2))
        return 0
    if arguments.command == "privatize":
        from ..collection.privatizing import privatize_file

        print(printable(privatize_file(arguments.file, arguments.out, given, _progress)))
        return 0
    route, files = arguments.route, arguments.file
    data = files[0] if isinstance(files, list) and len(files) == 1 else files
    if route in ("monitor", "scores") and arguments.out:
        report = report_request(route, data, given, _progress)
        answer = ask(route, report[route], arguments.url)
        _progress(_save_page(str(ask("report", report, arguments.url)), arguments))
    else:
        if route != "report" and (unused := [one.flag for one in QUESTIONS[route].page if one.name in given]):
            raise QuestionError(f"{unused[0]} is for a report. Add --out report.html.")
        answer = ask(route, request_from(route, data, given, _progress), arguments.url)
    if arguments.command == "ask":
        from ..frontend.sampling import draw

        print(draw(arguments.file, given, answer, arguments.out), file=sys.stderr)
    if isinstance(answer, str):
        verdict = answer.partition('<meta name="verdict" content="')[2].partition('"')[0]
        print(_save_page(answer, arguments) + (f" The verdict is {verdict}." if verdict else ""))
        return _VERDICT_STATUS.get(verdict, 0)
    # What is redirected from these two is for --mechanism.
    saved = arguments.command in ("compare", "design") and not (arguments.json or sys.stdout.isatty())
    print(json.dumps(answer.model_dump(), indent=2) if arguments.json or saved else answer)
    if saved:
        _progress(printable("\n".join([answer.summary, *(f"Warning: {one.message}" for one in answer.warnings)])))
    if hasattr(answer, "alarm"):
        return int(answer.alarm)
    results = [item.result for item in answer.results] if hasattr(answer, "results") else [answer]
    verdicts = [getattr(result, "verdict", "") for result in results]
    return (
        _NO_ANSWER if None in results else next((_VERDICT_STATUS[one] for one in _VERDICT_STATUS if one in verdicts), 0)
    )


def _save_page(page: str, arguments: Namespace) -> str:
    from ..frontend.saving import replacing

    with replacing(arguments.out, *(arguments.file if isinstance(arguments.file, list) else [arguments.file])) as path:
        path.write_text(page, encoding="utf-8")
    return printable(f"Wrote {arguments.out}.")


def _progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
