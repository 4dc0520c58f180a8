"""Why some rows could not be read, and what to do about it."""

from collections.abc import Sequence

from ..definitions.messages import Message
from ..definitions.metrics import ANY_CLASSES
from ..definitions.missing import looks_missing
from ..definitions.names import listing
from .cells import Cells
from .rows import Row
from .sql.classes import text_roles
from .sql.models import model_keys
from .sql.persons import person_keys, rows_differ_in
from .sql.phrases import further_keys, group_keys

_MOST_PLACES = 5
_LEAVE_OUT = "If those people have no outcome, leave them out with `missing_outcome={value!r}`."


def why_unreadable(cells: Cells) -> Message:
    for role in cells.aggregation.class_roles:
        cause = _class_trouble(cells, role)
        if cause:
            return cause
    return _model_trouble(cells) or _key_trouble(cells) or _number_trouble(cells) or _person_trouble(cells)


def _class_trouble(cells: Cells, role: str) -> Message | None:
    aggregation = cells.aggregation
    column = getattr(aggregation, role)
    seen = cells.ask(
        f"SELECT {role} AS content, MAX({role}_class) AS verdict, SUM(line_count) AS row_count FROM pc_classes "
        f"WHERE line_count > 0 GROUP BY {role} ORDER BY MAX({role}_class) NULLS FIRST, SUM(line_count) DESC, {role}",
        6,
    )
    strange = [cell for cell in seen if cell["verdict"] is None and cell["content"] is not None]
    if strange:
        return _strange_classes(cells, role, seen, strange)
    empty = sum(int(cell["row_count"]) for cell in seen if cell["content"] is None)
    if not empty:
        return None
    is_text = role in text_roles(aggregation)
    filled = [cell for cell in seen if cell["content"] is not None]
    if is_text and [cell["verdict"] for cell in filled] == [1]:
        return Message(
            "Column {column!r} holds only {value!r}, and is empty in {rows:,} of the rows. If an empty cell is a no,"
            " give `positive={value!r}` and `negative=''`.",
            column=column,
            value=filled[0]["content"],
            rows=empty,
        )
    template = "Column {column!r} {cause} in {rows:,} of the rows. " + _LEAVE_OUT
    cause = "is empty" if is_text else "is empty or not a number"
    return Message(
        template + " Remove any note or total below the data.", column=column, cause=cause, rows=empty, value=""
    )


def _strange_classes(cells: Cells, role: str, seen: list[Row], strange: list[Row]) -> Message:
    aggregation = cells.aggregation
    column = getattr(aggregation, role)
    coded = [
        cell
        for cell in strange
        if looks_missing(cell["content"]) and cell["content"] not in ("none", "declined", "refused")
    ]
    if coded:
        value = coded[0]["content"][:40]
        rows = int(coded[0]["row_count"])
        template = "Column {column!r} holds {value!r} in {rows:,} of the rows, which is not a class. " + _LEAVE_OUT
        return Message(template, column=column, value=value, rows=rows)
    if sum(cell["row_count"] for cell in strange) == 1 < len(seen):
        template = "Column {column!r} holds {value!r} in one row. If that is a total or a note, remove it."
        return Message(template, column=column, value=strange[0]["content"][:40])
    values = ", ".join(
        f"{cell['content'][:40]!r} ({int(cell['row_count']):,} of the rows)" for cell in seen if cell["content"]
    )
    scores = Message(" For scores, give `threshold`." if role == "prediction" else "")
    if role == "prediction" and not aggregation.label and all(cell["content"].isdecimal() for cell in strange):
        scores = Message(scores.template + " If it counts the people selected, give it as `events`, with `count`.")
    if aggregation.any_classes:
        return Message(
            "Column {column!r} has {values}, which are not the labels' classes. Code both columns alike or, for "
            "two classes, name the positive one with `positive`.{scores}",
            column=column,
            values=values,
            scores=scores,
        )
    if aggregation.metric in ANY_CLASSES and aggregation.threshold is None:
        return Message(
            "Column {column!r} does not hold two known classes; it has {values}. To compare any number of classes,"
            " drop `positive` and `negative`: with them, a mix-up of two negative classes counts as right.",
            column=column,
            values=values,
        )
    return Message(
        "Column {column!r} does not hold two known classes; it has {values}. Name each value that is a yes with "
        "`positive` and, if there are several others, each that is a no with `negative`. A value that is neither, "
        "such as a case still open, goes in `missing_outcome`.{scores}",
        column=column,
        values=values,
        scores=scores,
    )


def _model_trouble(cells: Cells) -> Message | None:
    aggregation = cells.aggregation
    keys = model_keys(cells.aggregation)
    found = _first_rows(cells, "pc_rows", f"{' + '.join(keys)} IS NULL", keys) if keys else []
    if not found:
        return None
    column = next(name for name, key in zip(aggregation.models, keys, strict=True) if found[0][key] is None)
    value = (found[0][cells.aliases[column]] or "")[:40]
    advice = "Name the values with `positive` and `negative`, or give `threshold` for scores."
    return Message(
        "Column {column!r} holds {value!r}{places}, which is not {kind}. "
        + (_LEAVE_OUT if looks_missing(value) else advice),
        column=column,
        value=value,
        places=_places(cells, found[:1]),
        kind="a known class" if aggregation.threshold is None else "a number",
    )


