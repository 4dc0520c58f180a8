"""From data and options to a validated request."""

import os
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from ..definitions.errors import PrivacyCostError, QuestionError
from ..definitions.missing import is_non_answer
from ..definitions.names import NAME_SEPARATOR
from ..schemas import AuditRequest, Product, ScoresRequest
from ..schemas.audit import Comparing
from ..schemas.common import Notice, People, notice
from ..schemas.plans import Goal, StudyGoal
from ..tables.engine import Progress
from ..tables.periods import dated_by_name, joined, with_cut_segments
from ..tables.rows import Json, Reading, group_of
from .inputs import read_input
from .mechanisms import attribute_position, given_mechanism, no_mechanism, with_mechanism_file
from .options import DATA, EVERY_GROUP, MECHANISM, Options, Question
from .sending import validated


class Prepared(NamedTuple):
    """A request, with what was noticed on the way to it."""

    request: People
    warnings: list[Notice]
    median: float | None


class _Source(NamedTuple):
    """One file, frame or document."""

    reading: Reading
    saved: Json
    """The other fields of a saved request, and the mechanism."""
    options: Options
    """With what its mechanism file implies."""


def build_request(question: Question, data: Any, options: Options, progress: Progress | None = None) -> Prepared:
    """`data` is a table, a population or a request, or a file of one. Options override what a request says."""
    assert question.route is not None
    if question.name == "monitor":
        reading, saved, options = _read_periods(question, data, options, progress)
    else:
        reading, saved, options = _read_source(question, data, options, progress)
        if options.mentions_dates and _has_rows(reading.population):
            reading = reading._replace(population=with_cut_segments(reading.population, options))
    document = saved | options.values_of(question.request_fields) | {"population": reading.population}
    # Saved confusion counts hold every metric, so an audit can ask for others than theirs.
    if question.audits and len(set(options.metric)) > 1:
        document["metrics"] = list(dict.fromkeys(options.metric))
    request = validated(question, question.route.request, document)
    _add_implied_fields(request, options)
    return Prepared(request, reading.warnings, reading.median)


def _read_source(question: Question, data: Any, options: Options, progress: Progress | None) -> _Source:
    options, warnings = with_mechanism_file(question, data, options)
    content = data if isinstance(data, Reading) else read_input(question, data, options, progress)
    if isinstance(content, Reading):
        reading = content
        saved: Json = {}
    else:
        _refuse_table_options(question, options)
        saved = {"population": content} if "groups" in content else dict(content)
        reading = Reading(saved.pop("population", None), list(_replaced_values(question, options, saved)))
        if options.metric:
            saved["metrics"] = options.metric
    if field := question.mechanism_field:
        saved[field] = given_mechanism(question, options, saved.get(field))
        if saved[field] is None:
            saved[field] = _default_mechanism(question, options, reading.population)
    return _Source(reading.after(warnings), saved, options)


def _read_periods(question: Question, data: Any, options: Options, progress: Progress | None) -> _Source:
    """A monitor takes a file for each period, or one for all."""
    if options.same_people and options.every not in (None, "day"):
        raise QuestionError("`every` would add up the same people several times. With `same_people`, drop it.")
    parts = list(data) if isinstance(data, list | tuple) and not isinstance(data, Reading) else [data]
    if not parts:
        raise QuestionError("Give at least one table or aggregate.")
    sources = []
    populations = []
    for part in parts:
        try:
            sources.append(_read_source(question, part, options, progress))
            if not _has_rows(sources[-1].reading.population):
                raise QuestionError("This is neither a table nor a population.")
            populations.append(dated_by_name(sources[-1].reading.population, part))
        except PrivacyCostError as error:
            if len(parts) == 1 or not isinstance(part, str | os.PathLike):
                raise
            raise QuestionError("{source}: {cause}", source=part, cause=error.wording) from None
    first = sources[0]
    for field in {field for source in sources for field in source.saved}:
        if any(source.saved.get(field) != first.saved.get(field) for source in sources):
            template = "The files differ in their `{option}`, and a monitor needs one. Start a new monitor."
            raise QuestionError(template, option=field)
    warnings = [warning for source in sources for warning in source.reading.warnings]
    return first._replace(reading=joined(populations, options).after(warnings))


def _has_rows(population: Any) -> bool:
    rows = population.get("groups") if isinstance(population, dict) else None
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, dict) for row in rows)


def _refuse_table_options(question: Question, options: Options) -> None:
    for option in options.values_of(DATA if question.audits else (*DATA, "metric")):
        template = "`{option}` is for a table, and this is a population or a request. Remove it."
        raise QuestionError(template, option=option)


def _replaced_values(question: Question, options: Options, saved: Json) -> Iterator[Notice]:
    own = {name: saved.get(name) for name in (*question.request_fields, "response_rates")}
    mechanism = saved.get(question.mechanism_field or "")
    if isinstance(mechanism, dict):
        own |= {name: mechanism.get("type" if name == "mechanism" else name) for name in MECHANISM}
    for name, value in options.values_of(own).items():
        if own[name] not in (None, value):
            yield notice("option_replaced", option=name, old=str(own[name]))


def _default_mechanism(question: Question, options: Options, population: Any) -> Json:
    """There is nothing to undo in true groups, in counts that state their own noise, or where nobody was asked."""
    if question.audits and isinstance(population, dict):
        is_plain = population.get("keyed_by") == "true_group" or population.get("type") == "noisy_counts"
        if is_plain or (options.proxy and not options.group):
            return {"type": "none"}
    raise no_mechanism()


def _add_implied_fields(request: People, options: Options) -> None:
    """Those that the options give in other terms than the request's."""
    if options.response_rates:
        rates = dict(options.response_rates)
        default = rates.pop(EVERY_GROUP, None)
        request.response_rates = rates if default is None else dict.fromkeys(_true_groups(request), default) | rates
    if isinstance(request, Goal) and (options.was_given("max_gap") or options.was_given("min_ratio")):
        request.objective = request.objective or "verdict"
    if isinstance(request, AuditRequest) and options.by + options.adjust_for:
        if request.segments not in (None, "each" if options.by else "adjust"):
            raise QuestionError("`segments` contradicts `by` or `adjust_for`. Remove it.")
        request.segments = "each" if options.by else "adjust"
    if isinstance(request, ScoresRequest) and options.score_bands:
        request.bands = options.score_bands
    if isinstance(request, Comparing | StudyGoal) and options.attributes:
        mechanism = getattr(request, "mechanism", None)
        names = [attribute.name for attribute in mechanism.attributes] if isinstance(mechanism, Product) else []
        request.attributes = [attribute_position(name, options, names) for name in options.attributes]


def _true_groups(request: People) -> list[str]:
    """Those that the mechanism names, or else those of the population."""
    mechanism = getattr(request, "mechanism", None)
    parts = [part.mechanism for part in mechanism.attributes] if isinstance(mechanism, Product) else [mechanism]
    domains = [getattr(part, "groups", None) or () for part in parts]
    if all(domains):
        return [NAME_SEPARATOR.join(values) for values in product(*domains)]
    named = [group_of(vars(row)) for row in request.population.groups]
    named = [name for name in named if name and not is_non_answer(name)]
    kept = getattr(request.population, "keep_group", None) or ()
    return [*named, *filter(is_non_answer, kept), *(getattr(request.population, "proxy_groups", None) or ())]
