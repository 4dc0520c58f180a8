"""One call for each question, from a data frame, a file or a population. No server is needed."""

import inspect
import os
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..definitions.errors import PrivacyCostError, QuestionError
from ..definitions.messages import KEYWORDS
from ..schemas.common import Answer, Notice
from ..schemas.options import Option
from ..schemas.study import StudyResult
from ..tables.reading import issue_warnings
from ..tables.saving import Output, writing
from . import collecting
from .answers import answer_question, respell_warnings, write_report
from .options import QUESTIONS, Options, Question
from .studies import read_study, run_study

_NAMES = ("COLUMN", "VALUE", "CODE", "GROUP")


def _result(question: Question, data: Any, options: Options) -> tuple[Any, list[Notice]]:
    if question.name == "aggregate":
        reading = collecting.aggregate(data, options)
        return reading.population, reading.warnings
    if question.name == "report":
        report = write_report(question, data, options)
        return report.page, report.table_warnings
    answer, table_warnings = answer_question(question, data, options)
    respell_warnings(answer, KEYWORDS)
    return answer, table_warnings


def _function(name: str, summary: str | None = None, returns: type | None = None) -> Callable[..., Any]:
    """The summary and the type of the result are by default those of the question's route."""
    question = QUESTIONS[name]
    options = {
        option.name: option
        for option in question.options.values()
        if name == "report" or option.name not in question.page_fields
    }

    def call(data: Any, /, **keywords: Any) -> Any:
        try:
            result, table_warnings = _result(question, data, question.parse(**_by_name(name, options, keywords)))
        except PrivacyCostError as error:
            refusal = QuestionError(error.wording)
            refusal.code = error.code
            raise refusal from None
        issue_warnings(table_warnings)
        return result

    if question.route is not None:
        summary = summary or question.route.summary
        returns = returns or question.route.answer
    parameters = [inspect.Parameter("data", inspect.Parameter.POSITIONAL_ONLY, annotation="Any")]
    lines = [
        f"{summary}.",
        "",
        "data: a data frame, a file's path, a population or a request; or a list of parts to add up",
    ]
    for option in options.values():
        annotation = f"{_keyword_type(option)} | None"
        parameters.append(
            inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
        lines.append(f"{option.name}: {option.help}")
    vars(call)["__signature__"] = inspect.Signature(parameters, return_annotation=returns)
    call.__name__ = call.__qualname__ = name
    call.__doc__ = "\n".join(lines)
    return call


def _by_name(function: str, options: dict[str, Option], keywords: dict[str, Any]) -> dict[str, Any]:
    """A keyword may also be spelled as its flag is, such as `response_rate`."""
    names = {option.flag_name: name for name, option in options.items() if name not in keywords}
    names |= {name: name for name in options}
    for keyword in keywords:
        if keyword not in names:
            close = get_close_matches(keyword, options, 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}.{hint}")
    return {names[keyword]: value for keyword, value in keywords.items()}


def _keyword_type(option: Option) -> str:
    if option.as_flag.keyword_type:
        return option.as_flag.keyword_type
    if option.has_keys:
        return "Mapping[Any, Any]"
    if option.choices and not option.repeats:
        item = f"Literal[{', '.join(map(repr, option.choices))}]"
    elif option.as_flag.metavar in _NAMES:
        item = "Hashable"  # A column or a value of a data frame need not be text.
    else:
        item = "str" if option.choices else option.item.__name__
    return f"{item} | Iterable[{item}]" if option.repeats else item


def run(study: str | os.PathLike[str], /, *, out: str | os.PathLike[str] | None = None) -> StudyResult:
    """Every question of a study file. With `out`, it also writes one report to that HTML file."""
    checked = read_study(study)
    output = None if out is None else Output(Path(out), checked.files)
    result, page = run_study(checked, with_report=output is not None)
    for answer in result.results.values():
        if isinstance(answer, Answer):
            respell_warnings(answer, KEYWORDS)
    if output and page:
        with writing(output) as (draft,):
            draft.write_text(page, encoding="utf-8")
    return result


aggregate = _function("aggregate", "A table's population", dict)
report = _function("report", "An audit as a report to sign", str)
audit = _function("audit")
monitor = _function("monitor")
scores = _function("scores")
models = _function("models")
cost = _function("cost")
curve = _function("curve")
plan_sample_size = _function("plan_sample_size")
plan_epsilon = _function("plan_epsilon")
plan_detectable_gap = _function("plan_detectable_gap")
plan_power = _function("plan_power")
plan_whom_to_ask = _function("plan_whom_to_ask")
plan_training = _function("plan_training")
compare_mechanisms = _function("compare_mechanisms")
design_mechanism = _function("design_mechanism")
