"""Each safeguard keeps a promise that is broken when it is switched off."""

import inspect

import numpy as np
import pytest

from benchmarks import (
    combinations,
    departure_studies,
    noisy_counts,
    proxy_studies,
    segment_studies,
    studies,
    trouble,
    watching,
)
from benchmarks import controls as control_studies
from benchmarks import models as model_studies
from benchmarks import pilots as pilot_studies
from privacy_cost.core import RandomizedResponse, Tolerance, TransitionMatrix, audit, safeguards
from privacy_cost.core.planning.whom_to_ask import Allocation
from tests.support import NONE, ROOT, ask, events, proxied, randomized, rates, statistics, warning_codes

PROMISES = {}


def without(replacement, marks=()):
    """The function is named after a safeguard, and says whether its promise holds."""

    def register(promise):
        name = promise.__name__
        PROMISES[name] = pytest.param(promise, replacement, id=name, marks=marks)
        return promise

    return register


@without(lambda rows: np.zeros_like(rows, bool))
def few_rows(rng):
    return "small_sample" in warning_codes(
        ask("cost", mechanism=randomized(), population=statistics(), sample_size=500)
    )


@without(lambda rows, rate: np.zeros_like(rows, bool))
def few_events(rng):
    planned = ask("cost", mechanism=NONE, population=rates(rate=0.01), sample_size=1000)
    audited = ask("audit", mechanism=NONE, population=events({"a": (100, 1000), "b": (4, 40)}))
    return "small_sample" in warning_codes(planned) & warning_codes(audited)


@without(lambda mass, error: mass)
def mass_floor(rng):
    """A small group's first estimate is often negative. Weights tuned to that put all their trust in a rare report."""
    matrix = np.array([[0.6, 0.3995, 0.0005], [0.1, 0.895, 0.005]])
    reported, _ = studies.draw(rng, 400, [0.9, 0.1], studies.coin([0.3, 0.3]), matrix, 3000)
    weights = audit(TransitionMatrix(matrix), reported).weighted.weights
    best = TransitionMatrix(matrix).weights(np.array([0.9, 0.1]))
    return np.abs(weights - best).max() < 0.5 * np.abs(best).max()


@without(lambda slope, curvature, *_: (slope, curvature))
def member_variance(rng):
    return studies.coverage(rng, 1000, 0.02, 20, (0.02, 0.04), 3000)[0] >= 0.93


@without(lambda deviation, event_size: deviation)
def half_event_floor(rng):
    return studies.power_at_plan(rng, (0.5, 0.5), 0.01, 0.019, 6, 4000) >= 0.78


@without(lambda z, variance: [])
def plain_margins(rng):
    return studies.coverage(rng, 1000, 0.02, 0.5, (0.02, 0.04), 3000, "overall")[0] >= 0.93


def spread_out_minority():
    """Equal means, and a minority whose values vary 25 times as much."""
    return studies.Outcomes(np.array([-5.0, -1, 1, 5]), np.ones(4), np.array([[0, 1, 1, 0], [1, 0, 0, 1]]) / 2, False)


@without(lambda pooled, own: pooled)
def cautious_statistic(rng):
    return studies.false_alarms(rng, 2000, [0.9, 0.1], spread_out_minority(), np.inf, 3000)[0] <= 0.06


def test_each_reports_own_variance_alone_would_not_do(rng, monkeypatch):
    def alarms():
        return studies.false_alarms(rng, 600, np.ones(20) / 20, studies.skewed_loss([1] * 20), np.inf, 3000)[0]

    assert alarms() <= 0.06
    monkeypatch.setattr(safeguards, "cautious_statistic", lambda pooled, own: own)
    assert alarms() > 0.06


@without(lambda excess, rates_differ: excess)
def confirmed_excess(rng):
    return studies.false_alarms(rng, 200, np.ones(20) / 20, studies.coin([0.5] * 20), 0.5, 3000)[1] <= 0.06


@without(lambda excess, expected_events: excess, marks=pytest.mark.slow)
def minimum_window_events(rng):
    return watching.errors(rng, 2000, 6, 5, "zero", 100, looks=200, rate=0.003)[0] <= 0.055


