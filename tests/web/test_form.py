"""The example form in a browser, against its own endpoint, and on to an audit."""

import hashlib
import json
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from benchmarks.servers import free_port, running
from tests.support import ROOT, ask, events

pytestmark = pytest.mark.system


@pytest.fixture
def site(tmp_path):
    shutil.copy(ROOT / "examples/form/mechanism.json", tmp_path)
    port = free_port()
    script = (
        "import pathlib, sys, uvicorn; from examples.form.server import create_app; folder = pathlib.Path(sys.argv[1]);"
        "app = create_app(folder / 'mechanism.json', folder / 'reports.db');"
        "app.add_api_route('/healthz', lambda: 1); app.routes.reverse();"
        f"uvicorn.run(app, host='127.0.0.1', port={port})"
    )
    with running([sys.executable, "-c", script, str(tmp_path)], port) as server:
        yield server.url


@pytest.fixture
def form(browser, site):
    with browser.new_context(base_url=site) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        yield page


def reports(folder):
    """Those under the present mechanism."""
    version = hashlib.sha256((folder / "mechanism.json").read_bytes()).hexdigest()
    with closing(sqlite3.connect(folder / "reports.db")) as database:
        return dict(database.execute("SELECT sender, report FROM reports WHERE version = ?", [version]))


def send(page, answer, expected="Thank you"):
    page.get_by_label("Your group").select_option(answer)
    page.get_by_role("button").click()
    page.get_by_text(expected).wait_for()


def change_mechanism(folder):
    """So little noise that a test can tell whose report is whose."""
    mechanism = {"type": "randomized_response", "epsilon": 30, "groups": ["Black", "White"]}
    (folder / "mechanism.json").write_text(json.dumps({"mechanism": mechanism}))
    return mechanism


def test_it_keeps_its_first_report_and_never_sends_the_answer(form, tmp_path):
    sent, answers = [], ("Hispanic", "Asian", "Black", "White")
    form.on("request", lambda request: sent.append((request.url, request.headers, request.post_data)))
    for answer in answers * 2:
        form.goto("/")
        send(form, answer)
    (report,) = {json.loads(body)["report"] for _, _, body in sent if body}
    assert (len(report), report.strip("01"), [*reports(tmp_path).values()]) == (5, "", [report])
    assert not any(answer in f"{sent}{form.context.storage_state()}" for answer in answers)


def test_it_takes_the_file_that_the_explorer_saves(page, form, tmp_path):
    with page.expect_download() as download:
        page.get_by_label("Download: Randomized response").click()
    download.value.save_as(tmp_path / "mechanism.json")
    form.goto("/")
    send(form, "minority")
    assert set(reports(tmp_path).values()) < {"majority", "minority"}
    assert (
        page.request.get(page.get_by_role("link", name="a page").get_attribute("href")).text()
        == form.request.get("/").text()
    )


def test_a_double_click_posts_once(form):
    posts = []
    form.on("request", lambda request: request.method == "POST" and posts.append(request))
    form.goto("/")
    form.get_by_label("Your group").select_option("Asian")
    form.get_by_role("button").dblclick(delay=50)
    form.get_by_text("Thank you").wait_for()
    assert len(posts) == 1


@pytest.mark.parametrize("name", ["form.js", "randomize.js", "mechanism.json"])
def test_it_says_when_a_file_is_missing(form, name):
    form.route(f"**/{name}", lambda route: route.fulfill(status=404))
    form.goto("/")
    form.get_by_text("form.js is missing" if name == "form.js" else "could not be loaded").wait_for()
    assert form.get_by_role("button").is_disabled()


def test_from_the_form_to_an_audit_with_a_changed_mechanism_and_a_refusal_after_a_failed_send(form, tmp_path):
    form.goto("/")
    send(form, "White")
    mechanism = change_mechanism(tmp_path)
    send(form, "Black", "The question has changed")
    form.reload()
    send(form, "White")
    assert [*reports(tmp_path).values()] == ["White"]

    # The next person's report arrives, but the reply is lost. Then they would rather not say.
    form.evaluate("localStorage.clear()")
    form.route("**/reports", lambda route: (route.fetch(), route.abort()), times=1)
    send(form, "Black", "can't tell whether that arrived")
    assert sorted(reports(tmp_path).values()) == ["Black", "White"]
    send(form, "", "We keep no report from you")

    hired = dict.fromkeys(reports(tmp_path), True)
    for at, answer in enumerate(["Black", "White"] * 6):
        form.evaluate("localStorage.clear()")
        send(form, answer)
        hired[form.evaluate("localStorage.sender")] = at % 4 > 0
    outcomes = {
        name: [hired[sender] for sender, report in reports(tmp_path).items() if report == name]
        for name in ("Black", "White", None)
    }
    population = events({name: (sum(values), len(values)) for name, values in outcomes.items()})
    answer = ask("audit", mechanism=mechanism, population=population)
    assert ([rate["estimate"] for rate in answer["rates"]], answer["unknown_count"]) == (pytest.approx([0.5, 1]), 1)
