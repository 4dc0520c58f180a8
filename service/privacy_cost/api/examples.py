"""A working request for each route, published in the OpenAPI document."""

from ..operations.problems import Json

_PRIVATE = {"type": "randomized_response", "epsilon": 1.0}
_FAMILY = {"type": "randomized_response"}
_TWO_GROUPS = {
    "type": "rates",
    "rate": 0.31,
    "groups": [{"name": "majority", "share": 0.8}, {"name": "minority", "share": 0.2}],
}
_SIX_GROUPS = {
    "type": "rates",
    "rate": 0.31,
    "groups": [
        {"name": name, "share": share}
        for name, share in zip("ABCDEF", (0.58, 0.19, 0.12, 0.06, 0.04, 0.01), strict=True)
    ],
}
_SCENARIO = {"mechanism": _PRIVATE, "population": _TWO_GROUPS}

_ANSWERING = {"response_rates": {"majority": 0.9, "minority": 0.7}}


def _statistics(**groups: tuple[float, float]) -> Json:
    rows = [{"name": name, "share": share, "variance": variance} for name, (share, variance) in groups.items()]
    return {"type": "statistics", "groups": rows}


COST_EXAMPLES: dict[str, tuple[str, Json]] = {
    "statistics": (
        "Each group's share and variance",
        {"mechanism": _PRIVATE, "population": _statistics(majority=(0.8, 0.21), minority=(0.2, 0.24))},
    ),
    "raw_moments": (
        "A warehouse's sums of a loss, with noise and nonresponse",
        {
            "mechanism": _PRIVATE,
            "population": {
                "type": "moments",
                "keyed_by": "true_group",
                "groups": [
                    {"name": "majority", "count": 80_000, "sum_g": 40_000, "sum_gg": 52_000},
                    {"name": "minority", "count": 20_000, "sum_g": 10_000, "sum_gg": 15_000},
                ],
            },
            **_ANSWERING,
        },
    ),
    "three_groups": (
        "Three groups, for the covariances of their gaps",
        {"mechanism": _PRIVATE, "population": _statistics(a=(0.6, 0.21), b=(0.3, 0.21), c=(0.1, 0.24))},
    ),
    "missing_data": (
        "No noise, but some people do not answer",
        {"mechanism": {"type": "none"}, "population": _TWO_GROUPS, **_ANSWERING},
    ),
    "rates": ("A 0/1 metric, from its rate and the groups' shares", {**_SCENARIO, **_ANSWERING}),
}
"""Each with its title."""

EXAMPLES: dict[str, Json] = {
    "cost": COST_EXAMPLES["rates"][1],
    "cost_batch": {"scenarios": [_SCENARIO, {**_SCENARIO, "mechanism": {**_PRIVATE, "epsilon": 2.0}}]},
    "curve": {"family": _FAMILY, "population": _TWO_GROUPS, "epsilons": [0.5, 1.0, 2.0, 4.0]},
    # The expected counts of 100,000 people, 80% and 20%, selected at 0.40 and 0.30.
    "audit": {
        "mechanism": {**_PRIVATE, "groups": ["majority", "minority"]},
        "population": {
            "type": "moments",
            "keyed_by": "reported_group",
            "groups": [
                {"name": "majority", "count": 63864, "sum_g": 25008, "sum_gg": 25008},
                {"name": "minority", "count": 36136, "sum_g": 12992, "sum_gg": 12992},
            ],
        },
        "max_gap": 0.05,
    },
    "plan_sample_size": {**_SCENARIO, "gap": 0.02},
    "plan_epsilon": {"family": _FAMILY, "population": _TWO_GROUPS, "gap": 0.02, "sample_size": 100_000},
    "plan_detectable_gap": {**_SCENARIO, "sample_size": 100_000},
    "plan_power": {**_SCENARIO, "gap": 0.02, "sample_size": 26_400},
    "plan_whom_to_ask": {**_SCENARIO, "sample_size": 100_000, "budget": 2000},
    "plan_training": {**_SCENARIO, "max_gap": 0.05, "sample_size": 50_000},
    "compare_mechanisms": {"population": _SIX_GROUPS, "epsilon": 0.5},
    "design_mechanism": {"population": _SIX_GROUPS, "epsilon": 0.5},
    "risk_parity": {"share_0": 0.3, "sample_size": 300, "gammas": [0.1, 0.2], "replicates": 200},
    "long_tail": {
        "minority_mass": 0.2,
        "majority_subpopulations": 50,
        "minority_subpopulations": 1000,
        "sample_size": 10_000,
        "epsilons": [0.01, 0.1, 1.0, 10.0],
        "max_error": 0.1,
    },
}
EXAMPLES["audit_batch"] = {"scenarios": [EXAMPLES["audit"], {**EXAMPLES["audit"], "max_gap": 0.15}]}
EXAMPLES["report"] = {
    "audit": EXAMPLES["audit"],
    "title": "Loan approvals",
    "date": "2026-06-30",
    "data_source": "Made-up counts",
}
EXAMPLES["monitor"] = {
    "mechanism": {**_PRIVATE, "epsilon": 3.0, "groups": ["majority", "minority"]},
    "population": {
        "type": "moments",
        "keyed_by": "reported_group",
        "groups": [
            {"name": name, "period": f"2026-06-0{day}", "count": count, "sum_g": events, "sum_gg": events}
            for day, minority in enumerate((690, 670, 480), 1)
            for name, count, events in (("majority", 7700, 2310), ("minority", 2300, minority))
        ],
    },
    "max_gap": 0.02,
}
EXAMPLES["scores"] = {
    "mechanism": EXAMPLES["monitor"]["mechanism"],
    "population": {
        "type": "score_counts",
        "keyed_by": "reported_group",
        "groups": [
            {"name": name, "score": score, "positives": positives, "negatives": negatives}
            for name, counts in (
                ("majority", ((200, 1800), (900, 1100), (1600, 400))),
                ("minority", ((150, 750), (300, 400), (280, 120))),
            )
            for score, (positives, negatives) in enumerate(counts, 1)
        ],
    },
}
EXAMPLES["models"] = {
    "mechanism": EXAMPLES["monitor"]["mechanism"],
    "population": {
        "type": "model_counts",
        "keyed_by": "reported_group",
        "metric": "selection_rate",
        "models": ["old", "new"],
        "baseline": "old",
        "groups": [
            {"name": "majority", "count": 38500, "predicted": [15400, 13900], "predicted_by_both": [15400, 13500]},
            {"name": "minority", "count": 11500, "predicted": [3200, 3950], "predicted_by_both": [3200, 3100]},
        ],
    },
    "max_gap": 0.05,
    "max_widening": 0.01,
}
EXAMPLES["read"] = {
    "text": "NAME,TP,FP,FN,TN\nmajority,18756,6252,7771,31085\nminority,9744,3248,4629,18515\n",
    "keyed_by": "reported_group",
    "metric": "equalized_odds",
}
