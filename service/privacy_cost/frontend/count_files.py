"""A file that holds a query's result or a table of counts, in place of a table of people."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..count_tables import CountTableError, read_counts
from ..count_tables.files import holds_query_result, typed_grid
from ..count_tables.layouts import Grid, NoCountsError, is_query_result, read_grid
from ..definitions.messages import Message
from ..definitions.metrics import EQUALIZED_ODDS, FPR_COUNTS, FPR_SUMS
from ..readers.columns import folded, listed_titles
from ..readers.errors import note
from ..readers.files import TableFile
from ..schemas.common import wording_of
from ..tables.sql.phrases import canonical
from .errors import QuestionError
from .merging import added_up, refuse_adding_noise

Json = dict[str, Any]
_ADVICE = {
    "keyed_by": "Give `keyed_by`.",
    "controls": "Give `control` COLUMN for each, in the order that the query had.",
    "metric": "Give `metric`.",
    "noise_deviation": "Its counts have noise: give `noise_deviation`, or a column of that name.",
    "proxy_groups": "Give `proxy` GROUP=COLUMN, as the query had.",
    "sums_of": "Give `person` COLUMN if its query had that; for a loss, a column negative_rows with the rows below 0.",
}


def default_metric(given: Mapping[str, Any]) -> str | None:
    """Without a label a prediction has no other metric. Among models, a label may be there for the accuracy alone."""
    return "selection_rate" if is_about_models(given) or ("prediction" in given and "label" not in given) else None


def is_about_models(given: Mapping[str, Any]) -> bool:
    named = given.get("prediction")
    return "compares_models" in given or "baseline" in given or (isinstance(named, list | tuple) and len(named) > 1)


def is_result_file(data: str | os.PathLike[str], encoding: str | None) -> bool:
    if not (Path(data).is_file() or Path(data).is_dir()):
        return False
    file = TableFile.at(Path(data), encoding)
    return holds_query_result(file) and not (file.is_text and is_document(file.opening))


def is_document(text: str) -> bool:
    """A request or a population, and not a result's rows."""
    if not text.lstrip("\ufeff \t\r\n").startswith("{"):
        return False
    with suppress(ValueError, RecursionError):
        first, _ = json.JSONDecoder().raw_decode(text.lstrip("\ufeff \t\r\n"))
        return not {"count", "tp", "score", "events", "data", "rows"} & {*map(str.lower, first)}
    return '"data"' not in text and '"meta"' not in text


def population_in(file: TableFile, text: str | None, given: Mapping[str, Any]) -> Json:
    """The flags that made the query may be given again. They say what its rows are."""
    if text is not None and not text.strip():
        raise QuestionError("{name} is empty.", name=file.name)
    file.check_options(given.get("sheet"))
    try:
        grid = typed_grid(file, given.get("sheet")) if text is None else read_grid(text)
        return _population(grid, given)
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


def _population(grid: Grid, given: Mapping[str, Any]) -> Json:
    from ..operations.convert.query_sums import kind_of
    from ..operations.limits import Limits
    from ..operations.routes.read import reading_warnings

    metrics = given.get("metric") or [default_metric(given)]
    facts: Json = {name: given.get(name) for name in ("decimal", "noise_deviation")} | {
        "real_groups": given.get("keep_group", ())
    }
    facts["controls"] = given.get("control")
    proxy_groups = list(given.get("proxy", ())) or None
    reading = read_counts(grid, given.get("keyed_by"), metric=metrics[0], proxy_groups=proxy_groups, **facts)
    if "noise_deviation" in given and reading.population["type"] != "noisy_counts":
        raise QuestionError("`noise_deviation` is for noisy counts, whose columns are a name, events and others.")
    if "where" in given and not is_query_result(" ".join(grid.titles)):
        raise QuestionError("`where` needs the table's columns named, such as with `group`, `events` and `count`.")
    first = reading.population["groups"][0]
    for option, field in (("control", "cross_products"), ("log", "logged_rows")):
        if option in given and field not in first:
            raise QuestionError("These counts were not made with `{option}`. Make them again with it.", option=option)
    if metrics[0] == EQUALIZED_ODDS and not {"tp", "true_positives", FPR_SUMS[0], FPR_COUNTS[0]} & {*first}:
        raise QuestionError("These counts are of one rate. Make them again with `metric=equalized_odds`.")
    is_loss = "value" in given or "mean_" in (metrics[0] or "")
    if not (is_loss or "person" in given):
        # Only to refuse what is open. One day of a monitor's loss can look like a rate, so no file is marked alone.
        kind_of(reading.population, None, Limits())
    for warning in reading_warnings(reading):
        note(wording_of(warning))
    population = _without_codes(reading.population, given.get("missing", ()))
    return population | ({"clustered": True, "binary": not is_loss} if "person" in given else {})


def _without_codes(population: Json, missing: list[str]) -> Json:
    """The rows that `missing` names join the people with no report."""
    codes = {canonical(folded(code)) for code in missing}

    def kept(name: str | None) -> str | None:
        return None if name is None or canonical(folded(name)) in codes else name

    rows = [
        row | ({"values": [*map(kept, row["values"])]} if row.get("values") else {"name": kept(row.get("name"))})
        for row in population["groups"]
    ]
    if all(new.get(key) == old.get(key) for new, old in zip(rows, population["groups"], strict=True) for key in new):
        return population
    if len(merged := added_up(rows)) < len(rows):
        refuse_adding_noise(population, "missing")
    return population | {"groups": merged}
