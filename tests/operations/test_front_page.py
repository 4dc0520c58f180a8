"""What a report's first page says, against its own tables."""

import html
import re

import pandas as pd
import pytest

import privacy_cost
from tests.support import events

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
TRUE = {"group": "race", "prediction": "hired", "keyed_by": "true_group", "max_gap": 0.05}


def first_page(data, **options):
    page = re.sub(r"<style.*?</style>|<[^>]+>", " ", privacy_cost.report(data, **options), flags=re.DOTALL)
    return " ".join(html.unescape(page).split()).partition("Name and role")[0]


@pytest.fixture
def people(rng):
    rows = 6000
    columns = {
        "race": ["a", "b"],
        "day": ["2026-01-05", "2026-02-07", "2026-03-09"],
        "site": ["x", "y"],
        "p": [0.2, 0.8],
    }
    frame = pd.DataFrame({title: rng.choice(values, rows) for title, values in columns.items()})
    is_penalised = (frame.race == "b") & (frame.day > "2026-03")
    return frame.assign(hired=1.0 * (rng.random(rows) < 0.5 - 0.3 * is_penalised), q=1 - frame.p)


def test_it_says_who_was_left_out_and_what_is_adjusted_for(people):
    text = first_page(
        people.assign(hired=people.hired.where(people.index > 0)), **TRUE, missing_outcome="", adjust_for="site"
    )
    assert "Left out 1 row with no outcome." in text
    assert "It is adjusted for site." in text


def test_against_the_highest_its_figure_is_the_tables():
    counts = events({"White": (3000, 6000), "Asian": (110, 200), "Black": (700, 2000)})
    text = first_page(counts, mechanism="none", compare_to="highest", min_ratio=0.8)
    assert f"'Black' over 'Asian', is {0.35 / 0.55:.3f}" in text


def test_an_inconclusive_audit_leads_with_what_it_settled():
    counts = events({"a": (3000, 6000), "b": (2950, 6000), "c": (2, 6)})
    assert "Why Taken alone, 'b' is within the tolerance." in first_page(counts, mechanism="none", min_ratio=0.8)


def test_head_counts_are_called_estimates_only_under_noise(people):
    noisy = privacy_cost.report(people, group="race", prediction="hired", epsilon=2, domain=["a", "b"])
    assert ("estimated" in noisy, "estimated" in privacy_cost.report(people, **TRUE)) == (True, False)


def test_with_a_proxy_alone_nothing_speaks_of_answers(people):
    text = first_page(people, proxy={"a": "p", "b": "q"}, prediction="hired", mechanism="none", max_gap=0.05)
    assert "By a proxy alone" in text
    assert re.findall(r"answer\w*|gave", text) == []


def test_a_monthly_monitor_dates_its_alarm_by_the_month(people):
    assert privacy_cost.monitor(people, **TRUE, period="day", every="month").summary.startswith("Alarm at 2026-03:")
