"""The false positive rate's own sums, in a population that has no confusion matrix."""

from ...definitions.metrics import EQUALIZED_ODDS, FPR_COUNTS, FPR_SUMS
from ...schemas.populations import CountedPopulation, MomentsPopulation, NoisyPopulation
from ..problems import Refusal
from .names import row_pointer


def fpr_fields(population: CountedPopulation) -> tuple[str, ...]:
    """Empty unless the rows hold both rates."""
    fields = {"moments": FPR_SUMS, "noisy_counts": FPR_COUNTS}.get(population.type, ())
    return fields if fields and getattr(population.groups[0], fields[0]) is not None else ()


def fpr_values(population: MomentsPopulation | NoisyPopulation) -> list[tuple[float, ...]]:
    """For each row."""
    fields = FPR_SUMS if population.type == "moments" else FPR_COUNTS
    width = len(fpr_fields(population))
    rows = [tuple(row[name] for name in fields if row[name] is not None) for row in map(vars, population.groups)]
    metric = getattr(population, "metric", None)
    width = len(fields) if metric == EQUALIZED_ODDS else width
    wrong = next((index for index, values in enumerate(rows) if len(values) != width), None)
    if wrong is not None:
        message = "For equalized odds, every row needs all of {names}."
        raise Refusal(row_pointer(wrong), "missing_field", message, names=", ".join(fields))
    if width and metric not in (None, EQUALIZED_ODDS):
        message = "These rows hold both rates of equalized odds. Make that the metric, or remove {names}."
        raise Refusal("/population/metric", "conflicting_fields", message, names=" and ".join(fields))
    if width and population.type == "moments" and (population.binary is False or population.controls):
        message = "These rows hold both rates of equalized odds, which is a 0/1 metric and takes no `controls`."
        raise Refusal("/population", "conflicting_fields", message)
    return rows
