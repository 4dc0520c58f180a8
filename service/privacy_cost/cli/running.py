"""Each command that asks a question: what it prints, what it writes, and its exit status."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

from ..definitions.errors import QuestionError
from ..definitions.messages import KEYWORDS
from ..definitions.names import printable
from ..definitions.verdicts import gravest, warnings_by_table
from ..questions import collecting
from ..questions.answers import answer_question, respell_warnings, with_table_warnings, write_report
from ..questions.options import QUESTIONS, Options, Question
from ..questions.studies import read_study, run_study
from ..schemas import AuditBatchResult, MonitorResult
from ..schemas.common import Answer, Notice, wording_of
from ..schemas.study import Stopped
from ..tables.saving import Output, inputs_of, writing
from .commands import COMMANDS
from .endings import NO_ANSWER, say
from .spelling import FLAGS

_VERDICT_STATUS: dict[str | None, int] = {"fail": 1, "inconclusive": 3}


def run(arguments: Namespace) -> int:
    if arguments.command == "run":
        return _run_study(arguments)
    question = QUESTIONS[COMMANDS[arguments.command].question]
    options = question.parse(**{name: getattr(arguments, name) for name in question.options})
    if arguments.command == "sql":
        return _print_query(arguments, options)
    files = arguments.file if isinstance(arguments.file, list) else [arguments.file]
    data = files if len(files) > 1 else files[0]
    if arguments.command == "aggregate":
        reading = collecting.aggregate(data, options, say)
        _say_notes(reading.warnings)
        print(json.dumps(reading.population, indent=2))
        return 0
    if getattr(arguments, "out", None) is None:
        for option in options.values_of(question.page_fields):
            raise QuestionError("`{option}` is for a report. Add `out=report.html`.", option=option)
        return _print_answer(*answer_question(question, data, options, say), arguments)

    output = Output(Path(arguments.out), inputs_of(files, options.mechanism))
    # Where the file itself goes to standard output, nothing else may.
    with redirect_stdout(sys.stderr if output.is_standard_output else sys.stdout):
        if arguments.command == "privatize":
            paragraph, warnings = collecting.privatize(files[0], output, options, say)
            _say_notes(warnings)
            print(*map(printable, paragraph.split("\n")), sep="\n")
            return 0
        if arguments.command == "ask":
            plan, done = collecting.draw(files[0], output, options, say)
            say(done.render(FLAGS))
            return _print_answer(plan, [], arguments)
        return _save_report(question, data, options, output, arguments)


def _run_study(arguments: Namespace) -> int:
    study = read_study(arguments.file)
    output = arguments.out and Output(Path(arguments.out), study.files)
    result, page = run_study(study, with_report=bool(output), progress=say)
    answers = [answer for answer in result.results.values() if isinstance(answer, Answer)]
    for answer in () if arguments.json else answers:
        respell_warnings(answer, KEYWORDS)
    with redirect_stdout(sys.stderr if output and output.is_standard_output else sys.stdout):
        if output and page:
            with writing(output) as (draft,):
                draft.write_text(page, encoding="utf-8")
            say(f"Wrote {output.name}.")
        print(json.dumps(result.model_dump(), indent=2) if arguments.json else result)
    stops = [f"{name}: {wording_of(stop.error)}" for name, stop in result.results.items() if isinstance(stop, Stopped)]
    if stops:
        say(*stops)
        return NO_ANSWER
    # A monitor with no alarm lets a pipeline go on, though that is no pass.
    is_unsettled = any(_status(answer) for answer in answers) or not any(
        isinstance(answer, MonitorResult) for answer in answers
    )
    return _VERDICT_STATUS.get(result.verdict, 0) if is_unsettled or result.verdict == "fail" else 0


def _print_query(arguments: Namespace, options: Options) -> int:
    verbatim = arguments.source is not None
    table = arguments.source if verbatim else arguments.table
    query, warnings = collecting.query(options, table, arguments.dialect or "duckdb", verbatim)
    _say_notes(warnings)
    print(query)
    return 0


def _save_report(question: Question, data: object, options: Options, output: Output, arguments: Namespace) -> int:
    report = write_report(question, data, options, say)
    with writing(output) as (draft,):
        draft.write_text(report.page, encoding="utf-8")
    saved = f"Wrote {output.name}."
    if arguments.command != "report":
        say(saved)
        (answer,) = report.answers.values()
        return _print_answer(*with_table_warnings(answer, report.table_warnings), arguments)
    _say_notes(report.table_warnings)
    by_table = [(title, _in_flags(_remarks(answer))) for title, answer in report.answers.items()]
    for message in warnings_by_table(by_table):
        say(f"Warning: {message}")
    print(printable(saved) + (f" The verdict is {report.verdict}." if report.verdict else ""))
    return _VERDICT_STATUS.get(report.verdict, 0)


def _print_answer(answer: Answer, table_warnings: list[Notice], arguments: Namespace) -> int:
    # What is redirected from these two is for --mechanism.
    is_redirected = arguments.command in ("compare", "design") and not sys.stdout.isatty()
    if arguments.json:
        _say_notes(table_warnings)
        print(json.dumps(answer.model_dump(), indent=2))
    elif is_redirected:
        print(json.dumps(answer.model_dump(), indent=2))
        say(answer.summary, *(f"Warning: {message}" for message in _in_flags(answer.warnings)))
    else:
        respell_warnings(answer, FLAGS)
        print(answer)
    return _status(answer)


def _status(answer: Answer) -> int:
    if isinstance(answer, MonitorResult):
        return _VERDICT_STATUS[answer.verdict] if answer.alarm or answer.withheld else 0
    results = [item.result for item in answer.results] if isinstance(answer, AuditBatchResult) else [answer]
    if None in results:
        return NO_ANSWER
    return _VERDICT_STATUS.get(gravest(getattr(result, "verdict", None) for result in results), 0)


def _remarks(answer: Answer) -> list[Notice]:
    """A reason for withholding the verdict comes first, and says how to go on."""
    withheld = getattr(answer, "withheld", None) or []
    codes = {reason.code for reason in withheld}
    return [*withheld, *(warning for warning in answer.warnings if warning.code not in codes)]


def _say_notes(warnings: Iterable[Notice]) -> None:
    for message in dict.fromkeys(_in_flags(warnings)):
        say(f"Note: {message}")


def _in_flags(warnings: Iterable[Notice]) -> list[str]:
    return [wording_of(warning).render(FLAGS) for warning in warnings]
