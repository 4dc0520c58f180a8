"""The command line's grammar."""

import math
from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

from .. import __version__
from ..definitions.messages import Message
from ..definitions.names import printable
from ..frontend.options import (
    AGGREGATE,
    COLUMNS,
    CONTROLS,
    DATES,
    EVERY_GROUP,
    MODELS,
    PERIOD,
    PRIVATIZE,
    QUESTIONS,
    SEGMENTS,
    Option,
    Question,
)
from .help import help_text
from .spelling import FLAGS
from .unknown_flags import why_unknown

_AUDIT_STATUS = (
    "Exit status: 0 pass, or no tolerance given; 1 fail; 2 bad input or no answer; 3 inconclusive. "
    "A pipeline therefore goes on only when fairness is shown."
)
_STATUSES = dict.fromkeys(("audit", "audit_batch", "report"), _AUDIT_STATUS) | {
    "monitor": "Exit status: 0 no alarm, which is not a pass; 1 alarm; 2 bad input or no answer.",
    "models": "Exit status: 0 a model is selected, or nothing was asked; 1 all fail; 2 bad input; 3 inconclusive.",
}
_SERVE = (
    Option("host", "default 127.0.0.1"),
    Option("port", "default 8000", int),
    Option("workers", "server processes; default 1", int),
)
_ANSWERING = (
    Option("json", "print the answer as JSON", bool),
    Option("url", "ask this service, with any key in PRIVACY_COST_API_KEY; default: compute here"),
)


def number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise ArgumentTypeError(f"{text!r} is not a finite number. Write it in digits and a point: 5% is 0.05")


class _Parser(ArgumentParser):
    """argparse's own help and errors open with every flag's usage."""

    def format_help(self, in_full: bool = False) -> str:
        return help_text(self.prog, self.description or "", self._actions, self.epilog, in_full)

    def error(self, message: str) -> NoReturn:
        sentence = printable(message) + "." * (not message.endswith((".", "?")))
        self.exit(
            2,
            f"{self.prog}: {sentence}\nRun {self.prog} --help for examples.\n",
        )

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
        if (earlier := getattr(namespace, self.dest)) not in (None, value):
            raise ArgumentError(
                self, f"was given twice, as {earlier} and as {value}. Give one, or run it once for each"
            )
        setattr(namespace, self.dest, value)


class _Entries(Action):
    """Collects KEY=VALUE. `const` is the option."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, text: Any, flag: str | None = None) -> None:
        entries, kind = getattr(namespace, self.dest) or {}, self.const.entry
        # A group's own name may hold an equals sign.
        key, equals, value = text.partition("=") if self.const.repeats else text.rpartition("=")
        try:
            if not equals and self.const.has_default_entry:
                key = EVERY_GROUP
            elif not equals:
                raise ValueError
            entry: Any = number(value) if kind is float else value
        except (ValueError, ArgumentTypeError):
            raise ArgumentError(self, f"write it as {self.metavar}") from None
        if self.const.repeats:
            entry = [*entries.get(key, ()), entry]
        elif key in entries:
            raise ArgumentError(self, f"names {key or 'every group'} twice")
        setattr(namespace, self.dest, entries | {key: entry})


def parse(words: Sequence[str]) -> Namespace:
    arguments, unknown = build_parser(words).parse_known_args(words)
    if unknown:
        flags = {one.prog.partition(" ")[2]: one.flags for one in build_parser().commands()}
        arguments.parser.error(why_unknown(arguments.parser.prog.partition(" ")[2], unknown, flags))
    del arguments.parser
    return arguments


def build_parser(words: Sequence[str] | None = None) -> _Parser:
    """With a command line's `words`, a question that they do not name gets no flags, which shortens the start."""
    description = "what privatized or missing attributes cost a fairness study"
    parser = _Parser(prog="privacy-cost", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", prog=parser.prog)
    _add(_command(commands, "serve", "start the service"), _SERVE)

    sql = _command(commands, "sql", "print the query that aggregates a table")
    source = sql.add_mutually_exclusive_group(required=True)
    source.add_argument("--table", action=_Once, help="the table, as NAME or SCHEMA.NAME")
    source.add_argument("--from", dest="source", action=_Once, metavar="SQL", help="or a subquery, or a dbt ref")
    _add(
        sql,
        [
            Option(
                "dialect",
                "duckdb (default), postgres, bigquery, snowflake, databricks, spark, redshift, trino, athena or"
                " clickhouse",
            )
        ],
    )
    _add(sql, {one.name: one for one in (*COLUMNS, *SEGMENTS, *CONTROLS, *MODELS, PERIOD, *DATES)}.values())

    aggregate = _command(commands, "aggregate", AGGREGATE.purpose)
    aggregate.add_argument(
        "file", metavar="FILE", help="CSV, TSV, Parquet, JSON Lines or .xlsx, compressed or not; or a Parquet folder"
    )
    _add(aggregate, AGGREGATE.options.values())

    privatize = _command(commands, "privatize", PRIVATIZE.purpose)
    privatize.add_argument("file", metavar="FILE", help="delimited text, JSON Lines or Parquet, compressed or not")
    privatize.add_argument("--out", action=_Once, required=True, metavar="FILE", help="the copy, in the same format")
    _add(privatize, PRIVATIZE.options.values())

    plans = None
    for route, question in QUESTIONS.items():
        *plan, name = question.command.split()
        if plan and plans is None:
            plans = _command(commands, "plan", "plan a study").add_subparsers(
                required=True, metavar="QUESTION", prog="privacy-cost plan"
            )
        _question(plans if plan else commands, name, route, question, words)
    drawing = replace(QUESTIONS["plan_whom_to_ask"], purpose="copy a table, and draw the people to ask for their group")
    _question(commands, "ask", "plan_whom_to_ask", drawing, words, out="the copy to write: .csv or .parquet")
    return parser


def _command(commands: Any, name: str, purpose: str, **options: Any) -> ArgumentParser:
    purpose = Message(purpose).render(FLAGS)
    parser: ArgumentParser = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False, **options)
    parser.add_argument("--help-all", action=_FullHelp, nargs=0, default=SUPPRESS)
    parser.set_defaults(parser=parser)
    return parser


def _question(
    commands: Any, name: str, route: str, question: Question, words: Sequence[str] | None, out: str | None = None
) -> None:
    parser = _command(commands, name, question.purpose, epilog=_STATUSES.get(route))
    if words is not None and name not in words:
        return
    parser.set_defaults(route=route)
    file = "a table, with --group; otherwise a table of counts, a query's result, or JSON; - is standard input"
    parser.add_argument("file", metavar="FILE", help=file, nargs="+" if route == "monitor" else None)
    if out or question.page:
        needed = bool(out) or route == "report"
        parser.add_argument(
            "--out", action=_Once, required=needed, metavar="FILE", help=out or "the HTML file to write"
        )
    _add(parser, (*_ANSWERING[route == "report" :], *question.options.values()))


def _add(parser: Any, options: Iterable[Option]) -> None:
    for option in options:
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if option.kind is dict:
            how = {"action": _Entries, "const": option, "metavar": option.metavar}
        elif option.kind is not bool:
            how = {"action": "append" if option.repeats else _Once, "choices": option.choices}
            how["type"] = number if option.kind is float else option.kind
            how["metavar"] = option.metavar or (None if option.choices else "TEXT" if option.kind is str else "NUMBER")
        parser.add_argument(
            option.flag, dest=option.name, help=Message(option.help).render(FLAGS).replace("%", "%%"), **how
        )
