import json

from privacy_cost.api.openapi import build_document
from privacy_cost.schemas.routes import ROUTES
from tests.manual import assert_shown
from tests.support import ROOT, ask, examples_in

DOCUMENT = build_document()


def walk(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from walk(child)


def test_the_committed_document_is_current():
    assert json.loads((ROOT / "openapi/openapi.json").read_text()) == DOCUMENT, "Run `make openapi`."


def test_every_schema_and_field_is_described():
    for name, schema in DOCUMENT["components"]["schemas"].items():
        assert schema.get("description"), name
        assert "-" not in name, "A model split into -Input and -Output is dropped by generators."
        for field, definition in schema.get("properties", {}).items():
            assert definition.get("description"), f"{name}.{field}"


def test_every_number_is_64_bits_wide():
    for node in walk(DOCUMENT):
        if node.get("type") in ("number", "integer"):
            assert node.get("format") in ("double", "int64"), node


def test_null_is_taken_wherever_a_field_may_be_left_out():
    for name, schema in DOCUMENT["components"]["schemas"].items():
        for field, definition in schema.get("properties", {}).items():
            assert field in schema.get("required", ()) or {"type": "null"} in definition["anyOf"], f"{name}.{field}"


def test_no_schema_in_an_answer_is_closed():
    schemas, reached = DOCUMENT["components"]["schemas"], []
    nodes = [operation["responses"] for path in DOCUMENT["paths"].values() for operation in path.values()]
    for node in nodes:
        for name in {one["$ref"].rpartition("/")[2] for one in walk(node) if "$ref" in one} - {*reached}:
            reached.append(name)
            nodes.append(schemas[name])
    assert "NoMechanism" in reached
    assert [name for name in reached if schemas[name].get("additionalProperties") is False] == []


def test_example_answers_are_whole_answers_to_the_example_requests():
    shown = 0
    for route in ROUTES.values():
        operation = DOCUMENT["paths"][route.path]["post"]
        answers = examples_in(operation["responses"]["200"]["content"])
        for request, answer in zip(examples_in(operation["requestBody"]["content"]), answers, strict=False):
            assert route.answer.model_validate(answer).model_dump() == answer
            assert_shown(ask(route.name, **request), answer)
            shown += 1
    assert shown == 16


def test_every_tag_is_listed_with_the_cost_first():
    tags = [tag["name"] for tag in DOCUMENT["tags"]]
    assert ({*tags}, tags[0]) == ({tag for node in walk(DOCUMENT["paths"]) for tag in node.get("tags", ())}, "cost")
