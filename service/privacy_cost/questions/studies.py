"""A study: several questions in one TOML file, whose keys are the functions' keywords."""

import datetime
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from ..definitions.errors import PrivacyCostError, QuestionError
from ..definitions.messages import KEYWORDS, Message
from ..definitions.verdicts import gravest
from ..schemas.common import Answer, message_fields
from ..schemas.study import Stopped, StudyResult
from ..tables.engine import Progress
from ..tables.formats.documents import small_file, text_of
from .answers import answer_question, with_table_warnings, write_report
from .inputs import SharedFile, aggregation_of
from .mechanisms import MECHANISM_TYPES
from .options import QUESTIONS, Options, Question

FORMAT_VERSION = 1
_TOLERANCES = {"max_gap", "min_ratio"}
# An audit may have `rules` and a heading, as its report does.
_COMMANDS = {name: question for name, question in QUESTIONS.items() if question.route and name != "audit_batch"}
_COMMANDS |= {
    "audit": QUESTIONS["report"],
    "compare": QUESTIONS["compare_mechanisms"],
    "design": QUESTIONS["design_mechanism"],
}


class Entry(NamedTuple):
    """One table of the file."""

    name: str
    question: Question
    data: Any
    options: Options


class Study(NamedTuple):
    heading: Options
    entries: list[Entry]
    files: list[Path]
    """All that it reads, itself included."""


class Outcome(NamedTuple):
    result: StudyResult
    page: str | None


def read_study(name: str | os.PathLike[str]) -> Study:
    """It checks the whole file, and reads no data."""
    path = Path(name)
    document = _parsed(path)
    if document.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        template = "{file}: format_version must be {version}. A later one needs a later release."
        raise QuestionError(template, file=path.name, version=FORMAT_VERSION)
    defaults = {key: value for key, value in document.items() if not _is_command(key)}
    tables = list(_tables({key: value for key, value in document.items() if _is_command(key)}))
    with _in_table(path, "at the top"):
        _check_keys(defaults, {key for question in _COMMANDS.values() for key in _keys_of(question)})
        reporting = _COMMANDS["audit"]
        heading = reporting.parse(**{key: _plain(defaults[key]) for key in reporting.page_fields if key in defaults})
    defaults.pop("title", None)
    files: dict[Path, SharedFile] = {}
    entries: list[Entry] = []
    for command, title, own in tables:
        with _in_table(path, f"[{command}.{title}]"):
            if any(entry.name == title for entry in entries):
                raise QuestionError("Another table is called {name!r} too. Rename one.", name=title)
            entries.append(_entry(title, _COMMANDS[_plain_name(command)], defaults, own, path.parent, files))
    if not entries:
        raise QuestionError("{file} asks nothing. Add a table such as [audit.hiring].", file=path.name)
    return Study(heading, entries, [path, *files])


def run_study(study: Study, with_report: bool, progress: Progress | None = None) -> Outcome:
    """A question that stops does not hide the others' answers."""
    results: dict[str, Answer | Stopped] = {}
    pages: dict[str, str] = {}
    verdicts: dict[str, str | None] = {}
    for name, question, data, options in study.entries:
        try:
            if question.page and (with_report or options.rules):
                report = write_report(question, data, options, progress)
                pages[name] = report.page
                verdicts[name] = report.verdict
                if report.answers:
                    results[name] = with_table_warnings(list(report.answers.values())[-1], report.table_warnings).answer
                    continue
            answer = answer_question(question, data, options, progress).answer
            results[name] = answer
            verdicts.setdefault(name, getattr(answer, "verdict", None))
        except PrivacyCostError as error:
            results[name] = Stopped(error=message_fields(error.code, error.wording))
            verdicts[name] = "inconclusive"
    result = StudyResult(verdict=gravest(verdicts.values()), results=results)
    if not with_report:
        return Outcome(result, None)
    from ..operations.render.report.study_page import study_page

    heading = study.heading.values_of(_COMMANDS["audit"].page_fields)
    return Outcome(result, study_page(heading, result, verdicts, pages))


def _parsed(path: Path) -> dict[str, Any]:
    text = text_of(small_file(path, ""), "")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        hint = " Write a path with /, or in single quotes." if "\\" in text else ""
        raise QuestionError("{file} is not TOML: {cause}.{hint}", file=path.name, cause=error, hint=hint) from None


def _plain_name(command: str) -> str:
    return command.replace("-", "_").replace(" ", "_").replace(".", "_")


def _is_command(key: str) -> bool:
    return key == "plan" or _plain_name(key) in _COMMANDS


def _tables(commands: Mapping[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each with its command and its name."""
    for command, tables in commands.items():
        if not (isinstance(tables, dict) and tables and all(isinstance(table, dict) for table in tables.values())):
            raise QuestionError("[{command}] needs a name, as in [{command}.first].", command=command)
        if command == "plan":
            yield from _tables({f"plan.{question}": own for question, own in tables.items()})
        elif not _is_command(command):
            raise QuestionError("[{command}] is no command.", command=command)
        else:
            yield from ((command, name, table) for name, table in tables.items())


@contextmanager
def _in_table(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except PrivacyCostError as error:
        # The file's keys are keywords, also where the command reports on it.
        cause = error.wording.render(KEYWORDS)
        raise QuestionError("{file}, {place}: {cause}", file=path.name, place=place, cause=cause) from None


def _keys_of(question: Question) -> dict[str, str]:
    """Each key with the option that it stands for."""
    as_flags = {option.flag_name: name for name, option in question.options.items()}
    return as_flags | {name: name for name in (*question.options, "data")}


def _check_keys(table: Mapping[str, Any], known: set[str]) -> None:
    for key in table:
        if key not in known:
            close = get_close_matches(key, [*known, *_COMMANDS], 1)
            hint = Message(" Did you mean {close}?", close=close[0]) if close else ""
            raise QuestionError("The key {key!r} is unknown here.{hint}", key=key, hint=hint)


def _entry(
    name: str,
    question: Question,
    defaults: Mapping[str, Any],
    own: Mapping[str, Any],
    folder: Path,
    files: dict[Path, SharedFile],
) -> Entry:
    keys = _keys_of(question)
    _check_keys(own, set(keys))
    if not _TOLERANCES.isdisjoint(own):  # TOML has no null with which to unset the other kind.
        defaults = {key: value for key, value in defaults.items() if key not in _TOLERANCES}
    given = {keys[key]: _plain(value) for key, value in (*defaults.items(), *own.items()) if key in keys}
    if "title" in keys:
        given.setdefault("title", name)
    names = given.pop("data", None)
    if not names or not isinstance(names, str | list):
        raise QuestionError("`data` must be a file's name, or a list of them.")
    data = [_file(folder, part, "data", files) for part in (names if isinstance(names, list) else [names])]
    if isinstance(given.get("mechanism"), str) and given["mechanism"] not in MECHANISM_TYPES:
        given["mechanism"] = _file(folder, given["mechanism"], "mechanism", files)
    options = question.parse(**given)
    if options.names_columns and (options.group or options.proxy):
        aggregation_of(question, options)
    return Entry(name, question, data if len(data) > 1 else data[0], options)


def _plain(value: Any) -> Any:
    """TOML has dates of its own."""
    return value.isoformat() if isinstance(value, datetime.date) else value


def _file(folder: Path, name: Any, key: str, files: dict[Path, SharedFile]) -> SharedFile:
    path = folder / str(name).replace("\\", "/")
    if not path.exists():
        raise QuestionError("`{key}`: There is no file {name!r}.", key=key, name=name)
    return files.setdefault(path, SharedFile(path))
