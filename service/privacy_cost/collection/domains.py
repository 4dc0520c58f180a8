"""Matching a table's values to groups that were fixed in advance."""

from collections.abc import Sequence
from functools import lru_cache

from ..definitions.errors import QuestionError
from ..definitions.names import NAME_SEPARATOR, listing, spelling_key
from ..definitions.numbers import canonical


def key_of(values: Sequence[str]) -> tuple[str, ...]:
    """Equal for the spellings that the reader counts as one group."""
    return tuple(map(_key, values))


@lru_cache(maxsize=4096)
def _key(value: str) -> str:
    return canonical(spelling_key(value))


class Domain:
    def __init__(self, groups: Sequence[str], columns: Sequence[str]) -> None:
        self.groups = groups
        self._columns = columns
        self.values = [name.split(NAME_SEPARATOR) if len(columns) > 1 else [name] for name in groups]
        odd = [name for name, values in zip(groups, self.values, strict=True) if len(values) != len(columns)]
        if odd:
            raise QuestionError(
                "With {count} of `group`, each of `domain` is their values joined by '{separator}', and {name!r} is "
                "not.",
                count=len(columns),
                separator=NAME_SEPARATOR,
                name=odd[0],
            )
        self._positions = {key_of(values): at for at, values in enumerate(self.values)}
        if len(self._positions) < max(len(groups), 2):
            raise QuestionError("Give `domain` once for each group: at least two, which differ in more than spelling.")

    def __contains__(self, values: Sequence[str]) -> bool:
        return key_of(values) in self._positions

    def position(self, values: Sequence[str]) -> int:
        if values not in self:
            raise QuestionError(
                "Column {columns} holds {name!r}, which is not among the groups: {names}. If it means no answer, name "
                "it with `missing`; if it is a group, add it to `domain`, or to the mechanism.",
                columns=listing(self._columns),
                name=NAME_SEPARATOR.join(values)[:60],
                names=listing(self.groups, 10),
            )
        return self._positions[key_of(values)]
