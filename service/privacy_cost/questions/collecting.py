"""The questions that a table answers by itself: its query, its aggregates, a privatized copy and a sample."""

from pathlib import Path
from typing import Any

from ..definitions.errors import QuestionError
from ..definitions.messages import Message
from ..schemas import WhomToAskResult
from ..schemas.common import Notice, notice
from ..tables.engine import Progress
from ..tables.errors import settled
from ..tables.mechanism_files import path_beside, record_beside
from ..tables.periods import has_periods, joined, with_cut_segments
from ..tables.rows import Reading
from ..tables.sampling import draw_sample, has_additions
from ..tables.saving import Output, writing
from ..tables.sql.query import aggregation_sql
from .answers import answer_question
from .inputs import aggregation_of, read_input
from .mechanisms import given_mechanism, no_mechanism, with_mechanism_file
from .options import QUESTIONS, Options


def query(options: Options, table: str, dialect: str, verbatim: bool) -> tuple[str, list[Notice]]:
    aggregation = aggregation_of(QUESTIONS["sql"], options)
    warnings = settled(aggregation.title_warnings(), options.accept)
    if options.keyed_by:
        warnings.append(notice("unused_option.keyed_by"))
    if options.mentions_dates:
        warnings.append(notice("unused_option.dates"))
    return aggregation_sql(aggregation, table, dialect, verbatim=verbatim), warnings


def aggregate(table: Any, options: Options, progress: Progress | None = None) -> Reading:
    if (options.central_epsilon is not None) != bool(options.domain):
        raise QuestionError(
            "`central_epsilon` and `domain` go together. The groups must be fixed in advance: taken from the data, one"
            " person could give away their own."
        )
    if options.central_epsilon is not None:
        return _noisy_counts(table, options, options.central_epsilon, progress)
    options, warnings = with_mechanism_file(QUESTIONS["aggregate"], table, options)
    if options.mechanism is not None:
        warnings.append(notice("counts_of_reports", file=str(path_beside(table))))
    return _counts(table, options, progress).after(warnings)


def _counts(table: Any, options: Options, progress: Progress | None) -> Reading:
    content = read_input(QUESTIONS["aggregate"], table, options, progress)
    reading = content if isinstance(content, Reading) else Reading(content, [])
    if has_periods(reading.population):
        private = options.central_epsilon is not None
        return joined([reading.population], options, private).after(reading.warnings)
    if options.mentions_dates:
        return reading._replace(population=with_cut_segments(reading.population, options))
    return reading


def _noisy_counts(table: Any, options: Options, epsilon: float, progress: Progress | None) -> Reading:
    from ..collection.counting import CountRelease

    record = record_beside(table)
    if record is not None and record.is_about(options.group):
        raise QuestionError("This table is privatized already, so its counts need no noise. Drop `central_epsilon`.")
    aggregation = aggregation_of(QUESTIONS["aggregate"], options)
    release = CountRelease(aggregation, epsilon, options.domain)
    # Whether anyone declined must not show either, so the table is read as one in which they may have.
    options = options.model_copy()
    options.keyed_by = "reported_group"
    options.keep_group = [*options.keep_group, *release.group_values]
    return release.of(_counts(table, options, progress))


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
