"""What is assumed of who answers beside a proxy."""

import numpy as np
import pytest

from benchmarks import departure_studies as studies
from benchmarks.proxy_studies import synthetic
from tests.operations.passing import audit, tipping
from tests.support import ask, events, warning_codes


def test_a_proxys_default_spans_both_assumptions(rng):
    people = synthetic(0.6, shares=(0.75, 0.25), rates=(0.7, 0.62))
    answering = 0.3 + 0.1 * np.array([0, 1, 0])[:, None, None] * people.proxies[:, 1:]
    request = studies.proxied(rng, people, 1_000_000, answering, max_gap=0.0799)
    default, *both = (ask("audit", **request, answering=one) for one in (None, "at_random", "by_group_and_outcome"))
    gaps = [answer["gaps"][0] for answer in both]
    assert default["gaps"][0]["low"] == min(gap["low"] for gap in gaps)
    assert default["gaps"][0]["high"] == max(gap["high"] for gap in gaps)
    assert [one["code"] for one in both[1]["withheld"]] == ["answering_contradicted"]
    assert (both[1]["verdict"], default["verdict"], default["withheld"]) == ("inconclusive", "inconclusive", [])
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