@without(lambda one_row: 0 * one_row)
def placement_variance(rng):
    return watching.score_coverage(rng, watching.binormal(separations=(3, 2.5), values=30), 100, np.inf, 200) >= 0.92


@without(lambda rows, left, fitted: np.ones_like(rows), marks=pytest.mark.slow)
def residual_freedom(rng):
    """With three rows to a branch, a third of each residual's variance goes into the branch's own mean."""
    found = [control_studies.adjusted(rng, control_studies.price, 1800, np.inf, 600, 0).gaps for _ in range(200)]
    return np.mean([(gaps.low <= 0) & (gaps.high >= 0) for gaps in found]) >= 0.92


@without(lambda shortfall, events: 0 * shortfall, marks=pytest.mark.slow)
def pooled_residual_floor(rng):
    def rare(rng, x, branch, shift):
        return 1.0 * (rng.random(len(x)) < 0.04)

    found = [control_studies.adjusted(rng, rare, 2000, np.inf, 1, 0, shares=(0.7, 0.28, 0.02)).gaps for _ in range(200)]
    return np.mean([gaps.low[1] <= 0 <= gaps.high[1] for gaps in found]) >= 0.92


@without(lambda z, curvature: 1.0, marks=pytest.mark.slow)
def small_group_inflation(rng):
    def normal(rng, x, branch, shift):
        return rng.normal(size=len(x))

    shares = 0.6, 0.39, 0.01
    found = [control_studies.adjusted(rng, normal, 600, np.inf, 1, 0, shares=shares).gaps for _ in range(200)]
    return np.mean([gaps.low[1] <= 0 <= gaps.high[1] for gaps in found]) >= 0.92


@without(lambda rows, one_row: rows, marks=pytest.mark.slow)
def segment_freedom(rng):
    return segment_studies.adjusted_coverage(rng, 300, 3, np.inf, 1500)[0] >= 0.935


def tiny_noisy_strata(rng, strata, rows):
    design = combinations.Design("noisy", "rate", "adjust", segments=strata, rows=rows)
    return design.audited(rng, combinations.GAP, 100).judged[None].gaps


@without(lambda rows, variance: rows)
def noisy_stratum_size(rng):
    return np.abs(tiny_noisy_strata(rng, 1000, 20_000).estimate[:, 0].filled(1) - combinations.GAP).max() < 0.1


@without(lambda rows, size, noise: 0 * size)
def noisy_stratum_shift(rng):
    estimates = tiny_noisy_strata(rng, 1000, 30_000).estimate[:, 1]
    return abs(estimates.mean()) < 0.3 * estimates.std()


@without(lambda z, one_event: 0)
def unseen_disagreement(rng):
    """The models disagree on one in a hundred of a minority of 100, and often on none of those who were seen."""
    setting = {"rows": 2000, "epsilon": np.inf, "share": 0.05, "agreement": 1}
    return model_studies.gate_errors(rng, (0.6, 0.2), (0.6, 0.19), 60, **setting)[1] <= 0.05


@without(lambda variance_rows: False)
def small_pilot(rng):
    """One row in 200 is a hundred times as large as the rest, and carries the variance."""
    values = np.where(rng.random(200_000) < 0.005, 100, rng.exponential(size=200_000) ** 2)
    people = pilot_studies.People(np.arange(200_000) % 2, values, np.ones(200_000))
    covered, limited = pilot_studies.coverage(rng, people, 200, 200)
    return limited * (1 - covered.get("sigma2", 1)) <= 0.05


@without(lambda size, standard_error: np.zeros_like(size, bool))
def uncertain_pilot_size(rng):
    reported = events({"a": (210, 700), "b": (90, 300)})
    answer = ask("cost", mechanism=randomized(1, ["a", "b"]), population=reported, sample_size=10**8)
    return "small_sample" in warning_codes(answer)


@without(
    lambda estimate, margin: (estimate / np.exp(np.minimum(margin, 30)), estimate * np.exp(np.minimum(margin, 30)))
)
def inverse_square_limits(rng):
    people = pilot_studies.made_up(rng, (0.95, 0.05), (0.3, 0.3))
    covered, _ = pilot_studies.coverage(rng, people, 1000, 1000, epsilon=1, randomized=True)
    return covered["sigma2_private"] >= 0.93


