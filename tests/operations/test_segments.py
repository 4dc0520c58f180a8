import itertools

import numpy as np
import pytest

from benchmarks import segment_studies
from privacy_cost.core import (
    Moments,
    RandomizedResponse,
    Reporting,
    Tally,
    Tolerance,
    UnaryEncoding,
    audit_tally,
    privatize,
)
from tests.support import NONE, ask, berkeley_rows, events, moments, randomized, refusal, warning_codes

ROWS = berkeley_rows()
BERKELEY = {"mechanism": NONE, "population": moments(ROWS, "true_group")}


def test_berkeleys_gap_reverses_and_is_mantel_and_haenszels():
    answer = ask("audit", **BERKELEY, segments="adjust", max_gap=0.1)
    (pooled,), (adjusted,) = answer["gaps"], answer["adjusted_gaps"]
    assert (pooled["estimate"], adjusted["estimate"]) == pytest.approx((-0.1416, 0.0184), abs=5e-5)
    (x0, x1), (n0, n1) = (np.reshape([row[field] for row in ROWS], (2, 6)) for field in ("sum_g", "count"))
    weight = n0 * n1 / (n0 + n1)
    assert adjusted["ratio"] == pytest.approx(weight @ (x1 / n1) / (weight @ (x0 / n0)))
    # Greenland and Robins (1985).
    variance = weight**2 @ (x0 * (n0 - x0) / n0**3 + x1 * (n1 - x1) / n1**3) / weight.sum() ** 2
    assert adjusted["standard_error"] == pytest.approx(variance**0.5, rel=0.03)
    assert (answer["verdict"], pooled["verdict"], warning_codes(answer)) == ("pass", "fail", {"gap_reversed"})


def test_the_test_within_segments_is_cochran_mantel_and_haenszels():
    """R's mantelhaen.test(UCBAdmissions, correct = FALSE) gives 1.5246."""
    sums = Moments.from_counts([row["sum_g"] for row in ROWS], [row["count"] for row in ROWS])
    tally = Tally.from_moments(sums, report=[row["name"] for row in ROWS], segment=[row["segment"] for row in ROWS])
    found = audit_tally(tally, Reporting(RandomizedResponse(np.inf, 2), ["men", "women"]), segments="adjust")
    assert found.adjusted[None].equality_test.statistic == pytest.approx(1.5246, abs=1e-4)
    assert found.verdict(Tolerance(max_gap=0)).outcome == "inconclusive"
    assert (tally.where(segment="A") + tally.where(segment="B")).table(report=["men", "women"])[None].g.tolist() == [
        865,
        106,
    ]


@pytest.mark.parametrize("options", [{}, {"compare_to": "overall"}, {"max_response_ratio": 1.3}])
def test_each_segment_is_the_audit_of_its_rows(options):
    shared = {"mechanism": randomized(4, ["men", "women"]), "reference": "men", "max_gap": 0.1, **options}
    answer = ask("audit", population=moments(ROWS), segments="each", **shared)
    for segment in answer["segments"]:
        rows = [row | {"segment": None} for row in ROWS if row["segment"] == segment["segment"]]
        alone = ask("audit", population=moments(rows), **shared)
        for table in ("rates", "gaps"):
            assert segment[table] == [pytest.approx(row) for row in alone[table]]
    pooled = ask("audit", population=events({"men": (1198, 2691), "women": (557, 1835)}), **shared)
    assert answer["gaps"] == pooled["gaps"]


def test_the_verdict_is_the_worst_segments_with_fail_corrected_for_their_number():
    def verdicts(tolerance):
        answer = ask("audit", **BERKELEY, segments="each", max_gap=tolerance)
        return answer["verdict"], answer["segments"][0]["verdict"], answer["segments"][0]["gaps"][0]["verdict"]

    assert verdicts(0.05) == ("fail", "fail", "fail")
    assert verdicts(0.1) == ("inconclusive", "inconclusive", "fail")
    assert verdicts(0.3) == ("pass", "pass", "pass")


def test_a_segment_without_a_group_is_not_passed():
    answer = ask("audit", mechanism=NONE, population=moments(ROWS[:-1]), segments="each", max_gap=0.5)
    assert answer["verdict"] == answer["segments"][-1]["verdict"] == "inconclusive"
    assert "'women' in the segments 'F'" in answer["warnings"][0]["message"]


def test_segments_that_never_hold_both_groups_tell_nothing():
    answer = ask("audit", mechanism=NONE, population=moments([*ROWS[:3], *ROWS[-3:]]), segments="adjust", max_gap=0.5)
    assert (answer["adjusted_gaps"][0]["estimate"], answer["verdict"]) == (None, "inconclusive")


@pytest.mark.parametrize(
    ("size", "epsilon"), list(itertools.product([(6, 750), (200, 100), (1000, 20)], [np.inf, 2, 1]))
)
@pytest.mark.slow
def test_adjusted_gaps_and_ratios_cover(rng, size, epsilon):
    draws = 400 if size[0] == 1000 else 1500
    gap, ratio, width = segment_studies.adjusted_coverage(rng, *size, epsilon, draws)
    assert min(gap, ratio) >= 0.95 - 3 * (0.05 * 0.95 / draws) ** 0.5
    assert width < 1.15


@pytest.mark.parametrize("epsilon", [np.inf, 1])
def test_a_fair_model_seldom_fails_in_any_of_50_segments(rng, epsilon):
    assert segment_studies.false_fails(rng, 50, 500, epsilon, 3000)[0] <= 0.06


@pytest.mark.parametrize("compare_to", ["reference", "overall"])
def test_adjusting_is_unbiased_for_set_valued_reports_with_people_missing(rng, compare_to):
    """Tiny segments, where pairing a row with itself would bias the gap."""
    segment, groups = np.arange(60_000) % 6000, rng.integers(2, size=60_000)
    hits = rng.random(60_000) < 0.1 + 0.5 * segment / 6000 + 0.2 * groups
    answered = np.where(rng.random(60_000) < 0.8, groups, None)
    reports = privatize(answered, UnaryEncoding(2, 2), [0, 1], seed=1)
    tally = Tally.from_moments(Moments.from_counts(hits, 1), report=reports, segment=segment.tolist())
    source = Reporting(UnaryEncoding(2, 2), ["a", "b"])
    gaps = audit_tally(tally, source, reference="a", compare_to=compare_to, segments="adjust").adjusted[None].gaps
    assert gaps.low[-1] < (0.2 if compare_to == "reference" else 0.1) < gaps.high[-1] < gaps.low[-1] + 0.06


def test_other_routes_add_the_segments_up():
    pooled = events({"men": (1198, 2691), "women": (557, 1835)}, "true_group")
    assert ask("cost", **BERKELEY) == ask("cost", mechanism=NONE, population=pooled)


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({}, "/segments"),
        ({"population": events({"a": (1, 9), "b": (2, 9)}), "segments": "each"}, "/segments"),
        (
            {"population": moments([ROWS[0] | {"segment": None}, *ROWS[1:]]), "segments": "each"},
            "/population/groups/0/segment",
        ),
        ({"population": moments([*ROWS, ROWS[0]]), "segments": "each"}, "/population/groups/12"),
        ({"segments": "adjust", "max_response_ratio": 2}, "/max_response_ratio"),
    ],
)
def test_refusals(change, pointer):
    assert refusal("audit", **BERKELEY | change)["pointer"] == pointer
