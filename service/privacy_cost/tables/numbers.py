"""Numbers in text, whose decimal mark is decided for a whole column and never guessed."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..definitions.messages import Message
from ..definitions.missing import looks_missing
from ..definitions.numbers import CURRENCY, NUMBERS, UnclearNumberError, decimal_mark, number_pattern, separators
from .aggregation import Aggregation
from .cells import aliases, scan_of
from .dates import read_dates
from .errors import TableError
from .options import DateOptions
from .sql.phrases import TIME_OF_DAY, among, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LIKE_THOUSANDS = r"\s*[+-]?[1-9][0-9]{0,2}[.][0-9]{3}\s*"
_NO_NUMBER: tuple[str, ...] = ("na", "n/a", "nan", "null", "#n/a")
_CURRENCY_SIGN = f"[ \u00a0\u202f]*({CURRENCY})[ \u00a0\u202f]*"
_EXAMPLES = 5
_ISO_DATE = "[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]"
_LIKE_A_DATE = re.compile(r"\d{1,4}([-/ ]\w{1,9}[-/ ]|[.]\d\d?[.])\d{2,4}\b|[A-Za-z]{3,9} \d\d?, \d{4}")


def with_plain_numbers(
    database: "DuckDBPyConnection", view: str, aggregation: Aggregation, decimal: str | None = None
) -> str:
    """A subquery of the view, whose numeric columns any engine can cast."""
    kept = f"(SELECT * FROM {view} WHERE {scan_of(view, aggregation).kept})"
    rewritten = [
        f"{_Column(database, kept, aggregation, name, alias).plain(decimal)} AS {alias}"
        for name, alias in numbers_as_text(database, view, aggregation).items()
    ]
    return f"(SELECT * REPLACE ({', '.join(rewritten)}) FROM {view})" if rewritten else view


def numbers_as_text(database: "DuckDBPyConnection", view: str, aggregation: Aggregation) -> dict[str, str]:
    """Those columns' aliases, by their names."""
    relation = database.table(view)
    texts = [alias for alias, kind in zip(relation.columns, relation.types, strict=True) if str(kind) == "VARCHAR"]
    return {
        name: alias
        for name, alias in aliases(aggregation).items()
        if name in aggregation.numeric_columns and alias in texts
    }


def ambiguous(name: str, value: str, remedy: str = "Give `decimal=.` or `decimal=,`") -> TableError:
    return TableError(
        "In column {name!r}, {value!r} could be a decimal or thousands. {remedy}",
        name=name,
        value=value,
        remedy=Message(remedy),
    )


