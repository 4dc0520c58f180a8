"""The public names, their arguments and the command's flags. `released_surface.json` has those that the manual
showed."""

import argparse
import importlib
import inspect

MODULES = ["privacy_cost", *(f"privacy_cost.{name}" for name in ("api", "client", "core", "schemas", "tables"))]


def arguments(function):
    """For each argument, its position (None if it has none) and its default ("required" if it has none)."""
    found = {}
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            default = "required" if one.default is one.empty else repr(one.default)
            found[one.name] = [None if one.kind is one.KEYWORD_ONLY else position, default]
    return found


def members(value):
    """An object's or a class's public attributes, with the arguments of those that are methods."""
    kind = value if inspect.isclass(value) else type(value)
    if hasattr(kind, "model_fields"):
        return dict.fromkeys(kind.model_fields)
    foreign = {name for base in kind.__mro__ if not base.__module__.startswith("privacy_cost") for name in dir(base)}
    names = {*dir(value), *getattr(kind, "__dataclass_fields__", ()), *getattr(kind, "_fields", ())} - foreign
    found = {name: getattr(kind, name, None) for name in sorted(names) if not name.startswith("_")}
    return {name: arguments(one) if inspect.isroutine(one) and callable(one) else None for name, one in found.items()}


def is_called(value):
    """Models are described by their fields, and a bare exception has no arguments of its own."""
    bare = inspect.isclass(value) and not inspect.isfunction(value.__init__) and issubclass(value, Exception)
    return callable(value) and not bare and not hasattr(value, "model_fields")


def flags(parser, command="privacy-cost"):
    found = {command: dict.fromkeys(flag for action in parser._actions for flag in action.option_strings)}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                found |= flags(child, f"{command} {name}")
        elif action.option_strings:
            found[command] |= {f"{action.option_strings[0]} {choice}": None for choice in action.choices or ()}
    return found


def surface():
    from privacy_cost.cli.parser import build_parser

    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            entry = members(value) if inspect.isclass(value) else {}
            if is_called(value):
                entry["()"] = arguments(value)
            found[f"{module.__name__}.{name}"] = entry
    return found | flags(build_parser())