@without(lambda first_order, at_share_limits: first_order)
def second_order_limits(rng):
    covered, _ = pilot_studies.coverage(rng, pilot_studies.made_up(rng, (0.515, 0.485), (0.3, 0.3)), 1000, 500)
    return covered["are"] >= 0.92


@without(lambda z, rows, relative_variance: 0)
def share_lost_in_noise(rng):
    return studies.power_at_plan(rng, (0.98, 0.02), 0.1, 0.9, 0.5, 4000) >= 0.78


@without(lambda low, *_: low)
def poisson_limit(rng):
    return studies.coverage(rng, 1000, 0.02, 20, (0.02, 0.04), 6000, "six groups")[0] >= 0.93


@without(lambda rate, event_size: 0)
def continuity_margin(rng):
    return studies.false_passes(rng, "0/1", "gap", 2, 200, 1 / 9, 0.3, 3, np.inf, 10_000) <= 0.035


@without(lambda rate, own_variance, pooled_growth: (0, 0))
def growing_variance(rng):
    return studies.coverage(rng, 1000, 0.02, 20, (0.1, 0.7), 10_000, "real-valued")[0] >= 0.93


@without(lambda rate, relative_variance, z: rate)
def unseen_tail(rng):
    return studies.false_passes(rng, "squared t₅", "gap", 2, 2000, 1 / 9, 1, 3, np.inf, 3000) <= 0.035


@without(lambda z: 1.0)
def laplace_tail(rng):
    return noisy_counts.coverage(rng, 10_000, 0.1, 20, (0.02, 0.04), 20_000, confidence=0.999) >= 0.996


@without(lambda by_odds, by_count: np.zeros_like(by_odds, bool))
def nonrespondent_bound(rng):
    table = events({"a": (10_000, 20_000), "b": (3500, 10_000), None: (5, 10)})
    return ask("audit", mechanism=NONE, population=table, max_response_ratio=1.5, min_ratio=0.8)["verdict"] == "fail"


@without(lambda error, *_: np.zeros_like(error, bool))
def beyond_noise(rng):
    table = events({"a": (5000, 10_000), "b": (100, 10_000)})
    return ask("audit", mechanism=randomized(1, ["a", "b"]), population=table, max_gap=0.1)["verdict"] == "inconclusive"


@without(lambda at_truth, at_limits: at_truth)
def deviation_at_limits(rng):
    return studies.verdict_at_plan(rng, (0.8, 0.2), 0.15, Tolerance(max_gap=0.05), 0.12, np.inf, 4000)[0] >= 0.77


@without(lambda expected_events: 0)
def lucky_event_allowance(rng):
    return studies.power_at_plan(rng, (0.99, 0.01), 0.01, 0.04, np.inf, 4000) >= 0.78


@without(lambda rows, rate: np.zeros_like(rows, bool))
def needs_exact_test(rng):
    return studies.false_alarms(rng, 1008, [0.992, 0.008], studies.coin([0.02, 0.02]), np.inf, 4000)[0] <= 0.06


@without(lambda fair, unfair, combined: fair)
def overlapping_deviation(rng):
    return studies.power_at_plan(rng, (0.95, 0.05), 0.5, 0.35, 1, 4000, reference="overall") >= 0.78


def proxy_coverage(rng, people, rows, answering, assumption="at_random"):
    return proxy_studies.coverage(people, proxy_studies.gaps(rng, people, rows, answering, np.inf, assumption, 250))


TWELVE = {"shares": [0.3, 0.3] + [0.04] * 10, "rates": [0.3, 0.2] + [0.3] * 10, "calibrated": False}


@without(lambda among_answers, *_: among_answers)
def cautious_spread(rng):
    return (
        proxy_coverage(rng, proxy_studies.synthetic(0.3, (0.8, 0.19, 0.01), (0.03, 0.08, 0.05), False), 6000, 0.04)
        >= 0.92
    )


