"""From data and options to a validated request."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from ..definitions.errors import PrivacyCostError, QuestionError
from ..definitions.missing import is_non_answer
from ..definitions.names import NAME_SEPARATOR
from ..schemas import AuditRequest, Product, ScoresRequest
from ..schemas.audit import Comparing
from ..schemas.common import Notice, People, notice
from ..schemas.mechanisms import is_same_mechanism
from ..schemas.plans import Goal, StudyGoal
from ..tables.engine import Progress
from ..tables.parts import added_parts
from ..tables.periods import dated_by_name, has_periods, joined, with_cut_segments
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
    reading, saved, options = read_parts(question, data, options, progress)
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
        if question.route is not None:
            _refuse_table_options(question, options)
        saved = {"population": content} if "groups" in content else dict(content)
        reading = Reading(saved.pop("population", None), list(_replaced_values(question, options, saved)))
        if options.metric:
            saved["metrics"] = options.metric
    field = question.mechanism_field
    if field and options.central_epsilon is None:
        saved[field] = given_mechanism(question, options, saved.get(field))
        if saved[field] is None:
            saved[field] = _default_mechanism(question, options, reading.population)
    return _Source(reading.after(warnings), saved, options)


def read_parts(question: Question, data: Any, options: Options, progress: Progress | None) -> _Source:
    """`data` may be a list of parts, which are added up. A monitor's may be dated by their files' names."""
    parts = list(data) if isinstance(data, list | tuple) and not isinstance(data, Reading) else [data]
    _check_parts(parts, options)
    is_monitor = question.name == "monitor"
    sources = [_read_part(question, part, options, progress, len(parts)) for part in parts]
    first = sources[0]
    for field in {field for source in sources for field in source.saved}:
        if not all(_is_alike(field, source.saved.get(field), first.saved.get(field)) for source in sources):
            raise QuestionError("The parts differ in their `{option}`. Only those that are alike add up.", option=field)
    populations = [source.reading.population for source in sources]
    warnings = [warning for source in sources for warning in source.reading.warnings]
    reading = first.reading
    is_dated = is_monitor or (question.name == "aggregate" and all(map(has_periods, populations)))
    if is_dated:
        reading = joined(populations, options, private=options.central_epsilon is not None).after(warnings)
    elif len(parts) > 1:
        reading = added_parts(populations, options.accept or ()).after(warnings)
    if not is_dated and options.mentions_dates and _has_rows(reading.population):
        reading = reading._replace(population=with_cut_segments(reading.population, options))
    return first._replace(reading=reading)


def _check_parts(parts: Sequence[Any], options: Options) -> None:
    if options.same_people and options.every not in (None, "day"):
        raise QuestionError("`every` would add up the same people several times. With `same_people`, drop it.")
    if not parts:
        raise QuestionError("Give at least one table or aggregate.")
    paths = Counter(os.path.realpath(part) for part in parts if isinstance(part, str | os.PathLike))
    for path, times in paths.items():
        if times > 1:
            raise QuestionError("{name} is given twice. Give each file once.", name=os.path.basename(path))


def _read_part(question: Question, part: Any, options: Options, progress: Progress | None, parts: int) -> _Source:
    try:
        source = _read_source(question, part, options, progress)
        population = source.reading.population
        if (parts > 1 or question.name == "monitor") and not (_has_rows(population) and _is_counted(population)):
            raise QuestionError("This is neither a table nor a population of counts or sums.")
        if question.name == "monitor":
            source = source._replace(reading=source.reading._replace(population=dated_by_name(population, part)))
    except PrivacyCostError as error:
        if parts == 1 or not isinstance(part, str | os.PathLike):
            raise
        named = QuestionError("{source}: {cause}", source=os.fspath(part), cause=error.wording)
        named.code = error.code
        raise named from None
    return source


def _is_alike(field: str, first: Any, other: Any) -> bool:
    if field == "mechanism" and isinstance(first, dict) and isinstance(other, dict):
        return is_same_mechanism(first, other) and is_same_mechanism(other, first)
    return bool(first == other)


def _is_counted(population: Json) -> bool:
    return population.get("type") not in ("statistics", "rates")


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


def _default_mechanism(question: Question, options: Options, population: Any) -> Any:
    """The population's own. There is nothing to undo in true groups, in counts that state their own noise, or where
    nobody was asked."""
    recorded = population.get("mechanism") if isinstance(population, dict) else None
    if recorded is not None or question.route is None:
        return recorded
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
