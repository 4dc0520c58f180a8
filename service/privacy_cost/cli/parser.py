"""The command line's grammar."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from .. import __version__

PLANS = {
    "sample-size": "the people needed to detect --gap",
    "epsilon": "the smallest ε that can detect --gap, or keep --min-are",
    "detectable-gap": "the smallest gap that the sample can detect",
    "power": "the chance of detecting --gap",
}
MECHANISMS = ["none", "randomized_response", "unary_encoding", "subset_selection"]
_AUDIT_STATUS = (
    "Exit status: 0 pass, or no tolerance given; 1 fail; 2 bad input or no answer; 3 inconclusive. "
    "A pipeline therefore goes on only when fairness is shown."
)


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ArgumentTypeError(f"{text} is not a finite number")
    return value


def response_rate(text: str) -> tuple[str, float]:
    name, equals, rate = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError("write it as GROUP=RATE, such as minority=0.7")
    return name, number(rate)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="privacy-cost",
        description="What privatized or missing attributes cost a fairness study.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    serve = _command(commands, "serve", "start the service")
    serve.add_argument("--host", help="default 127.0.0.1")
    serve.add_argument("--port", type=int, help="default 8000")
    serve.add_argument("--workers", type=int, help="server processes; default 1")

    sql = _command(commands, "sql", "print the query that aggregates a table")
    sql.add_argument("--table", required=True, help="the table, as NAME or SCHEMA.NAME")
    sql.add_argument("--dialect", default="duckdb", help="duckdb (default), postgres, spark, bigquery or snowflake")
    _add_columns(sql)

    aggregate = _command(commands, "aggregate", "print a file's population as JSON")
    aggregate.add_argument("file", metavar="FILE", help="CSV, TSV, Parquet, JSON Lines or .xlsx")
    _add_columns(aggregate)
    _add_reading(aggregate)

    cost = _question(commands, "cost", "what privacy costs")
    cost.add_argument("--sample-size", type=int, help="default: the data's own count")

    audit = _question(commands, "audit", "how unfair the model really is", epilog=_AUDIT_STATUS)
    _add_confidence(audit)
    audit.add_argument("--max-gap", type=number, help="the tolerance, as a gap")
    audit.add_argument("--min-ratio", type=number, help="the tolerance, as a ratio; 0.8 is the four-fifths rule")
    audit.add_argument("--max-response-ratio", type=number, help="how far answering may depend on the outcome")

    plans = _command(commands, "plan", "plan a study").add_subparsers(dest="plan", required=True, metavar="QUESTION")
    for name, purpose in PLANS.items():
        plan = _question(plans, name, purpose)
        _add_confidence(plan)
        plan.add_argument("--objective", choices=["detect_gap", "bound_gap"], help="default detect_gap")
        if name != "power":
            plan.add_argument("--power", type=number, help="default 0.8")
        if name != "detectable-gap":
            plan.add_argument("--gap", type=number, help="0.02 is two points")
        if name != "sample-size":
            plan.add_argument("--sample-size", type=int, help="default: the data's own count")
        if name == "epsilon":
            plan.add_argument("--min-are", type=number, help="the efficiency that every gap must keep")
    return parser


def _command(commands: Any, name: str, purpose: str, **options: Any) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False, **options)
    return parser


def _question(commands: Any, name: str, purpose: str, **options: Any) -> ArgumentParser:
    parser = _command(commands, name, purpose, **options)
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a table, with --group; otherwise a JSON request or population, or - for standard input",
    )
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    parser.add_argument("--url", help="ask this service, with any key in PRIVACY_COST_API_KEY; default: compute here")
    parser.add_argument("--reference", metavar="GROUP", help="default: the largest group")
    parser.add_argument("--compare-to", choices=["reference", "overall"], help="default reference")
    parser.add_argument(
        "--response-rate", type=response_rate, action="append", metavar="GROUP=RATE", help="once for each group"
    )
    mechanism = parser.add_argument_group("mechanism")
    mechanism.add_argument(
        "--mechanism",
        metavar="TYPE",
        help=f"{', '.join(MECHANISMS)}, or a JSON file; default randomized_response when a strength is given",
    )
    mechanism.add_argument("--epsilon", type=number, help="the local privacy guarantee")
    mechanism.add_argument("--gamma", type=number, help="the chance of each wrong group")
    mechanism.add_argument("--keep-probability", type=number, help="the chance of the true group")
    mechanism.add_argument("--variant", choices=["optimized", "symmetric"], help="for unary encoding")
    mechanism.add_argument("--subset-size", type=int, help="for subset selection")
    mechanism.add_argument(
        "--domain", action="append", metavar="GROUP", help="once for each group that the mechanism could report"
    )
    _add_columns(parser)
    _add_reading(parser)
    return parser


def _add_confidence(parser: ArgumentParser) -> None:
    parser.add_argument("--confidence", type=number, help="default 0.95")
    parser.add_argument("--simultaneous", action="store_true", default=None, help="cover all gaps at once")


def _add_columns(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--group", action="append", metavar="COLUMN", help="the attribute; repeat it for intersections")
    add(
        "--keyed-by",
        choices=["true_group", "reported_group"],
        help="whether that column is complete and true, or as reported",
    )
    add("--metric", help="such as selection_rate, false_positive_rate or equalized_odds")
    add("--label", metavar="COLUMN", help="the true outcome")
    add("--prediction", metavar="COLUMN", help="the model's decision, or its score with --threshold")
    add("--threshold", type=number, help="a score of at least this is positive")
    add("--positive", action="append", metavar="VALUE", help="the positive class, unless it is 1, yes or true")
    add("--negative", action="append", metavar="VALUE", help="each other class, if there are several")
    add("--weight", metavar="COLUMN", help="sample weights")
    add("--value", metavar="COLUMN", help="a loss or other real-valued metric")
    add("--missing", action="append", metavar="CODE", help="a group value that means no answer, such as -1")
    add("--keep-group", action="append", metavar="VALUE", help="a real group that looks like such a code")
    add("--patterns", action="store_true", default=None, help="the group column holds set-valued reports, such as 0110")


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--sheet", help="for a workbook with several that fit")
    add("--encoding", help="default: told from the file")
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or , where the numbers leave it open")
