"""What a pass rests on, how much it withstands, and what it hides."""

import numpy as np
import pytest

from benchmarks import departure_studies as studies
from benchmarks.proxy_studies import synthetic
from tests.support import NONE, ask, events, randomized, rates, refusal, warning_codes

MANY_UNKNOWN = events({"m": (10500, 26250), "f": (3600, 9900), None: (4400, 13850)})
THREE = events({"a": (40000, 100_000), "b": (3700, 10000), "c": (1150, 3000), None: (3000, 9000)})


def audit(population, mechanism=NONE, **fields):
    return ask("audit", mechanism=mechanism, population=population, **fields)


def tipping(answer):
    return {one["code"]: one["tipping_point"] for one in answer["assumptions"]}


def keyed(key, parts, keyed_by="true_group"):
    rows = [row | {key: part} for part, table in parts.items() for row in events(table)["groups"]]
    return {"type": "moments", "keyed_by": keyed_by, "groups": rows}


def test_a_pass_names_its_weakest_point():
    answer = audit(MANY_UNKNOWN, min_ratio=0.8)
    assert 1.08 < tipping(answer)["nonresponse"] < 1.09
    assert "28% of groups are unknown; the pass holds unless" in answer["summary"]
    assert "by 8.2% or more" in answer["summary"]
    assert "fragile_pass" in warning_codes(answer)


def test_only_what_the_answer_rests_on_is_listed():
    table, always = {"a": (500, 1000), "b": (500, 1000)}, {"independent_rows": None, "fixed_model": None}
    assert tipping(audit(events(table, "true_group"), max_gap=0.1)) == always
    assert tipping(audit(MANY_UNKNOWN, min_ratio=0.95)) == {"nonresponse": None, "misreporting": None, **always}
    request = {"mechanism": randomized(2, ["a", "b"]), "population": events(table), "max_gap": 0.1}
    assert [*tipping(noisy := ask("audit", **request))] == ["misreporting", "blind_model", *always]
    assert "did not read the randomized group" in noisy["summary"]
    assert "its true gaps can be far larger" in ask("report", audit=request)


@pytest.mark.parametrize(("code", "option"), [("nonresponse", "max_response_ratio"), ("misreporting", "max_misreport")])
@pytest.mark.parametrize(
    ("route", "fields"),
    [
        ("audit", {"min_ratio": 0.8}),
        ("audit", {"max_gap": 0.05, "compare_to": "overall"}),
        ("audit", {"min_ratio": 0.88, "mechanism": randomized(5, ["a", "b", "c"]), "combine": {"d": ["b", "c"]}}),
        ("audit", {"max_gap": 0.06, "max_response_ratio": 1.01, "max_misreport": 0.001}),
        ("audit", {"min_ratio": 0.8, "segments": "each"}),
        ("monitor", {"min_ratio": 0.8}),
    ],
)
def test_a_pass_holds_just_below_its_tipping_point_and_is_lost_just_above(route, fields, code, option):
    key = "period" if route == "monitor" else "segment" if "segments" in fields else None
    rows = (
        [row | {key: part} for part in ("2026-01-01", "2026-01-02") for row in THREE["groups"]]
        if key
        else THREE["groups"]
    )
    request, none = {"mechanism": NONE, "population": THREE | {"groups": rows}} | fields, code == "nonresponse"
    departure = tipping(ask(route, **request))[code] - none
    verdicts = [ask(route, **request | {option: none + departure * factor})["verdict"] for factor in (0.99, 1.01)]
    assert verdicts == ["pass", "inconclusive"]


def test_a_pass_that_no_departure_overturns_has_the_largest_values():
    answer = audit(events({"a": (5000, 10000), "b": (5000, 10000), None: (1, 2)}), max_gap=0.1)
    assert (tipping(answer)["nonresponse"], tipping(answer)["misreporting"]) == (100, 0.5)
    assert "fragile_pass" not in warning_codes(answer)


