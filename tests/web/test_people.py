"""The Audit tab, from a table with a row for each person."""

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from tests.web.figures import assert_tables_show
from tests.web.steps import cells, choose, field, fill, fits, give_meanings, opened, settled, verdict_in_words

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")]


def applicants(rows=3000):
    rng = np.random.default_rng(0)
    sex = rng.choice(["Female", "Male", "Declined"], rows, p=(0.45, 0.5, 0.05))
    race = rng.choice(["White", "Black, not Hispanic", "Métis", ""], rows, p=(0.5, 0.3, 0.15, 0.05))
    hired = np.where(rng.random(rows) < 0.5 - 0.2 * (sex == "Female"), "Hired", "Rejected")
    frame = pd.DataFrame({"name": [f"person-{at}" for at in range(rows)], "sex": sex, "race": race, "hired": hired})
    return frame.assign(hired=frame.hired.where(frame.index % 50 > 0, ""))


def expected(frame, *groups, **options):
    reading = {"prediction": "hired", "positive": "Hired", "missing_outcome": ""}
    return privacy_cost.audit(frame, group=groups, **reading, mechanism="none", **options)


def describe(page, *attributes):
    choose(page, *attributes)
    give_meanings(page, {"Hired": "selected", "Rejected": "other", "(blank)": "omitted"})
    assert page.get_by_role("group", name="“sex” mean “did not say”").get_by_label("Declined").is_checked()


def with_a_title(frame, path):
    with pd.ExcelWriter(path) as book:
        frame.to_excel(book, sheet_name="Applicants", index=False, startrow=2)
        book.sheets["Applicants"]["A1"] = "Export of 2026"


SAVED = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "windows.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", encoding="cp1252", lineterminator="\r\n"
    ),
    "unicode.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "titled.xlsx": with_a_title,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_commands_audit_and_no_row_is_in_any_request(page, tmp_path, name):
    SAVED[name](frame := applicants(), tmp_path / name)
    sent = []
    page.context.on("request", lambda request: sent.append(request.url + (request.post_data or "")))
    opened(page, tmp_path / name)
    describe(page, "sex", "race")
    assert "exaggerate" in settled(page, ".field:has([name=mechanism]) .offer")
    fill(page, mechanism="none")
    tables = [expected(frame, "sex", "race", max_gap=0.05, attribute=one) for one in ("sex", "race", None)]
    settled(page, ".sentence")
    for button, answer in zip(page.locator("#tables button").all(), tables, strict=True):
        button.click()
        assert settled(page, ".sentence") == verdict_in_words(answer)
        assert_tables_show(page, answer)
    one = frame[(frame.sex == "Male") & (frame.race == "Métis")].hired.value_counts()
    assert ["Male × Métis", *map(str, (one.Hired + one.Rejected, one.Hired, one[""]))] in cells(page, "counts-read")
    page.get_by_text("ready to print").wait_for()
    assert any("v1/report" in one for one in sent)
    assert [one for one in (*sent, page.url) if "person-" in one or "Rejected" in one or len(one) > 5000] == []


def test_pasted_rows_are_counted_and_never_sent_or_linked(page):
    frame, sent = applicants(), []
    page.on("request", lambda request: sent.append(request.post_data or ""))
    page.click("#audit-tab")
    page.evaluate(
        "text => navigator.clipboard.writeText(text)",
        frame.to_csv(index=False).replace("name,sex,race,", "name, sex, race, "),
    )
    field(page, "counts").press("Control+v")
    describe(page, "sex")
    fill(page, mechanism="none")
    summary = verdict_in_words(expected(frame, "sex", max_gap=0.05))
    assert settled(page, ".sentence") == summary
    assert "person-" not in "".join([*sent, page.url])
    page.reload()
    assert settled(page, ".sentence") == summary


def test_local_law_144_has_three_tables_under_their_real_names(page, tmp_path):
    applicants().to_csv(tmp_path / "applicants.csv", index=False)
    opened(page, tmp_path / "applicants.csv")
    describe(page, "sex", "race")
    fill(page, mechanism="none", rules="nyc_ll144", title="Screening <b>", distribution_date="2026-01-05")
    assert settled(page, "#verdict") == "Fail"
    titles = page.locator("#tables button").all_inner_texts()
    with page.expect_download() as download:
        page.click("#download-report")
    page.set_content(
        download.value.path().read_text().replace("<style>", "<template>").replace("</style>", "</template>")
    )
    text = page.inner_text("body")
    stated = ["Local Law 144", "Screening <b>", "“hired” is “Hired”", "The file applicants.csv", "2026-01-05"]
    assert [title.partition(":")[0] for title in titles] == ["By sex", "By race", "By sex and race"]
    assert [words for words in (*titles, *stated) if words not in text] == []


