"""The cross-products of a population with controls, and whether its values are logarithms."""

from ...definitions.controls import MAX_CONTROLS, product_count
from ...schemas.populations import CountedPopulation, MomentsPopulation
from ..problems import Refusal
from .names import check_distinct, row_pointer


def controls_of(population: CountedPopulation) -> tuple[str, ...]:
    return tuple(population.controls or ()) if population.type == "moments" else ()


def product_values(population: MomentsPopulation) -> list[tuple[float, ...]]:
    """For each row, its cross-products and then those with squared weights."""
    controls = controls_of(population)
    rows = population.groups
    if any(row.cross_products or row.squared_weight_products for row in rows) != bool(controls):
        message = "`controls` names what the rows' `cross_products` are of. Give both, or neither."
        raise Refusal("/population/controls", "missing_field", message)
    if not controls and any(row.leaf for row in rows):
        raise Refusal("/population/controls", "missing_field", "A row's `leaf` goes with `controls`.")
    if not controls:
        return [()] * len(rows)
    check_distinct(controls, "/population/controls")
    sizes = [product_count(len(controls), linear=True)]
    if len(controls) <= MAX_CONTROLS:
        sizes.append(product_count(len(controls), linear=False))
    size = len(rows[0].cross_products or ())
    for index, row in enumerate(rows):
        squared = row.squared_weight_products or (row.cross_products if row.sum_h == row.sum_hh else None)
        if size not in sizes or not len(row.cross_products or ()) == len(squared or ()) == size:
            raise Refusal(
                row_pointer(index),
                "size_mismatch",
                "With these controls every row needs {sizes} `cross_products`, and with sample weights as many "
                "`squared_weight_products`.",
                sizes=" or else ".join(map(str, sizes)),
            )
    return [(*(row.cross_products or ()), *(row.squared_weight_products or row.cross_products or ())) for row in rows]


def product_width(population: CountedPopulation) -> int:
    """How many of each row's values those are."""
    return 2 * len(population.groups[0].cross_products or ()) if population.type == "moments" else 0


def has_logarithms(population: CountedPopulation) -> bool:
    if population.type != "moments" or not any(row.logged_rows for row in population.groups):
        return False
    partly = [index for index, row in enumerate(population.groups) if row.count and not row.logged_rows]
    if partly:
        message = "Other rows hold logarithms, and this one does not. Make them all in the same way."
        raise Refusal(f"{row_pointer(partly[0])}/logged_rows", "conflicting_fields", message)
    return True
