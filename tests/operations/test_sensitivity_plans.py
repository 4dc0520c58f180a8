"""Plans for an audit that has sensitivity options."""

import pytest

from benchmarks import departure_studies as studies
from tests.support import NONE, ask, rates, refusal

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
