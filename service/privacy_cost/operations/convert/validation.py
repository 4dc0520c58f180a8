"""pydantic's errors, as errors that point into the request and say how to mend it."""

from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ...definitions.messages import Message
from ...schemas.fields import Request
from ..problems import MAX_LISTED_ERRORS, Json, Refusal, invalid_request, pointer_token

Model = TypeVar("Model", bound=Request)
_BOUNDS = {
    "greater_than": ("gt", "above"),
    "greater_than_equal": ("ge", "at least"),
    "less_than": ("lt", "below"),
    "less_than_equal": ("le", "at most"),
}
_MESSAGES = {
    "float_type": ("wrong_type", "Must be a number, without quotes."),
    "finite_number": ("out_of_range", "Must be a finite number."),
    "int_type": ("wrong_type", "Must be a whole number, without quotes. Weighted counts go in `moments`."),
    "bool_type": ("wrong_type", "Must be true or false."),
    "string_type": ("wrong_type", "Must be a string, in quotes."),
    "list_type": ("wrong_type", "Must be an array."),
    "dict_type": ("wrong_type", "Must be an object."),
    "model_type": ("wrong_type", "Must be an object."),
    "model_attributes_type": ("wrong_type", "Must be an object."),
    "string_too_short": ("empty_name", "Must not be empty. For people with no report, use a null name."),
    "string_pattern_mismatch": ("bad_pattern", "Must be a string of 0 and 1, one for each group."),
    "union_tag_not_found": ("missing_field", "Add `type`, to say which kind this is."),
}
_HINTS = {"keyed_by": " Use `true_group` for complete pilot data, or `reported_group` for what a mechanism gave."}


_NO_MECHANISM = "Add `mechanism`. If the answers are only incomplete, and not randomized, its type is `none`."


class InvalidRequest(Refusal):
    """A request that does not fit its schema, perhaps in several places."""

    def __init__(self, error: ValidationError, data: object) -> None:
        super().__init__("", "invalid_request", "The request does not fit its schema.")
        self._error, self._data = error, data

    def problem(self, prefix: str = "") -> Json:
        return _problem(self._error, self._data, prefix)


def validated(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InvalidRequest(error, data) from None


def _problem(error: ValidationError, data: object, prefix: str) -> Json:
    details = error.errors(include_url=False, include_input=False)[:MAX_LISTED_ERRORS]
    # A misspelt field also shows as a missing one, and the misspelling is the cause.
    details.sort(key=lambda detail: detail["type"] != "extra_forbidden")
    errors: list[Json] = []
    for detail in details:
        code, message = _explain(detail, hint=len(errors) < 2 and not prefix)
        if (
            (code, detail["loc"]) == ("missing_field", ("mechanism",))
            and isinstance(data, dict)
            and data.get("response_rates")
        ):
            message = _NO_MECHANISM
        pointer = _pointer(detail["loc"], data) + ("/type" if detail["type"].startswith("union_tag") else "")
        errors.append(Refusal(pointer, code, message).entry(prefix))
    return invalid_request(errors, error.error_count())


def _pointer(location: tuple[int | str, ...], node: Any) -> str:
    """The location without the tags that pydantic puts after each union."""
    pointer, tag_due = "", False
    for index, part in enumerate(location):
        if tag_due and index < len(location) - 1 and isinstance(node, dict) and node.get("type") == part:
            tag_due = False
            continue
        # pydantic goes on past the data, to blame an object's key or to name a member of the period's union.
        if part == "[key]" or pointer.endswith("/period"):
            break
        pointer += pointer_token(part)
        tag_due = part in ("mechanism", "population")
        node = node.get(part) if isinstance(node, dict) else node[int(part)] if isinstance(node, list) else None
    return pointer


def _explain(detail: ErrorDetails, hint: bool) -> tuple[str, str | Message]:
    kind, context = detail["type"], detail.get("ctx", {})
    field = str(detail["loc"][-1]) if detail["loc"] else ""
    if kind in _MESSAGES:
        return _MESSAGES[kind]
    if kind in _BOUNDS:
        key, words = _BOUNDS[kind]
        return "out_of_range", Message(f"Must be {words} {{bound:.16g}}.", bound=context[key])
    if kind == "missing":
        return "missing_field", Message("Add `{option}`, which is required." + _HINTS.get(field, ""), option=field)
    if kind == "extra_forbidden":
        if field in _known_fields():
            return "unknown_field", Message("`{option}` does not belong here. Remove it.", option=field)
        close = get_close_matches(field[:40], _known_fields(), 1) if hint else []
        if close:
            return "unknown_field", Message("Unknown field. Did you mean `{option}`?", option=close[0])
        return "unknown_field", "Unknown field. Remove it."
    if kind in ("union_tag_invalid", "literal_error"):
        return "unknown_value", Message(
            "Must be one of {choices}.", choices=context.get("expected_tags") or context["expected"]
        )
    if kind in ("too_long", "string_too_long"):
        unit = "entries" if kind == "too_long" else "characters"
        return "limit_exceeded", Message("The limit is {limit:,} {unit}.", limit=context["max_length"], unit=unit)
    if kind == "too_short":
        return "too_few", Message("Needs at least {min_length}, and has {actual_length}.", **context)
    return "invalid_value", Message("{cause}.", cause=detail["msg"])


@cache
def _known_fields() -> frozenset[str]:
    models, names = [Request], set[str]()
    for model in models:
        models.extend(model.__subclasses__())
        names.update(model.model_fields)
    return frozenset(names)
