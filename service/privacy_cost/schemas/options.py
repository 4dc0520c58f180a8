"""An option is a field of a pydantic model. Its flag, its keyword, its help and its type in the stub come from that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from ..definitions.errors import PrivacyCostError, QuestionError
from ..definitions.messages import Message
from .errors import explain
from .fields import AsFlag, Request


@dataclass(frozen=True)
class Option:
    """What the front ends need to know of a field."""

    name: str
    description: str
    item: Any
    """The type of one value."""
    repeats: bool
    """Whether it takes a list of values or, if it `has_keys`, a list for each key."""
    has_keys: bool
    as_flag: AsFlag

    @classmethod
    def of(cls, name: str, field: FieldInfo) -> Self:
        annotation = field.rebuild_annotation()
        item = _bare(annotation)
        has_keys = get_origin(item) is dict
        if has_keys:
            item = _bare(get_args(item)[1])
        repeats = get_origin(item) is list
        if repeats:
            item = _bare(get_args(item)[0])
        return cls(
            name=name,
            description=" ".join((field.description or "").split()),
            item=item,
            repeats=repeats,
            has_keys=has_keys,
            as_flag=next(_flag_marks(annotation), AsFlag()),
        )

    @property
    def flag_name(self) -> str:
        return self.as_flag.name or self.name

    @property
    def choices(self) -> tuple[str, ...] | None:
        return get_args(self.item) if get_origin(self.item) is Literal else None

    @property
    def help(self) -> Message:
        """Backticks name options, so those around its own choices go."""
        text = self.description
        for choice in self.choices or ():
            text = text.replace(f"`{choice}`", choice)
        return Message(text)

    def coerced(self, value: Any) -> Any:
        """A value as people write it: one in place of a list, a number for a name, or one of numpy's."""
        if not self.has_keys:
            return self._coerced_values(value)
        if hasattr(value, "items"):
            return {str(key): self._coerced_values(entry) for key, entry in value.items()}
        return value

    def _coerced_values(self, value: Any) -> Any:
        if not self.repeats:
            return self._coerced_item(value)
        is_many = isinstance(value, Iterable) and not isinstance(value, str)
        return [self._coerced_item(item) for item in (value if is_many else [value])]

    def _coerced_item(self, value: Any) -> Any:
        if self.item is str and (self.repeats or self.has_keys or not isinstance(value, Iterable | bool)):
            return str(value)
        return value.tolist() if hasattr(value, "tolist") else value


@cache
def options_of(model: type[BaseModel]) -> dict[str, Option]:
    return {name: Option.of(name, field) for name, field in model.model_fields.items()}


class OptionModel(BaseModel):
    """Some options. None is the same as leaving one out, and so is False for a switch."""

    model_config = Request.model_config | ConfigDict(strict=True)
    section: ClassVar[str]
    """Their heading in the help."""
    error: ClassVar[type[PrivacyCostError]] = QuestionError

    def __init__(self, /, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            first = error.errors()[0]
            cause = Message.of(explain(first, with_hint=True)[1])
            raise self.error("`{option}`: {cause}", option=first["loc"][0], cause=cause) from None

    @model_validator(mode="before")
    @classmethod
    def _coerce(cls, given: dict[str, Any]) -> dict[str, Any]:
        known = options_of(cls)
        coerced = {}
        for name, value in given.items():
            if name not in known:
                coerced[name] = value
            elif value is not None and not (value is False and known[name].item is bool):
                coerced[name] = known[name].coerced(value)
        return coerced


def _alternatives(annotation: Any) -> list[Any]:
    is_union = get_origin(annotation) in (Union, UnionType)
    return [member for member in get_args(annotation) if member is not NoneType] if is_union else []


def _bare(annotation: Any) -> Any:
    """The type without its metadata, and without None."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    alternatives = _alternatives(annotation)
    return _bare(alternatives[0]) if len(alternatives) == 1 else annotation


def _flag_marks(annotation: Any) -> Iterator[AsFlag]:
    if isinstance(annotation, AsFlag):
        yield annotation
    for part in reversed(get_args(annotation)):
        yield from _flag_marks(part)
