"""The explorer in real headless Chromium, with its numbers checked against the API."""

import json

import pytest

from benchmarks.servers import running
from tests.support import NONE, ask, confusion, output_of, randomized, rates

pytestmark = pytest.mark.system
TAG = "<img src=x onerror=alert(1)>'$(echo hi)"
# Links as format 1 writes them. They must open in every later release.
PLAN_LINK = (
    "#v=1&tab=plan&epsilon=2&name=g0&share=70&answer=90&counted=40&name=g1&share=30&answer=60&counted=20"
    "&metric=true_positive_rate&rate=75&gap=4"
)
AUDIT_LINK = (
    "#v=1&tab=audit&counts=name%2Ccount%2Cevents%0Aa%2C1000%2C500%0Ab%2C1000%2C400&metric=selection_rate"
    "&mechanism=none&epsilon=1&domain=&reference=&rule=min_ratio&tolerance=70"
)
TAIL_LINK = (
    "#v=1&tab=tail&minority_mass=30&majority_subpopulations=20"
    "&minority_subpopulations=500&sample_size=4000&max_error=20"
)


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append("a dialog"), dialog.dismiss()))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on(
            "request",
            lambda request: request.url.startswith(("http://127.0.0.1", "data:")) or faults.append(request.url),
        )
        page.goto("/")
        yield page
    assert not faults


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


def test_plan(page):
    page.select_option("#preset", "Six census-like groups")
    field(page, "epsilon").fill("0.5")
    population = rates((0.58, 0.19, 0.12, 0.06, 0.04, 0.01))

    def people(mechanism):
        return f"{ask('plan_sample_size', mechanism=mechanism, population=population, gap=0.02)['sample_size']:,}"

    assert settled(page, "#people-private") == people(randomized(0.5))
    assert settled(page, "#people-plain") == people(NONE)
    designed = page.locator("#mechanisms tr", has_text="Designed").locator("span").last.inner_text()
    assert designed == people(ask("design_mechanism", population=population, epsilon=0.5)["mechanism"])
    for point in series(page, "efficiency-chart")["Randomized response"][::20]:
        assert point["y"] == pytest.approx(
            100 * ask("cost", mechanism=randomized(point["x"]), population=population)["are"]
        )


PASTES = {
    "spreadsheet": (
        "Export\r\nRace\tTP\tFP\tFN\tTN\r\nAfrican-American\t1,369\t805\t532\t990\r\n\t\t\t\t\r\nCaucasian\t505\t349\t461\t1,139\r\n"
    ),
    "psql": (
        " name | tp | fp | fn | tn | invalid_rows\n------+----\n"
        " African-American | 1369 | 805 | 532 | 990 | 0\n "
        "Caucasian | 505 | 349 | 461 | 1139 | 0\n(2 rows)\n"
    ),
    "duckdb": (
        "┌──┐\n│ name │ tp │ fp │ fn │ tn │\n│ varchar │ int64 │\n├──┤\n│ African-American │ 1369 │ 805 │ 532 │ 990 "
        "│\n│ Caucasian │ 505 │ 349 │ 461 │ 1139 │\n└──┘"
    ),
    "semicolons": 'tn;tp;fp;fn;race\n990;1.369;805;532;"African-American"\n1.139;505;349;461;Caucasian',
}


@pytest.mark.parametrize("source", PASTES)
def test_audit(page, source):
    page.click("#audit-tab")
    field(page, "counts").fill(PASTES[source])
    assert "Line " in settled(page, ".field:has([name=domain]) .error")
    page.click("#use-names")
    field(page, "metric").select_option("false_positive_rate")
    field(page, "epsilon").fill("2")
    answer = ask(
        "audit",
        mechanism=randomized(2, ["African-American", "Caucasian"]),
        population=confusion(keyed_by="reported_group"),
        max_gap=0.05,
    )
    assert (settled(page, "#verdict"), settled(page, ".sentence")) == ("Fail", answer["summary"])
    gap, drawn = answer["gaps"][0], series(page, "gaps-chart")
    points = [*drawn["Corrected"], *drawn["95% interval"][:2], *drawn["Naive"]]
    assert [point["x"] / 100 for point in points] == pytest.approx(
        [gap[name] for name in ("estimate", "low", "high", "naive")]
    )
    assert f"{100 * gap['low']:.3g} to {100 * gap['high']:.3g}" in settled(page, "#gaps")


def paste_without_noise(page, text):
    page.click("#audit-tab")
    field(page, "mechanism").select_option("none")
    field(page, "counts").fill(text)


def test_a_loss_is_shown_and_judged_in_its_own_units(page):
    paste_without_noise(page, "name,count,sum_g,sum_gg\nmen,10000,25000,72500\nwomen,10000,28000,88400")
    field(page, "tolerance").fill("0.5")
    assert settled(page, "#verdict") == "Pass"
    assert page.locator("#rates tbody td:nth-child(3) span").all_inner_texts() == ["2.5", "2.8"]
    assert series(page, "gaps-chart")["Corrected"][0]["x"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("rows", "selector", "words"),
    [
        ("a,100,60,60\nb,100,40,40\nBoth,200,100,100", ".error", "Line 4: The sums of 'Both'"),
        ("a,100,60,60\nb,100,40,40\n(Blank),50,20,20", ".warnings", "code for a missing attribute"),
        ("a,100,10.500,25.300\nb,100,950,9900", ".error", "decimal or thousands"),
    ],
)
def test_slips_in_a_paste_are_named(page, rows, selector, words):
    paste_without_noise(page, "name,count,sum_g,sum_gg\n" + rows)
    assert words in settled(page, selector)


