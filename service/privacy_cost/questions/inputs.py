"""What a user's data are: a table of people, a table of counts, or a saved population or request."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..definitions.errors import QuestionError
from ..definitions.messages import Message
from ..definitions.metrics import AUC, EQUALIZED_ODDS, FPR_COUNTS, FPR_SUMS
from ..definitions.names import folded, listed_titles
from ..definitions.support import Feature, features_among, first_conflict
from ..schemas.common import notice
from ..tables.aggregation import Aggregation
from ..tables.counts.files import holds_query_result, typed_grid
from ..tables.counts.layouts import Grid, NoCountsError, is_query_result, read_grid
from ..tables.counts.reading import read_counts
from ..tables.engine import Progress
from ..tables.errors import CountTableError
from ..tables.formats.documents import as_document, is_document, parsed, small_file, text_of
from ..tables.formats.files import TableFile
from ..tables.options import ColumnOptions, FileOptions
from ..tables.reading import read_table
from ..tables.rows import Json, Reading
from .options import Options, Question

_FOR_A_TABLE = Message(" For a table, give `group` and the other columns.")
_ADVICE = {
    "keyed_by": "Give `keyed_by`.",
    "controls": "Give `control` COLUMN for each, in the order that the query had.",
    "metric": "Give `metric`.",
    "noise_deviation": "Its counts have noise: give `noise_deviation`, or a column of that name.",
    "proxy_groups": "Give `proxy` GROUP=COLUMN, as the query had.",
    "sums_of": "Give `person` COLUMN if its query had that; for a loss, a column negative_rows with the rows below 0.",
}


class SharedFile(os.PathLike[str]):
    """A file that several questions read. Those that want the same columns in the same way share one reading."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.readings: dict[str, Reading] = {}

    def __fspath__(self) -> str:
        return str(self._path)


def read_input(question: Question, data: Any, options: Options, progress: Progress | None = None) -> Reading | Json:
    """A table's reading, or a saved request or population as it is."""
    if isinstance(data, Mapping | BaseModel):
        return as_document(data, _FOR_A_TABLE)
    if isinstance(data, str | os.PathLike) and (not options.names_columns or _is_query_result(Path(data), options)):
        return _read_small_file(question, os.fspath(data), options)
    aggregation = aggregation_of(question, options)
    if question.audits:
        _check_supported(question, aggregation, options)
    if options.noise_deviation is not None:
        raise QuestionError(
            "`noise_deviation` is for a table whose columns are a name, events and others. Name no column."
        )
    if not isinstance(data, SharedFile):
        return read_table(data, aggregation, options, progress)
    key = repr((aggregation, options.values_of(FileOptions.model_fields)))
    if key not in data.readings:
        data.readings[key] = read_table(data, aggregation, options, progress)
    return data.readings[key]


def aggregation_of(question: Question, options: Options) -> Aggregation:
    if not (options.group or options.proxy or question.name == "plan_whom_to_ask"):
        raise QuestionError("Give `group`, the column that holds the attribute.")
    aggregations = [_aggregation_for(metric, question, options) for metric in _metrics(question, options)]
    if len(aggregations) > 1:
        conflict = first_conflict({Feature.SEVERAL_METRICS, *aggregations[0].features})
        if conflict:
            raise QuestionError(conflict.message)
        if not all(each.counts_cells or (each.models and each.label) for each in aggregations):
            raise QuestionError("Several of `metric` need a `label`, and must all be rates. Run each alone.")
    # Only a metric that needs two classes makes sure that there are two.
    return min(aggregations, key=lambda aggregation: aggregation.any_classes)


def _aggregation_for(metric: str | None, question: Question, options: Options) -> Aggregation:
    columns = options.values_of(ColumnOptions.model_fields) | {"keyed_by": _keyed_by(question, options)}
    models = _model_columns(question, options)
    if options.arm:
        columns["by"] = options.arm  # An experiment's arms are aggregated as segments.
    return Aggregation(
        **columns,
        metric=metric,
        prediction=None if models else next(iter(options.prediction), None),
        models=models,
        baseline=options.baseline if models else None,
        cuts=[*(options.thresholds or ()), *options.score_bands],
        same_people=options.same_people,
        dated_segments=bool(options.every and not options.period),
        noiseless=options.mechanism == "none" or options.central_epsilon is not None,
        needs_ethnicity=options.rules is not None,
        private_groups=options.central_epsilon is not None,
    )


def _keyed_by(question: Question, options: Options) -> str | None:
    """Data that an audit undoes a mechanism for can only be as they were reported, and so can data with no group."""
    undoes_a_mechanism = (question.audits or question.name == "aggregate") and options.names_a_mechanism
    has_no_group = question.name == "plan_whom_to_ask" or (options.proxy and not options.group)
    return options.keyed_by or ("reported_group" if undoes_a_mechanism or has_no_group else None)


def _metrics(question: Question, options: Options) -> list[str | None]:
    if question.name == "scores":
        return [AUC]
    metrics: list[str | None] = list(dict.fromkeys(options.metric))
    if len(metrics) > 1 and not question.audits:
        raise QuestionError(
            "Only an audit takes several of `metric`, since confusion counts hold them all. Give one here."
        )
    # Without a label a prediction has no other metric. Among models, a label may be there for the accuracy alone.
    is_selection = _compares_models(question, options) or (options.prediction and not options.label)
    return metrics or ["selection_rate" if is_selection else None]


