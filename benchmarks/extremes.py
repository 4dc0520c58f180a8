"""The largest request that each route allows, and requests one past each limit."""

import itertools

import numpy as np

from . import workloads

NAMES = [f"g{index}" for index in range(256)]
MANY = workloads.uneven_shares(256)


def _reported(rows):
    return {"type": "confusion_counts", "keyed_by": "reported_group", "metric": "equalized_odds", "groups": rows}


def _unary_data(groups, rows):
    bits = np.random.default_rng(0).random((rows + 1000, groups)) < 0.3
    patterns = itertools.islice({"".join(map(str, row)): 0 for row in bits.astype(int).tolist()}, rows)
    population = _reported([{"pattern": pattern, "tp": 9, "fp": 8, "fn": 7, "tn": 9} for pattern in patterns])
    return {"mechanism": {"type": "unary_encoding", "epsilon": 2, "groups": NAMES[:groups]}, "population": population}


def odds(groups):
    cells = np.random.default_rng(0).integers(1000, 9000, (groups, 4)).tolist()
    rows = [
        dict(zip(("name", "tp", "fp", "fn", "tn"), (name, *row), strict=True))
        for name, row in zip(NAMES, cells, strict=False)
    ]
    return _reported(rows) | {"keyed_by": "true_group"}


def _wide_matrix(reports=7812):
    matrix = np.zeros((256, reports), int).tolist()
    for group, row in enumerate(matrix):
        row[group : group + 256 * 25 : 256] = [0.04] * 25
    return {
        "type": "transition_matrix",
        "groups": NAMES,
        "reports": [f"r{z}" for z in range(reports)],
        "matrix": matrix,
    }


def _many(key, parts, groups):
    return [row for at in range(parts) for row in workloads.counted([1 / groups] * groups, 10**6, **{key: str(at)})]


def _scores(values, groups):
    rows = [
        {"name": name, "score": at, "positives": at + 9, "negatives": 900}
        for at in range(values)
        for name in NAMES[:groups]
    ]
    population = {"type": "score_counts", "keyed_by": "reported_group", "groups": rows}
    return {
        "mechanism": {"type": "randomized_response", "epsilon": 3, "groups": NAMES[:groups]},
        "population": population,
    }


