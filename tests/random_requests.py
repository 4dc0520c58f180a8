"""Random requests with every kind of population, mechanism and option. Some of them have no right answer."""

import numpy as np

GROUPS = ["a × x", "a × y", "b × x", "b × y"]
POPULATIONS = ("counts", "confusion", "weighted", "persons", "loss", "signed", "noisy", "proxy")
MECHANISMS = ("none", "randomized_response", "unary_encoding", "wide_matrix")


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_form(rng, route="audit"):
    """What the requests of one shape have in common."""
    population = pick(rng, *POPULATIONS[: 6 if route == "cost" else 7 if route == "monitor" else 8])
    groups = GROUPS[: pick(rng, 2, 2, 3, 4)]
    options = {"compare_to": pick(rng, None, None, "overall", None if route == "cost" else "highest")}
    options["reference"] = pick(rng, None, None, groups[1])
    if route != "cost":
        options["simultaneous"] = pick(rng, None, None, True)
    if route != "cost" and len(groups) == 4:
        options |= pick(rng, {}, {"attributes": [0], "reference": None}, {"combine": {"b": groups[2:]}})
    if route in ("audit", "monitor") and len(groups) == 3:
        options |= pick(rng, {}, {"exclude": groups[2:]}, {"exclude_below": 0.25} if route == "audit" else {})
    if route in ("audit", "monitor") and population in ("counts", "confusion", "weighted"):
        options["max_response_ratio"] = pick(rng, None, None, 1.2)
    if route in ("audit", "monitor"):
        options["max_misreport"] = pick(rng, None, None, 0.02)
    if route == "audit" and population == "proxy":
        options["answering"] = pick(rng, None, "at_random", "by_group", "by_group_and_outcome")
    elif route == "audit":
        options["segments"] = pick(rng, None, None, "each", "adjust")
    return {
        "route": route,
        "population": population,
        "groups": groups,
        "mechanism": "none" if population == "noisy" else pick(rng, *MECHANISMS, *MECHANISMS[:2]),
        "nonrespondents": population == "proxy" or pick(rng, False, True),
        "metric": pick(rng, "equalized_odds", "precision", "selection_rate"),
        "metrics": pick(rng, None, ["accuracy", "selection_rate"]) if route in ("audit", "monitor") else None,
        "response_rates": population != "proxy" and pick(rng, False, False, False, True),
        "tolerance": pick(rng, "max_gap", "min_ratio", None if route == "audit" else "max_gap"),
        "options": options,
    }


def random_request(rng, form):
    groups, route, options = form["groups"], form["route"], form["options"]
    mechanism, reports, channel = _mechanism(rng, form["mechanism"], groups)
    people = rng.dirichlet(np.full(len(groups), 3)) * pick(rng, 40, 2000, 2000, 50_000)
    sizes = np.append(people @ channel, people.sum() / 4)
    reports = [*reports, {"name": None}] if form["nonrespondents"] else reports
    slices = [{"segment": name} for name in "pqr"] if options.get("segments") else [{}]
    slices = {"monitor": [{"period": at} for at in range(5)], "scores": [{"score": at} for at in range(4)]}.get(
        route, slices
    )
    if form["population"] == "proxy" and route != "scores":
        slices = [{"proxy": one.tolist()} for one in 0.8 * np.eye(len(groups)) + 0.2 / len(groups)]
    rate, spread, rows = pick(rng, 0.02, 0.3, 0.5), pick(rng, 0.0, 0.0, 0.3), []
    for at, (report, size) in enumerate(zip(reports, sizes, strict=False)):
        own_rate = rate * (1 + spread * rng.uniform(-1, 1))
        for position, keys in enumerate(slices):
            count = int(rng.poisson(size * (6 if "proxy" in keys and position == at else 1)))
            rows.append({**report, **keys, **_sums(rng, form, count, own_rate)})
    request = {"mechanism": mechanism, "population": _population(rng, form, rows), **options}
    if form["response_rates"] and form["nonrespondents"]:
        request["response_rates"] = dict(zip(groups, (0.85, 0.75, 0.8, 0.8), strict=False))
    if route in ("audit", "monitor") and form["tolerance"]:
        request[form["tolerance"]] = pick(rng, 0.02, 0.1) if form["tolerance"] == "max_gap" else pick(rng, 0.8, 0.95)
    if form["population"] == "confusion" and form["metrics"]:
        request["metrics"] = form["metrics"]
    return request


