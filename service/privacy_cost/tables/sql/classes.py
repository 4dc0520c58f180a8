"""Cleaning the cells, and putting their labels and predictions into classes."""

from ...definitions.metrics import NO, YES
from ...definitions.missing import NUMBER_CODES, SIGNS
from ...definitions.names import NAME_SEPARATOR
from ...definitions.numbers import canonical
from ..aggregation import Aggregation
from ..rows import BLANK_SEGMENT
from .phrases import (
    NO_CONTROL,
    among,
    anywhere,
    cell_sums,
    centre_names,
    cleaned,
    further_keys,
    group_keys,
    lacking_sums,
    literal,
    numbers_among,
    plain_key,
    segment_keys,
    with_nan,
)

NO_OUTCOME = (*SIGNS, "unknown", "missing")
"""Never taken for a class unless it is named as one."""


def class_steps(aggregation: Aggregation, cells: str = "pc_cells") -> dict[str, str]:
    """The last step is `pc_classes`, in which a class is 1, 0, or NULL for a value that belongs to neither."""
    steps = {"pc_text": _text(aggregation, cells), "pc_kept": _kept(aggregation)}
    if aggregation.any_classes:
        return steps | {"pc_two_classes": _classes(aggregation), **_many_classes(aggregation)}
    if aggregation.threshold == "median":
        steps["pc_levels"] = _levels(aggregation)
    return steps | {"pc_classes": _classes(aggregation)}


def model_classes(aggregation: Aggregation) -> tuple[set[str], set[str]]:
    """The values that are a yes, and those that are a no, in any of several models' columns.

    The usual words keep their meaning, unless the named ones suggest another coding, such as 1 and 2.
    """
    positive = set(map(canonical, aggregation.positive))
    negative = set(map(canonical, aggregation.negative))
    recoded = negative & set(YES) or any(
        value in NO or (numbers_among([value]) and value not in YES) for value in positive
    )
    return (positive, negative) if recoded else (positive | set(YES), negative | set(NO))


def text_roles(aggregation: Aggregation) -> list[str]:
    return [role for role in aggregation.class_roles if role == "label" or aggregation.threshold is None]


def _select(fields: dict[str, str], source: str) -> str:
    return (
        f"SELECT {', '.join(alias if term == alias else f'{term} AS {alias}' for alias, term in fields.items())} FROM"
        f" {source}"
    )


