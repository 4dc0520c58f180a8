import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from fairlearn import metrics as fairlearn

from privacy_cost.api.examples import EXAMPLES
from privacy_cost.core import RandomizedResponse, UnaryEncoding, privatize
from tests.support import COMPAS, NONE, ask, confusion, events, names, public_data, randomized, warning_codes


def plain_audit(table, **options):
    return ask("audit", mechanism=NONE, population=events(table), **options)


def test_propublicas_published_rates():
    for metric, published in (("false_positive_rate", [0.4485, 0.2345]), ("false_negative_rate", [0.2799, 0.4772])):
        answer = ask("audit", mechanism=NONE, population=confusion(metric=metric))
        assert [rate["estimate"] for rate in answer["rates"]] == pytest.approx(published, abs=5e-5)


def test_without_noise_the_intervals_are_wilsons_and_newcombes():
    """Fagerland, Lydersen and Laake (2015) give [0.019, 0.340] for these counts."""
    answer = plain_audit({"a": (1, 34), "b": (7, 34)})
    assert (answer["gaps"][0]["low"], answer["gaps"][0]["high"]) == pytest.approx((0.019, 0.340), abs=5e-4)
    wilson = scipy.stats.binomtest(7, 34).proportion_ci(method="wilson")
    assert (answer["rates"][1]["low"], answer["rates"][1]["high"]) == pytest.approx(wilson)


@pytest.mark.parametrize(
    "metric",
    ["selection_rate", "true_positive_rate", "false_positive_rate", "false_negative_rate", "true_negative_rate"],
)
def test_rates_and_gaps_equal_fairlearns(rng, metric):
    group, label, prediction = rng.choice(names(3), 900), *(rng.random((2, 900)) < 0.4)
    cells = {"tp": label & prediction, "fp": ~label & prediction, "fn": label & ~prediction, "tn": ~label & ~prediction}
    rows = [{"name": name, **{cell: int(hit[group == name].sum()) for cell, hit in cells.items()}} for name in names(3)]
    frame = fairlearn.MetricFrame(
        metrics=getattr(fairlearn, metric), y_true=label * 1, y_pred=prediction * 1, sensitive_features=group
    )
    answer = ask("audit", mechanism=NONE, population=confusion(rows, metric), compare_to="overall")
    assert [rate["estimate"] for rate in answer["rates"]] == pytest.approx(frame.by_group.tolist())
    assert [gap["estimate"] for gap in answer["gaps"]] == pytest.approx((frame.by_group - frame.overall).tolist())


def test_the_naive_gap_passes_where_the_model_fails():
    answer = ask("audit", **EXAMPLES["audit"] | {"max_gap": None, "min_ratio": 0.8})
    (gap,) = answer["gaps"]
    assert (gap["estimate"], gap["naive"], gap["ratio"]) == pytest.approx((-0.1, -0.032, 0.75), abs=5e-4)
    assert gap["naive_ratio"] > 0.9
    assert answer["verdict"] == "fail"


def test_the_equality_test_is_pearsons_on_the_reports():
    table = {"a": (30, 100), "b": (45, 110), "c": (12, 70)}
    expected = scipy.stats.chi2_contingency([[hits, rows - hits] for hits, rows in table.values()], correction=False)
    for mechanism in (NONE, randomized(1, list(table)), randomized(1e-8, [*table, "absent"])):
        test = ask("audit", mechanism=mechanism, population=events(table | {None: (9, 10)}))["equality_test"]
        assert tuple(test.values()) == pytest.approx((expected.statistic, expected.dof, expected.pvalue))


@pytest.mark.parametrize("simultaneous", [False, True])
def test_a_p_value_is_the_level_at_which_the_interval_touches_zero(simultaneous):
    request = {
        "mechanism": randomized(2, list("abc")),
        "population": events({"a": (300, 1000), "b": (220, 600), "c": (90, 400)}),
        "simultaneous": simultaneous,
    }
    for index, gap in enumerate(ask("audit", **request)["gaps"]):
        touching = ask("audit", **request, confidence=1 - gap["p_value"])["gaps"][index]
        end = "low" if gap["estimate"] > 0 else "high"
        assert (touching[end], touching[f"ratio_{end}"]) == pytest.approx((0, 1), abs=1e-8)


def test_the_verdict_is_over_every_pair_whatever_the_reference():
    table = {"low": (41_000, 100_000), "middle": (50_000, 100_000), "high": (60_000, 100_000)}
    answer = plain_audit(table, reference="middle", min_ratio=0.8)
    assert [gap["verdict"] for gap in answer["gaps"]] == ["pass", "pass"]
    assert (answer["verdict"], answer["worst_pair"]) == ("fail", ["low", "high"])
    assert plain_audit(table, max_gap=0.2)["verdict"] == "pass"
    assert plain_audit(table, max_gap=0.19)["verdict"] == "inconclusive"
    assert plain_audit(table, max_gap=0.05, compare_to="overall")["worst_pair"] == ["high", "overall"]
    assert plain_audit(table)["verdict"] is None