@without(lambda explained, by_chance: 1.0)
def trust_in_fit(rng):
    useless = proxy_studies.synthetic(0, **TWELVE)
    ours, plain = (proxy_studies.gaps(rng, useless, 3000, 0.03, np.inf, one, 150) for one in ("at_random", None))
    return np.mean(ours[2] - ours[1]) < 1.15 * np.mean(plain[2] - plain[1])


@without(lambda residuals, leverage: residuals)
def left_out_residuals(rng):
    return proxy_coverage(rng, proxy_studies.synthetic(0.5, **TWELVE), 3000, 0.02) >= 0.92


@without(lambda second_order: np.ones_like(second_order, bool))
def steady_inverse(rng):
    """Of the gaps that are given from a dozen answered events, few may be off by more than their whole size."""
    people = proxy_studies.synthetic(0.3, rates=(0.02, 0.08, 0.03))
    found = proxy_studies.gaps(
        rng, people, 6000, proxy_studies.SELECTIVE[:, :3] / 6, np.inf, "by_group_and_outcome", 200
    )
    return (np.abs(found[0] - people.gap) > people.gap).mean() < 0.08


@without(lambda rate, variance: np.ones_like(rate, bool))
def possible_rate(rng):
    """Nonrespondents with an event look more like b than b's own answers do, which no mixture of groups explains."""
    answers = [("a", 0.8, 80, 8000), ("a", 0.2, 20, 2000), ("b", 0.8, 20, 2000), ("b", 0.2, 80, 8000)]
    rows = [(name, p, 100 * hits, 10 * misses) for name, p, hits, misses in answers] + [
        (None, 0.2, 100_000, 9),
        (None, 0.8, 0, 9),
    ]
    return ask("audit", mechanism=NONE, population=proxied(rows))["rates"][0]["estimate"] is None


@without(lambda ideal, uniform: ideal)
def with_uniform_part(rng):
    """A proxy that is sure of itself may be wrong, and nobody would be asked to find out."""
    sure = np.array([[1, 0], [0, 1], [0.5, 0.5]])
    plan = Allocation(RandomizedResponse(np.inf, 2), np.outer([300, 700, 0], np.ones(3)), sure)
    return plan.ask_chances(300)[:2].min() >= 0.0099


@without(lambda carriers, rows: np.zeros_like(carriers, bool))
def heavy_tail(rng):
    audits = ask("audit_batch", scenarios=[departure_studies.loan_profit(rng) for _ in range(300)])["results"]
    return np.mean([one["result"]["verdict"] == "pass" for one in audits]) <= 0.035


@without(lambda carriers, rows: np.zeros_like(carriers, bool))
def extreme_tail(rng):
    return trouble.pass_rate([trouble.lognormal(rng, 4, True, 0.5) for _ in range(500)]) <= 0.035


@without(lambda seen, expected: np.ones_like(seen))
def overdispersion(rng):
    return np.mean([ask("monitor", **departure_studies.two_rows_each(rng, 100))["alarm"] for _ in range(25)]) <= 0.12


@without(lambda ratio, differences: ratio)
def uncertain_dispersion(rng):
    """After six overdispersed days, its size is still too uncertain for one more swing to raise an alarm."""
    minority = [400, 330, 400, 330, 400, 330, 660]
    rows = [
        row | {"period": day}
        for day, hits in enumerate(minority)
        for row in events({"a": (3650, 10000), "b": (hits, 1000)})["groups"]
    ]
    return not ask("monitor", mechanism=NONE, population=events({}) | {"groups": rows}, max_gap=0)["alarm"]


@pytest.mark.parametrize(("promise", "replacement"), PROMISES.values())
def test_the_promise_holds_only_with_the_safeguard(promise, replacement, monkeypatch):
    assert promise(np.random.default_rng(0))
    monkeypatch.setattr(safeguards, promise.__name__, replacement)
    assert not promise(np.random.default_rng(0))


def test_every_safeguard_is_tested_and_documented():
    functions = inspect.getmembers(safeguards, inspect.isfunction)
    names = {name for name, function in functions if function.__module__ == safeguards.__name__ and name[0] != "_"}
    method = (ROOT / "docs/method.md").read_text(encoding="utf-8")
    assert names == set(PROMISES) == {name for name in names if f"`{name}`" in method}
