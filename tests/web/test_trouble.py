"""The Audit tab meets trouble as the command does, and keeps people and small counts to itself."""

import shlex

import pandas as pd
import pytest

import privacy_cost
from tests.web.steps import cells, choose, field, fill, give_meanings, open_link, opened, paste, settled

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")]
YES_OR_NO = {"Yes": "selected", "No": "other"}


def table(counts, header="sex,hired"):
    return "\n".join([header, *(line for line, times in counts.items() for _ in range(times))])


def open_text(page, text):
    opened(page, {"name": "people.csv", "mimeType": "text/csv", "buffer": text.encode()})
    fill(page, mechanism="none")


def hiring(page, title=""):
    open_text(page, title + table({"m,Yes,a": 500, "m,No,a": 500, "f,Yes,a": 200, "f,No,a": 800}, "sex,hired,site"))
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)


def test_a_blank_outcome_is_asked_about(page):
    open_text(page, table({"m,Yes": 500, "m,": 500, "f,Yes": 200, "f,": 800}))
    fill(page, rules="nyc_ll144")
    choose(page, "sex")
    give_meanings(page, {"Yes": "selected"})
    page.get_by_text("Say what a blank means.").wait_for()
    give_meanings(page, {"(blank)": "other"})
    assert (settled(page, "#verdict"), settled(page, "#deciding dd.accent")) == ("Fail", "0.4")


def test_spellings_codes_and_non_answers_go_by_the_services_rules(page):
    counts = {"Male,Yes": 900, "male ,No": 800, "F,Yes": 800, "F,No": 790, "NA,Yes": 20, "NA,No": 21, "Refused,No": 9}
    open_text(page, table(counts))
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)
    assert page.get_by_label("Refused").is_checked()
    page.get_by_role("button", name="It is a group").click()
    assert sorted(row[0] for row in cells(page, "rates")) == ["F", "Male", "NA"]
    page.get_by_label("Refused").uncheck()
    assert sorted(row[0] for row in cells(page, "rates")) == ["F", "Male", "NA", "Refused"]


def test_a_line_of_two_cells_above_the_header_and_closing_the_table(page):
    hiring(page, "Applicant flow\nRun on:,2026-07-01\n\n")
    fill(page, rules="nyc_ll144")
    assert settled(page, "#verdict") == "Fail"
    page.click("#close-table")
    assert settled(page, "#verdict") == "Fail"


def test_new_counts_inherit_no_description_after_a_reload(page):
    hiring(page)
    settled(page, "#verdict")
    page.reload()
    assert field(page, "data_source").input_value() == "The file people.csv."
    fill(page, counts="name,count,events\na,90,40\nb,80,30")
    assert [field(page, name).input_value() for name in ("data_source", "outcome", "attribute_names")] == [""] * 3


def test_cells_that_read_like_titles_do_not_make_people_counts(page):
    sent = []
    page.on("request", lambda request: sent.append(request.url + (request.post_data or "")))
    rows = [f"A{at}\t{'fm'[at % 2]}\tCampus events\t{at % 3}\t{'Yes' if at % 5 else 'No'}" for at in range(200)]
    paste(page, "\n".join(["Applicant\tsex\tSource\tInterview count\thired", *rows]))
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)
    page.get_by_text("ready to print").wait_for()
    assert [text for text in (*sent, page.url) if "Campus" in text or "A199" in text] == []


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Race, Applicants, Hired", "900,400"),
        ("Group,True positives,False positives,False negatives,True negatives", "300,100,200,300"),
    ],
)
def test_everyday_titles_are_counts_and_the_user_can_say_otherwise(page, header, row):
    paste(page, f"{header}\na,{row}\nb,{row}")
    assert [rate[2] for rate in cells(page, "rates")] == ["44.4%"] * 2
    page.click("#as-people")
    page.get_by_text("has 2 rows").wait_for()
    page.click("#as-counts")
    assert [rate[2] for rate in cells(page, "rates")] == ["44.4%"] * 2


def test_a_further_column_is_offered_as_the_segment(page):
    rows = ["North,White,9000,6300", "North,Black,2000,1380", "South,White,3000,1200", "South,Black,7000,2780"]
    paste(page, "\n".join(["Branch,Group,count,events", *rows]))
    page.get_by_role("button", name="Use “Branch” as the segment").click()
    assert settled(page, "#verdict") == "Pass"


def test_a_withheld_pass_is_shown_at_the_counts_and_can_be_accepted(page):
    paste(page, "name,count,events\na,9000,9000\nb,8000,8000")
    assert "verdict is withheld" in settled(page, ".field:has([name=counts]) .offer")
    page.get_by_role("button", name="I have checked").click()
    assert settled(page, "#verdict") == "Pass"
    fill(page, counts="name,count,events\na,900,0\nb,800,0")
    assert settled(page, "#verdict") == "Inconclusive"


@pytest.mark.parametrize(("title", "flag"), [("num_applicants", "--count"), ("employee_id", "--person")])
def test_an_unchosen_column_that_changes_the_answer_stops(page, title, flag):
    rows = [f"{'fm'[at % 2]},{'Yes' if at % 3 else 'No'},{at % 10}" for at in range(60)]
    open_text(page, "\n".join([f"sex,hired,{title}", *rows]))
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)
    assert f"{flag} '{title}'" in settled(page, ".offer code")


def test_a_workbook_that_hides_rows_stops(page, tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        pd.DataFrame({"sex": ["f", "m"] * 9, "hired": ["Yes", "No", "No"] * 6}).to_excel(book, index=False)
        book.sheets["Sheet1"].row_dimensions[3].hidden = True
    opened(page, tmp_path / "people.xlsx")
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)
    assert "hides or filters rows" in settled(page, ".offer")


def test_pay_leads_to_a_command_that_runs(page, run, tmp_path, monkeypatch):
    frame = pd.DataFrame({"sex": ["f", "m"] * 100, "base pay": range(40_000, 60_000, 100)})
    frame.to_csv(tmp_path / "pay.csv", index=False)
    opened(page, tmp_path / "pay.csv")
    choose(page, "sex", outcome="base pay")
    monkeypatch.chdir(tmp_path)
    printed = run(*shlex.split(page.inner_text(".offer code"))[1:])[1]
    assert (
        privacy_cost.audit(frame, group="sex", value="base pay", mechanism="none", min_ratio=0.95).summary[:60]
        in printed
    )


def test_small_counts_reach_the_link_and_the_report_only_once_agreed(page):
    def report():
        with page.expect_download() as download:
            settled(page, "#verdict")
            page.click("#download-report")
        return download.value.path().read_text()

    urls = []
    page.on("framenavigated", lambda frame: urls.append(frame.url))
    paste(page, "name,count,events\na,9137,4500\nb,8000,3900\nc,3,1")
    assert "withholds" in report()
    page.reload()
    settled(page, "#verdict")
    assert [url for url in urls if "9137" in url] == []
    page.check("#audit-consent")
    assert "Do not publish" in report()
    link = page.evaluate("location.hash")
    fill(page, counts="name,count,events\na,90,40\nb,80,30")
    settled(page, "#verdict")
    open_link(page, link)
    assert "9137" in field(page, "counts").input_value()