def _compares_models(question: Question, options: Options) -> bool:
    return question.name == "models" or bool(options.baseline) or len(options.prediction) > 1


def _model_columns(question: Question, options: Options) -> list[str]:
    """Empty unless several models' predictions stand side by side."""
    columns = options.prediction
    if len(columns) > 1 and "baseline" not in question.options:
        raise QuestionError("Give one `prediction`. To compare several, use `/v1/models`.")
    if options.arm and (len(columns) > 1 or options.same_people):
        raise QuestionError("With `arm`, each row is another person with one `prediction`. Give one column.")
    if options.arm or not (columns and _compares_models(question, options)):
        return []
    baseline = options.baseline
    if baseline is None:
        return columns
    respelled = [baseline if folded(column) == folded(baseline) else column for column in columns]
    return respelled if baseline in respelled else [baseline, *columns]


def _check_supported(question: Question, aggregation: Aggregation, options: Options) -> None:
    """Before a large table is read."""
    asked = {
        Feature.RESPONSE_RATIO: options.max_response_ratio not in (None, 1),
        Feature.MONITOR: question.name == "monitor",
    }
    conflict = first_conflict(aggregation.features | features_among(asked))
    if conflict:
        raise QuestionError(conflict.message)


def _is_query_result(path: Path, options: Options) -> bool:
    if not (path.is_file() or path.is_dir()):
        return False
    file = TableFile.at(path, options.encoding)
    return holds_query_result(file) and not (file.is_text and is_document(file.opening))


def _read_small_file(question: Question, name: str, options: Options) -> Reading | Json:
    file = small_file(name, _FOR_A_TABLE, options.encoding)
    text = text_of(file, _FOR_A_TABLE) if file.is_text else None
    if text is not None and is_document(text):
        return parsed(text, name, _FOR_A_TABLE)
    if text is not None and not text.strip():
        raise QuestionError("{name} is empty.", name=file.name)
    file.check_sheet(options.sheet)
    try:
        grid = typed_grid(file, options.sheet) if text is None else read_grid(text)
        reading = _read_count_table(question, grid, options).after(file.warnings)
    except NoCountsError as error:
        if file.looks_binary:
            raise file.not_a_table() from None
        raise QuestionError(
            "{name} is neither a JSON request nor a table of counts with the usual titles, so name its columns. For a "
            "row for each person, give `group=COLUMN` and `prediction=COLUMN`. For a row for each group, give "
            "`group=COLUMN`, `events=COLUMN` and `count=COLUMN`. Its columns are: {titles}.",
            name=file.name,
            titles=listed_titles(error.titles, 12),
        ) from None
    except CountTableError as error:
        advice = Message(_ADVICE[error.field]) if error.field in _ADVICE else error.wording
        raise QuestionError("{name} is a table of counts. {advice}", name=file.name, advice=advice) from None
    return reading.after([notice("query_result")]) if options.names_columns else reading


def _read_count_table(question: Question, grid: Grid, options: Options) -> Reading:
    """The options that made the query may be given again. They say what its rows are."""
    from ..operations.convert.query_sums import kind_of
    from ..operations.limits import Limits

    metric = _metrics(question, options)[0]
    population, warnings, *_ = read_counts(
        grid,
        _keyed_by(question, options),
        metric=metric,
        proxy_groups=list(options.proxy) or None,
        controls=options.control or None,
        noise_deviation=options.noise_deviation,
        decimal=options.decimal,
        missing=options.missing,
        real_groups=options.keep_group,
        accept=options.accept,
    )
    if options.where and not is_query_result(grid.titles):
        raise QuestionError("`where` needs the table's columns named, such as with `group`, `events` and `count`.")
    _check_made_with(options, metric, population)
    is_loss = bool(options.value) or "mean_" in (metric or "")
    if not (is_loss or options.person):
        # Only to refuse what is open. One day of a monitor's loss can look like a rate, so no file is marked alone.
        kind_of(population, None, Limits())
    if options.person and not options.control:
        population |= {"clustered": True, "binary": not is_loss}
    if options.names_columns and (options.group or options.proxy):
        population["columns"] = aggregation_of(question, options).column_names()
    return Reading(population, warnings)


def _check_made_with(options: Options, metric: str | None, population: Json) -> None:
    fields = population["groups"][0].keys()
    if options.noise_deviation is not None and population["type"] != "noisy_counts":
        raise QuestionError("`noise_deviation` is for noisy counts, whose columns are a name, events and others.")
    for option, field in (("control", "cross_products"), ("log", "logged_rows")):
        if options.was_given(option) and field not in fields:
            raise QuestionError("These counts were not made with `{option}`. Make them again with it.", option=option)
    if metric == EQUALIZED_ODDS and fields.isdisjoint(["tp", "true_positives", FPR_SUMS[0], FPR_COUNTS[0]]):
        raise QuestionError("These counts are of one rate. Make them again with `metric=equalized_odds`.")
