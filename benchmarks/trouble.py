"""What acting on trouble costs a fair model, and what it saves on lognormal values.

python -m benchmarks.trouble
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from privacy_cost.definitions.trouble import ACCEPTABLE
from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits

Json = dict[str, Any]
NONE = {"type": "none"}


def audit_all(requests: list[Json]) -> list[Json]:
    """A request that stops has an empty answer."""
    reply = respond("audit_batch", json.dumps({"scenarios": requests}).encode(), Limits())
    return [item["result"] or {} for item in json.loads(reply.body)["results"]]


def pass_rate(requests: list[Json]) -> float:
    return float(np.mean([answer.get("verdict") == "pass" for answer in audit_all(requests)]))


def _row(name: str | None, values: np.ndarray, powers: int = 4, **keys: Any) -> Json:
    sums = {f"sum_{'g' * power}": float((values**power).sum()) for power in range(1, powers + 1)}
    return {"name": name, "count": len(values), **sums, **keys}


def _audit(rows: list[Json], nonnegative: bool | None = None, **options: Any) -> Json:
    population = {"type": "moments", "keyed_by": "reported_group", "nonnegative": nonnegative, "groups": rows}
    return {"mechanism": NONE, "population": population, **options}


def lognormal(rng: Generator, powers: int, nonnegative: bool | None, other_sigma: float) -> Json:
    """300 rows a group. One has σ = 2 and a mean of 2, the other a mean of 1, and the gap is just on the tolerance."""
    rows = [
        _row(name, mean * rng.lognormal(-(sigma**2) / 2, sigma, 300), powers)
        for name, mean, sigma in (("a", 1, other_sigma), ("b", 2, 2))
    ]
    return _audit(rows, nonnegative, max_gap=1)


def _decisions(rng: Generator, size: int, rate: float) -> np.ndarray:
    return 1.0 * (rng.random(size) < rate)


def _declining(rng: Generator) -> Json:
    sizes = {"a": 3000, "b": 900, None: 1500}
    return _audit([_row(name, _decisions(rng, size, 0.4), 2) for name, size in sizes.items()], min_ratio=0.85)


def _adjusted(rng: Generator) -> Json:
    rows = [
        _row(name, _decisions(rng, size, rate), 2, segment=f"job {job}")
        for job, rate in enumerate(np.linspace(0.2, 0.7, 12))
        for name, size in (("a", 200), ("b", 80))
    ]
    return _audit(rows, segments="adjust", max_gap=0.055)


def _merged(rng: Generator) -> Json:
    sizes = {"a": 3000, "b": 500, "c": 300, "d": 60}
    rows = [_row(name, _decisions(rng, size, 0.4), 2) for name, size in sizes.items()]
    return _audit(rows, combine={"rest": ["b", "c", "d"]}, min_ratio=0.85)


def _pay(rng: Generator) -> Json:
    rows = [_row(name, rng.lognormal(11, 0.5, size)) for name, size in (("a", 900), ("b", 500))]
    return _audit(rows, nonnegative=True, min_ratio=0.9)


def _squared_error(rng: Generator) -> Json:
    rows = [_row(name, rng.normal(size=size) ** 2) for name, size in (("a", 2000), ("b", 600))]
    return _audit(rows, nonnegative=True, min_ratio=0.8)


FAIR: dict[str, Callable[[Generator], Json]] = {
    "28% decline at random": _declining,
    "Adjusted for 12 jobs": _adjusted,
    "Three groups merged": _merged,
    "Pay": _pay,
    "Squared error": _squared_error,
}


def lost_passes(draw: Callable[[Generator], Json], rng: Generator, audits: int) -> tuple[float, float]:
    """The chance to pass with all trouble accepted, and by default."""
    requests = [draw(rng) for _ in range(audits)]
    return pass_rate([request | {"accept": list(ACCEPTABLE)} for request in requests]), pass_rate(requests)


def main() -> None:
    rng = np.random.default_rng(0)
    print("| A fair model | Passes, with all trouble accepted | By default |\n| --- | --- | --- |")
    for name, draw in FAIR.items():
        accepted, default = lost_passes(draw, rng, 1000)
        print(f"| {name} | {accepted:.1%} | {default:.1%} |")
    print("\n| Lognormal values | Most false passes |\n| --- | --- |")
    for powers in (2, 4):
        for nonnegative in (None, True):
            worst = max(
                pass_rate([lognormal(rng, powers, nonnegative, other_sigma) for _ in range(2000)])
                for other_sigma in (0.5, 1, 2)
            )
            print(f"| Powers up to {powers}{', `nonnegative`' if nonnegative else ''} | {worst:.1%} |")


if __name__ == "__main__":
    main()
