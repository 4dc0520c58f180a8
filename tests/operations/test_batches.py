"""A batch gives what a loop over its requests gives, refusals and wording included."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from privacy_cost.operations.routes import audit
from tests.compatibility.answers import changes
from tests.random_requests import random_form, random_request
from tests.support import NONE, ask, events, moments, randomized, reply


def assert_batch_is_loop(route, requests):
    items = ask(f"{route}_batch", scenarios=requests)["results"]
    for position, (request, item) in enumerate(zip(requests, items, strict=True)):
        status, alone = reply(route, request)
        if status == 200:
            assert changes(item["result"], alone, {"rel": 1e-8, "abs": 1e-11}) == {}, request
        else:
            prefixed = [one | {"pointer": f"/scenarios/{position}{one['pointer']}"} for one in alone["errors"]]
            assert item["error"]["errors"] == prefixed


@pytest.mark.parametrize("route", ["audit", "cost"])
@settings(max_examples=40)
@given(st.integers(0, 10**6))
@example(1079)  # A rate's lower limit is within rounding of 0.
@pytest.mark.slow
def test_random_requests_of_a_few_shapes(route, seed):
    rng = np.random.default_rng(seed)
    forms = [random_form(rng, route), random_form(rng, route)]
    forms.append(forms[0] | {"tolerance": "min_ratio"})
    assert_batch_is_loop(route, [random_request(rng, forms[at]) for at in rng.integers(3, size=9)])


def test_sums_that_need_different_methods_are_told_apart():
    def two_groups(events, squares, h=None):
        weights = {} if h is None else {"sum_h": h, "sum_hh": 2 * h, "sum_gh": squares}
        rows = [
            {"name": name, "count": 40, "sum_g": g, "sum_gg": squares, **weights}
            for name, g in zip("ab", events, strict=True)
        ]
        return {"mechanism": NONE, "population": moments(rows), "max_gap": 0.1}

    counts = {"mechanism": NONE, "population": events({"a": (1, 40), "b": (4, 30)}), "max_gap": 0.1}
    larger_second = counts | {"population": events({"a": (1, 40), "b": (4, 300)})}
    impossible, loss, weighted = two_groups((30, 30), 1), two_groups((3, 9), 7), two_groups((6, 6), 12, h=60)
    exact, noisy = (counts | {"mechanism": randomized(epsilon, ["a", "b"])} for epsilon in (1000, 3))
    assert_batch_is_loop("audit", [counts, loss, impossible, weighted, larger_second, exact, noisy, {}, counts])


def test_audits_of_one_shape_share_one_pass_through_the_pipeline(monkeypatch):
    passes, pipeline = [], audit.Pipeline
    monkeypatch.setattr(
        audit, "Pipeline", lambda tally, *rest: passes.append(len(tally.counts)) or pipeline(tally, *rest)
    )
    requests = [
        {
            "mechanism": randomized(1 + at / 10, ["a", "b"]),
            "population": events({"a": (300 + at, 1000), "b": (200, 800)}),
            **({"max_gap": at / 100} if at % 2 else {"min_ratio": 0.8}),
        }
        for at in range(20)
    ]
    ask("audit_batch", scenarios=requests)
    assert passes == [20]
