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
