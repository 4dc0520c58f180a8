"""An audit's options together, and their record."""

import hashlib
import json

import pytest
import scipy.stats

from privacy_cost import __version__
from privacy_cost.api.examples import EXAMPLES
from tests.operations.hiring import TABLE, column, plain
from tests.support import (
    NONE,
    ask,
    berkeley_rows,
    confusion,
    events,
    moments,
    refusal,
    warning_codes,
)


def test_several_metrics_share_one_verdict_and_the_failing_one_is_named():
    answer = ask(
        "audit",
        mechanism=NONE,
        population=confusion(metric="accuracy"),
        metrics=["accuracy", "false_positive_rate"],
        max_gap=0.1,
    )
    assert (answer["verdict"], answer["deciding"]["metric"]) == ("fail", "false_positive_rate")
    assert answer["summary"].startswith("The gap in the false positive rate")
    alone = ask("audit", mechanism=NONE, population=confusion())["equality_test"]["p_value"]
    assert answer["equality_test"]["p_value"] == pytest.approx(2 * alone)
    assert warning_codes(ask("audit", mechanism=NONE, population=confusion(), metrics=["accuracy"])) == {"unused_field"}


@pytest.mark.parametrize(
    ("first", "second"), [((20, 1000), (1, 8)), ((995, 1000), (5, 9)), ((3, 40), (0, 45)), ((7, 10**9), (2, 300))]
)
def test_few_events_get_fishers_test(first, second):
    expected = scipy.stats.fisher_exact([[hits, rows - hits] for hits, rows in (first, second)]).pvalue
    answer = plain({"a": first, "b": second})
    assert [answer["gaps"][0]["p_value"], answer["equality_test"]["p_value"]] == pytest.approx([expected] * 2, rel=1e-5)


@pytest.mark.parametrize("segments", ["each", "adjust"])
def test_the_options_go_together(segments):
    rows = [
        row | {"name": None, "values": [row["name"], half], "count": row["count"] + extra}
        for row in berkeley_rows()
        for half, extra in (("x", 0), ("y", 9))
    ]
    answer = ask(
        "audit",
        mechanism=NONE,
        population=moments(rows),
        segments=segments,
        attributes=[0],
        compare_to="highest",
        min_ratio=0.8,
    )
    judged = answer["adjusted_gaps"] or answer["segments"][0]["gaps"]
    assert (column(judged, "group"), judged[1]["ratio"], answer["reference"]) == (["men", "women"], 1, "men")


def test_provenance_says_what_was_failed():
    request = EXAMPLES["audit"]
    provenance = ask("audit", **request)["provenance"]
    assert (provenance["version"], provenance["max_gap"], provenance["mechanism"]["epsilon"]) == (__version__, 0.05, 1)
    floats = [row | {name: float(row[name]) for name in ("sum_g", "sum_gg")} for row in request["population"]["groups"]]
    canonical = json.dumps(
        request | {"population": request["population"] | {"groups": floats}}, sort_keys=True, separators=(",", ":")
    )
    assert provenance["request_sha256"] == hashlib.sha256(canonical.encode()).hexdigest()


def test_a_batch_of_audits():
    first, broken, refused = ask("audit_batch", scenarios=[EXAMPLES["audit"], 7, EXAMPLES["audit"] | {"max_gap": 5}])[
        "results"
    ]
    assert first["result"] == ask("audit", **EXAMPLES["audit"])
    assert [item["error"]["errors"][0]["pointer"] for item in (broken, refused)] == [
        "/scenarios/1",
        "/scenarios/2/max_gap",
    ]


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"attributes": [0]}, "/attributes"),
        ({"combine": {"x": ["a", "nobody"]}}, "/combine"),
        ({"combine": {"x": ["a", "b"], "y": ["b", "c"]}}, "/combine"),
        ({"combine": {"a": ["b", "c"]}}, "/combine"),
        ({"combine": {"x": list(TABLE)}}, "/combine"),
        ({"combine": {"x": ["a", "b"]}, "reference": "a"}, "/reference"),
        ({"exclude": ["nobody"]}, "/exclude"),
        ({"exclude": ["a", "b", "c"]}, "/exclude"),
        ({"exclude_below": 2}, "/exclude_below"),
        ({"metrics": ["accuracy"]}, "/metrics"),
    ],
)
def test_refusals(options, pointer):
    assert refusal("audit", mechanism=NONE, population=events(TABLE), **options)["pointer"] == pointer