@dataclass(frozen=True)
class _Column:
    database: "DuckDBPyConnection"
    source: str
    aggregation: Aggregation
    name: str
    alias: str

    def plain(self, decimal: str | None) -> str:
        if self._is_proxy:
            # Text such as (S), for a suppressed value, makes the row's proxy unusable, as a negative chance does.
            number = self._number(decimal)
            unusable = f"trim({self._cell}) <> '' AND NOT {self._coded} AND TRY_CAST({number} AS DOUBLE) IS NULL"
            return number if number == self._cell else f"CASE WHEN {unusable} THEN '-1' ELSE {number} END"
        if self.name in self.aggregation.control and self._holds_dates:
            return self._as_dates()
        if self.name == self.aggregation.rate:
            return f"{self._number(decimal)} || CASE WHEN contains({self.alias}, '%') THEN '%' ELSE '' END"
        return self._number(decimal)

    @property
    def _holds_dates(self) -> bool:
        """Judged by its first cell with a digit."""
        has_digit = f"regexp_matches({self.alias}, '[0-9]') AND NOT {self._coded}"
        first = self.database.execute(f"SELECT {self.alias} FROM {self.source} WHERE {has_digit} LIMIT 1").fetchall()
        return any(_LIKE_A_DATE.match(text.strip()) for (text,) in first)

    def _as_dates(self) -> str:
        day = f"regexp_replace(trim({self.alias}), '{TIME_OF_DAY}', '')"
        if not self._any(f"regexp_matches({day}, '[0-9]') AND NOT regexp_full_match({day}, '{_ISO_DATE}')"):
            return f"CASE WHEN NOT {self._coded} THEN TRY_CAST({day} AS DATE) END"
        query = f"SELECT DISTINCT {day} FROM {self.source} WHERE regexp_matches({day}, '[0-9]') AND NOT {self._coded}"
        try:
            dates = read_dates([text for (text,) in self.database.execute(query).fetchall()], DateOptions())
        except TableError:
            template = "Column {name!r} holds dates that are unclear or unlike. Write them all as 2026-01-31."
            raise TableError(template, name=self.name) from None
        table = f"dates_of_{self.alias}"
        columns = [list(dates), list(dates.values())]
        self.database.execute(
            f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT unnest(?) AS text, unnest(?) AS day", columns
        )
        return f"(SELECT day FROM {table} WHERE text = {day})"

    @property
    def _is_proxy(self) -> bool:
        return self.name in self.aggregation.proxy_columns

    @property
    def _cell(self) -> str:
        may_be_percent = self._is_proxy or self.name == self.aggregation.rate
        return f"rtrim({self.alias}, '% ')" if may_be_percent else self.alias

    @property
    def _is_outcome(self) -> bool:
        return self.name in self.aggregation.numeric_outcomes

    @property
    def _coded(self) -> str:
        """Whether the cell holds a code for "none", which stays as it is."""
        codes = (
            list(self.aggregation.missing_outcome) if self._is_outcome or self.name in self.aggregation.control else []
        )
        # The rate of nobody is undefined. In any other row, the scan refuses these.
        if self._is_proxy or self.name == self.aggregation.rate:
            codes += _NO_NUMBER
        return among(f"lower(trim({self._cell}))", codes) if codes else "FALSE"

    def _any(self, condition: str) -> bool:
        query = f"SELECT 1 FROM {self.source} WHERE {condition} AND NOT {self._coded} LIMIT 1"
        return bool(self.database.execute(query).fetchall())

    def _number(self, decimal: str | None) -> str:
        cell = self._cell
        if decimal is None:
            # Most columns are plain, which one pass or less can show.
            like_thousands = f"({cell} LIKE '%.___%' AND regexp_full_match({cell}, '{LIKE_THOUSANDS}'))"
            has_fraction = self._any(f"contains({cell}, '.') AND NOT {like_thousands}")
            unplain = f"TRY_CAST({cell} AS DOUBLE) IS NULL" + ("" if has_fraction else f" OR {like_thousands}")
            if not self._any(f"{cell} <> '' AND ({unplain})"):
                return cell
        text = f"replace(trim({cell}), '−', '-')"
        currency = self._currency(text)
        if currency is not None:
            text = f"trim(regexp_replace({text}, {literal(_CURRENCY_SIGN)}, '', 'g'))"
            text = f"regexp_replace({text}, '^[(] *(.*?) *[)]$', '-\\1')"
        mark = self._mark(text, decimal, currency)
        digits = f"regexp_replace({text}, {literal('[' + separators(mark) + ']')}, '', 'g')"
        return f"CASE WHEN {self._coded} THEN {cell} ELSE replace({digits}, ',', '.') END"

    def _currency(self, text: str) -> str | None:
        """None unless the column is written as money. It is empty for one that has only negatives in brackets."""
        sign = f"regexp_extract({text}, {literal(CURRENCY)})"
        money = f"regexp_matches({text}, '[0-9]') AND ({sign} <> '' OR starts_with({text}, '('))"
        query = f"SELECT DISTINCT {sign} FROM {self.source} WHERE {money} AND NOT {self._coded} ORDER BY 1 LIMIT 3"
        signs = [found for (found,) in self.database.execute(query).fetchall()]
        currencies = list(filter(None, signs))
        if len(currencies) > 1:
            template = "Column {name!r} holds both {first} and {second}. Convert the amounts to one currency."
            raise TableError(template, name=self.name, first=currencies[0], second=currencies[1])
        return max(signs, default=None)

    def _mark(self, text: str, decimal: str | None, currency: str | None) -> str:
        """Decided from a few examples of each way in which the column's cells can be read."""
        point, comma = (f"regexp_full_match({text}, {literal(number_pattern(mark))})" for mark in ".,")
        ways = f"{point}, {comma}, contains({text}, '.'), contains({text}, ','), regexp_matches({text}, '[0-9]')"
        query = (
            f"SELECT unnest(min({text}, {_EXAMPLES})) AS example FROM (SELECT DISTINCT {self.alias} FROM {self.source}"
            f" WHERE NOT {self._coded} AND {text} <> '') GROUP BY {ways} ORDER BY example"
        )
        examples = [example for (example,) in self.database.execute(query).fetchall()]
        if self.name in self.aggregation.control:  # A word, such as Exempt, means that the control is missing.
            examples = [example for example in examples if any(map(str.isdigit, example))]
        others = [
            example for example in examples if not any(pattern.fullmatch(example) for pattern in NUMBERS.values())
        ]
        if others and not self._is_proxy:
            raise self._not_numbers(others)
        is_count = self.name in (self.aggregation.count, self.aggregation.events)
        try:
            mark = decimal or (decimal_mark(examples) if is_count else decimal_mark((), examples))
        except UnclearNumberError as error:
            # Money has no three decimals, apart from some prices in dollars or pounds.
            if currency is not None and not error.mixed and "," in error.text:
                mark = "."
            elif error.mixed or (currency and not currency.endswith(("$", "£"))):
                mark = ","
            else:
                raise ambiguous(self.name, error.text) from None
        strays = [example for example in examples if example not in others and not NUMBERS[mark].fullmatch(example)]
        if strays:
            template = "Column {name!r} holds {stray!r}, though its decimal mark is {mark!r}. Use one mark throughout."
            raise TableError(template, name=self.name, stray=strays[0], mark=mark)
        return mark

    def _not_numbers(self, texts: list[str]) -> TableError:
        """Text with digits is a number written oddly, such as 12k, and leaving those rows out would be wrong."""
        odd = [text for text in texts if any(map(str.isdigit, text)) and not looks_missing(text)]
        remedy = Message("Mend those rows.")
        if self.name in self.aggregation.control:
            remedy = Message("If it holds ranges or levels, give `adjust_for={name!r}`.", name=self.name)
        if self._is_outcome and not odd:
            flags = Message.joined(" and ", (Message("`missing_outcome={text!r}`", text=text[:40]) for text in texts))
            remedy = Message("If those people have no outcome, add {flags}.", flags=flags)
        return TableError(
            "Column {name!r} holds {text!r}, which is not a number in plain digits. {remedy}",
            name=self.name,
            text=(odd or texts)[0][:40],
            remedy=remedy,
        )
