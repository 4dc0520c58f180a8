"""Sends each request in a file through the generated Python client, and prints each typed answer as JSON."""

import json
import sys
from importlib import import_module
from pathlib import Path

from generated import Client, models


def answer(client, call):
    """By name, this is cost.sync(client=client, body=Scenario(...))."""
    route = import_module(f"generated.api.{call['Service'].lower()}.{call['Name']}")
    typed = route.sync(client=client, body=getattr(models, call["Model"]).from_dict(call["Body"]))
    return typed.to_dict() if hasattr(typed, "to_dict") else typed.payload.read().decode()


print(json.dumps([answer(Client(sys.argv[1]), call) for call in json.loads(Path(sys.argv[2]).read_text())]))
