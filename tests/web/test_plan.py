"""The explorer's Plan tab, with its numbers checked against the API."""

import json
import math

import pytest

from tests.support import NONE, ask, randomized, rates
from tests.web.steps import cells, field, fill, fill_groups, printed_pages, series, settled

pytestmark = pytest.mark.system


def test_plan(page):
    page.select_option("#preset", "Six census-like groups")
    field(page, "epsilon").fill("0.5")
    population = rates((0.58, 0.19, 0.12, 0.06, 0.04, 0.01))

    def people(mechanism):
        return f"{ask('plan_sample_size', mechanism=mechanism, population=population, gap=0.02)['sample_size']:,}"

    assert settled(page, "#people-private") == people(randomized(0.5))
    assert settled(page, "#people-plain") == people(NONE)
    designed = page.locator("#mechanisms tr", has_text="Designed").locator("span").nth(1).inner_text()
    assert designed == people(ask("design_mechanism", population=population, epsilon=0.5)["mechanism"])
    for point in series(page, "efficiency-chart")["Randomized response"][::20]:
        assert point["y"] == pytest.approx(
            100 * ask("cost", mechanism=randomized(point["x"]), population=population)["are"]
        )


@pytest.mark.parametrize(
    ("question", "goal"), [("gap", {"gap": 0.02}), ("pass", {"objective": "verdict", "min_ratio": 0.8})]
)
def test_three_ways_to_collect_stand_side_by_side(page, question, goal):
    assert "1,000,000" not in str(cells(page, "ways"))
    fill(page, question=question, records="1,000,000")
    asked = {"population": rates((0.8, 0.2)), **goal}
    expected = [
        ask("plan_sample_size", mechanism=randomized(1), **asked)["sample_size"],
        ask("plan_sample_size", mechanism={"type": "central", "epsilon": 1}, **asked)["sample_size"],
        ask("plan_whom_to_ask", mechanism=randomized(1), sample_size=10**6, **asked)["budget"],
    ]
    assert [row[-1] for row in cells(page, "ways")] == [f"{people:,}" for people in expected]


def test_it_says_what_epsilon_reveals(page):
    fill_groups(page, "share", 99, 1)
    assert 2.6 < 100 * math.e / (math.e + 99) < 2.7
    assert 99.6 < 9900 * math.e / (99 * math.e + 1) < 99.7
    assert cells(page, "disclosure") == [["majority", "99%", "99.7%"], ["minority", "1%", "2.7%"]]


def test_so_many_people_give_the_smallest_epsilon_or_none(page):
    for _ in range(2):
        page.click("#add-group")
    fill_groups(page, "name", *"abcd")
    fill_groups(page, "share", 60, 25, 10, 5)
    fill(page, known="people", question="pass", rate=30, people="50,000")
    assert settled(page, "#smallest-epsilon") == "2.57"
    assert 49_000 < int(settled(page, "#people-private").replace(",", "")) <= 50_000
    page.reload()
    assert [row[0] for row in cells(page, "disclosure")] == [*"abcd"]
    fill(page, people=2000)
    assert settled(page, ".sentence").startswith("No ε is enough")
    assert page.locator("#plan .feasible:visible").count() == 0


@pytest.mark.parametrize(("typed", "read"), [("0,5", "ε = 0.5 "), (" 1,25", "ε = 1.25 "), ("0,500", "ε = 0.5 ")])
def test_a_decimal_comma_is_one(page, typed, read):
    field(page, "epsilon").clear()
    field(page, "epsilon").press_sequentially(typed)
    assert read in settled(page, ".sentence")


@pytest.mark.parametrize(
    ("values", "cause"),
    [({"gap": "1,500"}, "or thousands"), ({"records": "50.000"}, "or thousands"), ({"gap": "2%"}, "give a number")],
)
def test_an_unclear_number_is_asked_for_again(page, values, cause):
    fill(page, **values)
    assert cause in settled(page, ".field .error")


