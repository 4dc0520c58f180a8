"""The command line's grammar. A question's flags come from its options."""

import math
from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from .. import __version__
from ..definitions.names import printable
from .commands import COMMANDS
from .help import FIRST_SECTION, help_text
from .spelling import FLAGS, flag_of
from .unknown_flags import why_unknown

if TYPE_CHECKING:
    from ..schemas.options import Option

_DIALECTS = "duckdb (default), postgres, bigquery, snowflake, databricks, spark, redshift, trino, athena or clickhouse"
_FILES = {
    "aggregate": (
        "CSV, TSV, Parquet, JSON Lines or .xlsx, compressed or not; or a Parquet folder; or aggregates to add up"
    ),
    "privatize": "delimited text, JSON Lines or Parquet, compressed or not",
}
_ANY_FILE = (
    "a table, with --group; otherwise a table of counts, a query's result, or JSON; - is standard input. Several are"
    " added up"
)
_REQUIRED_OUTPUTS = {
    "privatize": "the copy, in the same format",
    "report": "the HTML file to write",
    "ask": "the copy to write: .csv or .parquet",
}


def number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a finite number. Write it in digits and a point: 5% is 0.05")


class _Parser(ArgumentParser):
    """argparse's own help and errors open with every flag's usage."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.name = self.prog.partition(" ")[2]
        self.sections: dict[str, str] = {}
        """For each option, its heading in the help."""

    def format_help(self, in_full: bool = False) -> str:
        sections = defaultdict(list)
        for action in self._actions:
            if not action.dest.startswith("help"):
                sections[self.sections.get(action.dest, FIRST_SECTION)].append(action)
        command = COMMANDS[self.name]
        return help_text(self.prog, command.purpose, command.examples, sections, command.statuses, in_full)

    def error(self, message: str) -> NoReturn:
        sentence = printable(message if message.endswith((".", "?")) else f"{message}.")
        self.exit(2, f"{self.prog}: {sentence}\nRun {self.prog} --help for examples.\n")

    def commands(self) -> Iterator["_Parser"]:
        """Itself, and every command under it."""
        yield self
        for action in self._actions:
            for child in action.choices.values() if isinstance(action.choices, dict) else ():
                yield from child.commands()

    @property
    def flags(self) -> list[str]:
        return [flag for action in self._actions for flag in action.option_strings]


class _FullHelp(Action):
    def __call__(self, parser: Any, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        print(parser.format_help(in_full=True), end="")
        parser.exit()


class _Once(Action):
    """argparse would keep the last of two values, and drop the first in silence."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        if earlier not in (None, value):
            message = f"was given twice, as {earlier} and as {value}. Give one, or run it once for each"
            raise ArgumentError(self, message)
        setattr(namespace, self.dest, value)


class _Entries(Action):
    """Collects KEY=VALUE, or a bare value under an empty key if the metavar has the key in brackets."""

    const: "Option"

    def __call__(self, parser: ArgumentParser, namespace: Namespace, text: Any, flag: str | None = None) -> None:
        entries = getattr(namespace, self.dest) or {}
        # A group's own name may hold an equals sign.
        key, equals, value = text.partition("=") if self.const.repeats else text.rpartition("=")
        try:
            entry: Any = number(value) if self.const.item is float else value
        except ArgumentTypeError:
            entry = None
        if entry is None or not (equals or str(self.metavar).startswith("[")):
            raise ArgumentError(self, f"write it as {self.metavar}")
        if self.const.repeats:
            entry = [*entries.get(key, ()), entry]
        elif key in entries:
            raise ArgumentError(self, f"names {key or 'every group'} twice")
        setattr(namespace, self.dest, entries | {key: entry})


def parse(words: Sequence[str]) -> Namespace:
    """`command` has the command's whole name, such as "plan power"."""
    arguments, unknown = build_parser(words).parse_known_args(words)
    if unknown:
        parsers = {parser.name: parser for parser in build_parser().commands()}
        flags = {name: parser.flags for name, parser in parsers.items()}
        parsers[arguments.command].error(why_unknown(arguments.command, unknown, flags))
    return arguments


def build_parser(words: Sequence[str] | None = None) -> _Parser:
    """With a command line's `words`, a command that they do not name gets no flags, which shortens the start."""
    root = _Parser(prog="privacy-cost")
    root.add_argument("--version", action="version", version=__version__)
    parents = {"": root.add_subparsers(required=True, metavar="COMMAND", prog=root.prog)}
    for name, command in COMMANDS.items():
        if not name:
            continue
        parent, _, last_word = name.rpartition(" ")
        parser = parents[parent].add_parser(last_word, help=command.purpose)
        parser.add_argument("--help-all", action=_FullHelp, nargs=0, default=SUPPRESS)
        parser.set_defaults(command=name)
        if name == "plan":
            parents[name] = parser.add_subparsers(required=True, metavar="QUESTION", prog=parser.prog)
        elif name == "serve":
            parser.add_argument("--host", action=_Once, metavar="TEXT", help="default 127.0.0.1")
            parser.add_argument("--port", action=_Once, type=int, metavar="NUMBER", help="default 8000")
            parser.add_argument("--workers", action=_Once, type=int, metavar="NUMBER", help="default 1")
        elif name == "run":
            parser.add_argument("file", metavar="FILE", help="the study, in TOML")
            parser.add_argument("--out", action=_Once, metavar="FILE", help="also write one report to this HTML file")
            parser.add_argument("--json", action="store_true", help="print the answers as JSON")
        elif words is None or last_word in words:
            _add_question(parser, name)
    return root


def _add_question(parser: _Parser, name: str) -> None:
    from ..questions.options import QUESTIONS

    question = QUESTIONS[COMMANDS[name].question]
    if name == "sql":
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("--table", action=_Once, help="the table, as NAME or SCHEMA.NAME")
        source.add_argument("--from", dest="source", action=_Once, metavar="SQL", help="or a subquery, or a dbt ref")
        parser.add_argument("--dialect", action=_Once, metavar="NAME", help=_DIALECTS)
    else:
        files = None if name in ("privatize", "ask", "batch") else "+"
        parser.add_argument("file", metavar="FILE", help=_FILES.get(name, _ANY_FILE), nargs=files)
    if name in _REQUIRED_OUTPUTS or question.page:
        purpose = _REQUIRED_OUTPUTS.get(name, "also write a report to this HTML file")
        parser.add_argument("--out", action=_Once, required=name in _REQUIRED_OUTPUTS, metavar="FILE", help=purpose)
    if question.route and name != "report":
        parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    for option in question.options.values():
        explanation = option.help.render(FLAGS).replace("%", "%%")
        parser.add_argument(flag_of(option.flag_name), dest=option.name, help=explanation, **_parsing(option))
        parser.sections[option.name] = question.section_of(option.name)


def _parsing(option: "Option") -> dict[str, Any]:
    if option.item is bool:
        return {"action": "store_true", "default": None}
    if option.has_keys:
        return {"action": _Entries, "const": option, "metavar": option.as_flag.metavar}
    numeric = {float: number, int: int}.get(option.item)
    usual_metavar: str | None = "NUMBER" if numeric else "TEXT"
    if option.choices:
        usual_metavar = None
    return {
        "action": "append" if option.repeats else _Once,
        "type": numeric or str,
        "choices": option.choices,
        "metavar": option.as_flag.metavar or usual_metavar,
    }
