"""An audit's tables, without the figures that would give few people's outcomes away."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ....core.data.suppression import is_small, suppressed
from ....definitions.verdicts import table_title
from ....schemas import AuditRate, AuditRequest, AuditResult, AuditSegment
from .disclosure import Count, Disclosure, added_people, group_in, without_revealing_warnings

Part = TypeVar("Part", AuditResult, AuditSegment)


class Withheld(NamedTuple):
    groups: Sequence[str] = ()
    all_gaps: bool = False
    """Whether the others' gaps are withheld too, since they are taken against a rate that is."""

    @property
    def is_nothing(self) -> bool:
        return not (self.groups or self.all_gaps)


class Table(NamedTuple):
    attributes: Sequence[str]
    request: AuditRequest
    result: AuditResult
    withheld: Mapping[str | None, Withheld] = {}
    """By segment, and under None for all rows together."""

    @property
    def title(self) -> str:
        return table_title(self.attributes)

    @property
    def withheld_groups(self) -> list[str]:
        return list(dict.fromkeys(group for withheld in self.withheld.values() for group in withheld.groups))


class _Cell(NamedTuple):
    table: int
    """Its position among the tables."""
    group: str


def without_small_cells(tables: Sequence[Table], disclosure: Disclosure) -> list[Table]:
    """The last table is the finest, and any others are its margins."""
    if not disclosure.withholds:
        return list(tables)
    by_segment = defaultdict[str | None, list[Count]](list)
    for count in disclosure.counts:
        by_segment[count.row.get("segment") if tables[-1].result.segments else None].append(count)
    withheld = {segment: _withheld(tables, segment, counts) for segment, counts in by_segment.items()}
    withholds_any = any(not part.is_nothing for by_table in withheld.values() for part in by_table)
    redacted = []
    for position, table in enumerate(tables):
        own = {segment: by_table[position] for segment, by_table in withheld.items()}
        own = {segment: part for segment, part in own.items() if not part.is_nothing}
        if table.result.segments and withholds_any:
            own[None] = Withheld(all_gaps=True)  # Less the other segments, it would give a withheld one.
        redacted.append(_redacted(table._replace(withheld=own)) if own else table)
    return redacted


def _withheld(tables: Sequence[Table], segment: str | None, counts: Sequence[Count]) -> list[Withheld]:
    """For each table, within one segment."""
    people_by_atom = _atoms(tables, counts)
    people = np.array(list(people_by_atom.values()))
    if not any(map(is_small, people.flat)):
        return [Withheld()] * len(tables)

    references = [_reference_groups(_part_of(table.result, segment)) for table in tables]
    cells = [_Cell(position, group) for position, table in enumerate(tables) for group in table.result.groups]
    holds_atom = np.array([[atom[cell.table] == cell.group for atom in people_by_atom] for cell in cells])
    sizes = holds_atom @ people
    # A margin or a reference tells a reader more than another cell, and a large cell more than a small one.
    is_margin = np.array([cell.table < len(tables) - 1 for cell in cells])
    is_reference = np.array([cell.group in references[cell.table] for cell in cells])
    reluctance = (2 * is_margin + is_reference) * people[:, 0].sum() + sizes[:, 0]
    is_suppressed = np.zeros(len(cells), bool)
    for counted_people in people.T:
        is_suppressed = suppressed(holds_atom, counted_people, is_suppressed, reluctance)

    suppressed_sizes = {cell: size for cell, size, is_out in zip(cells, sizes, is_suppressed, strict=True) if is_out}
    withheld = []
    for position, table in enumerate(tables):
        groups = {cell.group: size for cell, size in suppressed_sizes.items() if cell.table == position}
        small_groups = [group for group, size in groups.items() if any(map(is_small, size))]
        withholds_reference = not references[position].isdisjoint(groups)
        withheld.append(Withheld(list(groups), all_gaps=withholds_reference or _gaps_would_reveal(table, small_groups)))
    return withheld


def _atoms(tables: Sequence[Table], counts: Sequence[Count]) -> dict[tuple[str | None, ...], Sequence[float]]:
    """The people who are in the same group of every table, keyed by those groups. Each cell is a sum of atoms."""
    members = defaultdict[tuple[str | None, ...], list[Count]](list)
    for count in counts:
        groups = tuple(group_in(table.request, count.row) for table in tables)
        members[groups].append(count)
    return {groups: added_people(alike) for groups, alike in members.items()}


def _gaps_would_reveal(table: Table, small_groups: Sequence[str]) -> bool:
    """Everyone's rate holds every group's outcomes, and a small group that is judged may be the highest."""
    if table.request.compare_to == "highest":
        return not all(_is_excluded(table, group) for group in small_groups)
    return table.request.compare_to == "overall"


def _part_of(result: AuditResult, segment: str | None) -> AuditResult | AuditSegment:
    return next((part for part in result.segments or () if part.segment == segment), result)


def _reference_groups(part: AuditResult | AuditSegment) -> set[str]:
    """The reference, which has no gap, or the groups with the highest rate."""
    compared = {gap.group for gap in part.gaps}
    references = {rate.group for rate in part.rates} - compared
    return references or {gap.group for gap in part.gaps if gap.estimate == 0}


def _is_excluded(table: Table, group: str) -> bool:
    return any(rate.excluded for rate in table.result.rates if rate.group == group)


def _redacted(table: Table) -> Table:
    result = _without(table.result, table.withheld.get(None, Withheld()))
    if result.segments:
        result.segments = [_without(part, table.withheld.get(part.segment, Withheld())) for part in result.segments]
        result.rates = [_without_outcomes(rate) for rate in result.rates]
    result.warnings = without_revealing_warnings(result.warnings, table.withheld_groups)
    result.proxy_only = None
    if result.deciding:
        withheld = table.withheld.get(result.deciding.segment, Withheld())
        if withheld.all_gaps or not set(result.deciding.groups).isdisjoint(withheld.groups):
            result.deciding = None
    return table._replace(result=result)


def _without(part: Part, withheld: Withheld) -> Part:
    changes: dict[str, object] = {
        "rates": [_without_outcomes(rate) if rate.group in withheld.groups else rate for rate in part.rates]
    }
    for field in ("gaps", "adjusted_gaps", "linear_gaps"):
        gaps = getattr(part, field)
        if gaps is not None:
            changes[field] = [gap for gap in gaps if not (withheld.all_gaps or gap.group in withheld.groups)]
    return part.model_copy(update=changes)


def _without_outcomes(rate: AuditRate) -> AuditRate:
    """Whom a rate counts may be an outcome too, such as the positive labels."""
    unknown = dict.fromkeys(("estimate", "standard_error", "low", "high", "naive", "events"))
    return rate.model_copy(update=unknown | {"count": rate.count if rate.count == rate.people else None})
