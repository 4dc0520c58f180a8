"""What an audit's summary leads with."""

import pytest

from tests.operations.hiring import plain


def test_the_summary_leads_with_the_deciding_pair():
    answer = plain({"a": (4500, 9000), "b": (2400, 4000), "c": (1600, 4000)}, max_gap=0.1)
    assert answer["summary"].startswith("The gap, 'c' minus 'b', is -20 points (98.33% interval")
    deciding = answer["deciding"]
    alone = plain({"b": (2400, 4000), "c": (1600, 4000)}, confidence=1 - 0.05 / 3)["gaps"][0]
    figures = ("estimate", "low", "high", "ratio", "ratio_low", "ratio_high")
    assert (deciding["groups"], [deciding[name] for name in figures]) == (
        ["c", "b"],
        pytest.approx([alone[name] for name in figures]),
    )


def test_with_no_tolerance_it_leads_with_the_clearest_gap_and_not_with_noise():
    assert plain({"a": (4000, 9000), "b": (2400, 4000), "tiny": (1, 8)})["summary"].startswith("The gap, 'b' minus 'a'")


def test_it_says_why_a_failing_row_does_not_fail_the_whole():
    table = {"a": (5000, 10_000), "b": (860, 2000), "c": (5010, 10_000), "d": (4990, 10_000)}
    answer = plain(table, max_gap=0.043, reference="a")
    assert (answer["gaps"][0]["verdict"], answer["verdict"]) == ("fail", "inconclusive")
    assert "Taken alone, the 95% interval of 'b'" in answer["summary"]


def test_it_shows_the_digits_that_decide():
    assert "0.7996" in plain({"a": (5 * 10**8, 10**9), "b": (399_800_000, 10**9)}, min_ratio=0.8)["summary"]
