"""What a query's sums are sums of, since a tolerance means one thing for a rate and another for a loss."""

from ...results import ResultError
from ...schemas.populations import MomentsPopulation
from ...schemas.results import SumsOf
from ..limits import Limits
from ..problems import Json
from ..refusing import REFUSED
from .tallies import read_tally

_KINDS = {"rate": {"binary": True}, "rate_by_person": {"binary": True, "clustered": True}, "loss": {"binary": False}}


def with_its_kind(population: Json, sums_of: SumsOf | None, limits: Limits) -> Json:
    """`sums_of` decides only where the sums leave it open. Those of no kind are left for their route to refuse."""
    if population["type"] != "moments":
        return population
    if _is_possible(rate := population | _KINDS["rate"], limits):
        return rate
    if not _is_possible(loss := population | _KINDS["loss"], limits):
        return population
    # A query by person always has `sum_h`, and only that of a loss has `negative_rows`.
    first = population["groups"][0]
    if (
        "sum_h" not in first
        or "negative_rows" in first
        or not _is_possible(population | _KINDS["rate_by_person"], limits)
    ):
        return loss
    if sums_of is None:
        message = "These sums could be of a rate that was added up by person, or of a weighted loss. Give `sums_of`."
        raise ResultError("missing_field", message, field="sums_of")
    return population | _KINDS[sums_of]


def _is_possible(population: Json, limits: Limits) -> bool:
    set_valued = any(row.get("pattern") for row in population["groups"])
    try:
        read_tally(MomentsPopulation.model_validate(population), set_valued, limits)
    except REFUSED:
        return False
    return True
