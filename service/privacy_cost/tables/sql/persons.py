"""Several rows for one person, who must count once.

Without controls, a person's rows are added up before they are squared:

    pc_classes → pc_persons                              with no segments
    pc_classes → pc_spells → pc_shares → pc_persons      with them; a spell is a person's rows in one segment
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ..aggregation import Aggregation
from .classes import carried_fields
from .phrases import FOURTH_POWERS, cell_sums, group_keys

Terms = dict[str, str]
"""SQL expressions, by their aliases."""


class ByPerson(NamedTuple):
    steps: Terms
    """The last is `pc_persons`, which the counts and the sums read."""
    counts: Terms
    sums: Terms


def person_keys(aggregation: Aggregation) -> str:
    return "person, period" if aggregation.same_people and aggregation.period else "person"


def rows_differ_in(keys: Iterable[str], window: str = "") -> str:
    """Whether one person's rows differ in these keys. A row with no report does not differ."""
    over = f" {window}" if window else ""
    return " OR ".join(f"MIN(LOWER({key})){over} <> MAX(LOWER({key})){over}" for key in keys)


def shared_rows(aggregation: Aggregation) -> str:
    """For controls: the cells, in which each of a person's m rows counts as 1/m of a person. By Cauchy and Schwarz the
    variance is then at least the clustered one."""
    window = "OVER (PARTITION BY person)"
    row_count = f"CAST(NULLIF(SUM(n + rows_without_controls) {window}, 0) AS DOUBLE)"
    groups = group_keys(aggregation)
    shared = [name for name in cell_sums(aggregation) if name not in ("line_count", "readable", "negatives")]
    shared += [name for name in carried_fields(aggregation) if name.startswith("lacking_")]
    fields = _unchanged(carried_fields(aggregation))
    fields |= _unchanged(f"{role}_class" for role in aggregation.class_roles)
    fields |= {name: f"COALESCE({name} / {row_count}, 0)" for name in shared}
    fields |= {key: f"MAX({key}) {window}" for key in groups}
    fields["readable"] = f"CASE WHEN person IS NULL OR {rows_differ_in(groups, window)} THEN 0 ELSE readable END"
    return _select(fields, "pc_classes")


def by_person(
    aggregation: Aggregation, keys: Sequence[str], counts: Terms, sums: Terms, rate_prefixes: Sequence[str]
) -> ByPerson:
    """From the `counts` and the `sums` over rows, those over persons."""
    slices = list(aggregation.slices)
    fixed_keys = [key for key in keys if key not in slices]
    totals = _own_totals(sums, rate_prefixes)
    own = _unchanged(slices) | {key: f"MAX({key})" for key in fixed_keys}
    own |= {f"own_{name}": term for name, term in counts.items()}
    own |= totals
    is_invalid = f"person IS NULL OR {rows_differ_in(fixed_keys)}"
    own["own_invalid_rows"] = f"CASE WHEN {is_invalid} THEN SUM(line_count) ELSE {counts['invalid_rows']} END"
    grouped = "pc_classes GROUP BY " + ", ".join([person_keys(aggregation), *slices])

    person_counts = {name: f"SUM(own_{name})" for name in counts}
    person_counts["count"] = "SUM(CASE WHEN own_count > 0 THEN 1 ELSE 0 END)"
    if not slices:
        return ByPerson({"pc_persons": _select(own, grouped)}, person_counts, _power_sums(rate_prefixes))
    shares = _with_shares(own, fixed_keys, f"OVER (PARTITION BY {person_keys(aggregation)})")
    steps = {
        "pc_spells": _select({"person": "person"} | own, grouped),
        "pc_shares": _select(shares, "pc_spells"),
        "pc_persons": _select(_unchanged(shares) | _means_if_anyone_moves(totals), "pc_shares"),
    }
    return ByPerson(steps, person_counts, {"people": "SUM(share)"} | _power_sums(rate_prefixes, weight="share"))


def _own_totals(sums: Terms, rate_prefixes: Sequence[str]) -> Terms:
    """A person's g and h for each rate. Where every row counts, h is the number of rows."""
    return {
        prefix + name: f"CAST({sums.get(f'{prefix}sum_{name}', 'SUM(n)')} AS DOUBLE)"
        for prefix, name in product(rate_prefixes, "gh")
    }


def _power_sums(rate_prefixes: Sequence[str], weight: str | None = None) -> Terms:
    """A sum's name spells its product: `sum_gh` is that of g · h."""
    fourth_powers = FOURTH_POWERS if len(rate_prefixes) == 1 else ("hhhh",)
    sums = {}
    for prefix, name in product(rate_prefixes, ("g", "gg", "h", "hh", "gh", *fourth_powers)):
        factors = [prefix + letter for letter in name]
        if weight:
            factors.insert(0, weight)
        sums[f"{prefix}sum_{name}"] = f"SUM({' * '.join(factors)})"
    return sums


def _with_shares(columns: Iterable[str], fixed_keys: Sequence[str], window: str) -> Terms:
    """Each spell gets its share of its person's rows."""
    fields = _unchanged(columns) | {key: f"MAX({key}) {window}" for key in fixed_keys}
    fields["own_invalid_rows"] = (
        f"CASE WHEN {rows_differ_in(fixed_keys, window)} THEN own_count ELSE own_invalid_rows END"
    )
    fields["share"] = f"COALESCE(own_count / CAST(NULLIF(SUM(own_count) {window}, 0) AS DOUBLE), 0)"
    return fields


def _means_if_anyone_moves(totals: Iterable[str]) -> Terms:
    """Then a spell is its share of a person, with the mean of its rows. Otherwise every share is 1."""
    anyone_moves = "MIN(CASE WHEN own_count > 0 THEN share END) OVER () < 1"
    return {
        name: f"CASE WHEN own_count > 0 AND {anyone_moves} THEN {name} / own_count ELSE {name} END" for name in totals
    }


def _unchanged(names: Iterable[str]) -> Terms:
    return {name: name for name in names}


def _select(fields: Mapping[str, str], source: str) -> str:
    listed = ", ".join(alias if term == alias else f"{term} AS {alias}" for alias, term in fields.items())
    return f"SELECT {listed} FROM {source}"
