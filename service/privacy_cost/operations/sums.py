"""An aggregated population's rows as the core's sums, refusing sums that no data could give."""

import numpy as np

from ..core import Moments
from ..core.arrays import Array, divide
from ..schemas.metrics import CELLS, RATES, rate_names
from ..schemas.populations import AggregatedPopulation, ConfusionPopulation, MomentsGroup, MomentsPopulation
from .names import row_pointer
from .problems import Json, Refusal, notice

# Sums are often printed with six or seven digits.
_ROUNDING = 2e-6


def read_sums(population: AggregatedPopulation, warnings: list[Json]) -> dict[str | None, Moments]:
    """The sums of each row, by the name of the rate that they are for."""
    for index, row in enumerate(population.groups):
        if row.invalid_rows:
            raise Refusal(
                f"{row_pointer(index)}/invalid_rows",
                "invalid_rows",
                f"The aggregation could not read {row.invalid_rows:,} rows: a label or prediction was empty or "
                "not one of two classes, a number was missing, or a weight was negative. Mend or filter them, "
                "or use --positive or --threshold.",
            )
    if isinstance(population, ConfusionPopulation):
        counts = np.array([(row.tp, row.fp, row.fn, row.tn) for row in population.groups], float)

        def add(cells: tuple[str, ...]) -> Array:
            sums: Array = counts @ np.array([cell in cells for cell in CELLS], float)
            return sums

        return {
            name: Moments.from_counts(add(RATES[name].events), add(RATES[name].eligible), add(CELLS))
            for name in rate_names(population.metric)
        }
    count, g, h, gg, hh, gh = np.array([_six_sums(row, index) for index, row in enumerate(population.groups)], float).T
    if len({row.sum_h is None for row in population.groups if row.count}) > 1:
        message = "Some rows have `sum_h`, `sum_hh` and `sum_gh`, and some do not. Give them in all rows or none."
        raise Refusal("/population/groups", "conflicting_fields", message)
    sums = Moments(count, g, h, gg, hh, gh)
    _check_possible(sums, population)
    binary = _is_binary(sums, population)
    centred = gg - divide(g * g, count, 0.0)
    if not binary and 0 < np.abs(centred).sum() < 1e-10 * gg.sum():
        message = "The values are so large beside their spread that the sums keep few digits of the variance."
        warnings.append(notice("precision_loss", message + " Subtract a constant from g before aggregating."))
    # For a 0/1 metric Σg² and Σgh are one number; rounding must not leave a negative variance between them.
    return {None: Moments(count, g, h, gg, hh, gg if binary else gh, binary)}


def _six_sums(row: MomentsGroup, index: int) -> tuple[float, ...]:
    if row.sum_h is not None and row.sum_hh is not None and row.sum_gh is not None:
        return row.count, row.sum_g, row.sum_h, row.sum_gg, row.sum_hh, row.sum_gh
    if (row.sum_h, row.sum_hh, row.sum_gh) != (None, None, None):
        message = "Give all of `sum_h`, `sum_hh` and `sum_gh`, or none of them for h = 1."
        raise Refusal(row_pointer(index), "conflicting_fields", message)
    return row.count, row.sum_g, row.count, row.sum_gg, row.count, row.sum_g


def _refuse_where(wrong: Array, population: MomentsPopulation, code: str, cause: str) -> None:
    if wrong.any():
        index = int(wrong.argmax())
        row = population.groups[index]
        name = row.name or row.pattern or ", ".join(row.values or ["no report"])
        raise Refusal(row_pointer(index), code, f"The sums of '{name}' {cause}")


def _check_possible(sums: Moments, population: MomentsPopulation) -> None:
    """The sums are the Gram matrix of (1, g, h), so they must be positive semidefinite."""
    count, g, h, gg, hh, gh = sums.sums
    loose = 1 + _ROUNDING
    rules = {
        "a count of 0 with a sum that is not 0": (count == 0) & (gg + hh > 0),
        "sum_gg × count is below sum_g²": gg * count * loose < g * g,
        "sum_hh × count is below sum_h²": hh * count * loose < h * h,
        "sum_gg × sum_hh is below sum_gh²": gg * hh * loose < gh * gh,
    }
    for rule, broken in rules.items():
        cause = f"cannot come from any data: {rule}. Check that `sum_gg` is the sum of the squares, over the same rows."
        _refuse_where(broken, population, "impossible_sums", cause)
    mean_g, mean_h = divide(g, np.sqrt(gg * count), 0.0), divide(h, np.sqrt(hh * count), 0.0)
    covariance = divide(gh, np.sqrt(gg * hh), 0.0) - mean_g * mean_h
    allowed = np.sqrt((loose - mean_g**2).clip(0) * (loose - mean_h**2).clip(0)) + _ROUNDING
    cause = "cannot come from any data: `sum_gh` implies a correlation beyond ±1. Check that it is Σ(g × h)."
    _refuse_where(np.abs(covariance) > allowed, population, "impossible_sums", cause)
    cause = "have a negative `sum_h`. Check the data for negative weights."
    _refuse_where(h < 0, population, "negative_weight", cause)


def _is_binary(sums: Moments, population: MomentsPopulation) -> bool:
    """g is 0 or h on every row exactly when Σg² = Σgh, given 0 ≤ g ≤ h."""
    if population.binary is False:
        return False
    unlike = np.abs(sums.gg - sums.gh) > _ROUNDING * sums.gg
    if population.binary:
        cause = "are not those of a 0/1 metric, whose Σg² equals Σgh. If g holds scores, apply a threshold first."
        _refuse_where(unlike, population, "not_binary", cause)
    elif unlike.any():
        return False
    outside = (sums.g < 0) | (sums.g > sums.h * (1 + _ROUNDING)) | (sums.gg > sums.hh * (1 + _ROUNDING))
    cause = "put a 0/1 metric outside [0, 1]. Check the data for negative weights, or set `binary` to false."
    _refuse_where(outside, population, "negative_weight", cause)
    return True
