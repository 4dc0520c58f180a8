"""A query's result as a population."""

from ...schemas import ReadRequest, ReadResult
from ...tables.counts.layouts import read_grid
from ...tables.counts.reading import read_counts
from ...tables.errors import CountTableError, TableError
from ..convert.query_sums import kind_of
from ..limits import Limits, check_limit
from ..problems import Refusal


def answer(request: ReadRequest, limits: Limits) -> ReadResult:
    try:
        reading = read_counts(
            read_grid(request.text),
            request.keyed_by,
            metric=request.metric,
            proxy_groups=request.proxy_groups,
            controls=request.controls,
            noise_deviation=request.noise_deviation,
            decimal={"point": ".", "comma": ","}.get(request.decimal or ""),
            missing=request.missing or (),
            real_groups=request.keep_group or (),
            accept=request.accept or (),
        )
        check_limit(len(reading.lines), limits.max_report_rows, "/text", "The number of rows", "Use coarser segments.")
        kind, unused = kind_of(reading.population, request.sums_of, limits)
    except CountTableError as error:
        raise Refusal(f"/{error.field}", error.code, error.wording) from None
    except TableError as error:
        raise Refusal("/text", error.code, error.wording) from None
    summary = f"The text holds {len(reading.lines):,} rows of `{reading.population['type']}`."
    return ReadResult(
        summary=summary,
        warnings=reading.warnings + unused,
        population=reading.population | kind,
        lines=reading.lines,
        non_answers=reading.non_answers,
    )