def _key_trouble(cells: Cells) -> Message | None:
    aggregation = cells.aggregation
    causes = {
        "period": Message("column {column!r} is empty. Give each row its period.", column=aggregation.period),
        "score": Message(
            "column {column!r} is empty or not a number. " + _LEAVE_OUT, column=aggregation.prediction, value=""
        ),
        "ask_chance": Message(
            "column {column!r} is empty or not a chance from 0 to 1. Everyone needs one, asked or not.",
            column=aggregation.ask_chance,
        ),
    }
    for key in reversed(further_keys(aggregation)):
        (found,) = cells.ask(f"SELECT SUM(line_count - readable) AS row_count FROM pc_classes WHERE {key} IS NULL")
        if found["row_count"] and key == "proxy_cell" and not aggregation.missing_proxy:
            cause = _proxy_trouble(cells, int(found["row_count"]))
            if cause:
                return cause
        elif found["row_count"] and key in causes:
            return Message("In {rows:,} rows, {cause}", rows=int(found["row_count"]), cause=causes[key])
    return None


def _proxy_trouble(cells: Cells, count: int) -> Message | None:
    found = _first_rows(cells, "pc_proxied", "unusable = 1")
    if not found:
        return None
    (everyone,) = cells.ask("SELECT SUM(line_count) AS row_count FROM pc_classes")
    return Message(
        "In {rows:,} rows{places}, the proxy's columns {names} are partly empty, not numbers, negative, or add up to "
        "neither 1 nor 100. "
        + (
            "Give `proxy` for every group that the proxy has."
            if 2 * count > everyone["row_count"]
            else "To count those people as unmatched, give `missing_proxy=True`."
        ),
        rows=count,
        places=_places(cells, found),
        names=listing(cells.aggregation.proxy_columns, 16),
    )


def _number_trouble(cells: Cells) -> Message | None:
    aggregation = cells.aggregation
    count = int(cells.ask("SELECT SUM(line_count - readable) AS row_count FROM pc_classes")[0]["row_count"])
    if not count:
        return None
    leave_out = " " + _LEAVE_OUT
    rules: list[tuple[str, Sequence[str | None], str]] = [
        ("people", [aggregation.count], "a whole number of people from 0 to 10^15. Mend them."),
        ("weight", [aggregation.weight], "a number from 0 to 10^30, and no negative weight. Mend them."),
        ("event_count", [aggregation.events], "a whole number from 0 to the row's `count`. For a share, give `rate`."),
        ("event_count", [aggregation.rate], "a share from 0 to 1, or a percentage that is written with %."),
        (
            "loss",
            aggregation.numeric_outcomes * aggregation.is_loss,
            "a number above 0." if aggregation.log else "a number, and none that is huge.",
        ),
        *(
            (f"control_{at}", [column], "a finite number. If it holds ranges or levels, give it as `adjust_for`.")
            for at, column in enumerate(aggregation.control)
        ),
    ]
    alias = cells.aliases
    for field, columns, rule in rules:
        names = list(filter(None, columns))
        if not names:
            continue
        found = _first_rows(cells, "pc_rows", f"{field} IS NULL")
        if found:
            texts = [str(found[0][alias[name]])[:40] if found[0][alias[name]] is not None else "" for name in names]
            is_absent = names[0] in aggregation.numeric_outcomes and list(filter(looks_missing, texts))
            return Message(
                "In {rows:,} rows{places}, a number is empty, not a number or out of range. Column {columns} holds "
                "{texts}, and must hold " + rule + (leave_out if is_absent else ""),
                rows=count,
                places=_places(cells, found),
                columns=" or ".join(map(repr, names)),
                texts=" and ".join(map(repr, texts)),
                value=is_absent[0] if is_absent else "",
            )
    return Message("In {rows:,} rows, a number is empty, not a number or out of range. Mend them.", rows=count)


def _first_rows(cells: Cells, step: str, condition: str, more: Sequence[str] = ()) -> list[Row]:
    columns = ", ".join(f"CAST({alias} AS TEXT) AS {alias}" for alias in (*cells.aliases.values(), *more))
    counted = " AND omitted = 0" if cells.aggregation.omits_rows else ""
    select = f"SELECT row_position, {columns} FROM {step} WHERE {condition}{counted} ORDER BY row_position"
    return cells.rescan(f"{select} LIMIT {_MOST_PLACES + 1}", _MOST_PLACES + 1, numbered=True)


def _places(cells: Cells, rows: list[Row]) -> str:
    """Where the first of them are, in brackets."""
    positions = [row["row_position"] for row in rows[:_MOST_PLACES]]
    locate = cells.table.line_numbers
    numbers = ", ".join(map(str, locate(positions) if locate else positions)) + (
        " and more" if rows[_MOST_PLACES:] else ""
    )
    noun = ("line" if locate else "row") + ("s" if len(rows) > 1 else "")
    return f" ({noun} {numbers}{'' if locate else ', counted from 1'})" if cells.table.engine.keeps_order else ""


def _person_trouble(cells: Cells) -> Message:
    aggregation = cells.aggregation
    causes = {
        "person IS NULL": "is empty in some rows. Give each row its person",
        rows_differ_in(
            group_keys(aggregation)
        ): "holds {person!r}, who has two different reports. Keep each person's first report on all their rows",
    }
    if aggregation.period:
        causes[rows_differ_in(["period"])] = (
            "holds {person!r}, who is in two periods. Keep each one's first, or give the monitor `same_people=True`"
        )
    for condition, cause in causes.items():
        query = f"SELECT person FROM pc_classes GROUP BY {person_keys(aggregation)} HAVING {condition} ORDER BY person"
        found = cells.ask(query)
        if found:
            return Message(f"Column {{column!r}} {cause}.", column=aggregation.person, person=found[0]["person"])
    raise AssertionError("Some rows are invalid for no known reason.")