def test_the_verdict_uses_the_sensitivity_range():
    table = {"a": (30_000, 100_000), "b": (27_300, 100_000), None: (15_000, 50_000)}
    assert "missing_at_random" in warning_codes(answer := plain_audit(table, max_gap=0.02))
    widened = plain_audit(table, max_gap=0.02, max_response_ratio=8 / 7)
    assert (answer["verdict"], widened["verdict"]) == ("fail", "inconclusive")
    assert widened["gaps"][0]["sensitivity_low"] < answer["gaps"][0]["low"] == widened["gaps"][0]["low"]


def test_equalized_odds_is_both_rates():
    def run(metric):
        return ask("audit", mechanism=NONE, population=confusion(metric=metric))

    both, first, second = map(run, ("equalized_odds", "equal_opportunity", "false_positive_rate"))
    assert both["gaps"] == first["gaps"] + second["gaps"]
    assert both["equality_test"]["statistic"] == pytest.approx(
        first["equality_test"]["statistic"] + second["equality_test"]["statistic"]
    )
    assert both["equality_test"]["degrees_of_freedom"] == 2


def test_everyones_rate_counts_those_with_no_report():
    answer = plain_audit({"a": (100, 1000), "b": (300, 1000), None: (1600, 2000)}, compare_to="overall")
    assert [gap["estimate"] for gap in answer["gaps"]] == pytest.approx([0.1 - 0.5, 0.3 - 0.5])


def test_a_real_valued_gap_has_welchs_standard_error(rng):
    samples = {"a": rng.normal(-2, 1, 4000), "b": rng.normal(-1.5, 3, 3000)}
    rows = [{"name": name, "count": len(x), "sum_g": x.sum(), "sum_gg": (x * x).sum()} for name, x in samples.items()]
    answer = ask(
        "audit", mechanism=NONE, population={"type": "moments", "keyed_by": "true_group", "groups": rows}, min_ratio=0.8
    )
    welch = scipy.stats.ttest_ind(samples["b"], samples["a"], equal_var=False).confidence_interval()
    assert (answer["gaps"][0]["low"], answer["gaps"][0]["high"]) == pytest.approx(welch, abs=2e-4)
    assert (answer["gaps"][0]["ratio"], answer["verdict"], warning_codes(answer)) == (
        None,
        "inconclusive",
        {"undefined_ratio"},
    )


def test_set_valued_reports_go_from_privatize_to_the_audit(rng):
    groups = rng.choice(names(3), 60_000, p=[0.5, 0.3, 0.2])
    hits = rng.random(60_000) < np.where(groups == "g2", 0.6, 0.3)
    table = pd.Series(hits).groupby(privatize(groups, UnaryEncoding(2, 3), names(3), seed=0)).agg(["sum", "size"])
    population = events({pattern: tuple(row) for pattern, row in table.iterrows()}, key="pattern")
    gap = ask("audit", mechanism={"type": "unary_encoding", "epsilon": 2, "groups": names(3)}, population=population)[
        "gaps"
    ][1]
    assert gap["naive"] < gap["low"] < 0.3 < gap["high"]


def test_a_group_with_no_positive_labels_has_no_rate_and_the_others_do():
    groups = [*COMPAS, {"name": "none positive", "tp": 0, "fn": 0, "fp": 40, "tn": 60}]
    answer = ask("audit", mechanism=NONE, population=confusion(groups, "true_positive_rate"), max_gap=0.9)
    known, unknown = answer["gaps"]
    assert known["estimate"] == pytest.approx(505 / 966 - 1369 / 1901)
    assert [unknown[field] for field in ("estimate", "low", "high", "p_value", "ratio_low", "ratio_high")] == [
        None,
        -1,
        1,
        None,
        0,
        None,
    ]
    assert answer["verdict"] == "inconclusive"
    assert "undetermined_rate" in warning_codes(answer)


def test_an_empty_intersection_is_not_significant():
    attributes = [
        {"name": name, "mechanism": {"type": "none", "groups": list(values)}}
        for name, values in (("race", "xy"), ("sex", "fm"))
    ]
    population = events(dict.fromkeys([("x", "f"), ("x", "m"), ("y", "f")], (300, 1000)), key="values")
    answer = ask("audit", mechanism={"type": "product", "attributes": attributes}, population=population)
    assert (answer["gaps"][-1]["group"], answer["gaps"][-1]["estimate"]) == ("y × m", None)
    assert answer["equality_test"] == pytest.approx({"statistic": 0, "degrees_of_freedom": 2, "p_value": 1})
    assert "absent_report" in warning_codes(answer)