def _unchanged(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def omission_counts(aggregation: Aggregation) -> list[str]:
    used = {"omitted_rows": aggregation.missing_outcome, "rows_without_controls": aggregation.control}
    return [name for name, is_used in used.items() if is_used]


def carried_fields(aggregation: Aggregation) -> list[str]:
    keys = [*aggregation.slices, "person"] if aggregation.person else aggregation.slices
    return [
        *group_keys(aggregation),
        *keys,
        *further_keys(aggregation),
        *aggregation.class_roles,
        *omission_counts(aggregation),
        *cell_sums(aggregation),
        *centre_names(aggregation),
        *(f"lacking_{name}" for name in lacking_sums(aggregation)),
    ]


def _text(aggregation: Aggregation, cells: str) -> str:
    fields = {key: cleaned(key, keep_thousands=True) for key in group_keys(aggregation)}
    key_of = dict(zip(aggregation.segments, segment_keys(aggregation), strict=True))
    for name, columns in aggregation.slices.items():
        parts = [f"COALESCE(NULLIF({cleaned(key_of[column], True)}, ''), '{BLANK_SEGMENT}')" for column in columns]
        if columns == aggregation.adjust_for and len(columns) > 1:  # The service splits these again.
            parts = [f"REPLACE({part}, '{NAME_SEPARATOR}', ' x ')" for part in parts]
        fields[name] = f" || '{NAME_SEPARATOR}' || ".join(parts)
    if aggregation.person:
        fields["person"] = "NULLIF(TRIM(CAST(person AS TEXT)), '')"
    fields |= _unchanged(*further_keys(aggregation), *aggregation.class_roles, *["omitted"] * aggregation.omits_rows)
    if aggregation.period:
        fields["period"] = cleaned("period")
    if aggregation.tree:
        names = " ".join(f"WHEN {at} THEN {literal(name)}" for at, name in enumerate(aggregation.tree.leaves))
        fields["leaf"] = f"CASE leaf {names} END"
    empty_is_a_no = "" in aggregation.negative
    for role in text_roles(aggregation):
        text = f"LOWER({cleaned(role)})"
        fields[role] = f"COALESCE({text}, '')" if empty_is_a_no else f"NULLIF({text}, '')"
    return _select(fields | _unchanged(*cell_sums(aggregation), *centre_names(aggregation)), cells)


def _kept(aggregation: Aggregation) -> str:
    """People with no answer lose their group, and rows with no outcome lose all but their number."""
    keys = group_keys(aggregation)
    fields = _unchanged(*carried_fields(aggregation))
    missing = ("", *aggregation.missing)
    fields |= {key: f"CASE WHEN NOT {among(plain_key(key), missing)} THEN {key} END" for key in keys}
    if aggregation.omits_rows:
        values = with_nan(aggregation.missing_outcome)
        classes = (among(f"COALESCE({role}, '')", values) for role in text_roles(aggregation) if values)
        no_outcome = " OR ".join(["omitted = 1", *classes])
        omitted = f"{no_outcome} OR omitted = {NO_CONTROL}" if aggregation.control else no_outcome
        lacking = f"omitted = {NO_CONTROL} AND NOT ({no_outcome})"
        fields |= {
            f"lacking_{name}": f"CASE WHEN {lacking} THEN {name} ELSE 0 END" for name in lacking_sums(aggregation)
        }
        fields |= {role: f"CASE WHEN {no_outcome} THEN NULL ELSE {role} END" for role in aggregation.class_roles}
        fields |= {name: f"CASE WHEN {omitted} THEN 0 ELSE {name} END" for name in cell_sums(aggregation)}
        counts = {
            "omitted_rows": f"CASE WHEN {no_outcome} THEN n ELSE 0 END",
            "rows_without_controls": f"CASE WHEN {no_outcome} THEN 0 WHEN omitted = {NO_CONTROL} THEN n ELSE 0 END",
        }
        fields |= {name: counts[name] for name in omission_counts(aggregation)}
    return _select(fields, "pc_text")


def _classes(aggregation: Aggregation) -> str:
    classes = {f"{role}_class": _class_of(role, aggregation) for role in aggregation.class_roles}
    ranks = " LEFT JOIN pc_levels ON prediction = score_level" if aggregation.threshold == "median" else ""
    return _select(_unchanged(*carried_fields(aggregation)) | classes, f"pc_kept{ranks}")


def _levels(aggregation: Aggregation) -> str:
    """Each score, with the people who have it or are further on the positive side.

    Redshift needs a frame of rows, which would part ties, so they are added up first.
    """
    order = "prediction" if aggregation.below else "prediction DESC"
    running = f"SUM(SUM(n)) OVER (ORDER BY {order} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)"
    return (
        f"SELECT prediction AS score_level, {running} AS reached, SUM(SUM(n)) OVER () AS scored FROM pc_kept"
        " WHERE prediction IS NOT NULL GROUP BY prediction"
    )


def _class_of(role: str, aggregation: Aggregation) -> str:
    if role == "prediction" and aggregation.threshold is not None:
        return _side_of_threshold(aggregation)
    # Beside zeros, -1 is more likely a code for "unknown" than a second way to say no.
    is_no = f"({among(role, NO)} OR ({role} = '-1' AND NOT {anywhere(among(role, NO))}))"
    positive = aggregation.positive
    negative = aggregation.negative
    if not positive:
        return f"CASE WHEN {among(role, YES)} THEN 1 WHEN {is_no} THEN 0 END"
    other = f"CASE WHEN NOT {among(role, positive)} THEN {role} END"
    only_other = f"NOT {among(role, NO_OUTCOME)} AND MIN({other}) OVER () = MAX({other}) OVER ()"
    named = (
        f"CASE WHEN {among(role, positive)} THEN 1 WHEN {among(role, negative) if negative else only_other} THEN 0 END"
    )
    words = set(map(canonical, positive))
    if words & {*NO, "-1"}:
        return f"CASE WHEN {anywhere(among(role, positive + negative))} THEN {named} END"
    # A column that never holds the positive value may be a plain yes/no one, if the value is in use at all
    # and the column has a no: a column of only 1s could be the negatives of a 1/2 coding.
    in_use = (
        "TRUE"
        if words <= set(YES)
        else anywhere(" OR ".join(among(other_role, positive) for other_role in text_roles(aggregation)))
    )
    plain = f"CASE WHEN {is_no} THEN 0 WHEN {among(role, YES)} AND {anywhere(among(role, (*NO, '-1')))} THEN 1 END"
    only_negatives = f"WHEN NOT {anywhere(f'NOT {among(role, negative)}')} THEN {named} " if negative else ""
    return f"CASE WHEN {anywhere(among(role, positive))} THEN {named} {only_negatives}WHEN {in_use} THEN {plain} END"


def side_class(at_least: str, below: bool) -> str:
    """From whether a score is at least the threshold."""
    return f"CASE WHEN {at_least} THEN {int(not below)} WHEN NOT {at_least} THEN {int(below)} END"


def _side_of_threshold(aggregation: Aggregation) -> str:
    if aggregation.threshold != "median":
        return side_class("prediction", aggregation.below)
    # A score is beyond the median when at least half of the rows are strictly on its other side.
    return "CASE WHEN 2 * reached <= scored THEN 1 WHEN 2 * reached > scored THEN 0 END"


def _many_classes(aggregation: Aggregation) -> dict[str, str]:
    """Where yes and no do not cover the values, a right prediction counts as tp and a wrong one as fp."""
    many = anywhere(
        "(label IS NOT NULL AND label_class IS NULL) OR (prediction IS NOT NULL AND prediction_class IS NULL)"
    )
    # Many predictions that are never a label mean that the two columns are coded differently.
    strays = "SUM(CASE WHEN known IS NULL THEN n ELSE 0 END) OVER ()"
    few_strays = (
        f"MAX(class_count) OVER () > 2 AND 10 * {strays} <= SUM(n) OVER () AND NOT {among('prediction', NUMBER_CODES)}"
    )
    predicted = f"NOT {among('prediction', NO_OUTCOME)} AND (known IS NOT NULL OR ({few_strays}))"
    coded = f"{among('label', NUMBER_CODES)} AND NOT {anywhere(among('prediction', NUMBER_CODES))}"
    right = (
        f"CASE WHEN NOT {among('label', NO_OUTCOME)} AND NOT ({coded}) THEN CASE WHEN label = prediction THEN 1 ELSE 0"
        " END END"
    )
    fields = _unchanged(*carried_fields(aggregation)) | {
        "label_class": f"CASE WHEN {many} THEN {right} ELSE label_class END",
        "prediction_class": f"CASE WHEN NOT ({many}) THEN prediction_class WHEN {predicted} THEN 1 END",
        "many_classes": f"CASE WHEN {many} THEN 1 ELSE 0 END",
    }
    return {
        "pc_labels": (
            "SELECT label AS known, COUNT(*) OVER () AS class_count FROM pc_kept WHERE label IS NOT NULL GROUP BY label"
        ),
        "pc_classes": _select(fields, "pc_two_classes LEFT JOIN pc_labels ON prediction = known"),
    }
