"""An audit's request, in the core's types."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ... import core
from ...core.auditing.spec import AuditSpec
from ...schemas import AuditRequest, ScoresRequest
from ..blanks import lacks_a_factor
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from .controls import controls_of
from .counts import Counts, factor_count, people_by_report
from .data import Data, read_data
from .labels import with_clean_labels
from .mechanisms import Place, domain_of, read_source
from .names import ordered_response_rates
from .partial_answers import mechanism_of, own_attributes
from .proxies import with_answering

RequestT = TypeVar("RequestT", bound=AuditRequest | ScoresRequest)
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
    """With its labels cleaned."""
    data: Data
    spec: AuditSpec
    tolerance: core.Tolerance | None
    stated: AuditRequest
    """As it was sent."""
    limits: Limits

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


def read_audited_data(stated: RequestT, limits: Limits) -> tuple[RequestT, Data]:
    """With the request as it stands once its labels are cleaned."""
    if stated.population.keyed_by == "true_group" and stated.mechanism.type != "none":
        raise Refusal(
            "/population/keyed_by",
            "true_group_data",
            "Data keyed by `true_group` have no noise to undo. Use mechanism `none`, or key the data by "
            "`reported_group` if they came through the mechanism.",
        )
    request, label_warnings = with_clean_labels(stated)
    response_rates = None if request.population.keyed_by == "true_group" else request.response_rates
    attributes = own_attributes(request)
    mechanism = mechanism_of(request.mechanism, attributes)
    data = read_data(request.population, mechanism, response_rates, limits, request.metrics, attributes)
    ordered_response_rates(request.response_rates, data.source.groups)
    data = data._replace(source=with_answering(request, data.counts.keys, data.source), label_warnings=label_warnings)
    if attributes is not None and request.mechanism.type == "product":
        whole = read_source(request.mechanism, Place(domain_of(request.mechanism, limits) or [], limits))
        data = data._replace(whole_epsilon=float(whole.mechanism.epsilon))
    return request, data


def read_spec(request: AuditRequest | ScoresRequest, data: Data) -> AuditSpec:
    with error_location("/only_reference"):
        spec = AuditSpec.of(request)
    changes: dict[str, Any] = {}
    controls = controls_of(request.population)
    if controls:
        changes["controls"] = controls
    if factor_count(data.counts) > 1:
        changes["factors"] = factor_count(data.counts)
    if own_attributes(request) is not None:
        changes["attributes"] = None
    if "heavy_tails" in (request.accept or ()):
        changes["allow_heavy_tails"] = True
    if isinstance(request, AuditRequest) and request.exclude_among == "everyone":
        changes["exclude_below"] = spec.exclude_below / known_share(data)
    return replace(spec, **changes) if changes else spec


def known_share(data: Data) -> float:
    """Of all the people, those whose group is known."""
    known, unknown = people_by_report(data.counts)
    return known / (known + unknown) if known > 0 and unknown > 0 else 1.0


def read_audit(stated: AuditRequest, limits: Limits, keeps_blanks: bool = False) -> AuditCase:
    """Unless it `keeps_blanks`, the people who lack a factor count for nothing."""
    tolerance = read_tolerance(stated.max_gap, stated.min_ratio)
    request, data = read_audited_data(stated, limits)
    counts = data.counts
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
    if not keeps_blanks:
        data = data._replace(counts=_without_blanks(request, counts))
    return AuditCase(request, data, read_spec(request, data), tolerance, stated, limits)


def _without_blanks(request: AuditRequest, counts: Counts) -> Counts:
    if request.segments is None:
        return counts
    are_blank = [lacks_a_factor(request, vars(row)) for row in request.population.groups]
    if all(are_blank):
        raise Refusal("/segments", "no_segments", "Nobody has a value for every factor. Adjust for fewer columns.")
    zeros = (0.0,) * len(counts.values[0])
    return counts._replace(
        values=[zeros if is_blank else own for own, is_blank in zip(counts.values, are_blank, strict=True)]
    )
