"""A mechanism is one class, one schema and one entry in the table."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

from privacy_cost.core.sources.exchangeable import Chances, Exchangeable
from privacy_cost.operations.convert.mechanisms import KINDS, Kind
from privacy_cost.operations.dispatch import OPERATIONS
from privacy_cost.operations.limits import Limits
from privacy_cost.operations.routes import audit
from privacy_cost.schemas import AuditResult, Provenance
from privacy_cost.schemas.fields import Request
from privacy_cost.schemas.mechanisms import Domain
from privacy_cost.schemas.routes import ROUTES
from tests.support import ask, events, rates


@dataclass(frozen=True, eq=False)
class CoinToss(Exchangeable):
    """Heads, the true group. Tails, any group at random."""

    set_valued = False

    def chances(self):
        q = np.array(0.5 / self.group_count)
        return Chances(0.5 + q, 0.5 - q, q, 1 - q, np.array(0.5))

    def sample(self, groups, uniform):
        return np.where(uniform(groups.shape) < 0.5, groups, (uniform(groups.shape) * self.group_count).astype(int))


class CoinTossSchema(Request):
    type: Literal["coin_toss"]
    groups: Domain = None


ENTRY = Kind(lambda _, place: CoinToss(math.log(1 + len(place.groups)), len(place.groups)), "a coin toss at {}")
GROUPS = ["g0", "g1", "g2"]


@pytest.mark.parametrize(
    ("route", "fields", "figures"),
    [
        ("cost", {"population": rates((0.5, 0.3, 0.2))}, lambda answer: [gap["are"] for gap in answer["gaps"]]),
        (
            "audit",
            {"population": events({"g2": (90, 300), "g0": (200, 420), "g1": (120, 310), None: (9, 30)})},
            lambda answer: [gap[end] for gap in answer["gaps"] for end in ("estimate", "low", "high")],
        ),
        ("plan_sample_size", {"population": rates((0.5, 0.3, 0.2)), "gap": 0.05}, lambda answer: answer["sample_size"]),
    ],
)
def test_it_gives_what_its_matrix_gives(monkeypatch, route, fields, figures):
    class Extended(ROUTES[route].request):
        mechanism: CoinTossSchema

    class Echoed(Provenance):
        mechanism: CoinTossSchema

    class Answered(AuditResult):
        provenance: Echoed

    matrix = {"type": "transition_matrix", "groups": GROUPS, "matrix": (np.eye(3) / 2 + 1 / 6).tolist()}
    expected = figures(ask(route, mechanism=matrix, **fields))
    monkeypatch.setattr(audit, "AuditResult", Answered)
    monkeypatch.setitem(KINDS, "coin_toss", ENTRY)
    answer = OPERATIONS[route](Extended(mechanism={"type": "coin_toss", "groups": GROUPS}, **fields), Limits())
    assert figures(answer.model_dump(exclude={"provenance"})) == pytest.approx(expected)