def test_long_tail(page):
    open_link(page, TAIL_LINK)
    peak, drawn = settled(page, "#peak"), series(page, "error-chart")
    request = {"minority_mass": 0.3, "majority_subpopulations": 20, "minority_subpopulations": 500, "sample_size": 4000}
    answer = ask("long_tail", **request, epsilons=[point["x"] for point in drawn["Minority"]])
    assert peak == f"{answer['peak_epsilon']:.3g}"
    assert [point["y"] / 100 for point in drawn["Minority's floor"]] == pytest.approx(
        [point["floor"]["minority_error"] for point in answer["points"]]
    )
    with page.expect_download() as download:
        page.locator("#tail figure button").first.click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_links_of_format_1_open(page):
    open_link(page, PLAN_LINK)
    population = rates((0.7, 0.3), 0.75)
    population["groups"][0]["mean_h"], population["groups"][1]["mean_h"] = 0.4, 0.2
    answer = ask(
        "plan_sample_size",
        mechanism=randomized(2),
        population=population,
        response_rates={"g0": 0.9, "g1": 0.6},
        gap=0.04,
    )
    assert settled(page, ".sentence") == answer["summary"]
    assert page.url.endswith(PLAN_LINK)
    open_link(page, AUDIT_LINK)
    assert settled(page, "#verdict") == "Pass"
    open_link(page, "#v=99&tab=plan")
    assert "newer version" in page.locator("#link-error").inner_text()


def test_a_name_like_a_tag_stays_text_in_the_page_the_link_and_the_command(page):
    page.click("#audit-tab")
    field(page, "counts").fill(f"name\tcount\tevents\nplain\t900\t300\n{TAG}\t700\t100")
    page.click("#use-names")
    summary = settled(page, ".sentence")
    assert TAG in summary
    page.reload()
    assert TAG in settled(page, "#gaps")
    assert page.locator("main img").count() == 0
    page.locator("#audit").get_by_text("Copy as curl").click()
    page.get_by_text("Copied.").wait_for()
    assert json.loads(output_of("sh", "-c", page.evaluate("navigator.clipboard.readText()")))["summary"] == summary


def test_errors_appear_beside_their_field_and_hide_the_old_numbers(page):
    field(page, "name").last.fill("majority")
    assert "twice" in settled(page, ".group:last-child .error")
    assert field(page, "name").last.get_attribute("aria-invalid") == "true"
    assert not page.locator("#people-private").is_visible()
    field(page, "share").last.fill("50")
    assert "130%" in settled(page, "#groups > .error")
    page.click("#audit-tab")
    field(page, "counts").fill("name,count,events\na,10,many")
    assert "Line 2" in settled(page, ".field:has([name=counts]) .error")


def test_a_slow_answer_never_overwrites_a_newer_one(page):
    # This fetch ignores the abort signal, as an answer that is already on its way does.
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (path, options) => {
            const response = await real(path, { ...options, signal: null });
            if (path.endsWith("sample-size") && options.body.includes('"epsilon":3')) {
                const answer = await response.json();
                await new Promise((resolve) => (window.release = resolve));
                return { ok: true, json: async () => answer };
            }
            return response;
        };
    }""")
    field(page, "epsilon").fill("3")
    page.wait_for_function("() => 'release' in window")
    field(page, "epsilon").fill("0.5")
    newer = settled(page, ".sentence")
    page.evaluate("release()")
    page.wait_for_timeout(700)
    assert "ε = 0.5" in newer == settled(page, ".sentence")


def test_it_asks_for_a_key_and_keeps_it_out_of_links_and_commands(page):
    with running(api_keys="sesame") as locked:
        page.goto(locked.url)
        for key, sign in (
            ("wrong", page.get_by_text("That key was refused.")),
            ("sesame", page.locator("#people-private")),
        ):
            page.fill("#key", key)
            page.keyboard.press("Enter")
            sign.wait_for()
        command = page.locator("#plan pre").text_content()
        assert "$PRIVACY_COST_API_KEY" in command
        assert "sesame" not in command + page.url


def test_it_works_by_keyboard(page):
    settled(page, ".sentence")
    for key in ["Tab"] * 4 + ["End"]:
        page.keyboard.press(key)
    assert "ε = 10 " in settled(page, ".sentence")
    page.focus("#plan-tab")
    page.keyboard.press("ArrowRight")
    assert settled(page, "#verdict") == "Fail"


def test_it_fits_a_phone_and_follows_the_colour_scheme(page):
    page.set_viewport_size({"width": 360, "height": 700})
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        for tab in ("plan", "audit", "tail"):
            page.click(f"#{tab}-tab")
            settled(page, ".sentence")
            assert page.evaluate(
                "[...document.querySelectorAll('html, .scroll')].every(one => one.scrollWidth <= one.clientWidth)"
            )
    assert len(backgrounds) == 2
