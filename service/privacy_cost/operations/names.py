"""Groups' names: reading them off rows, and matching one list to another."""

from collections.abc import Sequence

from ..schemas.fields import MAX_NAME_LENGTH, NAME_SEPARATOR
from ..schemas.populations import Row
from .limits import Limits, check_limit
from .problems import Json, Refusal, notice, pointer_token
from .wording import listing

_MISSING_CODES = frozenset({"-1", "-1.0", "-9", "-99", "-999", "?", "n/a", "na", "nan", "null", ""})


def row_pointer(index: int) -> str:
    return f"/population/groups/{index}"


def row_name(row: Row, index: int, limits: Limits) -> str | None:
    if limits.max_name_length < MAX_NAME_LENGTH:
        longest = max(map(len, row.values or [row.name or ""]))
        check_limit(longest, limits.max_name_length, row_pointer(index), "The name's length", "Shorten it.")
    if row.values is None:
        return row.name
    if row.name is not None:
        raise Refusal(row_pointer(index), "conflicting_fields", "Give `name` or `values`, not both.")
    return NAME_SEPARATOR.join(row.values)


def check_distinct(names: Sequence[str | None], pointer: str, suffix: str = "") -> None:
    if len(set(names)) == len(names):
        return
    seen = set()
    for index, name in enumerate(names):
        if name in seen:
            shown = "The row with no report" if name is None else f"'{name}'"
            message = f"{shown} appears twice. Keep one entry for it; sums can be added together."
            raise Refusal(f"{pointer}/{index}{suffix}", "duplicate_group", message)
        seen.add(name)


def check_group_count(count: int, limits: Limits, pointer: str) -> None:
    if count < 2:
        raise Refusal(pointer, "too_few_groups", f"A gap needs at least two groups, and there is {count}.")
    check_limit(count, limits.max_groups, pointer, "The number of groups", "Merge small groups.")


def name_warnings(names: Sequence[str]) -> list[Json]:
    folded = set(map(str.casefold, map(str.strip, names)))
    warnings = []
    if len(folded) < len(names):
        message = "Some names differ only in letter case or spaces, and count as different groups."
        warnings.append(notice("similar_names", message + " If they are one group, merge their rows."))
    if not _MISSING_CODES.isdisjoint(folded):
        codes = listing([name for name in names if name.strip().casefold() in _MISSING_CODES])
        message = f"{codes} counts as a group, but looks like a code for a missing attribute."
        warnings.append(notice("possible_missing_code", message + " If it is one, give that row a null name."))
    return warnings


def reference_index(reference: str, names: Sequence[str]) -> int:
    if reference not in names:
        message = f"'{reference}' is not a group. The groups are {listing(names, 10)}."
        raise Refusal("/reference", "unknown_group", message)
    return names.index(reference)


def largest_group(names: Sequence[str], sizes: Sequence[float]) -> int:
    """Ties, up to rounding, go to the first name in code-point order."""
    least = max(sizes) - 1e-13 * abs(max(sizes))
    return min((index for index, size in enumerate(sizes) if size >= least), key=names.__getitem__)


def ordered_response_rates(rates: dict[str, float], names: Sequence[str]) -> list[float]:
    ordered = [rates[name] for name in names if name in rates]
    if len(ordered) < len(rates):
        unknown = next(name for name in rates if name not in names)
        message = f"'{unknown[:MAX_NAME_LENGTH]}' is not a group. The groups are {listing(names, 10)}."
        raise Refusal("/response_rates" + pointer_token(unknown), "unknown_group", message)
    if len(ordered) < len(names):
        absent = listing([name for name in names if name not in rates])
        message = f"Give a response rate for every group or for none; add {absent}."
        raise Refusal("/response_rates", "missing_group", message)
    return ordered


def leak_warnings(response_rates: Sequence[float] | None) -> list[Json]:
    if response_rates is None or min(response_rates) == max(response_rates):
        return []
    message = "The response rates differ, so declining to answer says something about a person's group."
    return [notice("response_leak", message + " ε does not cover that.")]
