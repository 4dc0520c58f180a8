"""Programs and saved requests that worked with the last release work with this one."""

import json
from pathlib import Path

import pytest

from privacy_cost.schemas.routes import ROUTES
from tests.compatibility.answers import answered, changes, recorded
from tests.compatibility.surface import surface
from tests.support import ROOT

FOLDER = Path(__file__).parent
RECORDED = recorded()
RELEASED = json.loads((FOLDER / "released_surface.json").read_text(encoding="utf-8"))
CORRECTED = json.loads((FOLDER / "corrected_answers.json").read_text(encoding="utf-8"))
"""For a recorded case whose answer was wrong: why, and the right value at each place."""


def departures(case):
    # A design's optimum is flat, so its entries depend on the machine's rounding.
    closeness = {"rel": 1e-4, "abs": 1e-7} if case["route"] == "design_mechanism" else {"rel": 1e-9, "abs": 1e-13}
    return changes(answered(case), {"status": case["status"], "answer": case["answer"]}, closeness)


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["id"])
def test_a_recorded_answer_is_unchanged_or_has_its_corrected_value(case):
    found, corrected = departures(case), CORRECTED.get(case["id"], {}).get("values", {})
    assert found.keys() == corrected.keys(), found
    assert changes(found, corrected, {"rel": 1e-9, "abs": 1e-13}) == {}


def test_every_released_route_has_a_recorded_answer():
    released = json.loads((ROOT / "openapi/released.json").read_text(encoding="utf-8"))["paths"]
    routes = {name for name, route in ROUTES.items() if route.path in released}
    assert {case["route"] for case in RECORDED if case["status"] == 200} == routes


def breaks(now, then):
    """Each name that is gone, each argument that moved or changed its default, and each new required one."""
    found = [name for name in then if name not in now]
    for name in then.keys() & now.keys():
        for member, before in then[name].items():
            if member not in now[name]:
                found.append(f"{name}.{member}")
            elif before is not None:
                after = now[name][member] or {}
                kept = [key for key in before if key in after and _accepts(*after[key], *before[key])]
                needed = [key for key, (_, default) in after.items() if default == "required"]
                found += [f"{name}.{member}({key})" for key in {*before, *needed} - {*kept}]
    return found


def _accepts(position, default, old_position, old_default):
    return old_position in (None, position) and old_default in ("required", default)


def test_every_name_argument_and_flag_that_the_manual_showed_is_kept():
    assert breaks(surface(), RELEASED) == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda now: now.pop("privacy_cost.core.Study"),
        lambda now: now["privacy_cost.core.Study"].pop("rows_needed"),
        lambda now: now["privacy-cost audit"].pop("--max-gap"),
        lambda now: now["privacy_cost.core.cost"]["()"].update(reference=[None, "0"]),
        lambda now: now["privacy_cost.core.cost"]["()"].update(reference=[2, "1"]),
        lambda now: now["privacy_cost.core.cost"]["()"].update(rows=[3, "required"]),
    ],
)
def test_the_check_catches_a_break(edit):
    edit(now := json.loads(json.dumps(RELEASED)))
    assert len(breaks(now, RELEASED)) == 1
