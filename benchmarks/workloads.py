"""The requests that the benchmarks send."""

import numpy as np

CENSUS_SHARES = (0.58, 0.19, 0.12, 0.06, 0.04, 0.01)


def population(shares):
    groups = [{"name": f"g{index}", "share": float(share), "variance": 0.21} for index, share in enumerate(shares)]
    return {"type": "statistics", "groups": groups}


def uneven_shares(groups, seed=0):
    shares = np.random.default_rng(seed).uniform(0.1, 1, groups) ** 2
    return shares / shares.sum()


def scenario(shares=(0.8, 0.2), epsilon=1.0):
    return {"mechanism": {"type": "randomized_response", "epsilon": epsilon}, "population": population(shares)}


def batch(count):
    draws = np.random.default_rng(0).uniform(0.05, 0.95, (count, 2)).round(4).tolist()
    return {"scenarios": [scenario((share, round(1 - share, 4)), 4 * strength) for share, strength in draws]}


def curve(points, shares=(0.8, 0.2), family="randomized_response"):
    epsilons = np.geomspace(0.05, 10, points).tolist()
    return {"family": {"type": family}, "population": population(shares), "epsilons": epsilons}


def counted(shares=(0.8, 0.2), rows=10_000, **keys):
    """A 0/1 metric's rows."""
    counts = zip(
        np.multiply(shares, rows).astype(int).tolist(), np.linspace(0.3, 0.32, len(shares)).tolist(), strict=True
    )
    return [
        {"name": f"g{at}", "count": count, "sum_g": int(count * rate), "sum_gg": int(count * rate), **keys}
        for at, (count, rate) in enumerate(counts)
    ]


def audit(rows, **fields):
    groups = list(dict.fromkeys(row["name"] for row in rows))
    return {
        "mechanism": {"type": "randomized_response", "epsilon": 5.0, "groups": groups},
        "population": {"type": "moments", "keyed_by": "reported_group", "groups": rows},
        "max_gap": 0.05,
        **fields,
    }


def monitor(periods, shares=CENSUS_SHARES):
    return audit([row for period in range(periods) for row in counted(shares, period=period)], horizon=periods)


def counted_batch(count):
    def rows(at):
        return [
            {"name": "a", "tp": 1369 + at, "fp": 805, "fn": 532, "tn": 990},
            {"name": "b", "tp": 505, "fp": 349 + at, "fn": 461, "tn": 1139},
        ]

    people = {"type": "confusion_counts", "keyed_by": "true_group", "metric": "false_positive_rate"}
    return {
        "scenarios": [
            one | {"population": people | {"groups": rows(at)}} for at, one in enumerate(batch(count)["scenarios"])
        ]
    }
