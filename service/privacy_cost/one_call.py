"""One call for each question, from a data frame, a file or a population. No server is needed."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar, cast

from .collection import counting
from .definitions.errors import PrivacyCostError
from .definitions.messages import KEYWORDS, Message
from .frontend.data import Given
from .frontend.domain import audit_with_seen_domain
from .frontend.errors import QuestionError as QuestionError
from .frontend.options import AGGREGATE, EVERY_GROUP, QUESTIONS, Option
from .frontend.reports import report_request
from .frontend.requests import request_from
from .frontend.transport import ask, respell_warnings
from .schemas import routes
from .schemas.common import Answer
from .schemas.routes import AnswerT, Route
from .tables import TableWarning

Result = TypeVar("Result")
_URL = Option("url", "ask this service; default: compute here")


def _question(route: Route[Any, AnswerT]) -> Callable[..., AnswerT]:
    def answer(data: Any, given: Given) -> AnswerT:
        if route is routes.REPORT:
            return cast(AnswerT, ask("report", report_request("audit", data, given, KEYWORDS), given.get("url")))
        send = audit_with_seen_domain if route is routes.AUDIT else ask
        result = cast(Answer, send(route.name, request_from(route.name, data, given), given.get("url")))
        respell_warnings(result, KEYWORDS)
        return cast(AnswerT, result)

    question = QUESTIONS[route.name] if route is routes.REPORT else replace(QUESTIONS[route.name], page=())
    return _function(route.name, route.summary, question.options | {"url": _URL}, answer, route.answer)


def _function(
    title: str, summary: str, options: dict[str, Option], answer: Callable[[Any, Given], Result], kind: type
) -> Callable[..., Result]:
    def call(data: Any, /, **named: Any) -> Result:
        if len({_plain_name(name, options) for name in named}) == len(named):
            named = {_plain_name(name, options): value for name, value in named.items()}
        given = {name: _value(title, options, name, value) for name, value in named.items() if value is not None}
        try:
            with warnings.catch_warnings(record=True) as notes:
                warnings.simplefilter("always", TableWarning)
                result = answer(data, {name: value for name, value in given.items() if value is not False})
        except PrivacyCostError as error:
            raise QuestionError(error.wording) from None
        for note in notes:
            warnings.warn(note.message, stacklevel=2)
        return result

    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=f"{option.annotation} | None")
        for name, option in options.items()
    ]
    data = inspect.Parameter("data", inspect.Parameter.POSITIONAL_ONLY, annotation="Any")
    vars(call)["__signature__"] = inspect.Signature([data, *keywords], return_annotation=kind)
    call.__name__ = call.__qualname__ = title
    lines = "\n".join(f"{name}: {Message(option.help)}" for name, option in options.items())
    call.__doc__ = f"{summary}.\n\ndata: a data frame, a file's path, a population or a request\n{lines}"
    return call


def _plain_name(name: str, options: Mapping[str, Option]) -> str:
    """A flag's own name will do, and so will the request's field."""
    return (
        name
        if name in options
        else {"metrics": "metric", **{one.singular: one.name for one in options.values() if one.singular}}.get(
            name, name
        )
    )


def _value(function: str, options: Mapping[str, Option], name: str, value: Any) -> Any:
    if name not in options:
        close = get_close_matches(name, options, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{hint}")
    option = options[name]
    if option.has_default_entry and isinstance(value, int | float):
        return {EVERY_GROUP: value}
    if option.kind is dict and hasattr(value, "items"):
        return {str(key): _listed(entry, str) if option.repeats else entry for key, entry in value.items()}
    if option.repeats and option.kind is not dict:
        return _listed(value, option.kind)
    if value is False and option.kind is not bool:
        raise QuestionError(f"{name} can't be False. Leave it out, or give a value.")
    return str(value) if name == "reference" else value


def _listed(value: Any, kind: type) -> list[Any]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [str(one) for one in values] if kind is str else values


aggregate = _function("aggregate", "A table's population", AGGREGATE.options, counting.aggregate, dict)
audit = _question(routes.AUDIT)
monitor = _question(routes.MONITOR)
scores = _question(routes.SCORES)
models = _question(routes.MODELS)
report = _question(routes.REPORT)
cost = _question(routes.COST)
curve = _question(routes.CURVE)
plan_sample_size = _question(routes.PLAN_SAMPLE_SIZE)
plan_epsilon = _question(routes.PLAN_EPSILON)
plan_detectable_gap = _question(routes.PLAN_DETECTABLE_GAP)
plan_power = _question(routes.PLAN_POWER)
plan_whom_to_ask = _question(routes.PLAN_WHOM_TO_ASK)
plan_training = _question(routes.PLAN_TRAINING)
compare_mechanisms = _question(routes.COMPARE_MECHANISMS)
design_mechanism = _question(routes.DESIGN_MECHANISM)
