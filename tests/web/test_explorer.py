"""The explorer in real headless Chromium: links, history, keys, failures and small screens."""

import json

import pytest

from benchmarks.servers import proxy, running
from tests.support import ask, output_of, randomized, rates
from tests.web.steps import field, fill, fill_groups, fits, open_link, series, settled

pytestmark = pytest.mark.system
TAG = "<img src=x onerror=alert(1)>'$(echo hi)"
# Links as formats 1 and 2 write them. They must open in every later release.
PLAN_LINK = (
    "#v=1&tab=plan&epsilon=2&name=g0&share=70&answer=90&counted=40&name=g1&share=30&answer=60&counted=20"
    "&metric=true_positive_rate&rate=75&gap=4"
)
AUDIT_LINK = (
    "#v=1&tab=audit&counts=name%2Ccount%2Cevents%0Aa%2C1000%2C500%0Ab%2C1000%2C400&metric=selection_rate"
    "&mechanism=none&epsilon=1&domain=&reference=&rule=min_ratio&tolerance=70"
)
FORMAT_2_LINK = (
    "#v=2&tab=audit&counts=name%2Ccount%2Cevents%0Aa%2C1000%2C500%0Ab%2C1000%2C480%0Ac%2C100%2C5&noise_deviation="
    "&proxy_groups=&answering=volunteers&segments=each&metric=selection_rate&mechanism=none&epsilon=1&domain="
    "&mechanism_file=&rule=min_ratio&tolerance=80&compare_to=highest&reference=&exclude=c&exclude_below=&end=1"
)
TAIL_LINK = (
    "#v=1&tab=tail&minority_mass=30&majority_subpopulations=20"
    "&minority_subpopulations=500&sample_size=4000&max_error=20"
)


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
    open_link(page, AUDIT_LINK)
    assert settled(page, "#verdict") == "Pass"


def test_a_link_of_format_2_opens(page):
    open_link(page, FORMAT_2_LINK)
    assert (settled(page, "#verdict"), settled(page, "#gaps-caption")) == ("Pass", "Ratio to the highest rate")
    assert {*FORMAT_2_LINK[1:].split("&")[1:]} <= {*page.url.partition("#")[2].split("&")}
    assert field(page, "exclude").is_visible()
    open_link(page, AUDIT_LINK)
    assert field(page, "exclude").input_value() == ""


@pytest.mark.parametrize(("link", "cause"), [("#v=99&tab=plan", "newer version"), (FORMAT_2_LINK[:-9], "cut short")])
def test_a_damaged_link_changes_nothing_and_its_notice_goes(page, link, cause):
    fill(page, gap=7)
    settled(page, ".sentence")
    open_link(page, link)
    assert cause in page.locator("#link-error").inner_text()
    assert "7 points" in settled(page, ".sentence")
    fill(page, gap=8)
    assert not page.locator("#link-error").is_visible()


def test_a_plan_outlives_another_tab_a_reload_and_back(page):
    fill_groups(page, "name", "mine")
    page.click("#audit-tab")
    fill(page, mechanism="randomized_response")
    settled(page, ".sentence")
    assert "mine" not in page.url
    page.reload()
    page.click("#plan-tab")
    assert field(page, "name").first.input_value() == "mine"
    page.go_back()
    assert settled(page, "#verdict") == "Fail"
    page.go_back()
    assert field(page, "name").first.input_value() == "mine"


def test_while_the_service_is_slow_the_command_is_current_and_a_message_follows(page):
    page.clock.install()
    page.reload()
    settled(page, ".sentence")
    page.route("**/v1/**", lambda route: None)
    with page.expect_request("**/sample-size"):
        fill(page, epsilon=3)
    page.locator("#plan").get_by_text("Copy as curl").click()
    assert '"epsilon":3' in page.locator("#plan pre").inner_text()
    page.clock.fast_forward(36_000)
    assert "within 35 seconds" in settled(page, ".error")


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [(403, '{"message": "Forbidden"}', "403: “Forbidden”"), (502, "<html>", "502."), (200, "{}", "200.")],
)
def test_a_gateways_answer_is_named_and_can_be_tried_again(page, status, body, words):
    page.route("**/v1/**", lambda route: route.fulfill(status=status, body=body))
    fill(page, epsilon=3)
    assert f"status {words}" in settled(page, ".error")
    page.unroute("**/v1/**")
    page.get_by_text("Try again").click()
    assert "ε = 3" in settled(page, ".sentence")
    assert page.locator("#plan .error").count() == 0


