"""Reading the manual's examples, and checking what they show."""

import json
import re

import pytest

from tests.support import ROOT, output_of

PAGES = [ROOT / "README.md", ROOT / "openapi/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Those that need no server.
GUIDES = [page for page in PAGES if (page.parent.name == "guides" and page.stem != "cost") or page.stem == "mechanisms"]
_END_OF_BLOCK = "end of the block"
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


def check_requests(page, server):
    """Each curl command gets the answer that follows it."""
    curls = [block for block in blocks(page, "sh") if block.startswith("curl")]
    for command, shown in zip(curls, blocks(page, "json"), strict=True):
        answer = json.loads(output_of("sh", "-c", command.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")))
        assert_shown(answer, json.loads(shown))


def check_readme_example(server):
    check_requests("README.md", server)


def printed_and_shown(page, first_block=0, **options):
    """For each shell block, run in order, the lines that it prints and those of the text block after it."""
    found = re.findall(
        r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert sum(bool(shown) for _, shown in found) == len(blocks(page, "text"))
    script = "".join(f"{commands}echo {_END_OF_BLOCK}\n" for commands, _ in found[first_block:])
    assert "|| true" not in script
    printed = output_of("bash", "-e", "-c", script, **options).split(f"{_END_OF_BLOCK}\n")[:-1]
    return [
        (own.splitlines(), shown.splitlines()) for own, (_, shown) in zip(printed, found[first_block:], strict=True)
    ]


def check_page(page, first_block=0, **options):
    """Each line that it shows is a whole line that was printed, in that order, and every exit status but 0 is shown.

    An ellipsis stands for a figure that depends on a random draw.
    """
    for printed, shown in printed_and_shown(page, first_block, **options):
        rest = iter(printed)
        for line in filter(None, shown):
            pattern = re.escape(line).replace("…", r"[-+\d.,e]+")
            assert any(re.fullmatch(pattern, one.rstrip()) for one in rest), (line, printed)
        assert [line for line in printed if line.startswith("exit status") and line not in shown] == []