def _mechanism(rng, kind, groups):
    """The mechanism, its reports as rows name them, and each group's chance of each report."""
    size, epsilon, named = len(groups), float(rng.uniform(1, 4)), [{"name": name} for name in groups]
    if kind == "none":
        return {"type": kind}, named, np.eye(size)
    keep = np.where(np.eye(size), np.exp(epsilon), 1) / (np.exp(epsilon) + size - 1)
    if kind == "randomized_response":
        return {"type": kind, "epsilon": epsilon, "groups": groups}, named, keep
    if kind == "wide_matrix":
        matrix = np.column_stack([0.7 * np.eye(size) + 0.1 / size, np.full(size, 0.2)])
        fields = {"groups": groups, "reports": [*groups, "either"], "matrix": matrix.tolist()}
        return {"type": "transition_matrix", **fields}, [*named, {"name": "either"}], matrix
    bits = (np.arange(2**size)[:, None] >> np.arange(size)) & 1
    ones = np.where(np.eye(size), 0.5, 1 / (1 + np.exp(epsilon)))[:, None]
    patterns = [{"pattern": "".join(map(str, row))} for row in bits]
    return {"type": kind, "epsilon": epsilon, "groups": groups}, patterns, np.where(bits, ones, 1 - ones).prod(axis=2)


def _sums(rng, form, count, rate):
    kind, events = form["population"], int(rng.binomial(count, rate))
    if form["route"] == "scores":
        return {"positives": events, "negatives": count - events}
    if kind == "confusion":
        right, missed = int(rng.binomial(events, 0.7)), int(rng.binomial(count - events, 0.2))
        return {"tp": right, "fp": events - right, "fn": missed, "tn": count - events - missed}
    if kind == "noisy":
        return {"events": events + rng.normal(0, 3), "others": count - events + rng.normal(0, 3)}
    if kind in ("counts", "proxy"):
        return {"count": count, "sum_g": events, "sum_gg": events}
    h = {"weighted": rng.uniform(0.5, 3, count), "persons": rng.integers(1, 5, count)}.get(kind, np.ones(count))
    if kind in ("loss", "signed"):
        g = rng.exponential(rate, count) - 0.1 * (kind == "signed")
    else:
        g = rng.binomial(h, rate) if kind == "persons" else h * (rng.random(count) < rate)
    sums = {"sum_g": g.sum(), "sum_gg": g @ g, "sum_h": h.sum(), "sum_hh": h @ h, "sum_gh": g @ h}
    if form["mechanism"] == "none":
        sums |= {f"sum_{'g' * (4 - power)}{'h' * power}": g ** (4 - power) @ h**power for power in range(5)}
    return {"count": count, **{name: float(value) for name, value in sums.items()}}


def _population(rng, form, rows):
    kind, counted = form["population"], {"keyed_by": "reported_group", "groups": rows}
    if form["route"] == "scores":
        return {"type": "score_counts", **counted}
    if kind == "noisy":
        return {"type": "noisy_counts", "noise_deviation": pick(rng, 3.0, 8.0), "groups": rows}
    if kind == "confusion":
        return {"type": "confusion_counts", "metric": form["metric"], **counted}
    facts = {
        "persons": {"binary": True, "clustered": True},
        "loss": {"nonnegative": True},
        "proxy": {"proxy_groups": form["groups"]},
    }
    return {"type": "moments", **facts.get(kind, {}), **counted}