@pytest.mark.parametrize("gamma", [0, 0.1])
def test_misreporting_is_the_same_as_auditing_with_the_mixed_channel(gamma):
    share, population = 0.04, events({"a": (400_000, 800_000), "b": (80_000, 200_000)})
    stated = {"type": "randomized_response", "gamma": gamma, "groups": ["a", "b"]} if gamma else NONE
    mixed = {"type": "randomized_response", "gamma": (1 - share) * gamma + share / 2, "groups": ["a", "b"]}
    (widened,), (plain,) = audit(population, stated, max_misreport=share)["gaps"], audit(population, stated)["gaps"]
    assert widened["sensitivity_low"] == pytest.approx(audit(population, mixed)["gaps"][0]["low"], abs=1e-7)
    assert (widened["sensitivity_high"], widened["low"]) == pytest.approx((plain["high"], plain["low"]))


def test_a_share_that_the_data_rule_out_is_not_tried():
    """With 100 of 100,000 in the smallest of three groups, at most about 0.4% can have picked at random."""
    population = events({"a": (40000, 80000), "b": (9000, 19900), "tiny": (50, 100)})
    answer = audit(population, min_ratio=0.8, exclude=["tiny"], max_misreport=0.5)
    assert answer["verdict"] == "pass"


@pytest.mark.parametrize(
    ("draw", "code", "departure"),
    [
        (studies.nonresponse, "nonresponse", 8 / 7),
        (lambda rng: studies.misreporting(rng, 0.03, 2), "misreporting", 0.03),
    ],
)
def test_an_unfair_model_seldom_passes_with_a_tipping_point_above_the_true_departure(rng, draw, code, departure):
    answers = [one["result"] for one in ask("audit_batch", scenarios=[draw(rng) for _ in range(500)])["results"]]
    assert np.mean([studies.is_false_pass(one) for one in answers]) > 0.15
    assert np.mean([studies.is_false_pass(one, code, departure) for one in answers]) <= 0.035


def test_noisy_counts_take_the_response_ratio():
    def lowest(deviation):
        rows = [{"name": name, "events": 3000, "others": 7000} for name in "ab"] + [{"events": -5, "others": 40}]
        population = {"type": "noisy_counts", "noise_deviation": deviation, "groups": rows}
        return audit(population, max_response_ratio=2)["gaps"][0]["sensitivity_low"]

    assert -0.03 < lowest(30) < lowest(10) < -1.96 * (2 * 0.21 / 10000) ** 0.5


def test_a_proxys_default_spans_both_assumptions(rng):
    people = synthetic(0.6, shares=(0.75, 0.25), rates=(0.7, 0.62))
    answering = 0.3 + 0.1 * np.array([0, 1, 0])[:, None, None] * people.proxies[:, 1:]
    request = studies.proxied(rng, people, 1_000_000, answering, max_gap=0.0799)
    default, *both = (ask("audit", **request, answering=one) for one in (None, "at_random", "by_group_and_outcome"))
    gaps = [answer["gaps"][0] for answer in both]
    assert default["gaps"][0]["low"] == min(gap["low"] for gap in gaps)
    assert default["gaps"][0]["high"] == max(gap["high"] for gap in gaps)
    assert (both[1]["verdict"], default["verdict"]) == ("pass", "inconclusive")
    assert all("answering_contradicted" in warning_codes(answer) for answer in (default, *both))
    assert "proxy_response" in tipping(default)


def test_groups_are_merged_before_the_proxy_is_fitted(rng):
    """The proxy can't tell the last two groups apart at all."""
    three = synthetic(0.8)
    proxies, chances = (
        np.concatenate([one[..., :2], *[one[..., 2:] / 2] * 2], -1) for one in (three.proxies, three.chances)
    )
    people = type(three)([*three.groups, "g3"], proxies, chances)
    answer = ask("audit", **studies.proxied(rng, people, 50_000, 0.3, combine={"rest": ["g2", "g3"]}))
    assert [gap["estimate"] for gap in answer["gaps"]] == pytest.approx([-0.1, 0.05], abs=0.025)


