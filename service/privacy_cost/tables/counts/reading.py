"""From titles and rows to a population."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...definitions.metrics import FPR_COUNTS, FPR_SUMS, MODEL_LISTS, SCORE_WEIGHTS
from ...definitions.missing import is_non_answer
from ...definitions.names import listing
from ...definitions.titles import COUNT_FORMS
from ...schemas.common import Notice, notice
from ..errors import CountTableError, accepted_among, settled
from ..labels import LabelRules, clean_labels, labels_to_keep, without_codes
from ..rows import Json, group_of, keys_of, values_of
from ..totals import named_like_a_total
from .cells import as_array, as_number, as_text, is_absent, table_mark
from .layouts import Grid, field_titles, form_of

_LABELS = ("name", "values", "pattern")
_COUNTS = (
    "count",
    "events",
    "tp",
    "fp",
    "fn",
    "tn",
    "positives",
    "negatives",
    "positive_labels",
    "negative_rows",
    "rounding",
    "factors",
    "logged_rows",
    "rows_without_controls",
    "omitted_rows",
    "invalid_rows",
)
_PRODUCTS = ("g", "gg", "h", "hh", "gh", "ggg", "gggg", "gggh", "gghh", "ghhh", "hhhh")
_SUMS = (
    *(f"sum_{product}" for product in _PRODUCTS),
    *FPR_SUMS,
    *FPR_COUNTS,
    *SCORE_WEIGHTS,
    "score",
    "ask_chance",
    "people",
    "others",
    "noise_deviation",
)
_LISTS = ("cross_products", "squared_weight_products", "centres", "sums_without_controls", "proxy_sums", *MODEL_LISTS)
_KNOWN = (*_LABELS, "segment", "stratum", "leaf", "period", "proxy", "models", "baseline", *_LISTS, *_COUNTS, *_SUMS)
_TYPES = {
    "tp": "confusion_counts",
    "score": "score_counts",
    "count": "moments",
    "events": "noisy_counts",
    "models": "model_counts",
}


class CountsReading(NamedTuple):
    population: Json
    warnings: list[Notice]
    lines: list[int]
    """Where each of its rows stood."""
    non_answers: list[str]


def read_counts(
    grid: Grid,
    keyed_by: str | None,
    *,
    metric: str | None = None,
    proxy_groups: Sequence[str] | None = None,
    controls: Sequence[str] | None = None,
    noise_deviation: float | None = None,
    decimal: str | None = None,
    missing: Sequence[str] = (),
    real_groups: Sequence[str] = (),
    accept: Sequence[str] = (),
) -> CountsReading:
    if not grid.rows:
        raise CountTableError("no_rows", "Add a line for each group below the header.")
    titles = field_titles(grid.titles)
    twice = [title for title in titles if title in _KNOWN and titles.count(title) > 1]
    if twice:
        raise CountTableError("duplicate_column", "The header has {name} twice.", name=twice[0])
    form = form_of(titles) or ()
    kind = _TYPES[form[0]]
    columns = _columns(grid, titles, form)
    chances = [at for at, title in enumerate(titles) if title.startswith("p_") and "proxy" not in titles]
    chances = chances if len(chances) > 1 else []
    rows = _rows(grid, columns, chances, kind, decimal)
    noise_deviation = _one_deviation(rows, noise_deviation)

    facts: Json = {"keyed_by": keyed_by} if kind != "noisy_counts" else {"noise_deviation": noise_deviation}
    if kind in ("confusion_counts", "model_counts"):
        facts["metric"] = metric
    facts |= _of_models(rows)
    if any(row.get("proxy") for row in rows):
        facts["proxy_groups"] = [grid.titles[at].strip()[2:] for at in chances] or proxy_groups
    if "cross_products" in columns:
        facts["controls"] = controls
    absent = [field for field, value in facts.items() if value is None]
    if absent:
        raise CountTableError(
            "missing_field", "These rows need `{option}` to say what they are.", field=absent[0], option=absent[0]
        )
    unused = [title for at, title in enumerate(grid.titles) if title and at not in (*columns.values(), *chances)]
    _refuse_unnamed_segments(rows, grid, unused)
    warnings = settled(grid.warnings, accept)
    if unused:
        warnings.append(notice("unused_column", names=listing(unused)))
    named, unmatched = without_codes(rows, missing)
    warnings += settled(unmatched, accept)
    kept, of_labels = clean_labels(named, LabelRules(real_groups=real_groups, accept=accept, looks_for_subtotals=True))
    warnings += of_labels
    known = {"keep_group": labels_to_keep(kept, real_groups), "accepted": accepted_among(warnings)}
    facts |= {field: value for field, value in known.items() if value}
    labels = dict.fromkeys(label for row in rows for label in values_of(row) if label)
    non_answers = [label for label in labels if is_non_answer(label)]
    return CountsReading({"type": kind, **facts, "groups": list(kept)}, warnings, _lines(kept, rows, grid), non_answers)


def _refuse_unnamed_segments(rows: Sequence[Json], grid: Grid, unused: Sequence[str]) -> None:
    """Adding up such rows, as the advice on a repeated group would have it, can turn two passes into a fail."""
    keys = [keys_of(row) for row in rows]
    if len(set(keys)) == len(rows) or "segment" in rows[0]:
        return
    for title in unused:
        levels = [as_text(cells[grid.titles.index(title)]) for _, cells in grid.rows]
        if len(set(levels)) < len(rows) == len(set(zip(keys, levels, strict=True))):
            message = "The groups recur, once for each {column!r}. To judge or adjust for each, call it `segment`."
            raise CountTableError("duplicate_group", message, column=title)


def _lines(kept: Sequence[Json], rows: Sequence[Json], grid: Grid) -> list[int]:
    """A row that was merged with others is put at the first line with its keys, or else at the table's first."""
    lines = [line for line, _ in grid.rows]
    own = dict(zip(map(id, rows), lines, strict=True))
    by_keys = dict(zip(map(keys_of, reversed(rows)), reversed(lines), strict=True))
    return [own.get(id(row)) or by_keys.get(keys_of(row), lines[0]) for row in kept]


