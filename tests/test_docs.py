"""The manual's examples, run as written."""

import asyncio
import doctest
import importlib
import json
import re

import duckdb
import httpx
import pandas as pd
import pytest
import sqlglot
from fastapi import Depends, FastAPI

from privacy_cost.api.settings import PREFIX, Settings
from privacy_cost.definitions.support import CONFLICTS
from privacy_cost.definitions.trouble import TROUBLE
from tests.manual import GUIDES, PAGES, blocks, check_page, check_readme_example, check_requests, commands
from tests.support import COMPAS, ROOT, ask, output_of, randomized, rates

CONFUSION_CELLS = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


def test_the_readmes_request_gets_its_answer(server):
    check_readme_example(server)


def test_the_cost_guides_query_and_requests(server):
    check_requests("docs/guides/cost.md", server)
    cells = [(row["name"], outcome, row[cell]) for row in COMPAS for cell, outcome in CONFUSION_CELLS.items()]
    people = [(race, *outcome) for race, outcome, count in cells for _ in range(count)]
    defendants = duckdb.from_df(pd.DataFrame(people, columns=["race", "reoffended", "flagged"]))
    found = defendants.query("defendants", blocks("docs/guides/cost.md", "sql")[0]).order("name").df()
    request = json.loads(blocks("docs/guides/cost.md", "sh")[0].rpartition("-d '")[2].strip("'\n"))
    assert found.to_dict("records") == request["population"]["groups"]


def test_the_tutorial_prints_what_it_shows(tmp_path):
    check_page("docs/tutorial.md", first_block=1, cwd=tmp_path)


def test_the_librarys_examples():
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(blocks("docs/library.md", "pycon")), {}, "library", None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0 == failed


def run_snippet(page, edit=lambda text: text, **names):
    (snippet,) = blocks(page, "python")
    exec(edit(snippet), names)
    return names


def test_the_clients_snippet(server):
    names = run_snippet(
        "docs/library.md", lambda text: text.replace("http://127.0.0.1:8000", server.url), population=rates((0.8, 0.2))
    )
    assert names["answer"].are == ask("cost", mechanism=randomized(1), population=rates((0.8, 0.2)))["are"]


def test_the_data_frames_snippet():
    frame = pd.DataFrame({"race": ["a", "a", "b"], "y": [1, 0, 1], "p": [1, 1, 0]})
    rows = run_snippet("docs/tables.md", frame=frame)["population"]["groups"]
    assert [(row["tp"], row["fp"], row["fn"]) for row in rows] == [(1, 1, 0), (0, 0, 1)]


def test_the_hosts_snippet():
    app = run_snippet("docs/deployment.md", app=FastAPI(), Depends=Depends, your_auth=lambda: None)["app"]
    request = {"mechanism": {"type": "none"}, "population": rates((0.8, 0.2))}
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://host")
    assert asyncio.run(client.post("/fairness/v1/cost", json=request)).json()["are"] == pytest.approx(1)


def test_the_manuals_query_is_of_its_table():
    query = sqlglot.parse_one(output_of("sh", "-c", blocks("docs/tables.md", "sh")[2]), "postgres")
    assert ("lending", "decisions") in [(table.db, table.name) for table in query.find_all(sqlglot.exp.Table)]


def test_the_crontabs_line_sends_mail_on_an_alarm(tmp_path):
    (tmp_path / "watch.sh").write_text('echo "$1"; exit 1')
    line = blocks("docs/guides/monitoring.md", "crontab")[0].split(maxsplit=5)[5]
    command = line.replace("/srv/fairness", ".").replace(r"\%", "%")
    printed = output_of("sh", "-c", f'mail() {{ echo "mail $2"; }}; {command}', cwd=tmp_path)
    assert re.fullmatch(r"\d{4}-\d\d-\d\d\nmail Look at fairness.html\n", printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_setting_is_documented():
    deployment = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in deployment] == []
    assert PREFIX in deployment


def test_the_table_of_trouble_is_the_codes_own():
    listed = {key: trouble for key, trouble in TROUBLE.items() if trouble.finding}
    rows = [f"| `{key.partition('.')[0]}` | {one.finding} | {one.way.value} |" for key, one in listed.items()]
    table = "\n".join(["| Code | Finding | What happens |", "| --- | --- | --- |", *rows, "", ""])
    assert table in (ROOT / "docs/trouble.md").read_text(encoding="utf-8"), f"Put this in docs/trouble.md:\n{table}"


def test_the_library_page_names_the_whole_public_surface():
    page = (ROOT / "docs/library.md").read_text(encoding="utf-8")
    modules = ["privacy_cost", *(f"privacy_cost.{name}" for name in ("api", "client", "core", "tables", "training"))]
    names = [name for module in modules for name in importlib.import_module(module).__all__]
    assert [name for name in names if not re.search(rf"\b{name}\b", page)] == []


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.stem)
def test_a_guide_prints_what_it_shows(tmp_path, guide):
    check_page(guide, cwd=tmp_path)


def test_the_developers_commands_exist():
    """Most are the tests themselves, or measurements that take up to an hour."""
    named = [one.split() for page in PAGES for one in commands(page)]
    targets = {words[1] for words in named if words[:1] == ["make"]}
    assert {"test", "bench"} <= targets <= set(re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split())
    modules = {words[2].replace(".", "/") for words in named if words[:2] == ["python", "-m"]}
    assert modules
    assert [name for name in modules if "__main__" not in (ROOT / f"{name}.py").read_text()] == []


def test_the_table_of_what_combines_is_the_codes_own():
    rows = [
        f"| {one.feature.value} | {'; '.join(other.value for other in one.others)} | `{one.code}` |"
        for one in CONFLICTS
    ]
    table = "\n".join(["| This | Does not go with | Error code |", "| --- | --- | --- |", *rows, "", ""])
    assert table in (ROOT / "docs/api.md").read_text(encoding="utf-8"), f"Put this in docs/api.md:\n{table}"
