"""The table of mechanisms: for each `type`, how to build it in the core and what to call it."""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ... import core
from ...core.sources.exchangeable import Exchangeable
from ...core.sources.matrix import ROW_SUM_TOLERANCE
from ...definitions.names import NAME_SEPARATOR
from ...schemas import mechanisms as wire
from ...schemas.fields import Request
from ..limits import Limits, check_limit
from ..problems import Json, Refusal
from ..refusals import error_location
from .names import check_distinct, check_group_count
from .validation import validated


class Place(NamedTuple):
    """Where a mechanism stands in its request."""

    groups: Sequence[str]
    limits: Limits
    pointer: str = "/mechanism"
    best_subsets: Callable[[float], core.Mechanism] | None = None
    """Given where the people are known, and so a subset size can be chosen for them."""


class Kind(NamedTuple):
    build: Callable[[Any, Place], core.Mechanism]
    words: str
    """Its name in a sentence, with {} where "ε = …" goes."""


def read_mechanism(mechanism: wire.Mechanism, place: Place) -> core.Mechanism:
    """In the order of `place.groups`, which must be the mechanism's own groups if it has any."""
    return KINDS[mechanism.type].build(mechanism, place)


def read_source(mechanism: wire.Mechanism, place: Place) -> core.Reporting:
    return core.Reporting(read_mechanism(mechanism, place), place.groups, _report_names(mechanism, place.groups))


def mechanism_shape(mechanism: core.Mechanism) -> Hashable:
    """Equal for mechanisms that can be stacked. One with no noise takes other methods, and so stays apart."""
    if isinstance(mechanism, Exchangeable):
        return mechanism.apart_from_epsilon(), mechanism.epsilon == math.inf
    return mechanism


def stacked_mechanism(alike: Sequence[core.Mechanism]) -> core.Mechanism:
    first = alike[0]
    epsilons = [mechanism.epsilon for mechanism in alike]
    if isinstance(first, Exchangeable) and len(set(epsilons)) > 1:
        return replace(first, epsilon=np.array(epsilons))
    return first


def domain_of(mechanism: wire.Mechanism, limits: Limits, pointer: str = "/mechanism") -> list[str] | None:
    """The groups that the mechanism names, if it names any."""
    if mechanism.type != "product":
        if mechanism.groups is not None:
            check_group_count(len(mechanism.groups), limits, f"{pointer}/groups")
            check_distinct(mechanism.groups, f"{pointer}/groups")
        return mechanism.groups
    check_distinct([part.name for part in mechanism.attributes], "/mechanism/attributes", "/name")
    domains = []
    for index, part in enumerate(mechanism.attributes):
        place = f"/mechanism/attributes/{index}/mechanism"
        domain = domain_of(part.mechanism, limits, place)
        if domain is None:
            raise Refusal(f"{place}/groups", "missing_field", "Inside a product, add the attribute's `groups`.")
        domains.append(domain)
    check_group_count(math.prod(map(len, domains)), limits, "/mechanism/attributes")
    names = _combinations(domains)
    if len(set(names)) < len(names):
        raise Refusal(
            "/mechanism/attributes",
            "duplicate_group",
            "Two combinations get the same name when joined by '{separator}'. Rename a group.",
            separator=NAME_SEPARATOR,
        )
    return names


def _combinations(parts: Sequence[Sequence[str]]) -> list[str]:
    return [NAME_SEPARATOR.join(values) for values in itertools.product(*parts)]


def _report_names(mechanism: wire.Mechanism, groups: Sequence[str]) -> Sequence[str]:
    """Reports that are the groups over again take the groups' order."""
    if mechanism.type == "product":
        return _combinations(
            [_report_names(attribute.mechanism, attribute.mechanism.groups or []) for attribute in mechanism.attributes]
        )
    reports: list[str] | None = getattr(mechanism, "reports", None)
    return groups if reports is None or sorted(reports) == sorted(groups) else reports


@cache
def _no_noise(groups: int) -> core.Mechanism:
    return core.RandomizedResponse(math.inf, groups)


def _randomized_response(mechanism: wire.RandomizedResponse, place: Place) -> core.Mechanism:
    size = len(place.groups)
    match mechanism.epsilon, mechanism.gamma, mechanism.keep_probability:
        case float(epsilon), None, None:
            return core.RandomizedResponse(epsilon, size)
        case None, float(gamma), None:
            with error_location(f"{place.pointer}/gamma"):
                return core.RandomizedResponse.from_gamma(gamma, size)
        case None, None, float(keep):
            with error_location(f"{place.pointer}/keep_probability"):
                return core.RandomizedResponse.from_keep_probability(keep, size)
    raise Refusal(place.pointer, "conflicting_fields", "Give exactly one of `epsilon`, `gamma` and `keep_probability`.")


def _unary_encoding(mechanism: wire.UnaryEncoding, place: Place) -> core.Mechanism:
    return core.UnaryEncoding(mechanism.epsilon, len(place.groups), mechanism.variant or "optimized")


