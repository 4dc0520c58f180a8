"""What a user does on the page, and what they read."""

import io
import re
import unicodedata


def settled(page, selector):
    """The text at `selector` in the open tab, once its answer is in."""
    return page.locator("[role=tabpanel]:visible[aria-busy=false]").locator(selector).inner_text()


def open_link(page, fragment):
    page.evaluate(
        "hash => new Promise(done => { addEventListener('hashchange', () => done()); location.hash = hash; })", fragment
    )


def field(page, name):
    return page.locator(f"[role=tabpanel]:visible [name={name}]")


def series(page, canvas):
    return page.evaluate(
        "id => Object.fromEntries(Chart.getChart(id).data.datasets.map(one => [one.label, one.data]))", canvas
    )


def fill(page, **values):
    for name, value in values.items():
        one = field(page, name)
        one.evaluate("node => node.closest('details')?.setAttribute('open', '')")
        (one.select_option if one.evaluate("node => node.tagName") == "SELECT" else one.fill)(str(value))


def fill_groups(page, name, *values):
    for index, value in enumerate(values):
        field(page, name).nth(index).fill(str(value))


def paste(page, text, mechanism="none", **values):
    page.click("#audit-tab")
    fill(page, mechanism=mechanism, counts=text, **values)


def cells(page, table):
    settled(page, ".sentence")
    page.locator(f"#{table}", has_not_text="…").wait_for()
    return page.locator(f"#{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('th, span')].map(cell => cell.textContent))"
    )


def fits(page):
    return page.evaluate(
        "[...document.querySelectorAll('html, .scroll')].every(one => one.scrollWidth <= one.clientWidth)"
    )


def printed_pages(page, paper="A4"):
    from pypdf import PdfReader

    pages = PdfReader(
        io.BytesIO(page.pdf(format=paper, margin=dict.fromkeys(("top", "bottom", "left", "right"), "1cm")))
    ).pages
    return [" ".join(unicodedata.normalize("NFKC", one.extract_text()).split()) for one in pages]


def opened(page, path):
    page.click("#audit-tab")
    page.set_input_files("#table-picker", path)


def choose(page, *attributes, outcome="hired"):
    for name in attributes:
        page.locator("#attribute-columns").get_by_label(name, exact=True).check()
    page.select_option("#outcome-column", label=outcome)


def give_meanings(page, meanings):
    for value, meaning in meanings.items():
        page.locator(".meanings label", has_text=re.compile(f"^{re.escape(value)}:")).locator("select").select_option(
            meaning
        )


def verdict_in_words(answer):
    """Only the command knows the columns' names."""
    return answer.summary.partition(" It compares")[0]
