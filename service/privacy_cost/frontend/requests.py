"""From data and options to a request."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

from ..definitions.errors import PrivacyCostError
from ..definitions.messages import Message
from ..definitions.names import NAME_SEPARATOR
from ..readers.columns import folded
from ..readers.errors import note
from ..tables.engine import Progress
from ..tables.spellings import group_of
from .data import (
    Given,
    Json,
    among,
    as_document,
    started_request,
)
from .errors import QuestionError
from .mechanism_files import mechanism_in, with_record
from .options import EVERY_GROUP, MECHANISMS, QUESTIONS, TABLE, Question
from .periods import date_options, dated_by_name, joined, with_cut_segments


def _with_record(question: Question, data: Any, given: Given) -> Given:
    if question.mechanism_field != "mechanism":
        # These vary the mechanism, so their flags are not about the table's. They refuse reported data themselves.
        return {**given, **among(with_record(data, among(given, TABLE)), TABLE)}
    recorded, named = with_record(data, given), given.get("group")
    if named and "attributes" in given and len(named) > len(recorded["group"]):  # One column holds the whole report.
        return {**recorded, "attributes": [str(_position(one, given, None)) for one in given["attributes"]]}
    return recorded


def request_from(route: str, data: Any, given: Given, progress: Progress | None = None) -> Json:
    """`data` is a table, a population or a request, or a file of one. Options override what a request says."""
    if route != "monitor":
        return _one_request(route, data, given, progress)
    if given.get("same_people") and given.get("every", "day") != "day":
        raise QuestionError("`every` would add up the same people several times. With `same_people`, drop it.")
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
            raise QuestionError(
                "The files differ in their `{option}`, and a monitor needs one. Start a new monitor.", option=field
            )
    populations = [request["population"] for request in requests]
    return requests[0] | {"population": joined(populations, date_options(given))}


def _is_rows(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, dict) for row in rows)


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    try:
        yield
    except PrivacyCostError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise QuestionError("{source}: {cause}", source=source, cause=error.wording) from None


def _one_request(route: str, data: Any, given: Given, progress: Progress | None) -> Json:
    question = QUESTIONS[route]
    given = _with_record(question, data, given)
    request = started_request(route, data, given, progress)
    if route != "monitor" and any(dates := date_options(given)) and isinstance(request.get("population"), dict):
        request["population"] = with_cut_segments(request["population"], dates)
    for option in (*question.fields, *question.mechanism):
        saved = request.get(question.mechanism_field or "") if option in question.mechanism else request
        old = saved.get("type" if option.name == "mechanism" else option.name) if isinstance(saved, dict) else None
        if option.name in given and old not in (None, given[option.name]):
            note("`{option}` replaces the request's own value, {old}.", option=option.name, old=old)
    request |= {"bands" if name == "score_bands" else name: one for name, one in among(given, question.fields).items()}
    if question.mechanism_field is not None:
        request[question.mechanism_field] = mechanism_from(question, given, request)
    if isinstance(rates := given.get("response_rates"), dict) and EVERY_GROUP in rates:
        named = {group: rate for group, rate in rates.items() if group != EVERY_GROUP}
        request["response_rates"] = dict.fromkeys(_true_groups(request), rates[EVERY_GROUP]) | named
    if "objective" in question.options and ("max_gap" in given or "min_ratio" in given):
        request.setdefault("objective", "verdict")
    implied = "each" if "by" in given else "adjust" if "adjust_for" in given else None
    if implied and request.setdefault("segments", implied) != implied:
        raise QuestionError("`segments` contradicts `by` or `adjust_for`. Remove it.")
    if "attributes" in given:
        request["attributes"] = [_position(name, given, request.get("mechanism")) for name in given["attributes"]]
    return request


def _true_groups(request: Json) -> list[str]:
    """Those that the mechanism names, or else those of the population."""
    mechanism, population = request.get("mechanism") or request.get("family"), request.get("population")
    if not (isinstance(population, dict) and _is_rows(population.get("groups"))):
        return []  # The service will say what is wrong.
    parts = mechanism.get("attributes") or [{"mechanism": mechanism}] if isinstance(mechanism, dict) else []
    domains = [part.get("mechanism", {}).get("groups") or () for part in parts]
    of_mechanism = [NAME_SEPARATOR.join(values) for values in product(*domains) if values]
    return of_mechanism or [*filter(None, map(group_of, population["groups"])), *(population.get("proxy_groups") or ())]


def _position(attribute: str, given: Given, mechanism: Any) -> int:
    """An attribute is named by its column, by its name in a product, or else by its position from 0."""
    parts = mechanism.get("attributes") or () if isinstance(mechanism, dict) else ()
    names = [name for name in given.get("group", ()) if "patterns" not in given and len(given["group"]) > 1]
    for known in (names, [part.get("name") for part in parts]):
        if folded(attribute) in (candidates := [folded(str(name)) for name in known]):
            return candidates.index(folded(attribute))
    if names or not attribute.isdecimal():
        raise QuestionError(
            "`attributes` must be one of several of `group`, or a position from 0, and {attribute!r} is not.",
            attribute=attribute,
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
        document = as_document(
            named, Message(" `mechanism` takes a file or one of {mechanisms}.", mechanisms=", ".join(MECHANISMS))
        )
        return {**mechanism_in(document, Message("`mechanism`")), **options}
    if field in request:
        return {**request[field], **options} if isinstance(request[field], dict) else request[field]
    if options or field == "family":
        return {"type": "randomized_response", **options}
    population = request.get("population")
    unreported = "proxy" in given and "group" not in given
    if question.audits and isinstance(population, dict) and (unreported or _needs_no_mechanism(population)):
        return {"type": "none"}
    # Assuming no noise would give the naive figures, with nothing to show that they are wrong.
    raise QuestionError("Say how the attribute is privatized: `epsilon` for randomized response, or `mechanism=none`.")
