"""A monitor whose periods drift, vary too much or hold the same people."""

import pytest

from benchmarks import departure_studies as studies
from tests.operations.passing import audit, keyed
from tests.support import NONE, ask, events


def test_a_monitor_compares_groups_within_periods():
    """Mantel and Haenszel's difference is −0.05. Pooled, the gap would be −0.35."""
    parts = {1: {"a": (7200, 9000), "b": (750, 1000)}, 2: {"a": (425, 1000), "b": (3375, 9000)}}
    answer = ask("monitor", mechanism=NONE, population=keyed("period", parts), reference="a", max_gap=0.1)
    (gap,) = answer["periods"][-1]["gaps"]
    variance = (0.8 * 0.2 / 9000 + 0.75 * 0.25 / 1000 + 0.425 * 0.575 / 1000 + 0.375 * 0.625 / 9000) / 4
    assert (gap["estimate"], answer["alarm"]) == (pytest.approx(-0.05), False)
    assert variance**0.5 <= gap["standard_error"] < 1.15 * variance**0.5


def test_overdispersion_is_measured_and_clean_periods_have_none(rng):
    (warning,) = ask("monitor", **studies.two_rows_each(rng, 1000))["warnings"]
    assert (warning["code"], float(warning["parameters"]["ratio"])) == ("overdispersion", pytest.approx(2, abs=0.3))
    assert ask("monitor", **studies.stream(rng, 365, (1600, 400), 0.3))["warnings"] == []


def test_the_same_people_are_judged_one_period_at_a_time():
    table = {"a": (500, 1000), "b": (470, 1000)}
    request = {"mechanism": NONE, "population": keyed("period", dict.fromkeys(range(50), table)), "max_gap": 0}
    answer = ask("monitor", **request, horizon=50, same_people=True)
    assert (ask("monitor", **request)["alarm"], answer["alarm"]) == (True, False)
    alone = audit(events(table), confidence=1 - 0.05 / 50)["gaps"][0]
    assert answer["periods"][-1]["gaps"][0]["low"] == pytest.approx(alone["low"])


def test_periods_that_never_hold_both_groups_settle_nothing():
    parts = {day: {"ab"[day % 2]: (500, 1000)} for day in range(6)}
    answer = ask("monitor", mechanism=NONE, population=keyed("period", parts), max_gap=0.1)
    assert (answer["verdict"], answer["periods"][-1]["gaps"][0]["estimate"]) == ("inconclusive", None)
    assert any("use longer periods" in warning["message"] for warning in answer["warnings"])
