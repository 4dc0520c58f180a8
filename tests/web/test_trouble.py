"""The Audit tab meets trouble as the command does, and keeps people and small counts to itself."""

import io
import shlex

import pandas as pd
import pytest

import privacy_cost
from tests.web.figures import assert_tables_show
from tests.web.steps import (
    cells,
    choose,
    field,
    fill,
    give_meanings,
    open_link,
    opened,
    paste,
    settled,
    verdict_in_words,
)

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


def test_an_unchosen_column_of_recurring_people_stops(page):
    rows = [f"{'fm'[at % 2]},{'Yes' if at % 3 else 'No'},{at % 10}" for at in range(60)]
    open_text(page, "\n".join(["sex,hired,employee_id", *rows]))
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)
    assert "--person 'employee_id'" in settled(page, ".offer code")


def test_a_workbook_that_hides_rows_stops(page, tmp_path):
    with pd.ExcelWriter(tmp_path / "people.xlsx") as book:
        pd.DataFrame({"sex": ["f", "m"] * 9, "hired": ["Yes", "No", "No"] * 6}).to_excel(book, index=False)
        book.sheets["Sheet1"].row_dimensions[3].hidden = True
    opened(page, tmp_path / "people.xlsx")
    choose(page, "sex")
    give_meanings(page, YES_OR_NO)
    assert "hides or filters rows" in settled(page, ".offer")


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


LONG_FORM = (
    "sex,hired,people\nf,Yes,1960\nf,No,3040\nm,Yes,2000\nm,No,3000\nDecline to state,Yes,60\nDecline to state,No,90"
)
TWO_ATTRIBUTES = """sex,race,applicants,selected
f,Asian,400,150
f,White,"1,900",750
m,Asian,500,190
m,White,1100,430
Unknown,Unknown,650,"""


def choose_counts(page, text, *attributes, outcome):
    open_text(page, text)
    page.get_by_role("button", name="Choose the columns").click()
    choose(page, *attributes, outcome=outcome)


def test_counts_with_a_row_for_each_yes_and_no_give_the_commands_answer(page):
    choose_counts(page, LONG_FORM, "sex", outcome="hired")
    give_meanings(page, YES_OR_NO)
    frame = pd.read_csv(io.StringIO(LONG_FORM))
    answer = privacy_cost.audit(frame, group="sex", prediction="hired", count="people", mechanism="none", max_gap=0.05)
    assert settled(page, ".sentence") == verdict_in_words(answer)
    assert_tables_show(page, answer)
    assert [rate[2] for rate in cells(page, "rates")] == ["39.2%", "40%"]


def test_counts_of_two_attributes_give_the_commands_answer(page, tmp_path):
    choose_counts(page, TWO_ATTRIBUTES, "sex", "race", outcome="selected")
    assert settled(page, ".field:has(#outcome-kind) .offer") == "Choose one."
    page.select_option("#outcome-kind", "events")
    page.get_by_role("button", name="By sex and race").click()
    (tmp_path / "counts.csv").write_text(TWO_ATTRIBUTES)
    columns = {"group": ["sex", "race"], "events": "selected", "count": "applicants"}
    answer = privacy_cost.audit(tmp_path / "counts.csv", **columns, mechanism="none", max_gap=0.05)
    assert settled(page, ".sentence") == verdict_in_words(answer)
    assert_tables_show(page, answer)
    assert cells(page, "counts-read")[-1] == ["m × White", "1,100", "430", "0"]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("f,Black,1.000,1", "must be a whole number of people"),
        ("f,Black,30,40", "Are the two swapped?"),
        ("f,Black,30,", "is blank for “f”"),
    ],
)
def test_a_number_of_people_that_is_unclear_or_impossible_is_refused(page, row, complaint):
    choose_counts(page, f"{TWO_ATTRIBUTES}\n{row}", "sex", "race", outcome="selected")
    page.select_option("#outcome-kind", "events")
    assert complaint in settled(page, ".error")


def test_a_total_over_an_unchosen_column_stops(page):
    sizes = {"North": 300, "South": 100, "Everywhere": 400}
    rows = [f"{region},{sex},{hired},{size}" for region, size in sizes.items() for sex in "fm" for hired in YES_OR_NO]
    choose_counts(page, "\n".join(["region,sex,hired,people", *rows]), "sex", outcome="hired")
    give_meanings(page, YES_OR_NO)
    assert "Remove those totals" in settled(page, ".offer")
    page.click("#close-table")
    assert field(page, "counts").input_value() == ""


def test_a_forgotten_head_count_is_mended_by_a_button(page):
    open_text(page, "sex,offer,num_applicants\nf,Yes,200\nf,No,800\nm,Yes,500\nm,No,500")
    choose(page, "sex", outcome="offer")
    give_meanings(page, YES_OR_NO)
    page.get_by_role("button", name="It is the head count").click()
    assert [rate[2] for rate in cells(page, "rates")] == ["20%", "50%"]


def test_a_workbook_of_counts_that_hides_rows_stops(page, tmp_path):
    with pd.ExcelWriter(tmp_path / "counts.xlsx") as book:
        pd.DataFrame({"Race": list("abc"), "Applicants": 900, "Hired": 400}).to_excel(book, index=False)
        book.sheets["Sheet1"].row_dimensions[3].hidden = True
    opened(page, tmp_path / "counts.xlsx")
    page.get_by_text("hides or filters rows").wait_for()
    assert "900" not in page.url


@pytest.mark.parametrize("attributes", [("sex", "race"), ("sex", "hispanic", "race")])
def test_hispanic_origin_in_its_own_column_leads_to_a_report_that_runs(page, run, tmp_path, monkeypatch, attributes):
    kinds = {"No,White": 400, "No,Black": 400, "Yes,White": 200}
    rows = [f"{sex},{kind},1000,{selected}" for sex in "fm" for kind, selected in kinds.items()]
    text = "\n".join(["sex,hispanic,race,applicants,selected", *rows])
    choose_counts(page, text, *attributes, outcome="selected")
    page.select_option("#outcome-kind", "events")
    fill(page, rules="nyc_ll144")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text(text)
    run(*shlex.split(settled(page, ".offer code"))[1:])
    assert "Hispanic" in (tmp_path / "report.html").read_text()
