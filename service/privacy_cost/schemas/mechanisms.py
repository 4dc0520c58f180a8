"""How the attribute is privatized."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from .fields import (
    MAX_GROUPS,
    MAX_REPORT_ROWS,
    Echoed,
    Epsilon,
    Gamma,
    Name,
    Names,
    Probability,
    Request,
    SubsetSize,
    tagged,
)

Domain = Annotated[
    Names | None,
    Field(
        description="Every group that the mechanism can report, matched to the population by name. Default: "
        "the population's groups. Required for reported data, where a report that nobody gave has no row."
    ),
]
Variant = Annotated[
    Literal["optimized", "symmetric"] | None,
    Field(description="For unary encoding: `optimized` (the default) or `symmetric` (basic RAPPOR)."),
]
MatrixRow = Annotated[list[Probability], Field(min_length=1, max_length=MAX_REPORT_ROWS, fail_fast=True)]


class NoMechanism(Echoed):
    """The attribute is recorded as it is. Use it for data that are only incomplete."""

    type: Literal["none"]
    """Always `none`."""
    groups: Names | None = None
    """The groups. Needed only inside a `product`."""


class RandomizedResponse(Echoed):
    """Each person reports the true group, or any other with equal chance. Give exactly one strength."""

    type: Literal["randomized_response"]
    """Always `randomized_response`."""
    epsilon: Epsilon | None = None
    """The local privacy guarantee ε; smaller is more private."""
    gamma: Gamma | None = None
    """The chance of each wrong group, γ = 1 / (k − 1 + e^ε); below 1/k."""
    keep_probability: Probability | None = None
    """The total chance of reporting the true group; above 1/k."""
    groups: Domain = None


class TransitionMatrix(Echoed):
    """Any mechanism, written out."""

    type: Literal["transition_matrix"]
    """Always `transition_matrix`."""
    groups: Names
    """The true groups, in the order of the matrix's rows."""
    reports: Annotated[list[Name], Field(min_length=1, max_length=MAX_REPORT_ROWS)] | None = None
    """The reports, in the order of the matrix's columns; at least as many as groups. Default: the groups."""
    matrix: Annotated[list[MatrixRow], Field(min_length=2, max_length=MAX_GROUPS)]
    """A row for each true group, summing to 1, with the chance of each report."""


class UnaryEncoding(Echoed):
    """Each person reports one independently noised bit for each group."""

    type: Literal["unary_encoding"]
    """Always `unary_encoding`."""
    epsilon: Epsilon
    """The local privacy guarantee ε."""
    variant: Variant = None
    groups: Domain = None


class SubsetSelection(Echoed):
    """Each person reports a set of groups that is more likely to hold the true one."""

    type: Literal["subset_selection"]
    """Always `subset_selection`."""
    epsilon: Epsilon
    """The local privacy guarantee ε."""
    subset_size: SubsetSize | None = None
    """The groups in a report. Default: the best for this population. Required for reported data."""
    groups: Domain = None


class Central(Echoed):
    """One party sees the true groups, and releases only counts with noise. For the plans and the cost of a 0/1
    metric. That hides the attribute from everyone but that party."""

    type: Literal["central"]
    """Always `central`."""
    epsilon: Epsilon
    """The guarantee ε of one release: each count gets discrete Laplace noise of scale 2/ε."""
    groups: Domain = None


SquareMechanism = TypeAliasType(
    "SquareMechanism",
    Annotated[
        NoMechanism | RandomizedResponse | TransitionMatrix, tagged("A mechanism with one report for each group")
    ],
)


class Attribute(Echoed):
    """One attribute of an intersection."""

    name: Name
    """The attribute's name, such as `race`."""
    mechanism: SquareMechanism
    """Its mechanism, with its `groups` and one report for each."""


class Product(Echoed):
    """Intersections: each attribute is privatized on its own, and their ε add up."""

    type: Literal["product"]
    """Always `product`."""
    attributes: Annotated[list[Attribute], Field(min_length=1, max_length=8)]
    """The attributes, in the order of the population's `values`; at most 256 combinations."""


Mechanism = TypeAliasType(
    "Mechanism",
    Annotated[
        NoMechanism | RandomizedResponse | TransitionMatrix | UnaryEncoding | SubsetSelection | Product | Central,
        tagged("How the attribute is privatized"),
    ],
)


class Family(Request):
    """A kind of mechanism whose ε is left open."""

    type: Literal["randomized_response", "unary_encoding", "subset_selection", "central"]
    """The kind."""
    variant: Variant = None
    subset_size: SubsetSize | None = None
    """For subset selection: the groups in a report. Default: the best at each ε."""


def is_same_mechanism(stated: Mapping[str, Any], recorded: Mapping[str, Any]) -> bool:
    """Whether all that is `stated` is as it was `recorded`."""
    size = len(recorded.get("groups") or ())
    known = _with_epsilon(recorded, size)
    for field, value in _with_epsilon(stated, size).items():
        if field == "epsilon":
            agrees = math.isclose(value, known.get(field, math.nan), rel_tol=1e-6)
        elif field == "groups" and known.get("type") in ("none", "randomized_response"):  # Their order is free.
            agrees = sorted(value) == sorted(known.get(field, value))
        elif field == "attributes":
            pairs = list(zip(value, known.get(field, ()), strict=False))
            agrees = len(value) == len(known.get(field, ())) and all(
                own["name"] == other["name"] and is_same_mechanism(own["mechanism"], other["mechanism"])
                for own, other in pairs
            )
        else:
            agrees = value == known.get(field, "optimized" if field == "variant" else None)
        if not agrees:
            return False
    return True


def _with_epsilon(mechanism: Mapping[str, Any], size: int) -> dict[str, Any]:
    """Without nulls, and with a randomized response's strength as its ε."""
    fields = {field: value for field, value in mechanism.items() if value is not None}
    gamma = fields.pop("gamma", None)
    if "keep_probability" in fields:
        gamma = (1 - fields.pop("keep_probability")) / max(size - 1, 1)
    if gamma is not None:
        odds = (1 - (size - 1) * gamma) / gamma if gamma else math.inf
        fields["epsilon"] = math.log(odds) if odds > 0 else math.nan
    return fields
