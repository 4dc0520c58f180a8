"""Reports on paper, and printing from the Audit tab."""

import pytest

from tests.reports import REPORTS
from tests.support import ask
from tests.web.steps import fits, paste, printed_pages, settled

pytestmark = pytest.mark.system
COUNTS = "name,count,events\na,1000,600\nb,1000,400"
OVERPRINTED = """() => [...document.querySelectorAll('svg')].flatMap((svg) => {
    const boxes = [...svg.querySelectorAll(':scope > text')].map((text) => text.getBoundingClientRect());
    const touch = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return boxes.filter((box, at) => boxes.slice(0, at).some((other) => touch(box, other)));
})"""


@pytest.mark.parametrize("kind", REPORTS)
def test_the_first_page_has_the_outcome_the_assumptions_and_then_the_signature(browser, kind):
    with browser.new_page(viewport={"width": 680, "height": 900}) as page:
        page.set_content(ask("report", **REPORTS[kind]))
        assert page.evaluate(OVERPRINTED) == []
        for paper in ("A4", "Letter"):
            first, *others = printed_pages(page, paper)
            places = [
                first.find(words) for words in (REPORTS[kind]["outcome"][:20], "was fixed before these", "Signature")
            ]
            assert 0 < places[0] < places[1] < places[2]
            assert all(len(text) > 40 for text in others)


@pytest.mark.parametrize("kind", REPORTS)
def test_no_figure_of_a_report_is_cut_off_on_a_phone(browser, kind):
    with browser.new_page(viewport={"width": 375, "height": 700}) as page:
        page.set_content(ask("report", **REPORTS[kind]))
        assert fits(page)


def test_the_report_is_downloaded_and_is_what_prints(page):
    page.click("#audit-tab")
    assert page.locator("#made-up").is_visible()
    paste(page, COUNTS)
    settled(page, ".sentence")
    assert not page.locator("#made-up").is_visible()
    with page.expect_download() as download:
        page.click("#download-report")
    assert '<meta name="verdict" content="fail">' in download.value.path().read_text()
    printed = " ".join(printed_pages(page))
    assert ("To recompute this report" in printed, "Copy link" in printed) == (True, False)
    assert settled(page, "#verdict") == "Fail"


@pytest.mark.parametrize(("reply", "note"), [(None, "Preparing the report"), (502, "There is no report.")])
def test_with_a_slow_or_failed_report_only_a_notice_prints(page, reply, note):
    page.route("**/v1/report", lambda route: reply and route.fulfill(status=reply, body=""))
    with page.expect_request("**/v1/report"):
        paste(page, COUNTS)
    page.locator("#report-note", has_text=note).wait_for()
    (text,) = printed_pages(page)
    assert "The report has not arrived" in text
    assert [words for words in ("Fail", "fail", "points") if words in text] == []


def test_a_report_of_an_older_form_never_prints(page):
    paste(page, COUNTS)
    page.get_by_text("ready to print").wait_for()
    page.route("**/v1/**", lambda route: None)
    paste(page, COUNTS.replace("400", "600"))
    assert "The report has not arrived" in printed_pages(page)[0]
