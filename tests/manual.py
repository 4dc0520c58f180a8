"""Reading the manual's examples, and checking what they show."""

import json
import re

import pytest

from tests.support import ROOT, output_of

PAGES = [ROOT / "README.md", ROOT / "openapi/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [*sorted((ROOT / "docs/guides").glob("*.md")), ROOT / "docs/mechanisms.md"]
PINNED = {"PIP_CONSTRAINT": str(ROOT / "requirements/dev.txt")}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """The lines of its shell blocks, and whatever it sets as code within a sentence."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    inline = re.findall(r"(?<!`)`([^`\n]+)`", (ROOT / page).read_text(encoding="utf-8"))
    return [line.partition(" # ")[0].strip() for line in lines] + inline


def command_with(words, page):
    (command,) = {one for one in commands(page) if words in one}
    return command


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
    for command, shown in zip(blocks("README.md", "sh")[1:], blocks("README.md", "json"), strict=True):
        answer = json.loads(output_of("sh", "-c", command.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")))
        assert_shown(answer, json.loads(shown))


def check_page(page, first_block=0, **options):
    """Its shell blocks, run in order, print what it shows."""
    printed = output_of("bash", "-e", "-c", "\n".join(blocks(page, "sh")[first_block:]), **options)
    assert [shown for shown in blocks(page, "text") if shown.strip() not in printed] == []
