"""A file that holds a query's result, in place of a table of people."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..count_tables import CountTableError, is_query_result, read_result
from ..definitions.messages import Message
from ..schemas.common import wording_of
from ..tables.errors import note
from .errors import QuestionError
from .json_files import decoded

_ADVICE = {
    "keyed_by": "Give `keyed_by`.",
    "metric": "Give `metric`.",
    "proxy_groups": "Give `proxy` GROUP=COLUMN, as the query had.",
    "sums_of": "Give `person` COLUMN if its query had that; for a loss, a column negative_rows with the rows below 0.",
}


def holds_query_result(data: Any) -> bool:
    if not (isinstance(data, str | os.PathLike) and Path(data).is_file()):
        return False
    with Path(data).open("rb") as file:
        start = decoded(file.read(2**14), errors="ignore")
    return is_query_result(start) and not is_document(start)


def is_document(text: str) -> bool:
    """A request or a population, and not a result's rows."""
    if not text.lstrip("\ufeff \t\r\n").startswith("{"):
        return False
    with suppress(ValueError, RecursionError):
        first, _ = json.JSONDecoder().raw_decode(text.lstrip("\ufeff \t\r\n"))
        return not {"count", "tp", "score", "data", "rows"} & {*map(str.lower, first)}
    return '"data"' not in text and '"meta"' not in text


def population_in(text: str, name: object, given: Mapping[str, Any], hint: Message) -> dict[str, Any]:
    """The flags that made the query may be given again. They say what its rows are."""
    from ..operations.convert.query_sums import kind_of
    from ..operations.limits import Limits
    from ..operations.routes.read import reading_warnings

    metrics = given.get("metric") or (["selection_rate"] if "prediction" in given and "label" not in given else [None])
    facts = {
        "metric": metrics[0],
        "proxy_groups": list(given.get("proxy", ())) or None,
        "decimal": given.get("decimal"),
    }
    is_loss = "value" in given or "mean_" in (metrics[0] or "")
    try:
        reading = read_result(text, given.get("keyed_by"), **facts)
        if not (is_loss or "person" in given):
            # Only to refuse what is open. One day of a monitor's loss can look like a rate, so no file is marked alone.
            kind_of(reading.population, None, Limits())
    except CountTableError as error:
        if error.code == "no_header":
            raise QuestionError("{name} is not JSON, nor a query's result.{hint}", name=name, hint=hint) from None
        advice = Message(_ADVICE[error.field]) if error.field in _ADVICE else error.wording
        raise QuestionError("{name} is a table of counts. {advice}", name=name, advice=advice) from None
    for warning in reading_warnings(reading):
        note(wording_of(warning))
    return reading.population | ({"clustered": True, "binary": not is_loss} if "person" in given else {})
