"""Each mechanism's chance of each report, written out from its definition."""

import itertools
import math

import numpy as np
import scipy.stats

from tests.support import ask, randomized, rates

GROUPS = ["g0", "g1", "g2", "g3"]
DRAWS = 1_000_000
_SKEWED = {"type": "transition_matrix", "groups": ["x", "y"], "reports": ["y", "x"], "matrix": [[0.1, 0.9], [0.7, 0.3]]}
MECHANISMS = {
    "epsilon": randomized(1.0, GROUPS),
    "gamma": {"type": "randomized_response", "gamma": 0.1, "groups": GROUPS[:3]},
    "keep": {"type": "randomized_response", "keep_probability": 0.6, "groups": GROUPS[:3]},
    "optimized": {"type": "unary_encoding", "epsilon": 1.0, "groups": GROUPS},
    "symmetric": {"type": "unary_encoding", "epsilon": 1.5, "variant": "symmetric", "groups": GROUPS},
    "subsets": {"type": "subset_selection", "epsilon": 0.7, "subset_size": 2, "groups": GROUPS},
    "design": ask("design_mechanism", population=rates((0.6, 0.25, 0.1, 0.05)), epsilon=0.5)["mechanism"],
    "product": {
        "type": "product",
        "attributes": [
            {"name": "race", "mechanism": randomized(1.0, GROUPS[:3])},
            {"name": "sex", "mechanism": _SKEWED},
        ],
    },
}


def law(mechanism):
    """{group: {report: chance}}"""
    if mechanism["type"] == "product":
        first, second = (law(part["mechanism"]) for part in mechanism["attributes"])
        return {
            f"{a} × {b}": {f"{y} × {z}": p * q for y, p in first[a].items() for z, q in second[b].items()}
            for a, b in itertools.product(first, second)
        }
    weights = {group: _weights(mechanism, at) for at, group in enumerate(mechanism["groups"])}
    return {group: {report: one / sum(row.values()) for report, one in row.items()} for group, row in weights.items()}


def _weights(mechanism, truth):
    groups, odds = mechanism["groups"], math.exp(mechanism.get("epsilon") or 0)
    patterns = ["".join(bits) for bits in itertools.product("01", repeat=len(groups))]
    if mechanism["type"] == "transition_matrix":
        return dict(zip(mechanism["reports"], mechanism["matrix"][truth], strict=True))
    if mechanism["type"] == "subset_selection":
        return {one: odds ** int(one[truth]) for one in patterns if one.count("1") == mechanism["subset_size"]}
    if mechanism["type"] == "unary_encoding":
        own, other = (odds**0.5, odds**-0.5) if mechanism.get("variant") == "symmetric" else (1, 1 / odds)
        return {one: own ** int(one[truth]) * other ** (one.count("1") - int(one[truth])) for one in patterns}
    if gamma := mechanism.get("gamma"):
        odds = (1 - (len(groups) - 1) * gamma) / gamma
    if keep := mechanism.get("keep_probability"):
        odds = keep * (len(groups) - 1) / (1 - keep)
    return {name: odds if at == truth else 1 for at, name in enumerate(groups)}


def fits(counts, mechanism):
    """A χ² test of {group: {report: count}}. The draws can't be seeded, so it fails by chance once in a billion."""
    statistic = freedom = 0
    for group, chances in law(mechanism).items():
        assert counts[group].keys() <= chances.keys()
        seen = np.array([counts[group].get(report, 0) for report in chances])
        statistic += scipy.stats.chisquare(seen, seen.sum() * np.array([*chances.values()])).statistic
        freedom += len(chances) - 1
    return sum(sum(row.values()) for row in counts.values()) >= DRAWS and scipy.stats.chi2(freedom).sf(statistic) > 1e-9
