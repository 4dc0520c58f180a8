"""Audits that pass, for the tests of what a pass rests on."""

from tests.support import NONE, ask, events


def audit(population, mechanism=NONE, **fields):
    return ask("audit", mechanism=mechanism, population=population, **fields)


def tipping(answer):
    return {one["code"]: one["tipping_point"] for one in answer["assumptions"]}


def keyed(key, parts, keyed_by="true_group"):
    rows = [row | {key: part} for part, table in parts.items() for row in events(table)["groups"]]
    return {"type": "moments", "keyed_by": keyed_by, "groups": rows}
