"""The explorer's Plan tab, with its numbers checked against the API."""

import math

import pytest

from tests.support import NONE, ask, randomized, rates
from tests.web.steps import cells, field, fill, fill_groups, series, settled

pytestmark = pytest.mark.system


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


@pytest.mark.parametrize(
    ("question", "goal"), [("gap", {"gap": 0.02}), ("pass", {"objective": "verdict", "min_ratio": 0.8})]
)
def test_three_ways_to_collect_stand_side_by_side(page, question, goal):
    fill(page, question=question)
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
    assert "'minority' from 1% to at most 2.7%" in settled(page, "#disclosure")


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
    fill(page, epsilon=50)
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
