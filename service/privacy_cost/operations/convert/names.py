"""Groups' names: reading them off rows, and matching one list to another."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

from ...core.data.population import group_index
from ...definitions.missing import looks_missing
from ...definitions.names import NAME_SEPARATOR, joined_name, listing
from ...schemas.common import Notice, notice
from ...schemas.fields import MAX_NAME_LENGTH
from ...schemas.populations import Row
from ..limits import Limits, check_limit
from ..problems import Refusal, pointer_token
from ..refusals import error_location


def row_pointer(index: int) -> str:
    return f"/population/groups/{index}"


def row_name(row: Row, index: int, limits: Limits, attributes: Sequence[int] | None = None) -> str | None:
    """Of its `attributes` alone, if any are given."""
    if limits.max_name_length < MAX_NAME_LENGTH:
        longest = max(len(value or "") for value in row.values or [row.name or ""])
        check_limit(longest, limits.max_name_length, row_pointer(index), "The name's length", "Shorten it.")
    if row.values is not None and row.name is not None:
        raise Refusal(row_pointer(index), "conflicting_fields", "Give `name` or `values`, not both.")
    values = () if attributes is None else attribute_values(row)
    if attributes is None or not values:
        return row.name if row.values is None else joined_name(row.values)
    return joined_name([values[position] for position in attributes])


def attribute_values(row: Row) -> Sequence[str | None]:
    return row.values or (row.name.split(NAME_SEPARATOR) if row.name else ())


def check_distinct(
    names: Sequence[str | None], pointer: str, suffix: str = "", keys: Sequence[Hashable] | None = None
) -> None:
    """Where rows have `keys` beside their names, it is those that must differ."""
    keys = names if keys is None else keys
    if len(set(keys)) == len(keys):
        return
    seen = set()
    for index, (name, key) in enumerate(zip(names, keys, strict=True)):
        if key in seen:
            shown = "The row with no report" if name is None else f"'{name}'"
            raise Refusal(
                f"{pointer}/{index}{suffix}",
                "duplicate_group",
                "{shown} appears twice. Keep one entry for it; sums can be added together.",
                shown=shown,
            )
        seen.add(key)


def check_group_count(count: int, limits: Limits, pointer: str) -> None:
    if count < 2:
        raise Refusal(pointer, "too_few_groups", "A gap needs at least two groups, and there is {count}.", count=count)
    check_limit(count, limits.max_groups, pointer, "The number of groups", "Collect with fewer.")


def reference_index(reference: str, names: Sequence[str]) -> int:
    with error_location("/reference"):
        return group_index(reference, names)


def ordered_response_rates(rates: dict[str, float] | None, names: Sequence[str]) -> list[float] | None:
    if rates is None:
        return None
    for name in rates:
        if name not in names:
            raise Refusal(
                "/response_rates" + pointer_token(name),
                "unknown_group",
                "'{name}' is not a group. The groups are {names}.",
                name=name[:MAX_NAME_LENGTH],
                names=listing(names, 10),
            )
    absent = [name for name in names if name not in rates]
    if absent:
        raise Refusal(
            "/response_rates",
            "missing_group",
            "Give a response rate for every group or for none; add {names}.",
            names=listing(absent),
        )
    return [rates[name] for name in names]


@lru_cache(maxsize=1024)
def _has_missing_part(name: str) -> bool:
    return any(map(looks_missing, name.split(NAME_SEPARATOR)))


def described_group_warnings(names: Sequence[str]) -> list[Notice]:
    """For groups that are described and not counted, and so are taken as they are."""
    warnings = []
    if len(set(map(str.casefold, map(str.strip, names)))) < len(names):
        warnings.append(notice("similar_names.described"))
    codes = [name for name in names if _has_missing_part(name)]
    if codes:
        warnings.append(notice("possible_missing_code", names=listing(codes)))
    return warnings


def response_rate_warnings(response_rates: dict[str, float] | None) -> list[Notice]:
    return [notice("response_leak")] if response_rates and len(set(response_rates.values())) > 1 else []
