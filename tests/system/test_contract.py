"""The OpenAPI document, as generators, a breaking-change check and a fuzzer see it."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from benchmarks.fuzz import run_schemathesis
from tests.manual import command_with
from tests.support import ROOT, output_of

pytestmark = pytest.mark.system
DOCUMENT, RELEASED = ROOT / "openapi/openapi.json", ROOT / "openapi/released.json"
GOOD_AND_BAD = [pytest.approx((1 - 2 * 0.2) ** 2), "/reference"]


def generate(words, folder):
    shutil.copy(DOCUMENT, folder)
    output_of("sh", "-c", command_with(words, "openapi/README.md"), cwd=folder)


def test_the_generated_python_client(server, tmp_path):
    generate("openapi-python-client generate", tmp_path)
    printed = output_of(
        sys.executable, Path(__file__).with_name("callers") / "call.py", server.url, env={"PYTHONPATH": str(tmp_path)}
    )
    assert json.loads(printed) == GOOD_AND_BAD


def test_the_generated_typescript_client(server, node_project):
    generate("npx openapi-typescript", node_project)
    output_of("sh", "-c", "npx --no -- tsc --strict --target es2022 --module nodenext call.ts", cwd=node_project)
    assert json.loads(output_of("node", "call.js", server.url, cwd=node_project)) == GOOD_AND_BAD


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


def test_schemathesis_finds_nothing(server):
    result = run_schemathesis(server, examples=10, seed=0)
    assert result.returncode == 0, "\n".join(line[:500] for line in result.stdout.splitlines()[-100:])