def _proxied(cells, groups, reports):
    """Each cell has its nonrespondents, and so many of the reports."""
    rng, rows = np.random.default_rng(0), []
    for proxy in {tuple(one) for one in (rng.multinomial(100, [1 / groups] * groups, cells) / 100).tolist()}:
        for name in [None, *rng.choice(NAMES[:groups], reports, replace=False).tolist()]:
            count = int(rng.integers(20, 90)) * (1 if name else 10)
            rows.append({"name": name, "proxy": proxy, "count": count, "sum_g": count // 3, "sum_gg": count // 3})
    return {
        "mechanism": {"type": "randomized_response", "epsilon": 3, "groups": NAMES[:groups]},
        "population": {"type": "moments", "keyed_by": "reported_group", "proxy_groups": NAMES[:groups], "groups": rows},
    }


def _models(groups, cells=1, models=201):
    """Each candidate passes, so its tipping points are sought too."""
    lists = {"predicted": 4000, "true_positives": 3000, "predicted_by_both": 4000, "true_positives_of_both": 3000}
    counts = {"count": 10_000, "positive_labels": 5000, **{field: [one] * models for field, one in lists.items()}}
    proxies = (
        [{"proxy": [at / cells, *[(1 - at / cells) / (groups - 1)] * (groups - 1)]} for at in range(cells)]
        if cells > 1
        else [{}]
    )
    population = {
        "type": "model_counts",
        "keyed_by": "reported_group",
        "metric": "equalized_odds",
        "models": NAMES[:models],
        "baseline": "g0",
        "proxy_groups": NAMES[:groups] if cells > 1 else None,
        "groups": [{"name": name, **counts, **proxy} for name in [None, *NAMES[:groups]] for proxy in proxies],
    }
    mechanism = {"type": "randomized_response", "epsilon": 8, "groups": NAMES[:groups]}
    options = {
        "max_gap": 0.3,
        "max_widening": 0.2,
        "max_misreport": 0.01,
        "answering": "at_random" if cells > 1 else None,
    }
    return {"mechanism": mechanism, "population": population, **options}


def _watched_segments(periods, segments, groups):
    return [row | {"segment": str(at)} for at in range(segments) for row in _many("period", periods, groups)]


def _controlled(segments, groups):
    """Eight controls at second order."""
    rng = np.random.default_rng(0)
    x = rng.integers(-2, 3, (300, 8))
    z = np.column_stack(
        [np.ones(300, int), x, *(x[:, a] * x[:, b] for a in range(8) for b in range(a, 8)), rng.integers(2, size=300)]
    )
    sums = {
        "count": 300,
        "sum_g": int(z[:, -1].sum()),
        "sum_gg": int(z[:, -1].sum()),
        "cross_products": (z.T @ z)[np.triu_indices(z.shape[1])].tolist(),
    }
    request = workloads.audit(
        [{"name": name, "segment": str(at), **sums} for at in range(segments) for name in NAMES[:groups]]
    )
    request["population"] |= {"controls": NAMES[:8], "no_totals": True}
    return request


def largest():
    wide = {"mechanism": _wide_matrix(), "population": odds(256)}
    vectors = {"mean_0": [1] * 8, "mean_1": [2, 1] * 4, "coefficients_0": [1, 2] * 4, "coefficients_1": [2, 1] * 4}
    tail = {"minority_mass": 0.2, "majority_subpopulations": 2, "minority_subpopulations": 2, "sample_size": 10**11}
    points, prior = np.geomspace(1e-12, 1, 1000).tolist(), (np.arange(1, 101) / 5050).tolist()
    yield "/v1/cost", wide
    yield "/v1/cost/batch", workloads.batch(10_000)
    tiny = workloads.population(MANY)
    tiny["groups"] = [group | {"mean_h": 1e20, "variance": 1e-70} for group in tiny["groups"]]  # The longest numbers.
    subsets = {"type": "subset_selection", "epsilon": 1}
    matrix = {"type": "transition_matrix", "groups": NAMES[:6], "matrix": (0.01 + 0.94 * np.eye(6)).round(2).tolist()}
    for mechanism, population, count in (
        (workloads.scenario()["mechanism"], tiny, 30),
        (workloads.scenario()["mechanism"], odds(256), 7),
        (subsets, odds(7), 10_000),
        (matrix, odds(6) | {"keyed_by": "reported_group"}, 10_000),
    ):
        yield "/v1/cost/batch", {"scenarios": [{"mechanism": mechanism, "population": population}] * count}
    yield "/v1/cost/batch", {"scenarios": [dict.fromkeys(NAMES[:90], 0)] * 10_000}
    yield "/v1/curve", workloads.curve(1000, family="subset_selection") | {"population": odds(44)}
    yield "/v1/audit", _unary_data(256, 27_500) | {"min_ratio": 0.8, "max_response_ratio": 2}
    yield "/v1/audit", _unary_data(120, 50_000)
    yield (
        "/v1/audit/batch",
        {"scenarios": [workloads.audit(workloads.counted([0.1] * 10), compare_to="highest")] * 1000},
    )
    yield "/v1/audit", workloads.audit(_many("segment", 50, 200), segments="each")
    yield "/v1/audit", workloads.audit(_many("segment", 3125, 8), segments="adjust")
    yield "/v1/audit", _proxied(24_000, 16, 1)
    for cells, groups in ((7800, 16), (50_000, 6)):
        people = _proxied(cells, groups, 0)
        yield (
            "/v1/plan/whom-to-ask",
            {"mechanism": people["mechanism"], "population": people["population"], "gap": 0.05},
        )
    yield "/v1/report", {"audit": workloads.audit(_many("segment", 5000, 10), segments="each")}
    for periods, groups in ((25_000, 2), (1250, 40), (30, 256)):
        watching = workloads.audit(_many("period", periods, groups), horizon=periods, compare_to="highest")
        yield "/v1/monitor", watching
        yield "/v1/report", {"monitor": watching}
    for values, groups in ((25_000, 2), (1000, 50)):
        yield "/v1/scores", _scores(values, groups)
    yield "/v1/scores", _scores(61, 256) | {"thresholds": list(range(1, 18))}
    yield "/v1/report", {"scores": _scores(2000, 25)}
    for request in (_models(15), _models(128, models=3), _models(4, cells=240)):
        yield "/v1/models", request
    yield "/v1/report", {"models": _models(15)}
    yield "/v1/plan/training", wide | {"max_gap": 0.1, "audit_size": 10**9}
    for kind, sizes in (
        ("each", (250, 100, 2)),
        ("each", (12, 100, 40)),
        ("adjust", (250, 40, 5)),
        ("adjust", (30, 16, 20)),
    ):
        yield "/v1/monitor", workloads.audit(_watched_segments(*sizes), segments=kind)
    yield "/v1/report", {"monitor": workloads.audit(_watched_segments(250, 100, 2), segments="each")}
    for kind in ("each", "adjust"):
        yield "/v1/audit", _controlled(450, 4) | {"segments": kind}
    rows = (f"{'g' * 100}{row},1000,100" for row in range(50_000))
    yield "/v1/read", {"text": "\n".join(["name,count,events", *rows]), "keyed_by": "true_group"}
    verdict = {"objective": "verdict", "min_ratio": 0.8, "population": odds(32), "sample_size": 10**7}
    yield "/v1/plan/epsilon", verdict | {"family": {"type": "subset_selection"}}
    yield "/v1/plan/sample-size", verdict | {"mechanism": {"type": "central", "epsilon": 0.01}}
    yield "/v1/plan/sample-size", wide | {"gap": 0.1}
    yield "/v1/plan/power", wide | {"gap": 0.1}
    yield "/v1/plan/detectable-gap", wide
    yield "/v1/plan/epsilon", {"family": {"type": "subset_selection"}, "population": odds(256), "gap": 0.05}
    yield "/v1/mechanisms/compare", {"population": odds(256), "epsilon": 1}
    yield "/v1/mechanisms/design", {"population": odds(16), "epsilon": 0.5}
    yield "/v1/mechanisms/design", {"population": workloads.population([1 / 16] * 16), "epsilon": 0.5}
    for request in (
        {"sample_size": 10**6, "replicates": 33, "gammas": [0.1]},
        {"sample_size": 500_000, "replicates": 22, "gammas": [0.1], **vectors},
        {"sample_size": 20, "replicates": 162, "gammas": [0.1] * 1000},
        {"sample_size": 20, "replicates": 32_000, "gammas": [0.1]},
    ):
        yield "/v1/simulations/risk-parity", {"share_0": 0.3, **request}
    yield "/v1/long-tail", tail | {"epsilons": points, "label_prior": prior, "replicates": 311}
    yield "/v1/long-tail", tail | {"epsilons": [1], "minority_subpopulations": 2_499_998, "replicates": 8}


def past_the_limits():
    yield "body", "/v1/cost", " " * 8 * 2**20
    yield "groups", "/v1/cost", workloads.scenario([1 / 257] * 257)
    yield "report rows", "/v1/audit", _unary_data(120, 50_001)
    yield "name", "/v1/cost", workloads.scenario() | {"mechanism": {"type": "none", "groups": ["x" * 201, "y"]}}
    yield "periods", "/v1/monitor", workloads.audit(_many("period", 31, 256))
    yield "scores", "/v1/scores", _scores(62, 256)
    yield "models", "/v1/models", _models(16)
    yield "scenarios", "/v1/cost/batch", workloads.batch(10_001)
    yield "groups² in a batch", "/v1/cost/batch", {"scenarios": [workloads.scenario(MANY)] * 31}
    yield "points", "/v1/curve", workloads.curve(1001)
    yield "groups² in a curve", "/v1/curve", workloads.curve(31, MANY)
    yield "matrix entries", "/v1/cost", {"mechanism": _wide_matrix(7813), "population": workloads.population(MANY)}
    yield (
        "groups in a design",
        "/v1/mechanisms/design",
        {"population": workloads.population([1 / 17] * 17), "epsilon": 1},
    )
    yield (
        "simulation work",
        "/v1/simulations/risk-parity",
        {"share_0": 0.3, "sample_size": 10**6, "replicates": 34, "gammas": [0.1]},
    )