def test_a_downloaded_mechanism_is_one_that_the_randomizer_and_the_command_take(page, run, tmp_path):
    page.select_option("#preset", "Six census-like groups")
    fill(page, epsilon=0.5)
    (tmp_path / "people.csv").write_text("race,hired\n" + "White,1\nOther,0\nWhite,0\nOther,1\n" * 25)
    for name in ("Designed for these groups", "Randomized response"):
        with page.expect_download() as download:
            settled(page, ".sentence")
            page.get_by_label(f"Download: {name}").click()
        download.value.save_as(path := tmp_path / "mechanism.json")
        mechanism, link = json.loads(path.read_text()), page.get_by_text("the randomizer").get_attribute("href")
        report = page.evaluate(
            "async ([link, one]) => (await import(`./${link}`)).randomize(one, 'White')", [link, mechanism]
        )
        assert report in (mechanism.get("reports") or mechanism["groups"])
        status, printed, _ = run(
            "privatize", tmp_path / "people.csv", "--group=race", "--mechanism", path, "--out", tmp_path / f"{name}.csv"
        )
        assert (status, "0.5" in printed) == (0, True)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_plan_prints_as_one_page(page, paper):
    page.select_option("#preset", "Six census-like groups")
    fill(page, known="people", question="pass", people=500_000)
    fill_groups(page, "answer", 90)
    page.locator("#plan[aria-busy=false] #mechanisms", has_text="Designed").wait_for()
    (text,) = printed_pages(page, paper)
    assert [
        words for words in ("White 58% (90% answer)", "Smallest ε", "What one answer reveals") if words not in text
    ] == []


def test_the_advice_on_an_impossible_gap_is_in_points_and_can_be_followed(page):
    page.select_option("#preset", "Two equal groups")
    fill(page, rate=1, gap=3)
    assert settled(page, ".field:has([name=gap]) .error").endswith("at most 2 points.")
    fill(page, gap=2)
    assert settled(page, "#people-private") == "3,637"


def test_a_bad_number_is_named_under_its_own_field(page):
    fill(page, epsilon=0)
    assert settled(page, "label:has([name=epsilon]) + .error") == "Privacy, ε: give a number from 0.001 to 50."
    fill(page, epsilon=1)
    fill_groups(page, "share", "")
    assert settled(page, ".group:first-child .error") == "Share, % of 'majority': give a number from 0.0001 to 100."


def test_non_response_is_shown_apart_from_privacy(page):
    fill(page, epsilon=50, records=10**6)
    fill_groups(page, "answer", 50, 50)
    private, plain, complete = (
        int(settled(page, f"#people-{kind}").replace(",", "")) for kind in ("private", "plain", "complete")
    )
    assert private == pytest.approx(plain, abs=1) == pytest.approx(2 * complete, abs=2)
    assert settled(page, "#efficiency") == "100%"
    assert "without privacy and if everyone answered" in settled(page, ".sentence")
    assert cells(page, "ways")[2][-1] == "This needs an answer from everyone who is asked."


def test_typed_groups_outlive_a_preset_and_a_double_click(page):
    fill_groups(page, "name", "mine", "yours")
    for preset in ("Two equal groups", "Six census-like groups"):
        page.select_option("#preset", preset)
    page.click("#undo-preset")
    assert field(page, "name").evaluate_all("all => all.map(one => one.value)") == ["mine", "yours"]
    page.select_option("#preset", "Six census-like groups")
    page.get_by_label("Remove this group").first.dblclick()
    assert field(page, "name").count() == 5


def test_it_shows_the_main_figures_as_the_closed_forms_give_them(page):
    gamma = 1 / (1 + math.e)
    reported = 0.2 * (1 - gamma) + 0.8 * gamma
    psi = (1 - 2 * gamma) * 0.16 / (reported * (1 - reported))
    sigma2 = 0.31 * 0.69 / 0.16
    private = 0.31 * 0.69 / (reported * (1 - reported)) / psi**2
    shown = [float(row[1]) for row in cells(page, "costs")]
    assert shown == pytest.approx([psi, sigma2, private, sigma2 / private, 1], rel=1e-3)
    page.click("#covariances summary")
    assert [float(text) for text in page.locator("#covariances td span").all_inner_texts()] == shown[1:3]


def test_a_pilot_gives_intervals_and_the_assured_size(page):
    fill(page, pilot="name,count,events\na,800,250\nb,200,60")
    for _, value, interval, _ in cells(page, "costs")[:4]:
        low, high = map(float, interval.split(" to "))
        assert low < float(value) < high
    needed, assured = (int(settled(page, one).replace(",", "")) for one in ("#people-private", "#people-assured"))
    assert needed < assured < 1.5 * needed


def test_it_says_what_declining_reveals(page):
    fill_groups(page, "answer", 90, 40)
    assert [row[3] for row in cells(page, "disclosure")] == ["40%", "60%"]


@pytest.mark.parametrize(("tab", "words"), [("plan", "95% confidence"), ("tail", "Peak at")])
def test_it_prints_in_dark_mode(page, tab, words):
    page.emulate_media(color_scheme="dark")
    page.click(f"#{tab}-tab")
    settled(page, ".sentence")
    page.route("**/v1/**", lambda route: None)
    page.emulate_media(color_scheme="light")
    text = " ".join(printed_pages(page))
    assert words in text
    assert "More options" not in text
