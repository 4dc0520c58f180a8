"""pydantic's errors, in words that say how to mend them."""

from difflib import get_close_matches
from functools import cache

from pydantic_core import ErrorDetails

from ..definitions.messages import Message
from .fields import Request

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


def explain(detail: ErrorDetails, with_hint: bool) -> tuple[str, str | Message]:
    """The error's code and message. Looking for a hint at a misspelt field is slow."""
    kind = detail["type"]
    context = detail.get("ctx", {})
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
        close = get_close_matches(field[:40], _known_fields(), 1) if with_hint else []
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
    return kind if kind == "conflicting_fields" else "invalid_value", Message("{cause}.", cause=detail["msg"])


@cache
def _known_fields() -> frozenset[str]:
    models = [Request]
    names = set[str]()
    for model in models:
        models.extend(model.__subclasses__())
        names.update(model.model_fields)
    return frozenset(names)