def _subset_selection(mechanism: wire.SubsetSelection, place: Place) -> core.Mechanism:
    pointer = f"{place.pointer}/subset_size"
    if mechanism.subset_size is not None:
        with error_location(pointer):
            return core.SubsetSelection(mechanism.epsilon, len(place.groups), mechanism.subset_size)
    if place.best_subsets is None:
        raise Refusal(
            pointer, "missing_field", "For reported data, add the `subset_size` that was used to collect them."
        )
    return place.best_subsets(mechanism.epsilon)


def _central(mechanism: wire.Central, place: Place) -> core.Mechanism:
    return core.CentralNoise(mechanism.epsilon, len(place.groups))


def _matrix(mechanism: wire.TransitionMatrix, place: Place) -> core.Mechanism:
    groups = mechanism.groups
    reports = mechanism.reports or mechanism.groups
    limits = place.limits
    pointer = place.pointer
    check_distinct(reports, f"{pointer}/reports")
    check_limit(len(reports), limits.max_report_rows, f"{pointer}/reports", "The number of reports", "Use fewer.")
    entries = len(reports) * len(groups)
    check_limit(entries, limits.max_matrix_cells, f"{pointer}/matrix", "The number of entries", "Use fewer reports.")
    if len(mechanism.matrix) != len(groups):
        raise Refusal(
            f"{pointer}/matrix",
            "size_mismatch",
            "Give a row for each of the {count} groups; there are {rows}.",
            count=len(groups),
            rows=len(mechanism.matrix),
        )
    for index, row in enumerate(mechanism.matrix):
        if len(row) != len(reports):
            raise Refusal(
                f"{pointer}/matrix/{index}",
                "size_mismatch",
                "Give {count} entries, one for each report, or name all {length} in `reports`.",
                count=len(reports),
                length=len(row),
            )
        if abs(sum(row) - 1) > ROW_SUM_TOLERANCE:
            raise Refusal(
                f"{pointer}/matrix/{index}",
                "not_a_distribution",
                "The row of '{name}' sums to {total:.8g}, not 1. Each row holds one true group's chances of every "
                "report; if the columns sum to 1, transpose the matrix.",
                name=groups[index],
                total=sum(row),
            )
    position = {name: index for index, name in enumerate(reports)}
    columns = [position[report] for report in _report_names(mechanism, groups)]
    with error_location(f"{pointer}/matrix"):
        return core.TransitionMatrix(np.array(mechanism.matrix)[:, columns])


def _product(mechanism: wire.Product, place: Place) -> core.Mechanism:
    parts = []
    for at, attribute in enumerate(mechanism.attributes):
        own_place = Place(attribute.mechanism.groups or [], place.limits, f"/mechanism/attributes/{at}/mechanism")
        parts.append(read_mechanism(attribute.mechanism, own_place))
    with error_location("/mechanism/attributes"):
        return core.Product(parts)


KINDS = {
    "none": Kind(lambda _, place: _no_noise(len(place.groups)), "no mechanism"),
    "randomized_response": Kind(_randomized_response, "randomized response at {}"),
    "unary_encoding": Kind(_unary_encoding, "unary encoding at {}"),
    "subset_selection": Kind(_subset_selection, "subset selection at {}"),
    "central": Kind(_central, "noise on the counts at {}"),
    "transition_matrix": Kind(_matrix, "this mechanism at {}"),
    "product": Kind(_product, "this mechanism at a total {}"),
}


def name_of(kind: str) -> str:
    return KINDS[kind].words.partition(" at ")[0]


def in_words(kind: str, epsilon: float) -> str:
    name, at, strength = KINDS[kind].words.partition(" at ")
    if at and epsilon == math.inf:
        return f"{name}, which has no finite ε,"
    return name + at + strength.format(f"ε = {epsilon:.4g}")


class _WithMechanism(Request):
    mechanism: wire.Mechanism


def validated_mechanism(document: object) -> wire.Mechanism:
    return validated(_WithMechanism, {"mechanism": document}).mechanism


def recorded_mechanism(document: object, population: Json) -> Json | None:
    """What an aggregate records of the mechanism that it is said to have come through. True groups have none."""
    mechanism = validated_mechanism(document)
    own = population.get("mechanism")
    if own is not None:
        if not wire.is_same_mechanism(mechanism.model_dump(), own):
            raise Refusal("/mechanism", "conflicting_fields", "This contradicts the population's own. Leave it out.")
        return dict(own)
    if population.get("keyed_by") != "reported_group":
        if mechanism.type != "none":
            raise Refusal("/mechanism", "true_group_data", "These are not reports, so they came through no mechanism.")
        return None
    domain = domain_of(mechanism, Limits())
    if mechanism.type == "central":
        raise Refusal("/mechanism/type", "conflicting_fields", "To add noise to the counts, give `central_epsilon`.")
    if domain is None and mechanism.type != "none":
        raise Refusal("/mechanism/groups", "missing_field", "List every group that the mechanism could report.")
    if domain is not None:
        read_source(mechanism, Place(domain, Limits()))
    return mechanism.model_dump(exclude_none=True)
