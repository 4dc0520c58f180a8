"""What a user's data are: a table of people, a query's result, or a saved population or request."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel

from ..definitions.messages import Message
from ..definitions.metrics import AUC
from ..definitions.support import Feature, features_among, first_conflict
from ..readers.columns import folded
from ..readers.errors import note
from ..tables import Aggregation, aggregate_file, aggregate_frame, aggregate_spark
from ..tables.engine import Progress
from ..tables.rules import features_of
from .count_files import default_metric, is_about_models, is_document, is_result_file, population_in
from .errors import QuestionError
from .json_files import parsed, read_json, small_file, text_of
from .options import ARM, COLUMNS, CONTROLS, NOISE, PERIOD, QUESTIONS, READING, SEGMENTS, TABLE, Option

Json: TypeAlias = dict[str, Any]
Given: TypeAlias = Mapping[str, Any]
"""The options that were given, by name."""
_FOR_A_TABLE = Message(" For a table, give `group` and the other columns.")


class _FromAQuery(dict[str, Any]):
    """A population that the flags of a table may go with."""


def started_request(route: str, data: Any, given: Given, progress: Progress | None) -> Json:
    """What the data themselves say of the request."""
    question, metrics = QUESTIONS[route], list(dict.fromkeys(given.get("metric", ())))
    if len(metrics) > 1 and not question.audits:
        raise QuestionError("Only an audit takes several of `metric`. Run this once for each.")
    completed, several = with_defaults(route, given), {"metrics": metrics} if metrics[1:] else {}
    if isinstance(data := opened(data, completed), _FromAQuery):
        return {"population": dict(data), **several}
    if not isinstance(data, Mapping | BaseModel):
        if question.audits:
            _check_supported(route, completed)
        return {"population": population_from(data, completed, progress), **several}
    # Saved confusion counts hold every metric, so an audit can ask for others than theirs.
    for option in (*TABLE, PERIOD, ARM, NOISE):
        if option.name in given and not (option.name == "metric" and question.audits):
            raise QuestionError(
                "`{option}` is for a table, and this is a population or a request. Remove it.", option=option.name
            )
    request = as_document(data, _FOR_A_TABLE)
    return ({"population": request} if "groups" in request else request) | ({"metrics": metrics} if metrics else {})


def _check_supported(route: str, given: Given) -> None:
    """Before a large table is read."""
    options = {Feature.RESPONSE_RATIO: given.get("max_response_ratio", 1) != 1, Feature.MONITOR: route == "monitor"}
    if conflict := first_conflict(features_of(aggregation_from(given)) | features_among(options)):
        raise QuestionError(conflict.message)


def with_defaults(route: str, given: Given) -> Given:
    question = QUESTIONS[route]
    # Data that an audit undoes a mechanism for can only be as they were reported.
    defaults: Json = {"keyed_by": "reported_group"} if question.audits and among(given, question.mechanism) else {}
    defaults |= {"metric": [AUC]} if route == "scores" else {}
    defaults |= {"compares_models": True} if route == "models" else {}
    defaults |= {"group": None, "keyed_by": "reported_group"} if route == "plan_whom_to_ask" else {}
    return {**defaults, **given}


def opened(data: Any, given: Given) -> Any:
    """What a file holds, unless it is a table of people."""
    if not isinstance(data, str | os.PathLike) or (
        names_columns(given) and not is_result_file(data, given.get("encoding"))
    ):
        return data
    file = small_file(os.fspath(data), _FOR_A_TABLE, given.get("encoding"))
    text = text_of(file, _FOR_A_TABLE) if file.is_text else None
    if text is not None and is_document(text):
        return parsed(text, os.fspath(data), _FOR_A_TABLE)
    if names_columns(given):
        note("A query's result was read as it is. The columns that you name are taken to be those of its query.")
    return _FromAQuery(population_in(file, text, given))


def names_columns(given: Given) -> bool:
    return any(given.get(name) for name in ("group", "proxy", "prediction", "value", "events", "rate"))


def aggregation_from(given: Given) -> Aggregation:
    if "group" not in given and "proxy" not in given:
        raise QuestionError("Give `group`, the column that holds the attribute.")
    options: Json = ({} if given.get("group") else {"keyed_by": "reported_group"}) | among(
        given, (*COLUMNS, *SEGMENTS, *CONTROLS, PERIOD)
    )
    options |= _model_options(given)
    options["same_people"] = bool(given.get("same_people"))
    options["dated_segments"] = "every" in given and "period" not in given
    options["randomized"] = False if given.get("mechanism") == "none" else None
    options["private_groups"] = "central_epsilon" in given
    options["cuts"] = [*given.get("thresholds", ()), *given.get("score_bands", ())]
    metrics = options.pop("metric", [default_metric(given)])
    aggregations = [Aggregation(metric=metric, **options) for metric in dict.fromkeys(metrics)]
    if aggregations[1:] and (conflict := first_conflict({Feature.SEVERAL_METRICS, *features_of(aggregations[0])})):
        raise QuestionError(conflict.message)
    if aggregations[1:] and not all(one.counts_cells or (one.models and one.label) for one in aggregations):
        raise QuestionError("Several of `metric` need a `label`, and must all be rates. Run each alone.")
    # Only a metric that needs two classes makes sure that there are two.
    return min(aggregations, key=lambda one: one.any_classes)


def _model_options(given: Given) -> Json:
    """`prediction` may name several columns. An experiment's arms are aggregated as segments."""
    named = given.get("prediction", ())
    columns = [*named] if isinstance(named, list | tuple) else [named]
    if "arm" in given:
        if columns[1:] or "same_people" in given:
            raise QuestionError("With `arm`, each row is another person with one `prediction`. Give one column.")
        return {"prediction": next(iter(columns), None), "by": [given["arm"]]}
    if not (columns and is_about_models(given)):
        return {"prediction": next(iter(columns), None)}
    baseline = given.get("baseline")
    listed = next((one for one in columns if baseline and folded(one) == folded(baseline)), None)
    models = (
        [baseline if one == listed else one for one in columns] if listed else [*filter(None, [baseline]), *columns]
    )
    return {"prediction": None, "models": models, "baseline": baseline}


def population_from(table: Any, given: Given, progress: Progress | None = None) -> Json:
    aggregation = aggregation_from(given)
    if "noise_deviation" in given:
        raise QuestionError(
            "`noise_deviation` is for a table whose columns are a name, events and others. Name no column."
        )
    if isinstance(table, str | os.PathLike):
        return aggregate_file(os.fspath(table), aggregation, progress=progress, **among(given, READING))
    if ignored := [option.name for option in READING if option.name in given]:
        raise QuestionError("`{option}` is for a file, and this is a data frame. Remove it.", option=ignored[0])
    is_spark = type(table).__module__.startswith("pyspark.sql")
    return aggregate_spark(table, aggregation) if is_spark else aggregate_frame(table, aggregation)


def among(given: Given, options: Iterable[Option]) -> Json:
    return {option.name: given[option.name] for option in options if option.name in given}


def as_document(data: Any, hint: Message) -> Json:
    if isinstance(data, BaseModel):
        return data.model_dump(exclude_none=True)
    if isinstance(data, Mapping):
        return dict(data)
    if not isinstance(data, str | os.PathLike):
        raise QuestionError(
            "A {module}.{kind} can't be used here.{hint}",
            module=type(data).__module__,
            kind=type(data).__name__,
            hint=hint,
        )
    return read_json(os.fspath(data), hint)
