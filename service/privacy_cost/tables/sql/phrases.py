"""Small pieces of SQL, and the names that the steps share."""

import re
import struct
from collections.abc import Iterable, Sequence

from ...definitions.numbers import WHOLE_WITH_EXPONENT, WHOLE_WITH_ZEROS, canonical
from ...definitions.proxies import CELLS_PER_UNIT
from ..aggregation import Aggregation
from .controls import control_sums
from .models import model_sums

FOURTH_POWERS = ("gggg", "gggh", "gghh", "ghhh", "hhhh")
NO_CONTROL = 2
"""A row's `omitted` is 1 if it has no outcome, and otherwise this if it lacks a control."""
TIME_OF_DAY = "[ T,]+[0-9][0-9]?:[0-9][0-9].*$"
_THOUSANDS = "^[1-9][0-9]?[0-9]?[.,]000$"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def double(value: float) -> str:
    """With an exponent, so that no engine reads it as a decimal."""
    return f"{float(value):.17e}"


def cleaned(column: str, keep_thousands: bool = False) -> str:
    """As text, with whole numbers written plainly. In a name, 1.000 could be a thousand, so it can be kept."""
    text = f"TRIM(CAST({column} AS TEXT))"
    number = f"CAST({text} AS DOUBLE)"
    whole = f"CASE WHEN {number} = FLOOR({number}) THEN CAST(CAST({number} AS BIGINT) AS TEXT) ELSE {text} END"
    kept = f"WHEN REGEXP_MATCHES({text}, '{_THOUSANDS}') THEN {text} " if keep_thousands else ""
    return (
        f"CASE {kept}WHEN REGEXP_MATCHES({text}, '{WHOLE_WITH_ZEROS}') THEN RTRIM(RTRIM({text}, '0'), '.,') "
        f"WHEN REGEXP_MATCHES({text}, '{WHOLE_WITH_EXPONENT}') THEN {whole} ELSE {text} END"
    )


def among(column: str, values: Iterable[str]) -> str:
    """For a cleaned column in lower case."""
    return f"{column} IN ({', '.join(sorted({literal(canonical(value)) for value in values}))})"


def with_nan(values: Sequence[str]) -> list[str]:
    """A column of floats holds NaN where another is empty."""
    return [*values, "nan"] if "" in values else list(values)


def holds_any(column: str, values: Sequence[str]) -> str:
    """For a column as it is. Only a number has other spellings, which are slow to look for in every row."""
    numeric = any(re.fullmatch("[+-]?[0-9]+", canonical(value)) for value in values)
    text = cleaned(column) if numeric else f"TRIM(CAST({column} AS TEXT))"
    return among(f"COALESCE(LOWER({text}), '')", values)


def plain_key(key: str) -> str:
    """A cleaned name, as it is compared with a code."""
    return f"LOWER(CASE WHEN REGEXP_MATCHES({key}, '{_THOUSANDS}') THEN RTRIM(RTRIM({key}, '0'), '.,') ELSE {key} END)"


def anywhere(condition: str) -> str:
    return f"MAX(CASE WHEN {condition} THEN 1 ELSE 0 END) OVER () = 1"


def numbers_among(texts: Iterable[str]) -> list[float]:
    return [float(text) for text in texts if re.fullmatch(r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)\s*", text)]


def single_precision(value: float) -> list[float]:
    """What a float32 column holds where this number was meant, if that is another number."""
    single = struct.unpack("f", struct.pack("f", value))[0] if abs(value) < 2**24 else value
    return [single] if single != value and float(f"{single:.7g}") == value else []


def at_least(number: str, bound: float) -> str:
    twins = "".join(f" OR {number} = {double(twin)}" for twin in single_precision(bound) if twin < bound)
    return f"({number} >= {double(bound)}{twins})"


def equals_any(number: str, values: Iterable[float]) -> str:
    return f"{number} IN ({', '.join(double(form) for value in values for form in (value, *single_precision(value)))})"


def group_keys(aggregation: Aggregation) -> list[str]:
    return [f"group_{index}" for index in range(len(aggregation.group) or 1)]


def segment_keys(aggregation: Aggregation) -> list[str]:
    return [f"segment_{index}" for index in range(len(aggregation.segments))]


def sampling_keys(aggregation: Aggregation) -> list[str]:
    used = {"proxy_cell": aggregation.proxy, "ask_chance": aggregation.ask_chance}
    return [key for key, is_used in used.items() if is_used]


def further_keys(aggregation: Aggregation) -> list[str]:
    """The keys that pass from the scan to the result, beside groups and segments."""
    used = {"leaf": aggregation.has_leaves, "period": aggregation.period, "score": aggregation.is_score}
    return sampling_keys(aggregation) + [key for key, is_used in used.items() if is_used]


def centre_names(aggregation: Aggregation) -> list[str]:
    return [f"centre_{at}" for at in range(len(aggregation.control))]


def lacking_sums(aggregation: Aggregation) -> list[str]:
    """A cell's sums that are also kept for the rows that lack a control, each as `lacking_` and its name."""
    if not aggregation.has_cross_products:
        return []
    return ["n", *(name for name in outcome_sums(aggregation) if name in ("g", "gg", "h", "hh", "gh"))]


def event_sums(aggregation: Aggregation) -> dict[str, str]:
    """Where rows give their events: the sums that a cell keeps of those, with what one event adds to each."""
    if not aggregation.is_tallied:
        return {}
    return {"events_h": "weight", "events_hh": "weight * weight"} if aggregation.weight else {"events_n": "1"}


def cell_sums(aggregation: Aggregation) -> list[str]:
    of_rates = ["decimals"] if aggregation.rate else []
    return ["line_count", "n", "readable", *row_sums(aggregation), *event_sums(aggregation), *of_rates]


def row_sums(aggregation: Aggregation) -> dict[str, str]:
    """The sums that a cell keeps over its people, with what one person adds to each."""
    return outcome_sums(aggregation) | control_sums(aggregation) | model_sums(aggregation) | _proxy_sums(aggregation)


def _proxy_sums(aggregation: Aggregation) -> dict[str, str]:
    """A cell's mean would move as periods are added, and change the past. So a monitor's rows are put on the grid."""
    chances = [f"chance_{at} / whole" for at in range(len(aggregation.proxy))]
    if aggregation.period:
        # The small addition keeps the sum above 0 where many groups are about equally likely.
        steps = [f"(FLOOR({CELLS_PER_UNIT} * chance_{at} / whole + 0.5) + 0.01)" for at in range(len(chances))]
        chances = [f"{step} / ({' + '.join(steps)})" for step in steps]
    return {f"proxy_{at}": chance for at, chance in enumerate(chances)}


def outcome_sums(aggregation: Aggregation) -> dict[str, str]:
    """Those of the outcome and the sample weights."""
    factors = {"g": "(weight * loss)" if aggregation.weight else "loss", "h": "weight"}
    names = ["h", "hh"] if aggregation.weight else []
    if aggregation.is_loss:
        names += ["g", "gg", "gh", *FOURTH_POWERS] if aggregation.weight else ["g", "gg", "ggg", "gggg"]
    elif aggregation.weight:
        names += ["hhhh"]
    sums = {name: " * ".join(factors[factor] for factor in name) for name in names}
    if aggregation.is_loss:
        sums |= {"negatives": "CASE WHEN loss < 0 THEN 1 ELSE 0 END"}
    return sums
