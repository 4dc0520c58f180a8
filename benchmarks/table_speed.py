"""From a table to an audit, beside bare DuckDB and fairlearn."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psutil
from fairlearn.metrics import MetricFrame, false_positive_rate

from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits
from privacy_cost.tables import Aggregation, aggregate_frame

from .report import show, side_by_side

COLUMNS = {"group": "race", "keyed_by": "true_group", "metric": "false_positive_rate", "label": "y", "prediction": "p"}
BARE_QUERY = (
    "SELECT race, sum(y * p), sum((1 - y) * p), sum(y * (1 - p)), sum((1 - y) * (1 - p)) FROM read_parquet(?) GROUP "
    "BY race"
)


def people(rows):
    return (
        "SELECT ['White', 'White', 'White', 'Black', 'Hispanic', 'Asian'][(hash(i) % 6)::INT + 1] AS race, "
        f"(hash(i, 1) % 10 < 4)::INT AS y, (hash(i + {rows}) % 10 < 3)::INT AS p FROM range({rows}) t(i)"
    )


def audit_command(path):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in COLUMNS.items()]
    return [sys.executable, "-m", "privacy_cost", "audit", str(path), *flags]


def peak_memory_mib(command):
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    assert process.returncode == 0
    return peak / 2**20


def from_files(folder):
    tiny, large, larger = paths = [folder / f"{rows}.parquet" for rows in (10**3, 10**7, 10**8)]
    for path in paths:
        duckdb.sql(people(int(path.stem))).write_parquet(str(path))

    def auditing(path):
        return lambda: subprocess.run(audit_command(path), check=True, capture_output=True)

    def querying(path):
        return lambda: duckdb.connect().execute(BARE_QUERY, [str(path)]).fetchall()

    ours, start_up, bare, ours_larger, bare_larger = side_by_side(
        auditing(large), auditing(tiny), querying(large), auditing(larger), querying(larger), rounds=5
    )
    show(
        "10 million Parquet rows / (bare query + start-up)",
        ours / (bare + start_up),
        f"{ours:.2f} s; {bare:.2f} s + {start_up:.2f} s",
        at_most=1.5,
    )
    show(
        "100 million rows, likewise",
        ours_larger / (bare_larger + start_up),
        f"{ours_larger:.2f} s; {bare_larger:.2f} s + {start_up:.2f} s",
    )
    first, second = (peak_memory_mib(audit_command(path)) for path in (large, larger))
    show(
        "Peak memory at 100 million rows / at 10 million",
        second / first,
        f"{second:.0f} and {first:.0f} MiB",
        at_most=1.25,
    )


def in_memory():
    frame, gaps = duckdb.sql(people(10**6)).df(), {}

    def ours():
        request = {"mechanism": {"type": "none"}, "population": aggregate_frame(frame, Aggregation(**COLUMNS))}
        rates = [
            rate["estimate"]
            for rate in json.loads(respond("audit", json.dumps(request).encode(), Limits()).body)["rates"]
        ]
        gaps["ours"] = max(rates) - min(rates)

    def fairlearn():
        gaps["fairlearn"] = MetricFrame(
            metrics=false_positive_rate, y_true=frame.y, y_pred=frame.p, sensitive_features=frame.race
        ).difference()

    fast, slow = side_by_side(ours, fairlearn, rounds=5)
    assert abs(gaps["ours"] - gaps["fairlearn"]) < 1e-12
    show("1 million rows in pandas: fairlearn / ours", slow / fast, f"{slow:.2f} s and {fast:.3f} s", at_least=50)


if __name__ == "__main__":
    in_memory()
    with tempfile.TemporaryDirectory() as scratch:
        from_files(Path(scratch))
