"""Building requests, and getting their answers without a server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits
from privacy_cost.schemas import Problem
from privacy_cost.schemas.routes import ROUTES

ROOT = Path(__file__).parent.parent
NONE = {"type": "none"}
# ProPublica's published tables: compas-analysis, decile_score >= 5 against two_year_recid.
COMPAS = [
    {"name": "African-American", "tp": 1369, "fp": 805, "fn": 532, "tn": 990},
    {"name": "Caucasian", "tp": 505, "fp": 349, "fn": 461, "tn": 1139},
]


def reply(route, request, **limits):
    """The status and the document, which must have exactly the published fields."""
    status, body = respond(route, json.dumps(request).encode(), Limits(**limits))
    if status == 200 and ROUTES[route].answer is str:
        return status, body.decode()
    document = json.loads(body)
    assert (ROUTES[route].answer if status == 200 else Problem).model_validate(document).model_dump() == document
    return status, document


def ask(route, **request):
    status, document = reply(route, request)
    assert status == 200, document
    return document


def refusal(route, **request):
    """The first error of a request that must be refused."""
    status, document = reply(route, request)
    assert status == 422, document
    return document["errors"][0]


def warning_codes(answer):
    return {warning["code"] for warning in answer["warnings"]}


def names(count):
    return [f"g{index}" for index in range(count)]


def randomized(epsilon=1.0, groups=None):
    return {"type": "randomized_response", "epsilon": epsilon, "groups": groups}


def statistics(shares=(0.8, 0.2), variances=None, mean_h=None):
    ones = [1] * len(shares)
    rows = zip(
        names(len(shares)),
        shares,
        ones if variances is None else variances,
        ones if mean_h is None else mean_h,
        strict=True,
    )
    groups = [
        {"name": name, "share": float(share), "variance": float(v), "mean_h": float(m)} for name, share, v, m in rows
    ]
    return {"type": "statistics", "groups": groups}


def rates(shares=(0.8, 0.2), rate=0.31):
    return {
        "type": "rates",
        "rate": rate,
        "groups": [{"name": n, "share": s} for n, s in zip(names(len(shares)), shares, strict=True)],
    }


def events(table, keyed_by="reported_group", key="name"):
    """A 0/1 metric from {name: (events, rows)}."""
    groups = [
        {key: name, "count": int(rows), "sum_g": int(hits), "sum_gg": int(hits)} for name, (hits, rows) in table.items()
    ]
    return {"type": "moments", "keyed_by": keyed_by, "groups": groups}


def confusion(groups=COMPAS, metric="false_positive_rate", keyed_by="true_group"):
    return {"type": "confusion_counts", "keyed_by": keyed_by, "metric": metric, "groups": groups}


def proxied(rows):
    """From each row's report, its chance of being in a and not b, its events and non-events, and any chance to ask."""
    groups = [
        {
            "name": name,
            "proxy": None if p is None else [p, 1 - p],
            "count": hits + misses,
            "sum_g": hits,
            "sum_gg": hits,
            "ask_chance": next(iter(asked), None),
        }
        for name, p, hits, misses, *asked in rows
    ]
    return {"type": "moments", "keyed_by": "reported_group", "proxy_groups": ["a", "b"], "groups": groups}


def public_data(name):
    path = Path(os.environ.get("PUBLIC_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"{name} is not ours to redistribute; set PUBLIC_DATA to a folder that has it")
    return path


def output_of(*command, **options):
    """The standard output of a command that must succeed. This environment's programs come first."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path} | options.pop("env", {})
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def berkeley_rows():
    """Admitted and applied, from Bickel, Hammel and O'Connell (Science, 1975)."""
    men = zip((512, 353, 120, 138, 53, 22), (825, 560, 325, 417, 191, 373), strict=True)
    women = zip((89, 17, 202, 131, 94, 24), (108, 25, 593, 375, 393, 341), strict=True)
    return [
        {"name": name, "segment": department, "count": applied, "sum_g": admitted, "sum_gg": admitted}
        for name, counts in (("men", men), ("women", women))
        for department, (admitted, applied) in zip("ABCDEF", counts, strict=True)
    ]


def moments(rows, keyed_by="reported_group", **fields):
    return {"type": "moments", "keyed_by": keyed_by, "groups": rows, **fields}


def examples_in(content):
    """The example values of a request's or an answer's content in the OpenAPI document."""
    media = content.get("application/json", {})
    return [media["example"]] if "example" in media else [one["value"] for one in media.get("examples", {}).values()]
