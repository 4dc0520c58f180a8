"""The grid of sources, metrics and segments, for audits and monitors, from a table to an answer."""

import itertools

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from benchmarks import combinations
from privacy_cost import QuestionError

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
ODDS = {"label": "label", "prediction": "selected", "metric": "equalized_odds"}
METRICS = {
    "rate": {"prediction": "selected"},
    "equalized odds": ODDS,
    "loss": {"value": "loss"},
    "weighted rate": {"prediction": "selected", "weight": "w"},
    "weighted equalized odds": ODDS | {"weight": "w"},
}
SEGMENTS = {None: {}, "each": {"by": "region"}, "adjust": {"adjust_for": "region"}}
TRUE = {"group": "race", "keyed_by": "true_group"}
PROXY = {"group": "race", "proxy": {"a": "p_a", "b": "p_b"}, "mechanism": "none", "answering": "at_random"}
JUDGED = {"reference": "a", "max_gap": 0.02}


@pytest.fixture(scope="module")
def people():
    """Three identical periods, so that a monitor's gap within periods is the audit's."""
    rng, rows = np.random.default_rng(0), 1500
    b = rng.random(rows) < 0.4
    region, label = 1 * (rng.random(rows) < 0.3 + 0.4 * b), rng.integers(2, size=rows)
    mean, p = 0.15 + 0.2 * region + 0.2 * label + 0.2 * b, (0.2 + 0.5 * b + 0.2 * rng.integers(2, size=rows)).round(1)
    frame = pd.DataFrame({"race": np.where(b, "b", "a"), "region": region, "label": label, "p_a": 1 - p, "p_b": p})
    frame = frame.assign(selected=1 * (rng.random(rows) < mean), loss=rng.gamma(4, mean / 4), w=rng.uniform(1, 3, rows))
    return pd.concat([frame.assign(day=day) for day in (1, 2, 3)], ignore_index=True)


def by_hand(people, metric, kind):
    """Weighted means and their Mantel-Haenszel average, for each segment and each of the metric's rates."""
    frame = people.assign(h=people.w if "weighted" in metric else 1.0)
    frame["g"] = frame.h * (frame.loss if metric == "loss" else frame.selected)
    gaps = []
    for part in [one for _, one in frame.groupby("region")] if kind == "each" else [frame]:
        for rows in [part[part.label == 1], part[part.label == 0]] if "odds" in metric else [part]:
            sums = rows.groupby([rows.region * (kind == "adjust"), "race"])[["g", "h"]].sum().unstack()
            means = sums.g / sums.h
            gaps.append(np.average(means.b - means.a, weights=sums.h.prod(axis=1) / sums.h.sum(axis=1)))
    return gaps


def judged_gaps(answer):
    last = answer.periods[-1] if hasattr(answer, "periods") else answer
    return [gap for part in last.segments or [last] for gap in part.adjusted_gaps or part.gaps]


def answered(route, source, people, options):
    question = getattr(privacy_cost, route)
    options = options | ({"period": "day"} if route == "monitor" else {})
    if source == "true":
        return question(people, **TRUE, **options, **JUDGED)
    if source == "proxy":  # Each person has a twin who did not answer.
        return question(pd.concat([people, people.assign(race=None)]), **PROXY, **options, **JUDGED)
    noisy = privacy_cost.aggregate(people, **TRUE, **options, central_epsilon=50, domain=["a", "b"])
    segments = "each" if "by" in options else "adjust" if "adjust_for" in options else None
    return question(noisy, segments=segments, **JUDGED)


@pytest.mark.parametrize("route", ["audit", "monitor"])
@pytest.mark.parametrize(("source", "metric", "kind"), combinations.GRID)
def test_each_combination_gives_the_gaps_found_by_hand(people, source, metric, kind, route):
    answer = answered(route, source, people, METRICS[metric] | SEGMENTS[kind])
    assert [gap.estimate for gap in judged_gaps(answer)] == pytest.approx(by_hand(people, metric, kind), abs=1e-3)
    assert answer.verdict == "fail"


def test_the_rest_need_clipping_and_are_refused(people):
    rest = set(itertools.product(combinations.SOURCES, METRICS, SEGMENTS)) - set(combinations.GRID)
    assert (2 * len(combinations.GRID), 2 * len(rest)) == (72, 18)
    for (source, metric, kind), route in itertools.product(rest, ("audit", "monitor")):
        with pytest.raises(QuestionError, match="not possible to combine noisy counts"):
            answered(route, source, people, METRICS[metric] | SEGMENTS[kind])


def test_a_persons_repeated_rows_add_nothing_to_equalized_odds(people):
    once = people[people.day == 1].assign(person=range(1500))
    plain = privacy_cost.audit(once, **TRUE, **ODDS)
    thrice = privacy_cost.audit(pd.concat([once] * 3), **TRUE, **ODDS, person="person")
    for ours, expected in zip(thrice.gaps, plain.gaps, strict=True):
        assert [ours.estimate, ours.standard_error] == pytest.approx([expected.estimate, expected.standard_error])


@pytest.mark.parametrize(
    "options", [{"by": "region"}, {"adjust_for": "region"}, {"by": "region", "adjust_for": "label"}]
)
def test_a_later_period_or_segment_changes_nothing_of_the_past(people, options):
    frame = people.assign(region=people.region + (people.day == 3))
    early, late = (answered("monitor", "true", one, METRICS["rate"] | options) for one in (frame[frame.day < 3], frame))
    assert [gap.low for gap in judged_gaps(early)] == pytest.approx([gap.low for gap in judged_gaps(late.periods[1])])


def test_an_alarm_names_its_segment(people):
    frame = people.assign(selected=people.selected.where(people.region == 1, people.label))
    answer = answered("monitor", "true", frame, METRICS["rate"] | SEGMENTS["each"])
    assert (answer.alarm, answer.deciding.segment) == (True, "1")
    assert [one.verdict == "fail" for one in answer.periods[-1].segments] == [False, True]


def test_a_monitor_adjusts_away_a_gap_that_the_segments_explain(people):
    frame = people.assign(selected=1 * ((people.index % 10) < 2 + 6 * people.region))
    raw, adjusted = (answered("monitor", "true", frame, METRICS["rate"] | SEGMENTS[one]) for one in (None, "adjust"))
    assert (raw.alarm, adjusted.alarm) == (True, False)


def test_scores_with_a_proxy_have_the_auc_of_everyones_answers(people):
    score = {"label": "selected", "prediction": "score"}
    frame = people.assign(score=people.region + people.label + people.p_b)
    complete = privacy_cost.scores(frame, **TRUE, **score)
    drawn = privacy_cost.scores(pd.concat([frame, frame.assign(race=None)]), **PROXY, **score)
    assert {one.group: one.estimate for one in drawn.auc} == pytest.approx(
        {one.group: one.estimate for one in complete.auc}
    )


@pytest.mark.parametrize("cell", [("proxy", "loss", "each"), ("noisy", "equalized odds", "adjust")])
def test_intervals_cover_and_verdicts_keep_their_promises(rng, cell):
    coverage, passes, fails = combinations.audit_errors(rng, combinations.Design(*cell), 300)
    assert (coverage >= 0.92, passes <= 0.05, fails <= 0.08) == (True, True, True), (coverage, passes, fails)
