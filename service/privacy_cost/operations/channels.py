"""A mechanism on the wire, as a mechanism of the core in the population's order."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .. import core
from ..core.arrays import Array
from ..core.mechanisms import MIN_EPSILON, Mechanism
from ..core.mechanisms.matrix import ROW_SUM_TOLERANCE
from ..schemas import mechanisms as wire
from ..schemas.fields import MAX_NAME_LENGTH, NAME_SEPARATOR
from .limits import Limits, check_limit
from .names import check_distinct, check_group_count
from .problems import Json, Refusal
from .wording import listing

SQUARE_FAMILIES = ("none", "randomized_response")


@dataclass(slots=True)
class Channel:
    """A family's member is kept as plain numbers, so that a batch can stack many before building one."""

    kind: str
    size: int
    epsilon: float
    gamma: float | None = None
    keep_probability: float | None = None
    variant: Literal["optimized", "symmetric"] | None = None
    subset_size: int | None = None
    matrix: core.TransitionMatrix | None = None
    reports: list[str] | None = None
    """The matrix's columns."""

    def build(self, epsilon: Array | None = None, subset_size: Array | None = None) -> Mechanism:
        if self.matrix is not None:
            return self.matrix
        strength = self.epsilon if epsilon is None else epsilon
        if self.kind in SQUARE_FAMILIES:
            return core.RandomizedResponse(strength, self.size)
        if self.variant is not None:
            return core.UnaryEncoding(strength, self.size, self.variant)
        size = self.subset_size if subset_size is None else subset_size
        assert size is not None
        return core.SubsetSelection(strength, self.size, size)

    @property
    def finite_epsilon(self) -> float | None:
        return self.epsilon if self.epsilon < math.inf else None

    def in_words(self) -> str:
        if self.kind == "none":
            return "no mechanism"
        name = "this mechanism" if self.matrix else self.kind.replace("_", " ")
        if self.epsilon == math.inf:
            return f"{name}, which has no finite ε,"
        return f"{name} at {'a total ' if self.kind == 'product' else ''}ε = {self.epsilon:.4g}"

    def as_wire(self, groups: list[str]) -> Json:
        """A family's member with every field present, ready to be sent again."""
        if self.kind == "randomized_response":
            rest: Json = {"gamma": None, "keep_probability": None}
        else:
            rest = {"variant": self.variant} if self.variant else {"subset_size": self.subset_size}
        # An intersection's joined name can be too long to send; the default domain is the same list.
        domain = groups if max(map(len, groups)) <= MAX_NAME_LENGTH else None
        return {"type": self.kind, "epsilon": self.epsilon, **rest, "groups": domain}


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
        if (domain := domain_of(part.mechanism, limits, place)) is None:
            raise Refusal(f"{place}/groups", "missing_field", "Inside a product, add the attribute's `groups`.")
        domains.append(domain)
    check_group_count(math.prod(map(len, domains)), limits, "/mechanism/attributes")
    names = [NAME_SEPARATOR.join(values) for values in itertools.product(*domains)]
    if len(set(names)) < len(names):
        message = f"Two combinations get the same name when joined by '{NAME_SEPARATOR}'. Rename a group."
        raise Refusal("/mechanism/attributes", "duplicate_group", message)
    return names


def report_names(mechanism: wire.Mechanism, domain: list[str]) -> list[str]:
    """What a single-valued mechanism can report."""
    if isinstance(mechanism, wire.Product):
        parts = [report_names(part.mechanism, part.mechanism.groups or []) for part in mechanism.attributes]
        if math.prod(map(len, parts)) != len(domain):
            raise Refusal("/mechanism/attributes", "not_square", "Each attribute needs one report for each group.")
        return [NAME_SEPARATOR.join(values) for values in itertools.product(*parts)]
    reports = mechanism.reports if isinstance(mechanism, wire.TransitionMatrix) else None
    return domain if reports is None or sorted(reports) == sorted(domain) else reports


def check_same_groups(domain: Sequence[str], names: Sequence[str]) -> None:
    known = set(domain)
    for index, name in enumerate(names):
        if name not in known:
            message = f"'{name}' is not among the mechanism's groups, which are {listing(domain, 10)}."
            raise Refusal(f"/population/groups/{index}", "unknown_group", message)
    if len(domain) > len(names):
        absent = listing(sorted(known.difference(names)))
        raise Refusal(
            "/population/groups",
            "missing_group",
            f"The mechanism also has {absent}, where the population has nobody, so no gap can be measured. "
            "Add the group's share, or remove it from the mechanism.",
        )


def channel_for(
    mechanism: wire.Mechanism, names: list[str], domain: list[str] | None, limits: Limits, pointer: str = "/mechanism"
) -> Channel:
    """`names` holds the same groups as `domain`, in the order wanted."""
    size = len(names)
    match mechanism:
        case wire.RandomizedResponse():
            return _randomized_response(mechanism, size, pointer)
        case wire.NoMechanism():
            return Channel("none", size, math.inf, 0.0, 1.0)
        case wire.UnaryEncoding():
            return Channel(mechanism.type, size, mechanism.epsilon, variant=mechanism.variant or "optimized")
        case wire.SubsetSelection():
            _check_subset_size(mechanism.subset_size, size, pointer)
            return Channel(mechanism.type, size, mechanism.epsilon, subset_size=mechanism.subset_size)
    assert domain is not None
    try:
        matrix = (
            _product(mechanism, limits) if isinstance(mechanism, wire.Product) else _matrix(mechanism, limits, pointer)
        )
    except core.InputError as error:
        field = "attributes" if isinstance(mechanism, wire.Product) else "matrix"
        raise Refusal(f"{pointer}/{field}", error.code, error.message) from None
    reports = report_names(mechanism, domain)
    position = {name: index for index, name in enumerate(domain)}
    rows = [position[name] for name in names]
    columns = rows if len(reports) == size else range(len(reports))
    matrix = matrix.reordered(rows, columns)
    return Channel(mechanism.type, size, float(matrix.epsilon), matrix=matrix, reports=[reports[z] for z in columns])


