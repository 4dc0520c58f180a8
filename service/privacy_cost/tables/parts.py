"""Adding up the populations of a table's parts, such as its partitions or its days."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement

from ..definitions.controls import product_count, terms
from ..definitions.proxies import CELLS_PER_UNIT
from ..schemas.common import Notice, notice
from ..schemas.mechanisms import is_same_mechanism
from .errors import TableError, accepted_among, settled
from .labels import with_first_spellings
from .rows import Json, Reading, Row, added, added_up, size_of

_LISTED_FACTS = ("keep_group", "accepted")
_FEWEST_PEOPLE_IN_A_COPY = 50
_HARMLESS_SHARE = 0.05
_NO_LEAF = "(no tree)"
_PRODUCT_FIELDS = ("cross_products", "squared_weight_products")


def added_parts(populations: Sequence[Json], accept: Collection[str]) -> Reading:
    facts = common_facts(populations)
    is_by_person = facts.get("clustered") or facts.get("columns", {}).get("person")
    warnings = settled([notice("repeated_people.parts")] if is_by_person else _copies(populations), accept)
    if warnings:
        facts["accepted"] = list(dict.fromkeys([*facts.get("accepted", ()), *accepted_among(warnings)]))
    rows = [row for population in populations for row in _with_own_noise(population)]
    rows = _with_one_proxy_for_each_cell(_with_one_centre(with_first_spellings(rows), facts))
    if any(row.get("leaf") for row in rows):
        rows = [row | {"leaf": row.get("leaf") or _NO_LEAF} for row in rows]
    return Reading(_with_stated_noise(facts | {"groups": added_up(rows)}), warnings)


def common_facts(populations: Sequence[Json]) -> Json:
    """The fields other than the rows. Parts that differ in what they measured, or how, are refused."""
    facts: Json = {}
    for population in populations:
        for field, value in population.items():
            if value is None or field == "groups":
                continue
            if field in _LISTED_FACTS:
                facts[field] = list(dict.fromkeys([*facts.get(field, ()), *value]))
            elif field in ("no_totals", "noise_deviation"):
                facts[field] = max(facts.get(field) or value, value)
            elif field != "nonnegative":
                _check_alike(field, facts.setdefault(field, value), value)
    if any(population.get("nonnegative") is not None for population in populations):
        facts["nonnegative"] = all(population.get("nonnegative") for population in populations)
    return facts


def _check_alike(field: str, first: object, other: object) -> None:
    if isinstance(first, dict) and isinstance(other, dict):
        if field == "mechanism" and is_same_mechanism(first, other) and is_same_mechanism(other, first):
            return
        first = {key: value for key, value in first.items() if value is not None}
        other = {key: value for key, value in other.items() if value is not None}
    if first != other:
        template = "The parts differ in their {field}: {first} and {other}. Only those that are alike add up."
        raise TableError(template, field=field, first=first, other=other)


def _copies(populations: Sequence[Json]) -> list[Notice]:
    """Small parts can be alike by chance, and a few copies leave the variance within a twentieth."""
    people_by_counts = defaultdict[str, list[int]](list)
    for population in populations:
        people_by_counts[repr(population["groups"])].append(sum(map(size_of, population["groups"])))
    everyone = sum(map(sum, people_by_counts.values()))
    copied = sum(sum(sizes[1:]) for sizes in people_by_counts.values() if sizes[0] >= _FEWEST_PEOPLE_IN_A_COPY)
    return [notice("repeated_people.same_parts", people=copied)] if copied > _HARMLESS_SHARE * everyone else []


def _with_own_noise(population: Json) -> list[Row]:
    """Variances add up, as the counts do."""
    rows: list[Row] = population["groups"]
    if population.get("type") != "noisy_counts":
        return rows
    variance = population.get("noise_deviation", 0) ** 2
    return [row | {"noise_variance": row.get("noise_variance") or variance} for row in rows]


def _with_stated_noise(population: Json) -> Json:
    if population.get("type") != "noisy_counts":
        return population
    rows = population["groups"]
    variances = {row["noise_variance"] for row in rows}
    if len(variances) == 1:
        rows = [{field: value for field, value in row.items() if field != "noise_variance"} for row in rows]
    return population | {"noise_deviation": math.sqrt(max(variances)), "groups": rows}


def _with_one_proxy_for_each_cell(rows: list[Row]) -> list[Row]:
    """A row's proxy is the mean of its cell on the grid, and each part took that mean over its own people."""
    if not all(row.get("proxy_sums") for row in rows if row.get("proxy")):
        return rows
    members = defaultdict[tuple[int, ...], list[Row]](list)
    for row in rows:
        members[_grid_cell(row)].append(row)
    means = {}
    for cell, own in members.items():
        people = sum(map(size_of, own))
        if cell and people:
            totals = [math.fsum(sums) for sums in zip(*(row["proxy_sums"] for row in own), strict=True)]
            means[cell] = [math.floor(1e6 * total / people + 0.5) / 1e6 for total in totals]
    return [row | {"proxy": means[_grid_cell(row)]} if _grid_cell(row) in means else row for row in rows]


def _grid_cell(row: Row) -> tuple[int, ...]:
    return tuple(math.floor(CELLS_PER_UNIT * chance + 0.5) for chance in row.get("proxy") or ())


def _with_one_centre(rows: list[Row], facts: Json) -> list[Row]:
    """Each part measured its controls from centres of its own."""
    if not facts.get("controls"):
        return rows
    if not all(len(row.get("centres") or ()) == len(facts["controls"]) and row.get("cross_products") for row in rows):
        raise TableError("These sums do not say from where their controls are measured. Aggregate each part again.")
    centres = rows[0]["centres"]
    return [row if row["centres"] == centres else _recentred(row, centres) for row in rows]


def _recentred(row: Row, centres: list[float]) -> Row:
    """Shifting the controls is a linear map T of their terms, so the cross-products become T M Tᵀ."""
    import numpy as np

    shifts = added(row["centres"], [-centre for centre in centres])
    listed = terms(len(shifts), linear=len(row["cross_products"]) == product_count(len(shifts), linear=True))
    position = {term: at for at, term in enumerate(listed)}
    change = np.eye(len(listed) + 1)
    for at, term in enumerate(listed[1:], 1):
        change[at, 0] = math.prod(shifts[control] for control in term)
        if len(term) == 2:
            for kept, shifted in (term, term[::-1]):
                change[at, position[kept,]] += shifts[shifted]
    upper = tuple(zip(*combinations_with_replacement(range(len(change)), 2), strict=True))
    changed = {"centres": centres}
    for field in filter(row.get, _PRODUCT_FIELDS):
        if len(row[field]) != len(upper[0]):
            raise TableError("A row's `cross_products` do not fit its controls. Aggregate that part again.")
        matrix = np.zeros_like(change)
        matrix[upper] = matrix[upper[::-1]] = row[field]
        changed[field] = (change @ matrix @ change.T)[upper].tolist()
    return row | changed
