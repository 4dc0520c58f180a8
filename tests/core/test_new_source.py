"""A source of groups is one class, and the whole pipeline takes it."""

import itertools

import numpy as np
import pytest

from privacy_cost.core import Moments, Monitor, Reporting, Tally, Tolerance, TransitionMatrix, audit_tally
from privacy_cost.core.sources.source import Source
from privacy_cost.core.sources.weighted import Weighted

ERROR = 0.1


class TwoCoders(Source):
    """Two coders each record a person's group, as `report` and `second_report`, and each errs one time in ten."""

    groups = ("a", "b")

    def weigh_cells(self, tally, names):
        votes = sum(np.equal.outer(tally.keys[key], self.groups) / 2 for key in ("report", "second_report"))
        weights, variance = (votes - ERROR) / (1 - 2 * ERROR), ERROR * (1 - ERROR) / (2 * (1 - 2 * ERROR) ** 2)

        def pair_noise(first, second):
            return np.outer(np.where(first == second, variance, -variance), np.ones(2))

        return {
            metric: Weighted(self.groups, tally.keys, sums, weights, np.full((2, 2), variance), votes, pair_noise)
            for metric, sums in tally.sums.items()
        }


def expected_tally(people, key):
    """The exact expected counts. `people` has each slice's sizes and rates, by true group."""
    rows = []
    for (label, (sizes, rates)), reports in itertools.product(people.items(), itertools.product("ab", repeat=2)):
        chances = np.array([np.prod([1 - ERROR if one == group else ERROR for one in reports]) for group in "ab"])
        rows.append((label, *reports, chances @ np.multiply(sizes, rates), chances @ sizes))
    labels, first, second, events, counts = zip(*rows, strict=True)
    return Tally({"report": first, "second_report": second, key: labels}, {None: Moments.from_counts(events, counts)})


# In both segments b's rate is 10 points below a's, but b is mostly in the segment with the higher rates.
SEGMENTS = expected_tally({"x": ((80_000, 20_000), (0.3, 0.2)), "y": ((40_000, 60_000), (0.7, 0.6))}, "segment")


def test_pooled():
    found = audit_tally(SEGMENTS, TwoCoders()).first
    assert found.rates.estimate.tolist() == pytest.approx([52 / 120, 40 / 80])
    assert found.gaps.low[0] < 40 / 80 - 52 / 120 < found.gaps.high[0]


def test_its_interval_lies_between_those_of_one_coder_and_of_the_best_use_of_both():
    def width(tally, source):
        gaps = audit_tally(tally, source).first.gaps
        return (gaps.high - gaps.low)[0]

    one = np.array([[1 - ERROR, ERROR], [ERROR, 1 - ERROR]])
    pairs = [*map("".join, zip(SEGMENTS.keys["report"], SEGMENTS.keys["second_report"], strict=True))]
    both = Reporting(TransitionMatrix([np.kron(row, row) for row in one]), "ab", ["aa", "ab", "ba", "bb"])
    best = width(Tally({"report": pairs}, SEGMENTS.sums), both)
    assert 0.99 * best < width(SEGMENTS, TwoCoders()) < 0.95 * width(SEGMENTS, Reporting(TransitionMatrix(one), "ab"))


def test_by_segment():
    found = audit_tally(SEGMENTS, TwoCoders(), segments="each")
    assert found.each[None].rates.estimate.data == pytest.approx(np.array([[0.3, 0.2], [0.7, 0.6]]))
    assert found.decisions(Tolerance(min_ratio=0.8)).outcome.tolist() == ["fail", "pass"]


def test_adjusted():
    found = audit_tally(SEGMENTS, TwoCoders(), segments="adjust")
    assert found.adjusted[None].gaps.estimate.tolist() == pytest.approx([-0.1], abs=1e-4)
    assert (found.verdict(Tolerance(max_gap=0.08)).outcome, found.reversed_gaps()[None].tolist()) == ("fail", [True])


def test_in_a_monitor():
    days = {day: ((30_000, 10_000), (0.3, 0.3 if day < 6 else 0.15)) for day in range(10)}
    monitor = Monitor(expected_tally(days, "period"), TwoCoders(), Tolerance(max_gap=0.05))
    assert monitor.verdicts.tolist() == ["pass"] * 6 + ["fail"] * 4
    assert (monitor.alarm.since, monitor.alarm.comparison.estimate) == (6, pytest.approx(-0.15))