def test_the_verdict_is_the_gravest_tables(page):
    rows = [(sex, race, 900, 400 if sex == "m" else 320) for sex in "fm" for race in "abcdefgh"]
    counts = "\n".join(["name,count,events", *(f"{sex} × {race},{n},{k}" for sex, race, n, k in rows)])
    page.click("#audit-tab")
    fill(page, mechanism="none", counts=counts, attribute_names="sex\nrace")
    assert settled(page, "#verdict") == "Fail"
    assert page.locator("#tables button").all_inner_texts()[::2] == ["By sex: fail", "By sex and race: inconclusive"]


@pytest.mark.parametrize("suffix", ["csv", pytest.param("xlsx", marks=pytest.mark.extended)])
def test_200_000_rows_do_not_freeze_the_page(page, tmp_path, suffix):
    frame, path = applicants(200_000), tmp_path / f"large.{suffix}"
    frame.to_csv(path, index=False) if suffix == "csv" else frame.drop(columns="name").to_excel(path, index=False)
    workers = []
    page.on("worker", workers.append)
    # The page's own thread must never be handed the rows.
    page.evaluate("() => { Papa.parse = File.prototype.text = File.prototype.arrayBuffer = null; }")
    page.set_default_timeout(60_000)
    opened(page, path)
    describe(page, "sex")
    fill(page, mechanism="none")
    assert settled(page, ".sentence") == verdict_in_words(expected(frame, "sex", max_gap=0.05))
    assert "200,000 rows" in page.inner_text("#table-note")
    assert workers


def test_a_slow_reader_shows_no_old_answer_and_a_newer_file_wins(page, tmp_path):
    for name, rows in (("first.csv", 100), ("second.csv", 200)):
        applicants(rows).to_csv(tmp_path / name, index=False)
    held = []
    page.click("#audit-tab")
    fill(page, mechanism="none")
    settled(page, ".sentence")
    page.context.route("**/table-worker.js", lambda route: held.append(route), times=1)
    opened(page, tmp_path / "first.csv")
    assert settled(page, ".offer") == "Reading the table…"
    assert not page.locator("#verdict").is_visible()
    opened(page, tmp_path / "second.csv")
    page.get_by_text("second.csv has 200 rows").wait_for()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no table"),
        (b"PK\x03\x04 cut short", "workbook can't be read"),
        (b"\xd0\xcf\x11\xe0\x00\x00", "neither CSV nor .xlsx"),
        (b'sex,hired\nf,1\n"m,0\nf,1', "stray quotation mark"),
        (b"sex,hired\nf,1\nm,x,0\nf,1", "Row 2 below the header has more cells"),
    ],
)
def test_a_bad_file_gets_its_cause(page, content, cause):
    opened(page, {"name": "bad.csv", "mimeType": "text/csv", "buffer": content})
    page.locator(".field:has(#table-picker) .error", has_text=cause).wait_for()
    assert not page.locator("#verdict").is_visible()


def test_a_column_of_names_is_never_counted(page, tmp_path):
    applicants(40).to_csv(tmp_path / "few.csv", index=False)
    page.set_viewport_size({"width": 320, "height": 700})
    opened(page, tmp_path / "few.csv")
    choose(page, "name")
    page.locator(".error", has_text="“name” has 40 different values").wait_for()
    assert (field(page, "counts").input_value(), fits(page)) == ("", True)


def test_a_pass_shows_its_assumptions_and_tipping_points(page):
    page.click("#audit-tab")
    assert field(page, "mechanism").input_value() == "unsaid"
    fill(page, mechanism="none", counts="name,count,events\na,9000,4500\nb,8000,3900\n,3000,1400")
    assert settled(page, "#verdict") == "Pass"
    population = privacy_cost.aggregate(
        pd.DataFrame({"g": ["a", "b", None], "n": [9000, 8000, 3000], "k": [4500, 3900, 1400]}),
        group="g",
        count="n",
        events="k",
        keyed_by="reported_group",
    )
    listed = privacy_cost.audit(population, mechanism="none", max_gap=0.05).assumptions
    assert listed[0].tipping_point < 1.25
    assert page.locator("#assumptions li").all_inner_texts() == [
        f"{one.message} {one.withstands or ''}".strip() for one in listed
    ]
