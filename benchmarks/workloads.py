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


def reported_batch(count, kind):
    """Costs of data that came through randomized response, as `confusion_counts` or as `moments`."""

    def scenario_of(counted):
        rows = counted["population"]["groups"]
        people = counted["population"] | {"keyed_by": "reported_group"}
        if kind == "moments":
            sums = [(row["name"], row["fp"], row["fp"] + row["tn"]) for row in rows]
            groups = [{"name": name, "count": size, "sum_g": events, "sum_gg": events} for name, events, size in sums]
            people = {"type": "moments", "keyed_by": "reported_group", "groups": groups}
        mechanism = counted["mechanism"] | {"epsilon": 2 + counted["mechanism"]["epsilon"], "groups": ["a", "b"]}
        return {"mechanism": mechanism, "population": people}

    return {"scenarios": [*map(scenario_of, counted_batch(count)["scenarios"])]}


def mixed_audits(count):
    """Two to six groups, with and without noise and nonrespondents, and three kinds of data: 36 shapes. Each audit has
    its own counts, ε and tolerance."""
    rng = np.random.default_rng(0)

    def one():
        shares = [(0.8, 0.2), (0.6, 0.3, 0.1), CENSUS_SHARES][rng.choice(3, p=(0.5, 0.3, 0.2))]
        groups = [f"g{at}" for at in range(len(shares))]
        names, kind = [*groups, *[None] * rng.integers(2)], rng.choice(["rate", "confusion", "loss"])
        sizes = rng.poisson(rng.integers(5000, 50_000) * (0.8 * np.append(shares, 0.1) + 0.2 / len(shares))).tolist()
        rows = [{"name": name, **_random_sums(rng, kind, size)} for name, size in zip(names, sizes, strict=False)]
        facts = {"type": "moments", "nonnegative": True if kind == "loss" else None}
        facts = {"type": "confusion_counts", "metric": "false_positive_rate"} if kind == "confusion" else facts
        noisy = {"type": "randomized_response", "epsilon": rng.uniform(4, 6), "groups": groups}
        return {
            "mechanism": noisy if rng.integers(2) else {"type": "none"},
            "population": {**facts, "keyed_by": "reported_group", "groups": rows},
            **[{"max_gap": 0.02}, {"max_gap": 0.05}, {"min_ratio": 0.8}][rng.integers(3)],
        }

    return {"scenarios": [one() for _ in range(count)]}


def _random_sums(rng, kind, size):
    rate = rng.uniform(0.28, 0.33)
    if kind == "confusion":
        cells = rng.multinomial(size, [0.25, 0.6 * rate, 0.15, 0.6 * (1 - rate)]).tolist()
        return dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True))
    events = int(rng.binomial(size, rate))
    return {"count": size, "sum_g": events, "sum_gg": events if kind == "rate" else 0.6 * events}