def test_the_copied_command_goes_when_back_changes_the_form(page):
    open_link(page, PLAN_LINK)
    settled(page, ".sentence")
    page.locator("#plan").get_by_text("Copy as curl").click()
    page.locator("#plan pre").wait_for()
    page.go_back()
    page.locator("#plan pre").wait_for(state="hidden")
    assert "ε = 1 " in settled(page, ".sentence")


def test_a_vanishing_discrepancy_is_short(page):
    page.click("#tail-tab")
    fill(page, sample_size=1_000_000)
    assert settled(page, "#plain-discrepancy") == "under 0.01%"
    assert "is under 0.01%" in settled(page, ".sentence")
    fill(page, sample_size=10_000, minority_mass=80, majority_subpopulations=10, minority_subpopulations=10)
    assert "is about 0%" in settled(page, ".sentence")
    assert fits(page)


def test_a_name_like_a_tag_stays_text_in_the_page_the_link_and_the_command(page):
    page.click("#audit-tab")
    fill(page, mechanism="randomized_response")
    field(page, "counts").fill(f"name\tcount\tevents\nplain\t900\t300\n{TAG}\t700\t100")
    page.get_by_text("Use these names").click()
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
    field(page, "name").last.fill("minority")
    field(page, "share").last.fill("50")
    assert "130%" in settled(page, "#groups > .error")
    page.click("#audit-tab")
    field(page, "counts").fill("name,count,events\na,10,many")
    assert "Line 2" in settled(page, ".field:has([name=counts]) .error")
    field(page, "counts").fill("name,count,events\na,10,yes")
    assert "Choose the columns instead" in settled(page, ".field:has([name=counts]) .offer")


def test_a_slow_answer_never_overwrites_a_newer_one(page):
    # This fetch ignores the abort signal, as an answer that is already on its way does.
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (path, options) => {
            const response = await real(path, { ...options, signal: null });
            if (path.endsWith("sample-size") && options.body.includes('"epsilon":3')) {
                const answer = await response.text();
                await new Promise((resolve) => (window.release = resolve));
                return { status: 200, text: async () => answer };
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


def test_behind_nginx_it_asks_for_a_key_and_keeps_it_out_of_links_and_commands(page):
    with running(api_keys="sesame") as locked, proxy(locked.port, locked.port) as front:
        page.goto(front.url)
        page.locator("#key").wait_for()
        with page.expect_response("**/sample-size"):
            fill(page, gap=3)
        page.locator("#plan[aria-busy=false]").wait_for()
        assert page.evaluate("document.activeElement.name") == "gap"
        for key, sign in (("“sesame”", "can't hold the character “"), ("wrong", "That key was refused.")):
            page.fill("#key", key)
            page.keyboard.press("Enter")
            page.get_by_text(sign).wait_for()
        page.fill("#key", "sesame")
        assert "refused" not in page.locator("#key-note").inner_text()
        page.keyboard.press("Enter")
        assert "3 points" in settled(page, ".sentence")
        assert not page.locator("#key-form").is_visible()
        page.locator("#plan").get_by_text("Copy as curl").click()
        command = page.locator("#plan pre").inner_text()
        assert "$PRIVACY_COST_API_KEY" in command
        assert "sesame" not in command + page.url


def test_it_works_by_keyboard(page):
    settled(page, ".sentence")
    for key in ["Tab"] * 7 + ["End"]:
        page.keyboard.press(key)
    assert "ε = 10 " in settled(page, ".sentence")
    page.focus("#plan-tab")
    for key in ("ArrowRight", *["Tab"] * 5, "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    assert settled(page, "#verdict") == "Fail"


def test_it_fits_a_phone_and_follows_the_colour_scheme(page):
    page.set_viewport_size({"width": 320, "height": 700})
    page.select_option("#preset", "Six census-like groups")
    fill(page, metric="precision")
    field(page, "name").last.fill("W" * 200)
    assert field(page, "name").first.bounding_box()["width"] > 200
    assert page.locator(".group:last-child label").all_inner_texts() == ["Share, %", "Answer, %", "Counted, %"]
    page.click("#audit-tab")
    fill(page, mechanism="none")
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        for tab in ("plan", "audit", "tail"):
            page.click(f"#{tab}-tab")
            settled(page, ".sentence")
            assert fits(page)
    assert len(backgrounds) == 2