def _columns(grid: Grid, titles: list[str], form: Sequence[str]) -> dict[str, int]:
    """The position of each field."""
    foreign = {title for other in COUNT_FORMS for title in other} - set(form)
    of_forms = {
        "others": ("noise_deviation", *FPR_COUNTS),
        "score": SCORE_WEIGHTS,
        "sum_g": ("people", "leaf", *FPR_SUMS),
        "models": ("baseline", "positive_labels", *MODEL_LISTS),
    }
    foreign |= {title for mark, titles in of_forms.items() if mark not in form for title in titles}
    columns = {title: at for at, title in enumerate(titles) if title in _KNOWN and title not in foreign}
    if columns.keys() & set(_LABELS):
        return columns
    if titles.count("group") == 1:
        return columns | {"name": titles.index("group")}
    others = [at for at, title in enumerate(titles) if title not in _KNOWN and not title.startswith("p_")]
    textual = [at for at in others if any(re.search(r"[^\d\s.,%+-]", as_text(cells[at])) for _, cells in grid.rows)]
    coded = [at for at in others if titles[at] and not named_like_a_total(titles[at].replace("_", " "))]
    if grid.typed and not others:  # Some exports leave out a column that is NULL in every row.
        return columns
    if len(textual or coded) != 1:
        found = (
            f" It could be any of {listing([grid.titles[at] for at in textual or coded])}." if textual or coded else ""
        )
        raise CountTableError(
            "no_names", "Call the column that holds the groups `name`, and any slices `segment`.{found}", found=found
        )
    return columns | {"name": (textual or coded)[0]}


def _rows(grid: Grid, columns: dict[str, int], chances: list[int], kind: str, decimal: str | None) -> list[Json]:
    counts = [field for field in columns if field in _COUNTS and kind != "noisy_counts"]
    sums = [field for field in columns if field in (*_COUNTS, *_SUMS) and field not in counts]
    mark = decimal or "."
    if not (decimal or grid.by_machine):
        mark = table_mark(
            *(
                [(line, field, cells[columns[field]]) for line, cells in grid.rows for field in fields]
                for fields in (counts, sums)
            )
        )
    rows = []
    for line, cells in grid.rows:
        row = {
            field: _key(field, cells[at], line, grid.typed)
            for field, at in columns.items()
            if field not in counts + sums
        }
        is_nameless = not group_of(row) or any(map(is_non_answer, values_of(row)))
        if is_nameless and kind == "moments" and "events" in columns and is_absent(cells[columns["events"]]):
            people = as_number((line, "count", cells[columns["count"]]), mark, whole=True)
            rows.append(row | {"count": 0, "sum_g": 0, "sum_gg": 0, "omitted_rows": people})
            continue
        row |= {
            field: as_number((line, field, cells[columns[field]]), mark, field in counts) for field in counts + sums
        }
        if not all(is_absent(cells[at]) for at in chances):
            row["proxy"] = [
                as_number((line, grid.titles[at], str(cells[at]).replace(",", ".")), ".", False) for at in chances
            ]
        if kind == "moments" and "events" in row:
            row["sum_g"] = row["sum_gg"] = row.pop("events")
            if row["sum_g"] > row["count"]:
                raise CountTableError("impossible_sums", "There are more events than the count of people.", line)
        rows.append(row)
    attributes = [row.get("values") for row in rows]
    lengths = {len(values) for values in attributes if isinstance(values, list)}
    if len(lengths) > 1:
        raise CountTableError(
            "not_an_array", "The `values` differ in length, so one may hold a comma. Export it as JSON."
        )
    return rows


def _key(field: str, cell: Any, line: int, typed: bool) -> Any:
    if field in ("values", "models", "proxy", *_LISTS):
        items = as_array(cell, line)
        return items and [
            _attribute(item)
            if field in ("values", "models")
            else as_number((line, field, item), ".", field in MODEL_LISTS)
            for item in items
        ]
    # The query itself calls an empty segment (blank).
    absent = cell in (None, "") if typed or field in ("segment", "stratum") else is_absent(cell)
    return None if absent else as_text(cell)


def _attribute(item: Any) -> str | None:
    return None if item in (None, "") else as_text(item)


def _of_models(rows: list[Json]) -> Json:
    """Takes the models' names and the baseline out of the rows, which all repeat them."""
    stated: list[Json] = [{key: row.pop(key) for key in ("models", "baseline") if key in row} for row in rows]
    if any(deviation != stated[0] for deviation in stated):
        raise CountTableError("conflicting_fields", "The rows differ in their models. Give the result of one query.")
    return stated[0]


def _one_deviation(rows: list[Json], given: float | None) -> float | None:
    """Takes any column `noise_deviation` out of the rows."""
    stated = {
        deviation for deviation in (given, *(row.pop("noise_deviation", None) for row in rows)) if deviation is not None
    }
    if len(stated) > 1:
        template = "The noise's deviation is given as {low:g} and as {high:g}. It must be one number for every count."
        raise CountTableError("conflicting_fields", template, low=min(stated), high=max(stated))
    return next(iter(stated), None)
