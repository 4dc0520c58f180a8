"""The manual's examples, run as written."""

import doctest
import json
import re

import pytest

from privacy_cost.api.settings import PREFIX, Settings
from privacy_cost.operations.say.warnings import MESSAGES
from tests.support import ROOT, output_of

PAGES = [ROOT / "README.md", ROOT / "openapi/README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def assert_shown(actual, shown):
    """The manual shows some of an answer's fields, to four digits."""
    if isinstance(shown, dict):
        for field, value in shown.items():
            assert_shown(actual[field], value)
    elif isinstance(shown, list):
        for pair in zip(actual, shown, strict=True):
            assert_shown(*pair)
    else:
        assert actual == (pytest.approx(shown, rel=5e-4) if isinstance(shown, float) else shown)


def check_readme_example(server):
    command = next(block for block in blocks("README.md", "sh") if block.startswith("curl"))
    answer = json.loads(output_of("sh", "-c", command.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")))
    assert_shown(answer, json.loads(blocks("README.md", "json")[0]))


def test_the_readmes_request_gets_its_answer(server):
    check_readme_example(server)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    script = "\n".join(blocks("docs/tutorial.md", "sh")[1:])
    printed = output_of("bash", "-e", "-c", script, cwd=tmp_path)
    for shown in blocks("docs/tutorial.md", "text"):
        assert shown in printed


def test_the_librarys_examples():
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(blocks("docs/library.md", "pycon")), {}, "library", None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0 == failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_and_warning_is_documented():
    deployment, api = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("deployment.md", "api.md"))
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in deployment] == []
    assert PREFIX in deployment
    assert [key for key in MESSAGES if f"`{key.partition('.')[0]}`" not in api] == []


@pytest.mark.parametrize(
    "guide", [*sorted((ROOT / "docs/guides").glob("*.md")), ROOT / "docs/mechanisms.md"], ids=lambda page: page.stem
)
def test_a_guide_prints_what_it_shows(tmp_path, guide):
    printed = output_of("bash", "-e", "-c", "\n".join(blocks(guide, "sh")), cwd=tmp_path)
    assert [shown for shown in blocks(guide, "text") if shown.strip() not in printed] == []
