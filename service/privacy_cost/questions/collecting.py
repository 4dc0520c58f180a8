"""The questions that a table answers by itself: its query, its aggregates, a privatized copy and a sample."""

from pathlib import Path
from typing import Any

from ..definitions.errors import QuestionError
from ..definitions.messages import Message
from ..schemas import WhomToAskResult
from ..schemas.common import Notice, notice
from ..tables.aggregation import Aggregation
from ..tables.engine import Progress
from ..tables.errors import settled
from ..tables.mechanism_files import record_beside
from ..tables.reading import read_table
from ..tables.rows import Json, Reading
from ..tables.sampling import draw_sample, has_additions
from ..tables.saving import Output, writing
from ..tables.sql.query import aggregation_sql
from .answers import answer_question
from .inputs import aggregation_of
from .mechanisms import given_mechanism, no_mechanism
from .options import MECHANISM, QUESTIONS, Options
from .requests import read_parts
from .sending import refusals_as_errors


def query(options: Options, table: str, dialect: str, verbatim: bool) -> tuple[str, list[Notice]]:
    aggregation = aggregation_of(QUESTIONS["sql"], options)
    warnings = settled(aggregation.title_warnings(), options.accept)
    if options.keyed_by:
        warnings.append(notice("unused_option.keyed_by"))
    if options.mentions_dates:
        warnings.append(notice("unused_option.dates"))
    if options.sample is not None:
        aggregation = _with_the_samples_tree(aggregation, options.sample, options)
    if aggregation.control and not (aggregation.linear or aggregation.tree):
        warnings.append(notice("no_leaves"))
    return aggregation_sql(aggregation, table, dialect, verbatim=verbatim), warnings


def _with_the_samples_tree(aggregation: Aggregation, sample: str, options: Options) -> Aggregation:
    if aggregation.linear or not aggregation.control:
        raise QuestionError("`sample` is for the tree that goes with `control`, and without `linear=True`.")
    of_reports = aggregation.model_copy(update={"keyed_by": "reported_group"})
    return aggregation.model_copy(update={"tree": read_table(sample, of_reports, options).tree})


def aggregate(data: Any, options: Options, progress: Progress | None = None) -> Reading:
    if options.central_epsilon is not None:
        return _noisy_counts(data, options, options.central_epsilon, progress)
    reading, saved, _ = read_parts(QUESTIONS["aggregate"], data, options, progress)
    if saved.get("mechanism") is None:
        return reading
    return reading._replace(population=_with_mechanism(reading.population, saved["mechanism"]))


def _with_mechanism(population: Json, mechanism: Json) -> Json:
    """It is checked now, since whoever audits the aggregate will not know it."""
    from ..operations.convert.mechanisms import recorded_mechanism

    question = QUESTIONS["aggregate"]
    with refusals_as_errors(question):
        recorded = recorded_mechanism(mechanism, population)
    rows = population["groups"]
    facts = {field: value for field, value in population.items() if field != "groups"}
    return facts | ({"mechanism": recorded} if recorded else {}) | {"groups": rows}


def _noisy_counts(table: Any, options: Options, epsilon: float, progress: Progress | None) -> Reading:
    from ..collection.counting import CountRelease

    if not options.domain:
        raise QuestionError(
            "`central_epsilon` and `domain` go together. The groups must be fixed in advance: taken from the data, one"
            " person could give away their own."
        )
    if len(options.values_of(MECHANISM)) > 1:
        raise QuestionError("`central_epsilon` is for true groups. Drop the other mechanism.")
    records = map(record_beside, table if isinstance(table, list | tuple) else [table])
    if any(record is not None and record.is_about(options.group) for record in records):
        raise QuestionError("This table is privatized already, so its counts need no noise. Drop `central_epsilon`.")
    aggregation = aggregation_of(QUESTIONS["aggregate"], options)
    release = CountRelease(aggregation, epsilon, options.domain)
    # Whether anyone declined must not show either, so the table is read as one in which they may have.
    options = options.model_copy()
    options.keyed_by = "reported_group"
    options.keep_group = [*options.keep_group, *release.group_values]
    return release.of(read_parts(QUESTIONS["aggregate"], table, options, progress).reading)


def privatize(file: str, output: Output, options: Options, progress: Progress | None) -> tuple[str, list[Notice]]:
    """Gives a paragraph that says what was done, and the warnings."""
    from ..collection.privatizing import privatize_file

    mechanism = given_mechanism(QUESTIONS["privatize"], options)
    if mechanism is None:
        raise no_mechanism()
    return privatize_file(Path(file), output, mechanism, options, options.drop, options, progress)


def draw(file: str, output: Output, options: Options, progress: Progress | None) -> tuple[WhomToAskResult, Message]:
    """Plans whom to ask, and copies the table with those people marked. Gives the plan, and what was done."""
    if not options.prediction:
        raise QuestionError(
            "A sample is drawn from a table. Give its `prediction`; for a plan alone, use `/v1/plan/whom-to-ask`."
        )
    if output.name.suffix.lower() not in (".csv", ".parquet") and not output.is_stream:
        raise QuestionError("`out` must end in .csv or .parquet.")
    question = QUESTIONS["plan_whom_to_ask"]
    plan = answer_question(question, file, options, progress).answer
    assert isinstance(plan, WhomToAskResult)
    replaces = output.replaces
    with writing(output) as (draft,):
        drawn = draw_sample(Path(file), aggregation_of(question, options), plan.cells, draft, options)
        if replaces and has_additions(output.name, draft):
            raise QuestionError(
                "{name} is an earlier sample that differs from this table, so it may hold answers. Choose another "
                "`out`, or move that file away.",
                name=output.name,
            )
    if replaces:
        plan.warnings.append(notice("file_replaced.sample", name=output.name))
    return plan, Message(
        "Wrote {out}, with {drawn:,} people to ask. Add their answers to it, keep every row, and audit it with "
        "`ask_chance=ask_chance`, and `answering=at_random` if they all answer.",
        out=output.name,
        drawn=drawn,
    )
