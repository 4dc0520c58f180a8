"""An audit's request, in the core's types."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ... import core
from ...core.auditing.spec import AuditSpec
from ...schemas import AuditRequest, ScoresRequest
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from .controls import controls_of
from .data import Data, read_data
from .names import ordered_response_rates
from .partial_answers import mechanism_of, own_attributes
from .proxies import with_answering

PLACES = {
    "impossible_gap": "/max_gap",
    "unknown_attribute": "/attributes",
    "unknown_member": "/combine",
    "too_few_groups": "/combine",
    "unknown_excluded": "/exclude",
    "too_few_included": "/exclude",
    "unknown_group": "/reference",
    "constant_control": "/population/controls",
    "collinear_controls": "/population/controls",
    "answering_required": "/answering",
    "missing_field": "/population/groups/0/period",
    "beyond_horizon": "/horizon",
    "not_with_proxies": "/population",
    "not_with_noisy_counts": "/population",
}


class AuditCase(NamedTuple):
    request: AuditRequest
    data: Data
    spec: AuditSpec
    tolerance: core.Tolerance | None

    @property
    def shape(self) -> Hashable:
        """Equal for audits that differ only in their numbers, their ε and their tolerance."""
        given = self.tolerance is None, has_sensitivity(self.request)
        return self.data.shape, repr(vars(self.spec)), given


def has_sensitivity(request: AuditRequest) -> bool:
    return request.max_response_ratio is not None or request.max_misreport is not None


def read_tolerance(max_gap: float | None, min_ratio: float | None) -> core.Tolerance | None:
    if max_gap is not None and min_ratio is not None:
        raise Refusal("/min_ratio", "conflicting_fields", "Give `max_gap` or `min_ratio`, not both.")
    return None if max_gap is None and min_ratio is None else core.Tolerance(max_gap, min_ratio)


def read_audited_data(request: AuditRequest | ScoresRequest, limits: Limits) -> Data:
    complete = request.population.keyed_by == "true_group"
    if complete and request.mechanism.type != "none":
        raise Refusal(
            "/population/keyed_by",
            "true_group_data",
            "Data keyed by `true_group` have no noise to undo. Use mechanism `none`, or key the data by "
            "`reported_group` if they came through the mechanism.",
        )
    response_rates = None if complete else request.response_rates
    attributes = own_attributes(request)
    mechanism = mechanism_of(request.mechanism, attributes)
    data = read_data(request.population, mechanism, response_rates, limits, request.metrics, attributes)
    ordered_response_rates(request.response_rates, data.source.groups)
    return Data(data.counts, with_answering(request, data.counts.keys, data.source))


def read_spec(request: AuditRequest | ScoresRequest) -> AuditSpec:
    with error_location("/only_reference"):
        spec = AuditSpec.of(request)
    spec = replace(spec, controls=controls) if (controls := controls_of(request.population)) else spec
    return spec if own_attributes(request) is None else replace(spec, attributes=None)


def read_audit(request: AuditRequest, limits: Limits) -> AuditCase:
    tolerance, (counts, source) = read_tolerance(request.max_gap, request.min_ratio), read_audited_data(request, limits)
    if request.segments is None and "segment" in counts.keys:
        message = (
            "The rows have segments. Add `segments=each` to judge every one, or `segments=adjust` to allow for them."
        )
        raise Refusal("/segments", "missing_field", message)
    if request.segments is not None and "segment" not in counts.keys:
        raise Refusal("/segments", "no_segments", "No row has a segment. Add one to each row, or remove this option.")
    if "stratum" in counts.keys and request.segments != "each":
        message = "A row's `stratum` is for `segments=each`. To adjust the whole audit, make it part of the segment."
        raise Refusal("/segments", "conflicting_fields", message)
    return AuditCase(request, Data(counts, source), read_spec(request), tolerance)
