"""From data and options to a request."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..definitions.metrics import AUC
from ..tables import TableError, TableWarning
from ..tables.columns import folded
from ..tables.engine import Progress
from ..tables.errors import note
from .data import (
    Given,
    Json,
    aggregation_from,
    among,
    as_document,
    names_columns,
    opened,
    started_request,
    with_defaults,
)
from .errors import QuestionError
from .mechanism_files import mechanism_in, with_record
from .options import MECHANISMS, PAGE, QUESTIONS, TABLE, Question
from .periods import dated_by_name, joined


def request_from(route: str, data: Any, given: Given, progress: Progress | None = None) -> Json:
    """`data` is a table, a population or a request, or a file of one. Options override what a request says."""
    return (
        report_request("audit", data, given, progress) if route == "report" else _request(route, data, given, progress)
    )


def _with_record(question: Question, data: Any, given: Given) -> Given:
    if question.mechanism_field != "mechanism":
        # These vary the mechanism, so their flags are not about the table's. They refuse reported data themselves.
        return {**given, **among(with_record(data, among(given, TABLE)), TABLE)}
    recorded, named = with_record(data, given), given.get("group")
    if named and "attributes" in given and len(named) > len(recorded["group"]):  # One column holds the whole report.
        return {**recorded, "attributes": [str(_position(one, given, None)) for one in given["attributes"]]}
    return recorded


def _request(route: str, data: Any, given: Given, progress: Progress | None) -> Json:
    if route != "monitor":
        return _one_request(route, data, given, progress)
    sources, requests = list(data) if isinstance(data, list | tuple) else [data], []
    for source in sources:
        with _naming(source if sources[1:] else None):
            requests.append(_one_request(route, source, given, progress))
            population = requests[-1].get("population")
            if not (isinstance(population, dict) and _is_rows(population.get("groups"))):
                raise QuestionError("This is neither a table nor a population.")
            requests[-1]["population"] = dated_by_name(population, source)
    if not requests:
        raise QuestionError("Give at least one table or aggregate.")
    for field in {field for request in requests for field in request} - {"population"}:
        if any(request.get(field) != requests[0].get(field) for request in requests):
            raise QuestionError(f"The files differ in their `{field}`, and a monitor needs one. Start a new monitor.")
    populations = [request["population"] for request in requests]
    return requests[0] | {"population": joined(populations, given.get("every"), given.get("date_order"))}


def _is_rows(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, dict) for row in rows)


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    try:
        yield
    except (QuestionError, TableError) as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise QuestionError(f"{source}: {error}") from None


def _one_request(route: str, data: Any, given: Given, progress: Progress | None) -> Json:
    question = QUESTIONS[route]
    given = _with_record(question, data, given)
    request = started_request(route, data, given, progress)
    for option in (*question.fields, *question.mechanism):
        saved = request.get(question.mechanism_field or "") if option in question.mechanism else request
        old = saved.get("type" if option.name == "mechanism" else option.name) if isinstance(saved, dict) else None
        if option.name in given and old not in (None, given[option.name]):
            note(f"{option.flag} replaces the request's own value, {old}.")
    request |= {"bands" if name == "score_bands" else name: one for name, one in among(given, question.fields).items()}
    if question.mechanism_field is not None:
        request[question.mechanism_field] = mechanism_from(question, given, request)
    if route.startswith("plan") and ("max_gap" in given or "min_ratio" in given):
        request.setdefault("objective", "verdict")
    implied = "each" if "by" in given else "adjust" if "adjust_for" in given else None
    if implied and request.setdefault("segments", implied) != implied:
        raise QuestionError("--segments contradicts --by or --adjust-for. Remove it.")
    if "attributes" in given:
        request["attributes"] = [_position(name, given, request["mechanism"]) for name in given["attributes"]]
    return request


def report_request(route: str, data: Any, given: Given, progress: Progress | None) -> Json:
    """What the reader noted of the table goes into the report too."""
    page: Json = {}
    if names_columns(given):
        named = route == "audit" and "patterns" not in given and given.get("group")
        page = {"attribute_names": named} if named else {}
        usual = {"group": None, "metric": [AUC]} if route == "scores" else {"group": None}
        page["outcome"] = aggregation_from({**usual, **given}).in_words()
        page |= {"data_source": f"The file {Path(data).name}."} if isinstance(data, str | os.PathLike) else {}
    elif not isinstance(data, list | tuple):
        data = data if route == "monitor" and data != "-" else opened(data, with_defaults(route, given))
        for kind in ("audit", "monitor", "scores") if isinstance(data, dict) else ():
            if data.get(kind):
                page, route, data = data, kind, data[kind]
                break
    with warnings.catch_warnings(record=True) as noted:
        warnings.simplefilter("always", TableWarning)
        asked = _request(route, data, given, progress)
    for one in noted:
        warnings.warn(one.message, stacklevel=2)
    page |= among(given, PAGE)
    notes = [*page.get("notes", ()), *(str(one.message)[:2000] for one in noted if one.category is TableWarning)]
    return page | {route: asked, "notes": list(dict.fromkeys(notes))[:50] or None}


def _position(attribute: str, given: Given, mechanism: Any) -> int:
    """An attribute is named by its column, by its name in a product, or else by its position from 0."""
    parts = mechanism.get("attributes") or () if isinstance(mechanism, dict) else ()
    names = [name for name in given.get("group", ()) if "patterns" not in given and len(given["group"]) > 1]
    for known in (names, [part.get("name") for part in parts]):
        if folded(attribute) in (candidates := [folded(str(name)) for name in known]):
            return candidates.index(folded(attribute))
    if names or not attribute.isdecimal():
        raise QuestionError(
            f"--attribute must be one of several of --group, or a position from 0, and {attribute!r} is not."
        )
    return int(attribute)


def _needs_no_mechanism(population: Json) -> bool:
    return population.get("keyed_by") == "true_group" or population.get("type") == "noisy_counts"


def mechanism_from(question: Question, given: Given, request: Json) -> Any:
    options = {
        "groups" if name == "domain" else name: value for name, value in among(given, question.mechanism).items()
    }
    named, field = options.pop("mechanism", None), question.mechanism_field or ""
    if isinstance(named, str) and named in MECHANISMS:
        return {"type": named, **options}
    if named is not None:
        document = as_document(named, f" --mechanism takes a file or one of {', '.join(MECHANISMS)}.")
        return {**mechanism_in(document, "--mechanism"), **options}
    if field in request:
        return {**request[field], **options} if isinstance(request[field], dict) else request[field]
    if options or field == "family":
        return {"type": "randomized_response", **options}
    population = request.get("population")
    unreported = "proxy" in given and "group" not in given
    if question.audits and isinstance(population, dict) and (unreported or _needs_no_mechanism(population)):
        return {"type": "none"}
    # Assuming no noise would give the naive figures, with nothing to show that they are wrong.
    raise QuestionError("Say how the attribute is privatized: --epsilon for randomized response, or --mechanism none.")
