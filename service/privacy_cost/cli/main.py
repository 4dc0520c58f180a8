"""The entry point. Each command imports only what it needs, since pool workers load this module too."""

import io
import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..definitions.names import printable
from ..definitions.verdicts import gravest, warnings_by_table
from ..frontend.errors import QuestionError
from ..frontend.options import QUESTIONS
from ..startup import tune_startup
from .endings import NO_ANSWER, say, status_of
from .parser import parse
from .spelling import FLAGS

if TYPE_CHECKING:
    from ..frontend.saving import Output

_VERDICT_STATUS: dict[str | None, int] = {"fail": 1, "inconclusive": 3}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # An old Windows console has no ε.
    # The matrices are small: threads would only cost memory and start-up time, and fight the other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = sys.argv[1:] if argv is None else list(argv)

    def command() -> int:
        arguments = parse(words)
        if argv is None and arguments.command != "serve":
            tune_startup()
        return _serve(arguments) if arguments.command == "serve" else _run(arguments)

    return status_of(command, handles_signals=words[:1] == ["serve"])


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
    from ..tables import TableWarning

    @cache  # Many files can give the same note.
    def show_once(text: str) -> None:
        say(f"Note: {text}")

    def show(note: Warning | str) -> None:
        show_once(note.wording.render(FLAGS) if isinstance(note, TableWarning) else str(note))

    with warnings.catch_warnings():
        warnings.simplefilter("always", TableWarning)
        warnings.showwarning = lambda message, *_, **__: show(message)
        given = {name: value for name, value in vars(arguments).items() if value is not None}
        output = _output(arguments, given) if "out" in given else None
        # Where the file itself goes to standard output, nothing else may.
        with redirect_stdout(sys.stderr if output and output.is_standard_output else sys.stdout):
            if arguments.command in ("sql", "aggregate", "privatize"):
                print(_from_table(arguments, given, output))
                return 0
            return _answer(arguments, given, output)


def _from_table(arguments: Namespace, given: dict[str, Any], output: "Output | None") -> str:
    """The output of a command that asks no question."""
    from ..frontend.data import aggregation_from
    from ..readers.errors import note
    from ..tables import aggregation_sql

    if len(set(given.get("metric", ()))) > 1:
        raise QuestionError(
            "Give one `metric` here. Confusion counts hold every metric, and an audit of them takes several."
        )
    if arguments.command == "aggregate":
        from ..collection.counting import aggregate

        return json.dumps(aggregate(arguments.file, given, say), indent=2)
    if output is not None:
        from ..collection.privatizing import privatize_file

        return "\n".join(map(printable, privatize_file(arguments.file, output, given, say).split("\n")))
    if arguments.keyed_by:
        note("`keyed_by` does not change the query. Give it again when you audit the result.")
    if any(name in given for name in ("every", "date_order", "date_format")):
        note("The query gives each day as it is written. Give `every` and the date's flags again when you audit it.")
    source, verbatim = given.get("table", arguments.source), "source" in given
    return aggregation_sql(aggregation_from(given), source, arguments.dialect or "duckdb", verbatim=verbatim)


def _answer(arguments: Namespace, given: dict[str, Any], output: "Output | None") -> int:
    from ..frontend.reports import answers_in, report_request
    from ..frontend.requests import request_from
    from ..frontend.sampling import check_drawing, draw
    from ..frontend.transport import ask

    route, files = arguments.route, arguments.file
    data = files[0] if isinstance(files, list) and len(files) == 1 else files
    if QUESTIONS[route].page and output:
        report = report_request("audit" if route == "report" else route, data, given, FLAGS, say)
        saved = _save_page(str(ask("report", report, arguments.url)), output)
        answers = answers_in(report, arguments.url)
        if route == "report":
            _show_warnings(answers)
            verdict = gravest(getattr(answer, "verdict", None) for _, answer in answers)
            print(printable(saved) + (f" The verdict is {verdict}." if verdict else ""))
            return _VERDICT_STATUS.get(verdict, 0)
        say(saved)
        return _show(answers[0][1], arguments)
    if unused := [option.name for option in QUESTIONS[route].page if option.name in given]:
        raise QuestionError("`{option}` is for a report. Add `out=report.html`.", option=unused[0])
    if output is not None:
        check_drawing(given, output)
    answer = ask(route, request_from(route, data, given, say), arguments.url)
    if output is not None:
        say(draw(arguments.file, given, answer, output).render(FLAGS))
    return _show(answer, arguments)


def _show(answer: Any, arguments: Namespace) -> int:
    """Prints an answer, and gives its exit status."""
    from ..frontend.transport import respell_warnings

    # What is redirected from these two is for --mechanism.
    redirected = arguments.command in ("compare", "design") and not (arguments.json or sys.stdout.isatty())
    if arguments.json or redirected:
        print(json.dumps(answer.model_dump(), indent=2))
    respell_warnings(answer, FLAGS)
    if redirected:
        say(answer.summary, *(f"Warning: {one.message}" for one in answer.warnings))
    elif not arguments.json:
        print(answer)
    if hasattr(answer, "alarm"):
        return int(answer.alarm)
    results = [item.result for item in answer.results] if hasattr(answer, "results") else [answer]
    if None in results:
        return NO_ANSWER
    return _VERDICT_STATUS.get(gravest(getattr(result, "verdict", None) for result in results), 0)


def _show_warnings(answers: Sequence[tuple[str, Any]]) -> None:
    from ..frontend.transport import respell_warnings

    for _, answer in answers:
        respell_warnings(answer, FLAGS)
    for message in warnings_by_table([(title, [one.message for one in answer.warnings]) for title, answer in answers]):
        say(f"Warning: {message}")


def _save_page(page: str, output: "Output") -> str:
    from ..frontend.saving import writing

    with writing(output) as (draft,):
        draft.write_text(page, encoding="utf-8")
    return f"Wrote {output.name}."


def _output(arguments: Namespace, given: dict[str, Any]) -> "Output":
    from ..frontend.saving import Output, inputs_of

    return Output(
        Path(arguments.out), inputs_of(arguments.file if isinstance(arguments.file, list) else [arguments.file], given)
    )