def family_channel(family: wire.Family, size: int) -> Channel:
    """The family's member at ε = 1; `build` gives any other."""
    for field, owner in (("variant", "unary_encoding"), ("subset_size", "subset_selection")):
        if getattr(family, field) is not None and family.type != owner:
            raise Refusal(f"/family/{field}", "unknown_field", f"`{field}` is only for `{owner}`. Remove it.")
    _check_subset_size(family.subset_size, size, "/family")
    variant = (family.variant or "optimized") if family.type == "unary_encoding" else None
    return Channel(family.type, size, 1.0, variant=variant, subset_size=family.subset_size)


def epsilon_from_gamma(gamma: float, size: int, pointer: str) -> float:
    if gamma == 0:
        return math.inf
    if gamma < 1e-3:
        return math.log1p((1 - size) * gamma) - math.log(gamma)
    signal = (1 - size * gamma) / gamma
    return _informative(signal, pointer, f"With {size} groups γ must be below 1/{size}")


def _informative(signal: float, pointer: str, rule: str) -> float:
    """ε from e^ε − 1."""
    if not signal > 2 * MIN_EPSILON:
        raise Refusal(pointer, "no_information", f"{rule}; at that value a report says nothing of the group.")
    return math.log1p(signal)


def _randomized_response(mechanism: wire.RandomizedResponse, size: int, pointer: str) -> Channel:
    epsilon, gamma, keep = mechanism.epsilon, mechanism.gamma, mechanism.keep_probability
    if epsilon is not None and gamma is None and keep is None:
        odds = math.exp(-epsilon)
        keep = 1 / (1 + (size - 1) * odds)
        gamma = odds * keep
    elif gamma is not None and epsilon is None and keep is None:
        epsilon, keep = epsilon_from_gamma(gamma, size, f"{pointer}/gamma"), 1 - (size - 1) * gamma
    elif keep is not None and epsilon is None and gamma is None:
        gamma, rule = ((1 - keep) / (size - 1), f"With {size} groups the keep probability must be above 1/{size}")
        signal = (size * keep - 1) / (1 - keep) if keep < 1 else math.inf
        epsilon = _informative(signal, f"{pointer}/keep_probability", rule)
    else:
        raise Refusal(pointer, "conflicting_fields", "Give exactly one of `epsilon`, `gamma` and `keep_probability`.")
    return Channel("randomized_response", size, epsilon, gamma, keep)


def _check_subset_size(subset_size: int | None, size: int, pointer: str) -> None:
    if subset_size is not None and subset_size >= size:
        message = f"With {size} groups the subset size must be at most {size - 1}; a report of all says nothing."
        raise Refusal(f"{pointer}/subset_size", "no_information", message)


def _matrix(mechanism: wire.TransitionMatrix, limits: Limits, pointer: str) -> core.TransitionMatrix:
    """In the order of `groups`, and of `report_names`."""
    groups, reports = mechanism.groups, mechanism.reports or mechanism.groups
    check_distinct(reports, f"{pointer}/reports")
    check_limit(len(reports), limits.max_report_rows, f"{pointer}/reports", "The number of reports", "Merge some.")
    check_limit(
        len(reports) * len(groups),
        limits.max_matrix_cells,
        f"{pointer}/matrix",
        "The number of entries",
        "Merge some reports.",
    )
    if len(mechanism.matrix) != len(groups):
        message = f"Give a row for each of the {len(groups)} groups; there are {len(mechanism.matrix)}."
        raise Refusal(f"{pointer}/matrix", "size_mismatch", message)
    for index, row in enumerate(mechanism.matrix):
        if len(row) != len(reports):
            message = f"Give {len(reports)} entries, one for each report, or name all {len(row)} in `reports`."
            raise Refusal(f"{pointer}/matrix/{index}", "size_mismatch", message)
        if abs(sum(row) - 1) > ROW_SUM_TOLERANCE:
            raise Refusal(
                f"{pointer}/matrix/{index}",
                "not_a_distribution",
                f"The row of '{groups[index]}' sums to {sum(row):.8g}, not 1. Each row holds one true group's "
                "chances of every report; if the columns sum to 1, transpose the matrix.",
            )
    position = {name: index for index, name in enumerate(reports)}
    return core.TransitionMatrix(np.array(mechanism.matrix)[:, [position[z] for z in report_names(mechanism, groups)]])


def _product(mechanism: wire.Product, limits: Limits) -> core.Product:
    parts = []
    for index, attribute in enumerate(mechanism.attributes):
        groups, pointer = attribute.mechanism.groups or [], f"/mechanism/attributes/{index}/mechanism"
        parts.append(channel_for(attribute.mechanism, groups, groups, limits, pointer).build())
    return core.Product(parts)
