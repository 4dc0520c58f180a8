"""Several rows for one person, who must count once."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from ..aggregation import Aggregation
from .classes import carried_fields
from .phrases import FOURTH_POWERS, cell_sums, group_keys

Terms = dict[str, str]


def person_keys(aggregation: Aggregation) -> str:
    return "person, period" if aggregation.same_people and aggregation.period else "person"


def torn(keys: Iterable[str]) -> str:
    """Whether one person's rows differ in these keys. A row with no report does not differ."""
    return " OR ".join(f"MIN(LOWER({key})) <> MAX(LOWER({key}))" for key in keys)


def shared_rows(aggregation: Aggregation) -> str:
    """For controls: the cells, in which each of a person's m rows counts as 1/m of a person. By Cauchy and Schwarz the
    variance is then at least the clustered one."""
    window = "OVER (PARTITION BY person)"
    rows = f"CAST(NULLIF(SUM(n + rows_without_controls) {window}, 0) AS DOUBLE)"
    groups = group_keys(aggregation)
    is_torn = " OR ".join(f"MIN(LOWER({key})) {window} <> MAX(LOWER({key})) {window}" for key in groups)
    shared = [name for name in cell_sums(aggregation) if name not in ("line_count", "readable", "negatives")]
    shared += [name for name in carried_fields(aggregation) if name.startswith("lacking_")]
    fields = {name: name for name in carried_fields(aggregation)}
    fields |= {f"{role}_class": f"{role}_class" for role in aggregation.class_roles}
    fields |= {name: f"COALESCE({name} / {rows}, 0)" for name in shared}
    fields |= {key: f"MAX({key}) {window}" for key in groups}
    fields["readable"] = f"CASE WHEN person IS NULL OR {is_torn} THEN 0 ELSE readable END"
    return f"SELECT {_listed(fields)} FROM pc_classes"


def person_steps(
    aggregation: Aggregation, keys: Sequence[str], counts: Terms, sums: Terms, prefixes: Sequence[str]
) -> tuple[Terms, Terms, Terms]:
    """Each person's rows are added up before they are squared. Gives the steps, of which the last is `pc_persons`, and
    the result's counts and sums."""
    slices = list(aggregation.slices)
    fixed = [key for key in keys if key not in slices]
    factors = [prefix + factor for prefix, factor in product(prefixes, "gh")]
    own = {key: key for key in slices} | {key: f"MAX({key})" for key in fixed}
    own |= {f"own_{name}": term for name, term in counts.items()}
    for prefix, factor in product(prefixes, "gh"):
        own[prefix + factor] = f"CAST({sums.get(f'{prefix}sum_{factor}', 'SUM(n)')} AS DOUBLE)"
    is_invalid = f"person IS NULL OR {torn(fixed)}"
    own["own_invalid_rows"] = f"CASE WHEN {is_invalid} THEN SUM(line_count) ELSE {counts['invalid_rows']} END"
    grouping = ", ".join([person_keys(aggregation), *slices])
    if slices:
        spells = f"SELECT {_listed({'person': 'person'} | own)} FROM pc_classes GROUP BY {grouping}"
        steps = {"pc_spells": spells, **_with_shares(aggregation, list(own), fixed, factors)}
    else:
        steps = {"pc_persons": f"SELECT {_listed(own)} FROM pc_classes GROUP BY {grouping}"}

    share = ["share"] if slices else []
    fourth = FOURTH_POWERS if len(prefixes) == 1 else ("hhhh",)
    whole = {name: f"SUM(own_{name})" for name in counts} | {"count": "SUM(CASE WHEN own_count > 0 THEN 1 ELSE 0 END)"}
    powers = {
        f"{prefix}sum_{name}": f"SUM({' * '.join([*share, *(prefix + factor for factor in name)])})"
        for prefix, name in product(prefixes, ("g", "gg", "h", "hh", "gh", *fourth))
    }
    return steps, whole, ({"people": "SUM(share)"} if slices else {}) | powers


def _with_shares(
    aggregation: Aggregation, columns: Sequence[str], fixed: Sequence[str], factors: Sequence[str]
) -> Terms:
    """A spell is a person's rows in one segment. If anyone has several, each spell is that share of its person, with
    the mean of its rows. Otherwise every share is 1, and nothing changes."""
    window = f"OVER (PARTITION BY {person_keys(aggregation)})"
    is_torn = " OR ".join(f"MIN(LOWER({key})) {window} <> MAX(LOWER({key})) {window}" for key in fixed)
    shares = {name: name for name in columns} | {key: f"MAX({key}) {window}" for key in fixed}
    shares["own_invalid_rows"] = f"CASE WHEN {is_torn} THEN own_count ELSE own_invalid_rows END"
    shares["share"] = f"COALESCE(own_count / CAST(NULLIF(SUM(own_count) {window}, 0) AS DOUBLE), 0)"
    anyone_moves = "MIN(CASE WHEN own_count > 0 THEN share END) OVER () < 1"
    persons = {name: name for name in shares}
    persons |= {
        name: f"CASE WHEN own_count > 0 AND {anyone_moves} THEN {name} / own_count ELSE {name} END" for name in factors
    }
    return {
        "pc_shares": f"SELECT {_listed(shares)} FROM pc_spells",
        "pc_persons": f"SELECT {_listed(persons)} FROM pc_shares",
    }


def _listed(fields: Mapping[str, str]) -> str:
    return ", ".join(alias if term == alias else f"{term} AS {alias}" for alias, term in fields.items())