def test_a_share_lost_in_the_noise():
    answer = ask("audit", mechanism=randomized(1, ["a", "b"]), population=events({"a": (220, 731), "b": (80, 269)}))
    assert (answer["rates"][1]["estimate"], answer["rates"][1]["low"], answer["rates"][1]["high"]) == (None, 0, 1)
    assert answer["rates"][0]["estimate"] == pytest.approx(0.3, abs=0.01)


def test_nobody_selected_has_no_ratio_and_no_pass():
    answer = plain_audit({"a": (0, 500), "b": (0, 400)}, min_ratio=0.8)
    assert (answer["gaps"][0]["estimate"], answer["gaps"][0]["ratio"], answer["verdict"]) == (0, None, "inconclusive")
    assert "constant_outcome" in warning_codes(answer)


def test_a_rate_outside_the_unit_interval_is_clipped_with_a_warning():
    answer = ask("audit", mechanism=randomized(1, ["a", "b"]), population=events({"a": (200, 1000), "b": (70, 1000)}))
    assert answer["rates"][1]["estimate"] == 0 < answer["rates"][1]["high"]
    assert "clipped" in warning_codes(answer)


def test_data_that_the_mechanism_cannot_have_given_are_flagged():
    answer = ask(
        "audit",
        mechanism=randomized(1, ["a", "b"]),
        population=events({"a": (5000, 10_000), "b": (100, 10_000)}),
        max_gap=0.1,
    )
    assert answer["rates"][1]["estimate"] == 0
    assert "mechanism_mismatch" in warning_codes(answer)


def test_epsilon_800_is_no_noise():
    table = {"a": (0, 90), "b": (20, 70)}
    assert (
        ask("audit", mechanism=randomized(800, ["a", "b"]), population=events(table))["gaps"]
        == plain_audit(table)["gaps"]
    )


def test_twenty_equal_groups_do_not_fail(rng):
    def verdict():
        return plain_audit({name: (rng.binomial(200, 0.3), 200) for name in names(20)}, max_gap=0)["verdict"]

    assert sum(verdict() == "fail" for _ in range(100)) <= 6


def test_fewer_than_five_expected_events_warn():
    assert "small_sample" in warning_codes(plain_audit({"a": (100, 1000), "b": (4, 40)}))
    assert not plain_audit({"a": (100, 1000), "b": (6, 60)})["warnings"]


def test_response_rates_that_the_data_refute_warn():
    table = {"a": (300, 1000), "b": (300, 1000), None: (150, 500)}
    assert "response_rates_mismatch" not in warning_codes(plain_audit(table, response_rates={"a": 0.8, "b": 0.8}))
    assert "response_rates_mismatch" in warning_codes(plain_audit(table, response_rates={"a": 0.5, "b": 0.5}))


@pytest.mark.slow
def test_compas_resampled_and_randomized_is_covered_and_the_naive_interval_is_not(rng):
    people = pd.read_csv(public_data("compas.csv"))
    races, seeds = sorted(people.race.unique()), 400
    cells = 2 * (1 - people.two_year_recid.to_numpy()) + (people.decile_score.to_numpy() < 5)
    truth, covered = 805 / 1795 - 349 / 1488, np.zeros(2)
    for seed in range(seeds):
        rows = rng.integers(len(people), size=len(people))
        reports = privatize(people.race.to_numpy()[rows], RandomizedResponse(2, 6), races, reports=range(6), seed=seed)
        counts = np.bincount(4 * np.array(reports) + cells[rows], minlength=24).reshape(6, 4).tolist()
        groups = [
            dict(zip(("name", "tp", "fn", "fp", "tn"), (race, *row), strict=True))
            for race, row in zip(races, counts, strict=True)
        ]
        for index, mechanism in enumerate((randomized(2, races), NONE)):
            gap = ask(
                "audit",
                mechanism=mechanism,
                population=confusion(groups, keyed_by="reported_group"),
                reference="Caucasian",
            )["gaps"][0]
            covered[index] += gap["low"] <= truth <= gap["high"]
    print(f"Coverage: corrected {covered[0] / seeds:.1%}, naive {covered[1] / seeds:.1%}")
    assert covered[0] / seeds == pytest.approx(0.95, abs=3 * math.sqrt(0.05 * 0.95 / seeds))
    assert covered[1] / seeds < 0.7
