"""What a query's sums are sums of, since a tolerance means one thing for a rate and another for a loss."""

from ...schemas.common import Notice, notice
from ...schemas.populations import MomentsPopulation
from ...schemas.read import SumsOf
from ...tables.errors import CountTableError
from ..limits import Limits
from ..problems import Json
from ..refusals import REFUSED
from .counts import read_counts
from .tallies import single_tally

_KINDS = {"rate": {"binary": True}, "rate_by_person": {"binary": True, "clustered": True}, "loss": {"binary": False}}


def kind_of(population: Json, sums_of: SumsOf | None, limits: Limits) -> tuple[Json, list[Notice]]:
    """The population's fields that say it. `sums_of` decides only where the sums leave it open."""
    fields = _evident_kind(population, limits)
    if fields is not None:
        return fields, [notice("unused_field.sums_of")] if sums_of else []
    if sums_of is None:
        message = "These sums could be of a rate that was added up by person, or of a weighted loss. Give `sums_of`."
        raise CountTableError("missing_field", message, field="sums_of")
    return _KINDS[sums_of], []


def _evident_kind(population: Json, limits: Limits) -> Json | None:
    if population["type"] != "moments":
        return {}
    if _can_be(population, "rate", limits):
        return _KINDS["rate"]
    if not _can_be(population, "loss", limits):
        return {}  # Their route will say what is wrong with them.
    # A query by person always has `sum_h`, and only that of a loss has `negative_rows`.
    first = population["groups"][0]
    is_open = "sum_h" in first and "negative_rows" not in first and _can_be(population, "rate_by_person", limits)
    return None if is_open else _KINDS["loss"]


def _can_be(population: Json, kind: str, limits: Limits) -> bool:
    set_valued = any(row.get("pattern") for row in population["groups"])
    try:
        moments = MomentsPopulation.model_validate(population | _KINDS[kind])
        single_tally(read_counts(moments, set_valued, limits))
    except REFUSED:
        return False
    return True
