"""Programs and saved requests that worked with the last release work with this one."""

import json
import re
from pathlib import Path

import pytest

from tests.compatibility.corrections import CORRECTIONS
from tests.compatibility.surface import surface
from tests.support import reply

FOLDER = Path(__file__).parent
RECORDED = [json.loads(line) for line in (FOLDER / "released_answers.jsonl").read_text(encoding="utf-8").splitlines()]
RELEASED = json.loads((FOLDER / "released_surface.json").read_text(encoding="utf-8"))


def differences(now, then, place=""):
    """Where an answer departs from the recorded one. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [found for key in then for found in differences(now.get(key, "absent"), then[key], f"{place}/{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        pairs = enumerate(zip(now, then, strict=True))
        return [found for index, pair in pairs for found in differences(*pair, f"{place}/{index}")]
    # A design's optimum is flat, so its entries depend on the machine's rounding.
    closeness = {"rel": 1e-4, "abs": 1e-7} if place.startswith("design") else {"rel": 1e-9, "abs": 1e-13}
    same = now == (pytest.approx(then, **closeness) if isinstance(then, float) else then)
    return [] if same else [f"{place}: {then!r} is now {now!r}"]


def comparable(answer):
    """Wording may improve, and warnings may be added; the figures and the codes are the promise."""
    if isinstance(answer, list):
        return list(map(comparable, answer))
    if not isinstance(answer, dict):
        return answer
    kept = {key: comparable(value) for key, value in answer.items() if key not in ("summary", "message", "detail")}
    return kept | ({"warnings": {one["code"]: True for one in answer["warnings"]}} if "warnings" in answer else {})


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["route"])
def test_a_recorded_answer_is_unchanged_unless_it_was_wrong(case):
    status, answer = reply(case["route"], case["request"])
    changed = differences(comparable(answer), comparable(case["answer"]), case["route"])
    allowed = [places for applies, places in CORRECTIONS if applies(case["request"], case["answer"])]
    assert status == case["status"]
    assert [change for change in changed if not any(re.match(places, change) for places in allowed)] == []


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


def test_every_released_name_argument_attribute_and_flag_is_kept():
    assert breaks(surface(), RELEASED) == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda now: now.pop("privacy_cost.core.Study"),
        lambda now: now["audit()"].pop("p_values"),
        lambda now: now["privacy-cost audit"].pop("--max-gap"),
        lambda now: now["privacy_cost.core.cost"]["()"].update(reference=[None, "0"]),
        lambda now: now["privacy_cost.core.cost"]["()"].update(reference=[2, "1"]),
        lambda now: now["privacy_cost.core.cost"]["()"].update(rows=[3, "required"]),
    ],
)
def test_the_check_catches_a_break(edit):
    edit(now := json.loads(json.dumps(RELEASED)))
    assert len(breaks(now, RELEASED)) == 1
