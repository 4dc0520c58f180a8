"""Makes most of schemathesis's bodies hang together, so that they reach the arithmetic.

No schema can say that shares sum to 1 or that names must match. So a body's own names, numbers and some of its options
are rebuilt into a request in which they do.
"""

import itertools
import json
import random

import numpy as np
import schemathesis

from privacy_cost.api.examples import EXAMPLES
from privacy_cost.definitions.metrics import CELLS, MODEL_LISTS, RATES
from privacy_cost.schemas.routes import ROUTES

_NAMES = {route.path: name for name, route in ROUTES.items()}
_OPTIONS = (
    "confidence",
    "simultaneous",
    "compare_to",
    "power",
    "title",
    "notes",
    "thresholds",
    "bands",
    "delta",
    "seed",
)


def _leaves(node):
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _leaves(child)
    else:
        yield node


class _Material:
    def __init__(self, body):
        self.rng, leaves = random.Random(json.dumps(body)), list(_leaves(body))
        texts = [one for one in leaves if isinstance(one, str) and 0 < len(one) <= 200]
        self.numbers = [abs(one) for one in leaves if type(one) in (int, float)]
        self.groups = list(dict.fromkeys([*texts[::-1], *"abcdef"]))[: self.rng.randint(2, 6)]

    def number(self, low, high):
        own = [one for one in self.numbers if low <= one <= high]
        return self.rng.choice(own) if own and self.rng.random() < 0.5 else low * (high / low) ** self.rng.random()

    def count(self):
        return int(self.number(0.5, 10 ** self.rng.choice((2, 5, 12))))

    def mechanism(self, kinds=("none", "randomized_response", "unary_encoding", "subset_selection")):
        kind = self.rng.choice(kinds)
        strength = {} if kind == "none" else {"epsilon": self.number(0.05, 40)}
        return {"type": kind, "groups": self.groups, **strength}

    def rates(self):
        sizes = [self.number(1e-4, 1) for _ in self.groups]
        groups = [{"name": name, "share": size / sum(sizes)} for name, size in zip(self.groups, sizes, strict=True)]
        return {"type": "rates", "rate": self.number(0.05, 0.95), "groups": groups}

    def counts(self, keyed_by, key=None, labels=(None,), fields=CELLS):
        names = [*self.groups, *[None] * (keyed_by == "reported_group")]
        rows = [
            {"name": name, **({key: label} if key else {}), **{field: self.count() for field in fields}}
            for label in labels
            for name in names
        ]
        kind = (
            {"type": "confusion_counts", "metric": self.rng.choice([*RATES])}
            if fields == CELLS
            else {"type": "score_counts"}
        )
        return {**kind, "keyed_by": keyed_by, "groups": rows}

    def models(self):
        """Of three models on the same people, each of whom has a label and three predictions."""
        labels, predictions = (cells := np.array([*itertools.product((0, 1), repeat=4)]))[:, :1], cells[:, 1:]
        both = predictions * predictions[:, :1]
        lists = dict(zip(MODEL_LISTS, (predictions, labels * predictions, both, labels * both), strict=True))

        def row(name):
            people = np.array([self.count() for _ in cells])
            sums = {field: (people @ one).tolist() for field, one in lists.items()}
            return {"name": name, "count": int(people.sum()), "positive_labels": int(people @ labels[:, 0]), **sums}

        facts = {"metric": self.rng.choice([*RATES]), "models": [*"xyz"], "baseline": "x"}
        return {
            "type": "model_counts",
            "keyed_by": "reported_group",
            **facts,
            "groups": [*map(row, [*self.groups, None])],
        }

    def audit(self, *keys):
        tolerance = self.rng.choice([{"max_gap": self.number(1e-4, 0.9)}, {"min_ratio": self.number(0.1, 1)}])
        mechanism = self.mechanism(("none", "randomized_response"))
        return {"mechanism": mechanism, "population": self.counts("reported_group", *keys), **tolerance}


def coherent(route, body):
    material, example = _Material(body), EXAMPLES[route]
    options = {key: body[key] for key in _OPTIONS if key in body and material.rng.random() < 0.5}
    if route.endswith("_batch"):
        return {"scenarios": [coherent(route.removesuffix("_batch"), one) for one in body["scenarios"][:5]]}
    if route == "report":
        kind = material.rng.choice(["audit", "monitor", "scores", "models"])
        return {kind: coherent(kind, body.get(kind) or {}), **options}
    if route == "audit":
        segments = material.rng.choice([None, None, "each", "adjust"])
        return material.audit(*(("segment", "xyz") if segments else ())) | {"segments": segments} | options
    if route == "monitor":
        request, segments = (
            material.audit("period", range(material.rng.randint(1, 20))),
            material.rng.choice([None, "each", "adjust"]),
        )
        for row in request["population"]["groups"] if segments else ():
            row["segment"] = material.rng.choice("xy")
        return request | {"segments": segments} | options
    if route == "models":
        request = material.audit("segment", "xyz") | {"baseline": "x", "max_widening": material.number(1e-4, 0.9)}
        return request | ({"population": material.models()} if material.rng.random() < 0.7 else {}) | options
    if route == "scores":
        scores = {material.number(1e-9, 1e9) for _ in range(8)}
        population = material.counts("reported_group", "score", scores, ("positives", "negatives"))
        return {"mechanism": material.audit()["mechanism"], "population": population} | options
    if route == "read":
        lines = ["name,count,events", *(f"{json.dumps(name)},{material.count() + 9},9" for name in material.groups)]
        return example | {"text": "\n".join(lines)}
    if "population" not in example:
        return example | options
    population = (
        material.counts("true_group") if material.rng.random() < 0.4 and "budget" not in example else material.rates()
    )
    mechanism = {"mechanism": material.mechanism()} if "mechanism" in example else {}
    return {**example, "response_rates": None, "population": population, **mechanism, **options}


@schemathesis.hook
def map_case(context, case):
    fits_the_schema = case.meta is not None and case.meta.generation.mode.value == "positive"
    if fits_the_schema and case.path in _NAMES and isinstance(case.body, dict) and len(json.dumps(case.body)) % 8:
        case.body = coherent(_NAMES[case.path], case.body)
    return case
