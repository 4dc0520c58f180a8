"""JSON Lines. Numbers are passed on as they were written."""

import json
from collections.abc import Iterable
from itertools import islice, product
from pathlib import Path
from typing import Any

import orjson

from ...definitions.names import folded
from ..errors import TableError
from .job import Coded, Job

_ROWS_AT_ONCE = 20_000


class _Number(str):
    pass


def copy_json_lines(text: Iterable[str], target: Path, job: Job) -> None:
    decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number).decode
    rows = 0
    keys = dict[str, str]()
    with target.open("wb") as copy:
        lines = (line for line in text if line.strip())
        while batch := list(islice(lines, _ROWS_AT_ONCE)):
            try:
                records = [decode(line) for line in batch]
                keys |= {key: folded(key) for key in {key for record in records for key in record.keys()} - set(keys)}  # noqa: SIM118
            except (ValueError, AttributeError):
                raise TableError("Each line must be one JSON object, and some are not.") from None
            # Each line has keys of its own, so every spelling of a name is that column.
            spellings = [[key for key, plain in keys.items() if plain == folded(name)] for name in job.wanted]
            texts = [[_text(record, names) for record in records] for names in spellings]
            dropped = [key for key, plain in keys.items() if plain in map(folded, job.dropped)]
            for record, key in product(records, dropped):
                record.pop(key, None)
            own = {key for names in spellings for key in names}
            for record, *wanted in islice(zip(records, *texts, strict=True), job.observer.rows_wanted(len(keys) or 1)):
                job.observer.observe(wanted, {key: _text(record, [key]) for key in record if key not in own})
            cells = job.replace(Coded.of(texts[: len(job.columns)]), texts[-1] if job.person else None)
            for index, names in enumerate(spellings[: len(job.columns)]):
                for record, old, new in zip(records, texts[index], cells.column(index), strict=True):
                    record.update({key: new or None for key in names if key in record and (old or new)})
            copy.writelines(
                orjson.dumps(record, _fragment, orjson.OPT_PASSTHROUGH_SUBCLASS) + b"\n" for record in records
            )
            job.report(rows, rows + len(batch))
            rows += len(batch)
    titles = list({plain: key for key, plain in keys.items()}.values())
    job.positions(titles)
    job.dropped_positions(titles)


def _text(record: dict[str, Any], names: list[str]) -> str:
    value = next((record[key] for key in names if record.get(key) is not None), "")
    return "" if value == "NaN" and isinstance(value, _Number) else str(value)


def _fragment(number: _Number) -> orjson.Fragment:
    return orjson.Fragment(number.encode())
