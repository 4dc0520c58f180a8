"""Base models, and the constrained types that the wire format is made of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, WithJsonSchema
from typing_extensions import TypeAliasType

from .. import startup
from ..definitions.trouble import ACCEPTABLE

MAX_GROUPS = 256
MAX_REPORT_ROWS = 50_000
MAX_NAME_LENGTH = 200
MAX_SEGMENT_LENGTH = 1_000
MAX_SCENARIOS = 10_000
MAX_AUDITS = 1_000
MAX_POINTS = 1_000
MAX_COUNT = 2**53 - 1


def _for_generators(schema: dict[str, Any]) -> None:
    """Generators turn titles into class names, which then collide. Every default is null, the same as absent."""
    for field in schema.get("properties", {}).values():
        field.pop("title", None)
        field.pop("default", None)


_SHARED = ConfigDict(
    use_attribute_docstrings=startup.describes_fields, defer_build=True, json_schema_extra=_for_generators
)


class Request(BaseModel):
    """Closed, so that a misspelt field never falls back to a default. Null is the same as omitted."""

    model_config = _SHARED | ConfigDict(extra="forbid")


def _published_open(schema: dict[str, Any]) -> None:
    _for_generators(schema)
    del schema["additionalProperties"]


class Echoed(Request):
    """A part of a request that answers hold too. It is published as open, so that a client survives new fields in an
    answer. In a request, an unknown field is refused all the same."""

    model_config = ConfigDict(json_schema_extra=_published_open)


class Response(BaseModel):
    """Open, so that a client survives new fields."""

    model_config = _SHARED | ConfigDict(extra="ignore")


@dataclass(frozen=True)
class AsFlag:
    """A field's metadata, for what its type does not say of its flag."""

    metavar: str | None = None
    name: str | None = None
    """The flag's name, where it gives one entry of a plural field."""
    keyword_type: str | None = None
    """Its type in the stub, where it takes more than its own."""


def number(**bounds: Any) -> Any:
    return Field(strict=True, allow_inf_nan=False, json_schema_extra={"format": "double"}, **bounds)


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def integer(low: int, high: int) -> tuple[Any, ...]:
    """Metadata for a strict integer that may also be written 12.0."""
    schema = {"type": "integer", "format": "int64", "minimum": low, "maximum": high}
    return Field(strict=True, ge=low, le=high), BeforeValidator(_whole), WithJsonSchema(schema)


# The bounds are far wider than any study needs, and keep every product within double precision.
Double = Annotated[float, number()]
Sum = Annotated[float, number(ge=-1e80, le=1e80)]
Power = Annotated[float, number(ge=-1e200, le=1e200)]
Misreport = Annotated[float, number(ge=0, le=0.5)]
ResponseRatio = Annotated[float, number(ge=1, le=1e6)]
Position = Annotated[int, *integer(0, 7)]
AttributeValue = Annotated[str, Field(strict=True, max_length=MAX_NAME_LENGTH)]
NonNegative = Annotated[float, number(ge=0, le=1e80)]
Probability = Annotated[float, number(ge=0, le=1)]
Share = Annotated[float, number(ge=1e-15, le=1.02)]
MeanH = Annotated[float, number(ge=1e-20, le=1e20)]
ResponseRate = Annotated[float, number(ge=1e-9, le=1)]
Epsilon = Annotated[float, number(ge=1e-12, le=1e6)]
Gamma = Annotated[float, number(ge=0, lt=0.5)]
Confidence = Annotated[float, number(ge=0.5, le=0.999999999)]
Ratio = Annotated[float, number(gt=0, le=1)]
Gap = Annotated[float, number(ge=1e-30, le=1e30)]
Count = Annotated[int, *integer(0, MAX_COUNT)]
PositiveCount = Annotated[int, *integer(1, MAX_COUNT)]
SubsetSize = Annotated[int, *integer(1, MAX_GROUPS - 1)]
Flag = StrictBool
Name = Annotated[str, Field(strict=True, min_length=1, max_length=MAX_NAME_LENGTH)]
GroupName = Annotated[str, Field(strict=True, max_length=2000), AsFlag("GROUP")]
"""It may be that of an intersection."""
SegmentName = Annotated[str, Field(strict=True, min_length=1, max_length=MAX_SEGMENT_LENGTH)]
Period = TypeAliasType(
    "Period",
    Annotated[
        Annotated[int, *integer(-MAX_COUNT, MAX_COUNT)] | Annotated[str, Field(strict=True, max_length=100)],
        Field(description="A whole number, or a date written as 2026-01-31."),
    ],
)
Names = Annotated[list[Name], Field(min_length=2, max_length=MAX_GROUPS)]
ResponseRates = Annotated[dict[str, ResponseRate], Field(max_length=MAX_GROUPS)]
Epsilons = Annotated[list[Epsilon], Field(min_length=1, max_length=MAX_POINTS), AsFlag(name="epsilon")]
Gammas = Annotated[list[Gamma], Field(min_length=1, max_length=MAX_POINTS)]
if TYPE_CHECKING:
    TroubleCode = str
else:
    TroubleCode = Literal[ACCEPTABLE]
Accept = Annotated[list[TroubleCode], Field(max_length=100), AsFlag("CODE")]
Matrix = list[list[Double]]


def tagged(description: str) -> Any:
    return Field(discriminator="type", description=f"{description}, tagged by `type`.")
