"""The parts that many requests and answers share."""

from collections.abc import Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, cast

from pydantic import AfterValidator, Field, ValidationInfo
from pydantic_core import PydanticCustomError, PydanticKnownError

from ..definitions.messages import FIELDS, Message
from ..definitions.trouble import TROUBLE
from ..definitions.warnings import MESSAGES, TABLE_MESSAGES
from .display import as_html, as_text
from .fields import Accept, Count, GroupName, PositiveCount, Request, Response, ResponseRates
from .frames import as_frame
from .mechanisms import Family, Mechanism, is_same_mechanism
from .populations import Population

CompareTo = Annotated[
    Literal["reference", "overall"] | None,
    Field(description="`reference` (the default), or `overall` for each group against everyone."),
]
MetricName = Annotated[str | None, Field(description="The rate's name; null unless the data are confusion counts.")]
ReferenceName = Annotated[str, Field(description="The reference group, as understood.")]
GroupNames = Annotated[list[str], Field(description="The true groups, in the population's order.")]


class People(Request):
    population: Population
    """The people, in one of four forms."""
    response_rates: ResponseRates | None = None
    """The chance ω that a member of each group answers, by name; all groups or none. People decline first,
    then the answers are randomized."""
    reference: GroupName | None = None
    """The group that the others are compared with. Default: the first for `statistics` and `rates`, the
    largest for aggregated data."""
    accept: Accept | None = None
    """The codes of trouble that you have looked into, and that must neither stop the request nor withhold its
    verdict."""


class Setting(People):
    compare_to: CompareTo = None
    sample_size: PositiveCount | None = None
    """The rows, those with no report included. Default: the data's own count, if they have one."""


def _own_or_recorded(stated: Mechanism | None, info: ValidationInfo) -> Mechanism:
    population = info.data.get("population")
    recorded: Mechanism | None = getattr(population, "mechanism", None)
    if stated is None and recorded is None:
        raise PydanticKnownError("missing")
    # True groups came through no mechanism, so a request may plan any for them.
    if recorded is None or (stated is not None and getattr(population, "keyed_by", None) == "true_group"):
        assert stated is not None
        return stated
    if stated is not None and not is_same_mechanism(stated.model_dump(), recorded.model_dump()):
        message = "This contradicts the mechanism that the population says it came through, {recorded}. Leave it out"
        raise PydanticCustomError(
            "conflicting_fields", message, {"recorded": recorded.model_dump_json(exclude_none=True)}
        )
    return recorded


if TYPE_CHECKING:
    RequestMechanism: TypeAlias = Mechanism  # Once it is validated, it is never None.
else:
    RequestMechanism = Annotated[Mechanism | None, AfterValidator(_own_or_recorded)]


class Scenario(Setting):
    """A mechanism, and the people it is used on."""

    mechanism: RequestMechanism = Field(default=cast(Any, None), validate_default=True)
    """How the attribute is privatized. Default: the population's own."""


class FamilyScenario(Setting):
    family: Family
    """The kind of mechanism whose ε varies."""


Template = Annotated[
    str | None,
    Field(
        description=(
            "The message for a front end to put in its own terms: `{name}` stands for a parameter, and backticks hold "
            "an option, perhaps with a value after `=`, or a route. Its wording may change."
        )
    ),
]
Parameters = Annotated[dict[str, str] | None, Field(description="The names and numbers in the message, as text.")]


class Notice(Response):
    """Something to know before relying on the numbers."""

    code: str
    """A stable name for the cause. New codes may appear."""
    message: str
    """What it means, and what to do."""
    template: Template = None
    parameters: Parameters = None


class Answer(Response):
    summary: str
    """The result, in a plain sentence or two."""
    warnings: list[Notice]
    """What to know before relying on the numbers."""

    def as_json(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)

    def __str__(self) -> str:
        return as_text(self.model_dump())

    def to_frame(self, name: str | None = None) -> Any:
        """Its main table as a pandas frame, or the one with this name. An audit's is the gaps that it judges."""
        return as_frame(self.model_dump(), name)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """How IPython shows it."""
        printer.text(str(self))

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        return as_html(self.model_dump())


class FieldError(Response):
    """One thing that is wrong with a request."""

    pointer: str
    """A JSON Pointer to the place in the request; empty for the request as a whole."""
    code: str
    """A stable name for the cause. New codes may appear."""
    message: str
    """What is wrong, and how to mend it."""
    template: Template = None
    parameters: Parameters = None


def message_fields(code: str, message: Message) -> dict[str, Any]:
    """What a warning and an error have in common on the wire."""
    template, parameters = message.with_text_parameters()
    return {"code": code, "message": message.render(FIELDS), "template": template, "parameters": parameters}


def notice(key: str, /, **facts: Hashable) -> Notice:
    return Notice(**_notice_fields(key, **facts))


@lru_cache(maxsize=256, typed=True)
def _notice_fields(key: str, /, **facts: Hashable) -> dict[str, Any]:
    """The audits of a batch get much the same warnings."""
    template = TROUBLE[key].message if key in TROUBLE else MESSAGES.get(key) or TABLE_MESSAGES[key]
    return message_fields(key.partition(".")[0], Message(template, **facts))


def with_way_past(found: Notice) -> Notice:
    """For a stop or a withheld verdict."""
    template = f"{found.template} If the data are as they should be, give `accept={found.code}`."
    message = Message(template, **(found.parameters or {}))
    return Notice(**message_fields(found.code, message))


def wording_of(said: Notice | FieldError) -> Message:
    """An older service sends no template."""
    if said.template is None:
        return Message("{text}", text=said.message)
    return Message(said.template, **said.parameters or {})


class Problem(Response):
    """An RFC 9457 problem document."""

    type: str
    """A URI that names the kind of problem."""
    title: str
    """The kind of problem, in words."""
    status: Count
    """The HTTP status."""
    detail: str
    """What went wrong with this request."""
    code: str
    """A stable name for the cause; with several errors, the first one's."""
    errors: list[FieldError]
    """The places in the request that are wrong."""


class Health(Response):
    """The service is up."""

    status: str
    """Always `ok`."""
    version: str
    """The service's version."""
