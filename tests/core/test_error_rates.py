"""Quick versions of the grids in benchmarks/accuracy.py. Each bound allows for its own Monte Carlo error."""

import itertools

import numpy as np
import pytest

from benchmarks import studies
from privacy_cost.core import Tolerance


def test_the_gap_interval_covers_on_the_whole_grid(rng):
    covered = np.array([studies.coverage(rng, *cell, draws=3000)[0] for cell in studies.GRID])
    small = np.array([cell[0] == 200 for cell in studies.GRID])
    assert covered[~small].min() >= 0.93
    assert covered[small].min() >= 0.91 - 0.01
    assert covered.mean() >= 0.945


@pytest.mark.parametrize("kind", ["ratio", "six groups", "missing", "overall", "weighted", "real-valued"])
def test_the_other_intervals_cover(rng, kind):
    for cell in [(10_000, 0.1, 1, (0.3, 0.4)), (1000, 0.5, 3, (0.1, 0.7)), (10_000, 0.1, 20, (0.02, 0.04))]:
        assert studies.coverage(rng, *cell, 3000, kind)[0] >= 0.93


def test_a_large_group_against_everyone_is_covered_when_events_are_few_and_noisy(rng):
    assert studies.coverage(rng, 1000, 0.02, 0.5, (0.02, 0.04), 3000, "overall")[0] >= 0.93


def test_the_interval_is_no_wider_than_the_plain_one_in_large_samples(rng):
    gaps = (found := studies.audited(rng, 100_000, [0.5, 0.5], studies.coin([0.02, 0.04]), 0.5, 200)).gaps
    np.testing.assert_allclose(gaps.high - gaps.low, 2 * 1.96 * found.gap_standard_errors, rtol=0.05)


def test_simultaneous_intervals_hold_together(rng):
    rates = np.linspace(0.2, 0.5, 6)
    found = studies.audited(rng, 50_000, np.ones(6) / 6, studies.coin(rates), 2, 3000, simultaneous=True)
    assert studies.covers(found.gaps, rates[1:] - rates[0]).all(axis=1).mean() >= 0.94


@pytest.mark.parametrize(("groups", "epsilon", "events"), list(itertools.product([2, 6, 20], [0.5, 20], [5, 20])))
@pytest.mark.slow
def test_a_fair_model_is_seldom_accused(rng, groups, epsilon, events):
    alarms = studies.false_alarms(
        rng, 2 * events * groups, np.ones(groups) / groups, studies.coin([0.5] * groups), epsilon, 6000
    )
    assert max(alarms) <= 0.06


@pytest.mark.parametrize(
    ("shares", "rate", "gap", "epsilon"),
    [
        ((0.8, 0.2), 0.31, 0.02, 1),
        ((0.98, 0.02), 0.01, 0.005, 2),
        ((0.9, 0.1), 0.05, 0.045, np.inf),
        ((0.5, 0.3, 0.15, 0.05), 0.2, 0.05, 1),
        ((0.98, 0.02), 0.5, 0.45, 0.5),  # So large a gap that the group's share is what is hard to see.
        ((0.5, 0.5), 0.01, 0.019, 6),  # One group with hardly any events, and hardly any noise.
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_studies_of_the_planned_size_reach_their_power(rng, shares, rate, gap, epsilon, sign):
    assert studies.power_at_plan(rng, shares, rate, sign * gap, epsilon, 10_000) >= 0.78


def test_selective_answering_fakes_a_gap_that_the_sensitivity_range_allows_for(rng):
    answering = np.array([[0.8, 0.8], [0.7, 0.8]])
    found = studies.audited(
        rng, 400_000, [0.7, 0.3], studies.coin([0.3, 0.3]), 2, 2000, answering, max_response_ratio=8 / 7
    )
    assert found.gaps.estimate.mean() == pytest.approx(-0.027, abs=0.001)
    assert studies.covers(found.gaps, 0).mean() < 0.01
    assert studies.covers(found.gap_sensitivity, 0).mean() > 0.99
    assert not (found.verdict(Tolerance(max_gap=0.005)).outcome == "fail").any()


@pytest.mark.parametrize("direction", [1, -1])
def test_the_sensitivity_range_is_sharp_at_the_worst_answering(rng, direction):
    answering = np.array([[0.9, 0.6], [0.6, 0.9]])[::direction]
    found = studies.audited(
        rng, 100_000, [0.7, 0.3], studies.coin([0.3, 0.45]), 2, 4000, answering, max_response_ratio=1.5
    )
    # Only the near end can miss, so 97.5%.
    assert studies.covers(found.gap_sensitivity, 0.15).mean() == pytest.approx(0.975, abs=0.01)
    assert studies.covers(found.ratio_sensitivity, 1.5).mean() == pytest.approx(0.975, abs=0.01)
