"""Each front end renders a message in its own terms, and a user's text is never interpreted."""

import ast
import json
import pickle
import re

import pytest

import privacy_cost
from privacy_cost import PrivacyCostError, QuestionError
from privacy_cost.cli.spelling import FLAGS
from privacy_cost.client import ServiceError
from privacy_cost.core import InputError
from privacy_cost.definitions.messages import KEYWORDS, FieldSpelling, Message
from privacy_cost.schemas import Problem
from privacy_cost.schemas.common import Notice, wording_of
from privacy_cost.tables import TableError
from tests.support import NONE, ROOT, ask, events, reply

SOURCES = sorted((ROOT / "service/privacy_cost").rglob("*.py"))
AWKWARD = "--missing `max_gap` {name}. Unknown"


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        (FieldSpelling(), "Give `max_gap` and `keyed_by: true_group`, or use /v1/plan/power."),
        (FLAGS, "Give --max-gap and --keyed-by true_group, or use `privacy-cost plan power`. Or --positive='-1'."),
        (KEYWORDS, "Give `max_gap` and keyed_by='true_group', or use `privacy_cost.plan_power`. Or positive='-1'."),
    ],
)
def test_one_template_in_each_front_ends_terms(spelling, expected):
    template = "Give `max_gap` and `keyed_by=true_group`, or use `/v1/plan/power`. Or `positive={code!r}`."
    assert Message(template, code="-1").render(spelling) == expected


def test_a_warning_reaches_each_front_end_in_its_own_terms(run, saved):
    request = {"mechanism": NONE, "population": events({"a": (50, 100), "b": (40, 100)})}
    request |= {"compare_to": "overall", "min_ratio": 0.8}
    (warning,) = ask("audit", **request)["warnings"]
    assert "use `compare_to: highest`." in warning["message"]
    assert "use --compare-to highest." in run("audit", saved(request))[1]
    assert "use compare_to='highest'." in privacy_cost.audit(request).warnings[0].message
    assert json.loads(run("audit", saved(request), "--json")[1])["warnings"] == [warning]


def test_a_users_text_stays_text(run, saved):
    request = {"mechanism": NONE, "population": events({"a": (50, 100), "b": (40, 100)}), "reference": AWKWARD}
    expected = f"'{AWKWARD}' is not a group."
    assert expected in reply("audit", request)[1]["detail"]
    assert f"--reference: {expected}" in run("audit", saved(request))[2]
    with pytest.raises(QuestionError, match=re.escape(f"`reference`: {expected}")):
        privacy_cost.audit(request)


def test_an_older_services_message_is_kept_as_it_is():
    assert wording_of(Notice(code="clipped", message=AWKWARD)).render(FLAGS) == AWKWARD


def test_only_the_command_spells_a_flag():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in SOURCES if path.parent.name != "cli"]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and id(node) not in docstrings]
    assert [text for text in texts if re.search(r"(^|\s)--[a-z{]{2}", str(text))] == []


def test_the_contract_names_no_flag():
    assert not re.search(r"[ `]--[a-z]", (ROOT / "openapi/openapi.json").read_text(encoding="utf-8"))


PROBLEM = Problem(type="about:blank", title="Busy", status=503, detail="Try {again}.", code="busy", errors=[])


@pytest.mark.parametrize(
    "error",
    [InputError("code", "A {brace}."), TableError("A {brace}."), QuestionError("A {brace}."), ServiceError(PROBLEM)],
)
def test_every_released_error_has_the_one_base_and_survives_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, PrivacyCostError)
    assert isinstance(copy, ValueError) != isinstance(copy, ServiceError)
    assert (str(copy), copy.code, "{" in copy.message) == (str(error), error.code, True)
