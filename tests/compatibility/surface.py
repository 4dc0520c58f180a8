"""What a program can rely on: public names, their arguments and attributes, and the command's flags.

`python -m tests.compatibility.surface` prints it, for `released_surface.json`.
"""

import argparse
import importlib
import inspect
import json

import numpy as np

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


def instances():
    """Results are public through the functions that return them."""
    from privacy_cost import core

    mechanism, people = core.RandomizedResponse(1, 2), core.Population([0.8, 0.2], 1)
    found = core.audit(mechanism, core.Moments.from_counts([30, 20], [100, 80]))
    source, tolerance = core.Reporting(core.RandomizedResponse(5, 2), ["a", "b"]), core.Tolerance(max_gap=0.1)
    sums, reports = core.Moments.from_counts([300, 20, 310, 30], [1000, 800, 1000, 800]), ["a", "b", "a", "b"]
    segmented, dated, scored = (
        core.Tally.from_moments(sums, report=reports, **{key: [1, 1, 2, 2]}) for key in ("segment", "period", "score")
    )
    findings = core.audit_tally(segmented, source, segments="adjust")
    monitor, scores = core.Monitor(dated, source, tolerance), core.Scores(scored, source)
    return {
        "Population()": people,
        "RandomizedResponse().chances()": mechanism.chances(),
        "TransitionMatrix()": core.TransitionMatrix(np.eye(2)),
        "Product()": core.Product([mechanism, mechanism]),
        "InputError()": core.InputError("code", "message"),
        "cost()": core.cost(mechanism, people),
        "design()": core.design(people, 1),
        "compare()[0]": core.compare(people, 1)[0],
        "curve()": core.curve(lambda epsilon: core.RandomizedResponse(epsilon, 2), np.ones(1), people),
        "pilot()": core.pilot(segmented, source),
        "Plan().sample_size()": core.Plan(mechanism, people).sample_size(0.1),
        "audit()": found,
        "audit().gaps": found.gaps,
        "audit().shares": found.shares,
        "audit().gap_sensitivity": found.gap_sensitivity,
        "audit().equality_test": found.equality_test,
        "audit().verdict()": found.verdict(tolerance),
        "audit_tally().adjusted[]": findings.adjusted[None],
        "audit_tally().deciding()[1]": findings.deciding(findings.verdict(tolerance))[1],
        "Monitor().alarm": monitor.alarm,
        "Monitor().eras[0]": monitor.eras[0],
        "Scores().auc": scores.auc,
        "Scores().calibration()": scores.calibration(),
    }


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
    return found | {name: members(value) for name, value in instances().items()} | flags(build_parser())


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in surface().items()) + "\n}")
