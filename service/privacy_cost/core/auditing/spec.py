"""An audit's options."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...definitions.support import Feature, features_among
from ..errors import InputError

MAX_MISREPORT = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class AuditSpec:
    """`attributes`, `combine` and the exclusions apply in that order, and all after the correction."""

    reference: str | None = None
    """Default: the largest group."""
    compare_to: Literal["reference", "overall", "highest"] = "reference"
    segments: Literal["each", "adjust"] | None = None
    attributes: Sequence[int] | None = None
    combine: Mapping[str, Sequence[str]] | None = None
    exclude: Collection[str] = ()
    exclude_below: float = 0.0
    confidence: float = 0.95
    simultaneous: bool = False
    max_response_ratio: float = 1.0
    max_misreport: float = 0.0
    only_reference: bool = False
    allow_heavy_tails: bool = False
    controls: Sequence[str] = ()
    """The names of those whose cross-products the sums hold."""
    factors: int = 1
    """How many additive factors there are. With several, a stratum's name is their levels joined by ` × `."""

    def __post_init__(self) -> None:
        if self.compare_to not in ("reference", "overall", "highest") or self.segments not in ("each", "adjust", None):
            message = "`compare_to` is 'reference', 'overall' or 'highest', and `segments` is 'each' or 'adjust'."
            raise InputError("unknown_value", message)
        if not 0 <= self.max_misreport <= MAX_MISREPORT:
            raise InputError("out_of_range", "`max_misreport` is a share from 0 to {most:g}.", most=MAX_MISREPORT)
        if self.only_reference and (self.compare_to != "reference" or self.reference in self.exclude):
            message = (
                "To judge against the reference alone, leave out `compare_to`, and do not `exclude` the reference."
            )
            raise InputError("conflicting_fields", message)

    @classmethod
    def of(cls, options: object) -> "AuditSpec":
        """From the attributes of a request, a monitor or the like. One that is absent or None has its default."""
        given = vars(options)
        return cls(**{name: given[name] for name in cls.__dataclass_fields__ if given.get(name) is not None})

    @property
    def features(self) -> set[Feature]:
        return features_among(
            {
                Feature.EACH_SEGMENT: self.segments == "each",
                Feature.ADJUSTMENT: self.segments == "adjust",
                Feature.CONTROLS: self.controls,
                Feature.RESPONSE_RATIO: self.max_response_ratio != 1,
                Feature.EXCLUDE_BELOW: self.exclude_below,
            }
        )
