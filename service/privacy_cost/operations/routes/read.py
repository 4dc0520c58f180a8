"""A query's result as a population."""

from ...count_tables import CountTableError, Reading, read_result
from ...definitions.names import listing
from ...schemas import ReadRequest, ReadResult
from ...schemas.common import Notice
from ..convert.query_sums import kind_of
from ..limits import Limits, check_limit
from ..problems import Refusal
from ..render.warnings import notice


def answer(request: ReadRequest, limits: Limits) -> ReadResult:
    facts = request.model_dump(include={"metric", "proxy_groups", "controls", "noise_deviation"})
    try:
        reading = read_result(
            request.text, request.keyed_by, decimal={"point": ".", "comma": ","}.get(request.decimal or ""), **facts
        )
        check_limit(len(reading.lines), limits.max_report_rows, "/text", "The number of rows", "Use coarser segments.")
        kind, unused = kind_of(reading.population, request.sums_of, limits)
    except CountTableError as error:
        raise Refusal(f"/{error.field}", error.code, error.wording) from None
    summary = f"The text holds {len(reading.lines):,} rows of `{reading.population['type']}`."
    return ReadResult(
        summary=summary,
        warnings=reading_warnings(reading) + unused,
        population=reading.population | kind,
        lines=reading.lines,
    )


def reading_warnings(reading: Reading) -> list[Notice]:
    found = {"unused_column": reading.unused, "total_left_out": reading.totals}
    return [notice(code, names=listing(names)) for code, names in found.items() if names]
