"""The one pass over the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...definitions.missing import NUMBER_CODES, NUMERIC_CODES
from ...definitions.numbers import canonical
from ..aggregation import Aggregation
from .classes import model_classes, side_class
from .controls import CENTRING_ROWS
from .dialects import EMBEDDED, Dialect
from .models import model_keys
from .phrases import (
    NO_CONTROL,
    TIME_OF_DAY,
    among,
    at_least,
    centre_names,
    double,
    equals_any,
    event_sums,
    further_keys,
    group_keys,
    holds_any,
    literal,
    numbers_among,
    row_sums,
    segment_keys,
    single_precision,
    with_nan,
)
from .proxies import proxy_steps

MAX_COUNT = 1e15
VALUE_SEPARATOR = " "
# The fourth power of a weight times a value is then still a double.
_SMALLEST_FACTOR = 1e-30


def band_names(bounds: Sequence[float]) -> list[str]:
    middle = [f"{low:.12g} to under {high:.12g}" for low, high in pairwise(bounds)]
    return [f"under {bounds[0]:.12g}", *middle, f"{bounds[-1]:.12g} and over"]


@dataclass(frozen=True)
class Scan:
    """`columns` has the table's identifier for each of the aggregation's."""

    aggregation: Aggregation
    table: str
    columns: Mapping[str, str]
    dialect: Dialect = EMBEDDED
    observing: bool = False
    """Whether the cells also keep what the reader's own checks need."""
    carried: Sequence[str] = ()
    """Columns of the table that stay in `pc_rows` as they are."""

    def steps(self) -> dict[str, str]:
        aggregation = self.aggregation
        proxies = proxy_steps(len(aggregation.proxy), aggregation.missing_proxy) if aggregation.proxy else {}
        steps = {**self._centres(), "pc_rows": self._rows(), **proxies}
        steps |= self._leaves(list(steps)[-1])
        return steps | {"pc_cells": self._cells(list(steps)[-1])}

    @property
    def kept(self) -> str:
        """The condition on the rows that `where` keeps."""
        return (
            " AND ".join(holds_any(self._printable(name), values) for name, values in self.aggregation.where.items())
            or "TRUE"
        )

    def _centres(self) -> dict[str, str]:
        controls = self.aggregation.control
        if not controls:
            return {}
        values = ", ".join(f"{self._control(name)} AS control_{at}" for at, name in enumerate(controls))
        means = ", ".join(f"COALESCE(AVG(control_{at}), 0) AS pc_centre_{at}" for at in range(len(controls)))
        complete = f"{self.kept} AND NOT ({self._lacks_a_control})"
        first = f"SELECT {values} FROM {self.table} WHERE {complete} LIMIT {CENTRING_ROWS}"
        return {"pc_centres": f"SELECT {means} FROM ({first}) AS pc_first"}

    def _leaves(self, source: str) -> dict[str, str]:
        tree = self.aggregation.tree
        values = [f"value_{at}" for at in range(len(self.aggregation.control))]
        if self.aggregation.by_control_values:
            leaf = f" || '{VALUE_SEPARATOR}' || ".join(f"CAST({value} AS TEXT)" for value in values)
            return {"pc_leaves": f"SELECT *, {leaf} AS leaf FROM {source}"}
        if tree is None:
            return {}
        index = " + ".join(f"{double(slope)} * {value}" for slope, value in zip(tree.slopes, values, strict=True))
        return {
            "pc_indexed": f"SELECT *, {index} AS pc_index FROM {source}",
            "pc_leaves": f"SELECT *, {tree.case([*values, 'pc_index'])} AS leaf FROM pc_indexed",
        }

    def _factor(self, number: str) -> str:
        """A number that will be multiplied."""
        if not self.dialect.underflow_fails:
            return number
        return f"CASE WHEN ABS({number}) < {double(_SMALLEST_FACTOR)} THEN 0 ELSE {number} END"

    def _control(self, column: str) -> str:
        """Of `missing_outcome`, only a code reaches it, since a class such as 4 may be an ordinary value here."""
        number = self._number(column, -1e15, 1e15)
        codes = NUMERIC_CODES.intersection(numbers_among(self.aggregation.missing_outcome))
        return f"CASE WHEN NOT {equals_any(number, sorted(codes))} THEN {number} END" if codes else number

    @property
    def _lacks_a_control(self) -> str:
        """An empty cell, a word or a code. A range such as 20%-<30% is none of those, and makes its row invalid."""
        conditions = []
        for name in self.aggregation.control:
            text = f"COALESCE(LOWER(TRIM(CAST({self._printable(name)} AS TEXT))), '')"
            is_word = f"NOT REGEXP_MATCHES({text}, '[0-9]|^[+-]?inf(inity)?$')"
            if self.aggregation.missing_outcome:
                is_word += f" OR {among(text, self.aggregation.missing_outcome)}"
            is_code = f"{self._number(name, -1e15, 1e15)} IS NOT NULL OR " if self.aggregation.missing_outcome else ""
            conditions.append(f"CASE WHEN {self._control(name)} IS NULL THEN {is_code}{is_word} ELSE FALSE END")
        return " OR ".join(conditions)

    def _rows(self) -> str:
        aggregation = self.aggregation
        keys = [
            *zip(aggregation.group, group_keys(aggregation), strict=False),
            *zip(aggregation.segments, segment_keys(aggregation), strict=True),
        ]
        fields = {"group_0": "CAST(NULL AS TEXT)"} | {alias: self._key(column) for column, alias in keys}
        fields |= {
            f"chance_{at}": self._number(name, -1e300, 1e300) for at, name in enumerate(aggregation.proxy_columns)
        }
        if aggregation.ask_chance:
            fields["ask_chance"] = self._number(aggregation.ask_chance, 0, 1)
        fields |= {role: self._printable(getattr(aggregation, role)) for role in aggregation.class_roles}
        if aggregation.prediction and aggregation.threshold is not None:
            score = self._number(aggregation.prediction, -1e300, 1e300)
            fields["prediction"] = (
                score if aggregation.threshold == "median" else at_least(score, aggregation.threshold)
            )
        if aggregation.prediction and aggregation.is_score:
            fields["score"] = self._score(aggregation.prediction)
        fields |= dict(zip(model_keys(aggregation), map(self._model_class, aggregation.models), strict=True))
        if aggregation.period:
            fields["period"] = f"NULLIF(TRIM({self._day(aggregation.period)}), '')"
        if aggregation.person:
            fields["person"] = self.columns[aggregation.person]
        if aggregation.weight:
            fields["weight"] = self._factor(self._number(aggregation.weight, 0, 1e30))
        if aggregation.count:
            people = self._number(aggregation.count, 0, MAX_COUNT)
            fields["people"] = _whole(people)
            if aggregation.is_tallied:
                fields["event_count"] = self._events(people)
        if aggregation.rate:
            fields["rate_digits"] = self._decimals(aggregation.rate)
        if aggregation.is_loss:
            fields["loss"] = self._factor(self._loss())
        for at, name in enumerate(aggregation.control):
            fields[f"control_{at}"] = self._factor(f"{self._control(name)} - pc_centre_{at}")
            fields[f"centre_{at}"] = f"pc_centre_{at}"
            if aggregation.has_leaves:
                fields[f"value_{at}"] = self._factor(self._control(name))
        if aggregation.omits_rows:
            lacking = f" WHEN {self._lacks_a_control} THEN {NO_CONTROL}" if aggregation.control else ""
            fields["omitted"] = f"CASE WHEN {' OR '.join(self._omissions()) or 'FALSE'} THEN 1{lacking} ELSE 0 END"
        if self.observing:
            fields |= {
                f"number_{at}": self._number(name, -1e300, 1e300)
                for at, name in enumerate(aggregation.measured_columns)
            }
        selected = ", ".join([*(f"{term} AS {alias}" for alias, term in fields.items()), *self.carried])
        condition = f" WHERE {self.kept}" if aggregation.where else ""
        if aggregation.control:
            return f"SELECT {selected} FROM {self.table} CROSS JOIN pc_centres{condition}{self.dialect.fence}"
        return f"SELECT {selected} FROM {self.table}{condition}"

    def _printable(self, column: str) -> str:
        return self.dialect.printable.format(self.columns[column])

    def _day(self, column: str) -> str:
        return f"REGEXP_REPLACE({self.dialect.utc_text.format(self.columns[column])}, '{TIME_OF_DAY}', '')"

    def _events(self, people: str) -> str:
        """A row with nobody in it needs no outcome."""
        if self.aggregation.events:
            events = _whole(self._number(self.aggregation.events, 0, MAX_COUNT))
        else:
            events = f"FLOOR({self._number(self.aggregation.rate or '', 0, 1)} * {people} + 0.5)"
        return f"CASE WHEN {events} <= {people} THEN {events} WHEN {people} = 0 AND {events} IS NULL THEN 0 END"

    def _decimals(self, column: str) -> str:
        """Those of a rate as a fraction. Hardly anyone rounds to fewer than two, so 0.5 is taken for 0.50."""
        text = f"TRIM(CAST({self._printable(column)} AS TEXT))"
        digits = f"LENGTH(REGEXP_REPLACE(REGEXP_REPLACE({text}, '^[^.]*[.]?', ''), '[^0-9].*$', ''))"
        return f"GREATEST(COALESCE({digits}, 0) + CASE WHEN {text} <> RTRIM({text}, '%') THEN 2 ELSE 0 END, 2)"

    def _number(self, column: str, low: float, high: float) -> str:
        # In double precision before any product, which would overflow an integer column. NaN fails the test.
        number = self.dialect.number.format(self.columns[column])
        if column == self.aggregation.rate:
            text = f"TRIM(CAST({self._printable(column)} AS TEXT))"
            percent = self.dialect.number.format(f"RTRIM({text}, '% ')")
            number = f"CASE WHEN {text} <> RTRIM({text}, '%') THEN {percent} / 100 ELSE {number} END"
        if column in self.aggregation.control:
            cell = self._printable(column)
            day = f"CAST(SUBSTRING(CAST({cell} AS TEXT), 1, 10) AS DATE)"
            years = f"1970 + DATE_DIFF('day', CAST('1970-01-01' AS DATE), {day}) / {double(365.25)}"
            within = f"WHEN {number} BETWEEN {low:g} AND {high:g} THEN {number}"
            return f"CASE WHEN {self.dialect.is_date.format(cell)} THEN {years} {within} END"
        return f"CASE WHEN {number} BETWEEN {low:g} AND {high:g} THEN {number} END"

    def _model_class(self, column: str) -> str:
        aggregation = self.aggregation
        if isinstance(aggregation.threshold, int | float):
            above = at_least(self._number(column, -1e300, 1e300), aggregation.threshold)
            return side_class(above, aggregation.below)
        yes, no = model_classes(aggregation)
        cases = [(self._printable(column), words, kind) for words, kind in ((yes, 1), (no, 0)) if words]
        by_text = "".join(f"WHEN {holds_any(text, sorted(words))} THEN {kind} " for text, words, kind in cases)
        if self.dialect is not EMBEDDED or not ("1" in yes and "0" in no):
            return f"CASE {by_text}END"
        # Nearly always the column holds 0 and 1, and reading it as text would take many times as long.
        number = self.dialect.number.format(self.columns[column])
        return f"CASE WHEN {number} = 1 THEN 1 WHEN {number} = 0 THEN 0 {by_text}END"

    def _score(self, column: str) -> str:
        """A float32 0.7 is put at a cut of 0.7."""
        number = self._number(column, -1e80, 1e80)
        twins = [(twin, cut) for cut in self.aggregation.cuts for twin in single_precision(cut)]
        moved = "".join(f"WHEN {number} = {double(twin)} THEN {double(cut)} " for twin, cut in twins)
        return f"CASE {moved}ELSE {number} END" if moved else number

    def _key(self, column: str) -> str:
        aggregation = self.aggregation
        bounds = self.aggregation.bands.get(column)
        if bounds is None and column in aggregation.group:
            return self._printable(column)
        if bounds is None:
            return self._day(column) if aggregation.dated_segments else self.columns[column]
        # A code for "no answer" is not a low number, and stays as it is.
        kept = set(map(canonical, aggregation.keep_group))
        codes = numbers_among([*(code for code in NUMBER_CODES if code not in kept), *aggregation.missing])
        number = self._number(column, -1e300, 1e300)
        names = band_names(bounds)
        coded = f" OR {equals_any(number, codes)}" if codes else ""
        cuts = "".join(
            f" WHEN NOT {at_least(number, bound)} THEN {literal(name)}"
            for bound, name in zip(bounds, names, strict=False)
        )
        return (
            f"CASE WHEN {number} IS NULL{coded} THEN CAST({self.columns[column]} AS TEXT){cuts} ELSE"
            f" {literal(names[-1])} END"
        )

    def _loss(self) -> str:
        if self.aggregation.value and self.aggregation.log:
            return f"LN({self._number(self.aggregation.value, 1e-300, 1e300)})"
        if self.aggregation.value:
            return self._number(self.aggregation.value, -1e30, 1e30)
        label, prediction = (self._number(name, -1e15, 1e15) for name in self.aggregation.numeric_outcomes)
        error = f"ABS({prediction} - {label})"
        return f"POWER({self._factor(error)}, 2)" if self.aggregation.metric == "mean_squared_error" else error

    def _omissions(self) -> list[str]:
        """For the numeric outcomes; classes are left out once they are cleaned."""
        values = self.aggregation.missing_outcome
        conditions = []
        words = [value for value in values if not numbers_among([value])]
        for name in (*self.aggregation.numeric_outcomes, *self.aggregation.models):
            if words:
                text = f"COALESCE(LOWER(TRIM(CAST({self._printable(name)} AS TEXT))), '')"
                conditions.append(among(text, with_nan(words)))
            codes = numbers_among(values)
            if codes:
                conditions.append(equals_any(self._number(name, -1e300, 1e300), codes))
        return conditions

    def _cells(self, source: str) -> str:
        aggregation = self.aggregation
        keys = [
            *group_keys(aggregation),
            *segment_keys(aggregation),
            *further_keys(aggregation),
            *aggregation.class_roles,
        ]
        if aggregation.person:
            keys.append("person")
        if aggregation.omits_rows:
            keys.append("omitted")
        times = "people * " if aggregation.count else ""
        numbers = [
            name
            for name, used in (
                ("people", aggregation.count),
                ("event_count", aggregation.is_tallied),
                ("weight", aggregation.weight),
                ("loss", aggregation.is_loss),
                ("proxied", aggregation.proxy),
                ("ask_chance", aggregation.ask_chance),
                ("score", aggregation.is_score),
                ("0 * LENGTH(period)", aggregation.period),
            )
            if used
        ]
        numbers += model_keys(aggregation)
        numbers += [f"control_{at}" for at in range(len(aggregation.control))]
        fields = {
            "line_count": _count("*"),
            "n": "COALESCE(SUM(people), 0)" if aggregation.count else _count("*"),
            "readable": _count(" + ".join(numbers) or "*"),
            **{name: f"SUM({times}{term})" for name, term in row_sums(aggregation).items()},
            **{name: f"SUM(event_count * {term})" for name, term in event_sums(aggregation).items()},
            **{name: f"MAX({name})" for name in centre_names(aggregation)},
            **({"decimals": "MAX(rate_digits)"} if aggregation.rate else {}),
            **(self._observations() if self.observing else {}),
        }
        measures = ", ".join(f"{term} AS {alias}" for alias, term in fields.items())
        return f"SELECT {', '.join(keys)}, {measures} FROM {source} GROUP BY {', '.join(keys)}"

    def _observations(self) -> dict[str, str]:
        aggregation = self.aggregation
        fields = dict[str, str]()
        for at in range(len(aggregation.measured_columns)):
            fields |= {f"lowest_{at}": f"MIN(number_{at})", f"highest_{at}": f"MAX(number_{at})"}
        if aggregation.count:
            fields["most_people"] = "MAX(people)"
        if aggregation.missing_proxy:
            fields["unusable_rows"] = "SUM(unusable)"
        if aggregation.weight:
            fields["fraction"] = "MAX(weight - FLOOR(weight))"
        return fields


def _whole(number: str) -> str:
    return f"CASE WHEN {number} = FLOOR({number}) THEN {number} END"


def _count(term: str) -> str:
    """ClickHouse's own counts have no sign, and so no type in common with their differences."""
    return f"CAST(COUNT({term}) AS BIGINT)"