@pytest.mark.parametrize(("answered", "warned"), [(1000, False), (600, True)])
def test_a_drawn_sample_that_mostly_did_not_answer_is_doubted(answered, warned):
    table = {"a": (answered // 4, answered // 2), "b": (answered // 4, answered // 2), None: (4000, 10000 - answered)}
    population = events(table)
    population["groups"] = [row | {"ask_chance": 0.1} for row in population["groups"]]
    assert ("low_response" in warning_codes(audit(population, answering="at_random"))) == warned


def test_heavy_tails_withhold_a_pass_and_normal_values_do_not(rng):
    def audited(values, keep=lambda field: True):
        rows = [
            {"name": name, "count": len(values)}
            | {f"sum_{'g' * power}": (values**power).sum() for power in range(1, 5)}
            for name in "ab"
        ]
        rows = [{field: row[field] for field in row if keep(field)} for row in rows]
        answer = audit({"type": "moments", "keyed_by": "true_group", "groups": rows}, max_gap=0.5)
        return answer["verdict"], "heavy_tails" in warning_codes(answer)

    normal = rng.normal(5, 1, 3000)
    assert audited(normal) == ("pass", False)
    assert audited(np.append(normal, -40)) == ("inconclusive", True)
    assert audited(normal, lambda field: "ggg" not in field) == ("pass", True)


@pytest.mark.parametrize(
    ("powers", "code"), [({"sum_gggg": 99}, "conflicting_fields"), ({"sum_ggg": 9, "sum_gggg": 1}, "impossible_sums")]
)
def test_fourth_powers_that_are_incomplete_or_impossible_are_refused(powers, code):
    rows = [{"name": name, "count": 10, "sum_g": 5, "sum_gg": 20, **powers} for name in "ab"]
    assert (
        refusal("audit", mechanism=NONE, population={"type": "moments", "keyed_by": "true_group", "groups": rows})[
            "code"
        ]
        == code
    )


def test_an_adjusted_pass_says_that_its_segments_fail():
    parts = {"North": {"w": (3200, 4000), "b": (1200, 2000)}, "South": {"w": (2000, 4000), "b": (1400, 2000)}}
    answer = audit(keyed("segment", parts), segments="adjust", max_gap=0.05)
    assert (answer["verdict"], answer["compared_share"]) == ("pass", 1)
    assert "segment_fails" in warning_codes(answer)
    assert "'North', 'South' fails when judged alone" in answer["summary"]


@pytest.mark.parametrize(("hits", "warned"), [((600, 1400), True), ((1000, 1000), False)])
def test_a_merged_pass_says_that_a_member_fails(hits, warned):
    population = events({"a": (5000, 10000), "b": (hits[0], 2000), "c": (hits[1], 2000)}, "true_group")
    answer = audit(population, combine={"rest": ["b", "c"]}, max_gap=0.05)
    assert (answer["verdict"], "member_fails" in warning_codes(answer)) == ("pass", warned)


def test_an_adjusted_salary_gap_is_as_narrow_as_a_regressions(rng):
    sizes = {("analyst", "f"): 60, ("analyst", "m"): 40, ("lead", "f"): 30, ("lead", "m"): 60}
    sizes |= {("nurse", "f"): 700, ("driver", "m"): 600}
    pay = {"analyst": 60e3, "lead": 120e3, "nurse": 50e3, "driver": 45e3}
    salaries = {cell: rng.normal(pay[cell[0]], 5000, size) for cell, size in sizes.items()}
    rows = [
        studies.sums(one, np.ones(len(one))) | {"segment": job, "name": sex} for (job, sex), one in salaries.items()
    ]
    population = {"type": "moments", "keyed_by": "true_group", "nonnegative": True, "groups": rows}
    answer = audit(population, segments="adjust", reference="m", min_ratio=0.95)

    design = np.array(
        [[sex == "f", *(job == one for one in pay)] for (job, sex), size in sizes.items() for _ in range(size)], float
    )
    values, inverse = np.concatenate([*salaries.values()]), np.linalg.pinv(design)
    error = np.linalg.norm(inverse[0] * (values - design @ inverse @ values))
    (gap,) = answer["adjusted_gaps"]
    assert gap["estimate"] == pytest.approx(inverse[0] @ values)
    assert gap["high"] - gap["low"] == pytest.approx(2 * 1.96 * error, rel=0.05)
    assert answer["compared_share"] == pytest.approx(190 / 1490)
    assert "little_overlap" in warning_codes(answer)


def test_one_ratio_has_one_interval_at_each_level_and_the_sentence_agrees(rng):
    sizes = np.array([5000, 1500, 1800, 900, 120, 60])
    tables = [
        zip("abcdef", zip(rng.binomial(sizes, rng.uniform(0.3, 0.45, 6)), sizes, strict=True), strict=True)
        for _ in range(120)
    ]
    scenarios = [
        {"mechanism": NONE, "population": events(dict(table)), "compare_to": "highest", "min_ratio": 0.8}
        for table in tables
    ]
    answers, same_level = [one["result"] for one in ask("audit_batch", scenarios=scenarios)["results"]], 0
    for answer in answers:
        deciding = answer["deciding"]
        (row,) = (gap for gap in answer["gaps"] if gap["group"] == deciding["groups"][0])
        if deciding["confidence"] == 0.95 and deciding["ratio"] == pytest.approx(row["ratio"]):
            assert (deciding["ratio_low"], deciding["ratio_high"]) == (row["ratio_low"], row["ratio_high"])
            same_level += 1
        if answer["verdict"] == "inconclusive" and not deciding["ratio_low"] < 0.8 < deciding["ratio_high"]:
            assert "That interval is" in answer["summary"]
    assert same_level > 20


def test_only_reference_judges_no_other_pair():
    population = events({"a": (50000, 100_000), "b": (46000, 100_000), "c": (54000, 100_000)})
    assert audit(population, max_gap=0.05, reference="a")["verdict"] == "fail"
    assert audit(population, max_gap=0.05, reference="a", only_reference=True)["verdict"] == "pass"
    for fields in ({"compare_to": "highest"}, {"reference": "a", "exclude": ["a"]}):
        assert (
            refusal("audit", mechanism=NONE, population=population, only_reference=True, **fields)["pointer"]
            == "/only_reference"
        )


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


def test_a_calibrated_score_shows_no_gap_though_the_groups_scores_differ(rng):
    request = studies.calibrated_score(rng, 2_000_000)
    bands = ask("scores", **request)["calibration"][:4]
    assert all(abs(band["gaps"][0]["estimate"]) < 3.5 * band["gaps"][0]["standard_error"] for band in bands)
    assert all(abs(band["rates"][0]["estimate"] - band["rates"][1]["estimate"]) > 0.02 for band in bands)


PLAN = {"mechanism": NONE, "population": rates((0.8, 0.2), 0.4), "objective": "verdict", "min_ratio": 0.8}


@pytest.mark.parametrize(
    ("options", "answering", "true_ratio"),
    [
        ({"max_misreport": 0.1}, 1, 0.92),
        ({"max_response_ratio": 1.08}, 0.7, 1),
        ({"max_response_ratio": 3}, 0.98, 1),
        ({"max_response_ratio": 1.05, "max_misreport": 0.02}, 0.7, 0.65),
    ],
)
def test_a_study_is_sized_for_the_audit_that_will_be_run(rng, options, answering, true_ratio):
    plan = PLAN | {"response_rates": dict.fromkeys(studies.GROUPS, answering), "true_ratio": true_ratio}
    planned = ask("plan_sample_size", **plan, **options)
    assert planned["sample_size"] > 1.3 * ask("plan_sample_size", **plan)["sample_size"]
    truth = planned["sample_size"], (0.8, 0.2), (0.4, 0.4 * true_ratio)
    scenarios = [studies.rates(rng, *truth, answering=answering) | options for _ in range(600)]
    verdicts = [one["result"]["verdict"] for one in ask("audit_batch", scenarios=scenarios)["results"]]
    assert 0.75 < verdicts.count(planned["target"]) / 600 < 0.88


def test_a_plan_says_when_no_sample_can_withstand_the_options():
    assert refusal("plan_sample_size", **PLAN, max_response_ratio=1.5)["code"] == "verdict_out_of_reach"


def test_a_plan_for_one_attribute_is_the_plan_for_its_merged_groups():
    rows = [{"values": [g, x], "share": share / 2} for g, share in (("g0", 0.8), ("g1", 0.2)) for x in "xy"]
    merged = ask("plan_sample_size", **PLAN | {"population": rates(rate=0.4) | {"groups": rows}}, attributes=[0])
    plain = ask("plan_sample_size", **PLAN)
    assert (merged["sample_size"], merged["limiting_group"]) == (plain["sample_size"], "g1")


def test_periods_that_never_hold_both_groups_settle_nothing():
    parts = {day: {"ab"[day % 2]: (500, 1000)} for day in range(6)}
    answer = ask("monitor", mechanism=NONE, population=keyed("period", parts), max_gap=0.1)
    assert (answer["verdict"], answer["periods"][-1]["gaps"][0]["estimate"]) == ("inconclusive", None)
    assert any("use longer periods" in warning["message"] for warning in answer["warnings"])
