"""From data and options to a request."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel

from ..tables import Aggregation, aggregate_file, aggregate_frame, aggregate_spark
from ..tables.engine import Progress
from ..tables.errors import note
from .errors import QuestionError
from .json_files import read_json
from .options import COLUMNS, MECHANISMS, QUESTIONS, READING, SEGMENTS, TABLE, Option, Question

Json: TypeAlias = dict[str, Any]
Given: TypeAlias = Mapping[str, Any]
"""The options that were given, by name."""


def request_from(route: str, data: Any, given: Given, progress: Progress | None = None) -> Json:
    """`data` is a table, a population or a request, or a file of one. Options override what a request says."""
    question = QUESTIONS[route]
    if not _is_document(data) and (_among(given, TABLE) or not isinstance(data, str | os.PathLike)):
        # Data that an audit undoes a mechanism for can only be as they were reported.
        keyed_by = {"keyed_by": "reported_group"} if route == "audit" and _among(given, question.mechanism) else {}
        request: Json = {"population": population_from(data, {**keyed_by, **given}, progress)}
    elif ignored := [option.flag for option in TABLE if option.name in given]:
        raise QuestionError(f"{ignored[0]} is for a table, and this is a population or a request. Remove it.")
    else:
        request = _document(data, " For a table, give --group and the other columns.")
        request = {"population": request} if "groups" in request else request
    for option in (*question.fields, *question.mechanism):
        saved = request.get(question.mechanism_field or "") if option in question.mechanism else request
        old = saved.get("type" if option.name == "mechanism" else option.name) if isinstance(saved, dict) else None
        if option.name in given and old not in (None, given[option.name]):
            note(f"{option.flag} replaces the request's own value, {old}.")
    request |= _among(given, question.fields)
    implied = "each" if "by" in given else "adjust" if "adjust_for" in given else None
    if implied and request.setdefault("segments", implied) != implied:
        raise QuestionError("--segments contradicts --by or --adjust-for. Remove it.")
    if question.mechanism_field is not None:
        request[question.mechanism_field] = _mechanism(route, question, given, request)
    return request


def aggregation_from(given: Given) -> Aggregation:
    if "group" not in given:
        raise QuestionError("Give --group, the column that holds the attribute.")
    # Without a label there is no other metric of a prediction.
    metric: Json = {"metric": "selection_rate"} if "prediction" in given and "label" not in given else {}
    return Aggregation(**metric | _among(given, (*COLUMNS, *SEGMENTS)))


def population_from(table: Any, given: Given, progress: Progress | None = None) -> Json:
    aggregation = aggregation_from(given)
    if isinstance(table, str | os.PathLike):
        return aggregate_file(os.fspath(table), aggregation, progress=progress, **_among(given, READING))
    if ignored := [option.flag for option in READING if option.name in given]:
        raise QuestionError(f"{ignored[0]} is for a file, and this is a data frame. Remove it.")
    is_spark = type(table).__module__.startswith("pyspark.sql")
    return aggregate_spark(table, aggregation) if is_spark else aggregate_frame(table, aggregation)


def _among(given: Given, options: Iterable[Option]) -> Json:
    return {option.name: given[option.name] for option in options if option.name in given}


def _is_document(data: Any) -> bool:
    return isinstance(data, Mapping | BaseModel)


def _document(data: Any, hint: str) -> Json:
    if isinstance(data, BaseModel):
        return data.model_dump(exclude_none=True)
    if isinstance(data, Mapping):
        return dict(data)
    if not isinstance(data, str | os.PathLike):
        raise QuestionError(f"A {type(data).__module__}.{type(data).__name__} can't be used here.{hint}")
    return read_json(os.fspath(data), hint)


def _mechanism(route: str, question: Question, given: Given, request: Json) -> Any:
    options = {
        "groups" if name == "domain" else name: value for name, value in _among(given, question.mechanism).items()
    }
    named, field = options.pop("mechanism", None), question.mechanism_field or ""
    if named in MECHANISMS:
        return {"type": named, **options}
    if named is not None:
        document = _document(named, f" --mechanism takes a file or one of {', '.join(MECHANISMS)}.")
        return {**document.get("mechanism", document), **options}
    if field in request:
        return {**request[field], **options} if isinstance(request[field], dict) else request[field]
    if options or field == "family":
        return {"type": "randomized_response", **options}
    population = request.get("population")
    if route == "audit" and isinstance(population, dict) and population.get("keyed_by") == "true_group":
        return {"type": "none"}
    # Assuming no noise would give the naive figures, with nothing to show that they are wrong.
    raise QuestionError("Say how the attribute is privatized: --epsilon for randomized response, or --mechanism none.")
