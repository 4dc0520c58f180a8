"""The OpenAPI document, as a breaking-change check and a fuzzer see it."""

import json

import pytest

from benchmarks.fuzz import run_schemathesis
from tests.support import ROOT, output_of

pytestmark = pytest.mark.system
DOCUMENT, RELEASED = ROOT / "openapi/openapi.json", ROOT / "openapi/released.json"


def breaking_changes(node_project, after):
    return json.loads(output_of("node", "breaking.js", RELEASED, after, cwd=node_project))


def test_nothing_released_is_broken(node_project):
    assert breaking_changes(node_project, DOCUMENT) == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda paths, schemas: paths.pop("/v1/curve"),
        lambda paths, schemas: schemas["Scenario"]["required"].append("reference"),
        lambda paths, schemas: schemas["CostResult"]["required"].remove("are"),
        lambda paths, schemas: schemas["RatesGroup"]["properties"]["share"].update(type="string"),
        lambda paths, schemas: schemas["Family"]["properties"]["type"]["enum"].pop(),
    ],
)
def test_the_check_catches_a_breaking_edit(node_project, tmp_path, edit):
    document = json.loads(RELEASED.read_text())
    edit(document["paths"], document["components"]["schemas"])
    (tmp_path / "edited.json").write_text(json.dumps(document))
    assert breaking_changes(node_project, tmp_path / "edited.json")


@pytest.mark.extended
def test_schemathesis_finds_nothing(server):
    result = run_schemathesis(server, examples=10, seed=0)
    assert result.returncode == 0, "\n".join(line[:500] for line in result.stdout.splitlines()[-100:])
