"""Well-formed requests with extreme numbers, which a fuzzer working from the schema seldom reaches."""

import numpy as np
import pytest

from tests.support import names, reply

ROUNDS = 100


def magnitude(rng, low, high):
    """Mostly ordinary, and sometimes anywhere in the allowed range of exponents."""
    return float(10 ** (rng.uniform(low, high) if rng.random() < 0.25 else rng.uniform(max(low, -1.5), min(high, 1))))


def mechanism_for(rng, groups):
    kind = str(rng.choice(["none", "randomized_response", "unary_encoding", "subset_selection", "transition_matrix"]))
    if kind == "transition_matrix":
        reports = groups + ["extra"] * int(rng.integers(2))
        matrix = rng.dirichlet(np.full(len(reports), 0.2), len(groups)) + np.eye(len(groups), len(reports))
        return {"type": kind, "groups": groups, "reports": reports, "matrix": (matrix / 2).tolist()}
    strength = {} if kind == "none" else {"epsilon": magnitude(rng, -12, 6)}
    return {"type": kind, "groups": groups, **strength, **({"subset_size": 1} if kind == "subset_selection" else {})}


def aggregated(rng, mechanism, keyed_by):
    keys = [{"name": name} for name in mechanism["groups"]]
    if keyed_by == "reported_group":
        if "subset_size" in mechanism or mechanism["type"] == "unary_encoding":
            keys = [{"pattern": "".join(map(str, row))} for row in np.eye(len(keys), dtype=int)]
        keys += [{}] * int(rng.integers(2))
    cells = [[int(100 * magnitude(rng, -4, 12)) for _ in range(4)] for _ in keys]
    if rng.random() < 0.5:
        rows = [
            key | dict(zip(("tp", "fp", "fn", "tn"), row, strict=True)) for key, row in zip(keys, cells, strict=True)
        ]
        return {
            "type": "confusion_counts",
            "keyed_by": keyed_by,
            "metric": str(rng.choice(["equalized_odds", "accuracy"])),
            "groups": rows,
        }
    h = np.array([1, 2, 1, 3]) * magnitude(rng, -8, 8)
    g = h * [1, 1, 0, 0] if rng.random() < 0.5 else rng.normal(size=4) * magnitude(rng, -20, 20)
    terms = {"sum_g": g, "sum_gg": g * g, "sum_h": h, "sum_hh": h * h, "sum_gh": g * h}
    rows = [
        key | {"count": sum(row)} | {field: float(term @ row) for field, term in terms.items()}
        for key, row in zip(keys, cells, strict=True)
    ]
    return {"type": "moments", "keyed_by": keyed_by, "groups": rows}


def described(rng, groups):
    shares = np.array([magnitude(rng, -12, 0) for _ in groups])
    rows = [
        {"name": name, "share": share, "mean_h": magnitude(rng, -8, 0)}
        for name, share in zip(groups, shares / shares.sum(), strict=True)
    ]
    if rng.random() < 0.5:
        return {"type": "rates", "rate": magnitude(rng, -12, -1e-9), "groups": rows}
    return {"type": "statistics", "groups": [row | {"variance": magnitude(rng, -20, 20)} for row in rows]}


def request_for(rng, route):
    groups = names(int(rng.integers(2, 6)))
    mechanism = mechanism_for(rng, groups)
    if route == "audit":
        tolerance = (
            {"max_gap": 0.1}
            if rng.random() < 0.5
            else {"min_ratio": 0.8, "max_response_ratio": [None, 1.5][rng.integers(2)]}
        )
        request = {"population": aggregated(rng, mechanism, "reported_group"), **tolerance}
    else:
        request = {
            "population": described(rng, groups) if rng.random() < 0.6 else aggregated(rng, mechanism, "true_group")
        }
        if rng.random() < 0.3:
            request["response_rates"] = {name: magnitude(rng, -9, 0) for name in groups}
    if route in ("compare_mechanisms", "design_mechanism"):
        return request | {"epsilon": magnitude(rng, -6, 6)}
    request["compare_to"] = str(rng.choice(["reference", "overall"]))
    if route in ("plan_sample_size", "plan_power", "plan_epsilon"):
        request["gap"] = magnitude(rng, -8, 0)
    if route in ("plan_power", "plan_epsilon", "plan_detectable_gap"):
        request["sample_size"] = int(1e4 * magnitude(rng, -4, 11)) + 1
    family = {"type": str(rng.choice(["randomized_response", "unary_encoding", "subset_selection"]))}
    return request | ({"family": family} if route in ("curve", "plan_epsilon") else {"mechanism": mechanism})


@pytest.mark.parametrize(
    "route",
    [
        "cost",
        "curve",
        "audit",
        "plan_sample_size",
        "plan_power",
        "plan_epsilon",
        "plan_detectable_gap",
        "compare_mechanisms",
        "design_mechanism",
    ],
)
def test_an_answer_fits_its_schema_and_makes_sense_or_is_refused(rng, route):
    answered = 0
    for _ in range(ROUNDS):
        request = request_for(rng, route)
        status, answer = reply(route, request)
        if status != 200:
            assert answer["code"] != "numeric_range", request
            continue
        answered += 1
        for row in answer.get("rates", []) + answer.get("gaps", []):
            if row.get("estimate") is not None:
                slack = 1e-9 * abs(row["estimate"])
                assert row["low"] - slack <= row["estimate"] <= row["high"] + slack, request
        if route == "cost" and request["compare_to"] == "reference":
            assert 0 <= answer["worst_case_are"] <= answer["are"] * (1 + 1e-6) <= 1 + 1e-6, request
        if route == "design_mechanism":
            assert answer["epsilon"] <= request["epsilon"], request
            assert answer["gain_over_randomized_response"] > 1 - 1e-5, request
    assert answered > ROUNDS / 4
