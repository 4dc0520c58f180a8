"""From a table to an audit, beside bare DuckDB and fairlearn."""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import duckdb
import psutil
from fairlearn.metrics import MetricFrame, false_positive_rate

import privacy_cost
from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits
from privacy_cost.schemas import AuditRequest
from privacy_cost.tables import Aggregation, aggregate_file, aggregate_frame

from .report import show, side_by_side

duckdb.execute("SET enable_progress_bar = false")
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
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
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
    for path in (large, larger):
        duckdb.read_parquet(str(path)).write_csv(str(path.with_suffix(".csv")))
    for kind in ("parquet", "csv"):
        first, second = (peak_memory_mib(audit_command(path.with_suffix(f".{kind}"))) for path in (large, larger))
        show(
            f"Peak memory at 100 million rows of {kind} / at 10 million",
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


def with_an_interval():
    frame, options = duckdb.sql(people(10**5)).df(), {"n_boot": 200, "ci_quantiles": [0.025, 0.975]}
    (fast,), started = side_by_side(partial(privacy_cost.audit, frame, **COLUMNS), rounds=21), time.perf_counter()
    # Once, since it takes minutes.
    MetricFrame(
        metrics=false_positive_rate, y_true=frame.y, y_pred=frame.p, sensitive_features=frame.race, **options
    ).difference_ci()
    slow = time.perf_counter() - started
    show(
        "100,000 rows to an interval: fairlearn / ours", slow / fast, f"{slow:.0f} s and {fast:.3f} s", at_least=10_000
    )


def small_file(folder):
    # As pip does on installing it, and did for the baseline's libraries.
    compileall.compile_dir(Path(privacy_cost.__file__).parent, quiet=1)
    duckdb.sql(people(1000)).write_csv(str(folder / "small.csv"))
    commands = (
        audit_command(folder / "small.csv"),
        [sys.executable, "-c", "import duckdb, numpy, pydantic, scipy.special"],
    )
    ours, bare = side_by_side(*(partial(subprocess.run, one, check=True, capture_output=True) for one in commands))
    show("The command on a small file / its imports", ours / bare, f"{ours:.2f} s and {bare:.2f} s", at_most=1.6)


def with_proxies(folder):
    """Six chances for each person, as lopsided as BISG's, and an answer from one in twenty."""
    names, paths = list("abcdef"), [folder / f"proxied-{rows}.parquet" for rows in (10**3, 10**7, 3 * 10**7)]
    raw = ", ".join(f"pow((hash(i, {at + 7}) % 1000 + 1) / 1000, 12) AS {name}" for at, name in enumerate(names))
    chances = ", ".join(f"round({name} / ({' + '.join(names)}), 4) AS {name}" for name in names)
    for path in paths:
        rows = f"SELECT i, {raw} FROM range({path.stem.partition('-')[2]}) t(i)"
        race = f"CASE WHEN i % 20 = 0 THEN {names}[list_position([a, b, c, d, e, f], greatest(a, b, c, d, e, f))] END"
        outcomes = "(hash(i, 1) % 10 < 4)::INT AS y, (hash(i, 2) % 10 < 3)::INT AS p"
        duckdb.sql(f"SELECT {race} AS race, {outcomes}, {chances} FROM ({rows})").write_parquet(str(path))
    flags = ["--group=race", "--mechanism=none", "--label=y", "--prediction=p", "--metric=false_positive_rate"]
    tiny, large, larger = (
        [
            sys.executable,
            "-m",
            "privacy_cost",
            "audit",
            str(path),
            *flags,
            *(f"--proxy={name}={name}" for name in names),
        ]
        for path in paths
    )
    sums, cells = (", ".join(form.format(name) for name in names) for form in ("sum({})", "round({}, 1)"))
    query = f"SELECT race, y, p, count(*), {sums} FROM read_parquet(?) GROUP BY race, y, p, {cells}"
    ours, start_up, bare = side_by_side(
        lambda: subprocess.run(large, check=True, capture_output=True),
        lambda: subprocess.run(tiny, check=True, capture_output=True),
        lambda: duckdb.connect().execute(query, [str(paths[1])]).fetchall(),
        rounds=3,
    )
    detail = f"{ours:.2f} s; {bare:.2f} s + {start_up:.2f} s"
    show("10 million rows with six proxies / (bare query + start-up)", ours / (bare + start_up), detail, at_most=2)
    first, second = peak_memory_mib(large), peak_memory_mib(larger)
    show("Peak memory at 30 million / at 10 million", second / first, f"{second:.0f} and {first:.0f} MiB", at_most=1.25)

    columns = COLUMNS | {"keyed_by": "reported_group", "proxy": dict(zip(names, names, strict=True))}
    population = aggregate_file(paths[1], Aggregation(**columns))
    body = json.dumps({"mechanism": {"type": "none"}, "population": population}).encode()
    assert respond("audit", body, Limits()).status == 200
    ours, bare = side_by_side(lambda: respond("audit", body, Limits()), lambda: AuditRequest.model_validate_json(body))
    cell_count = len({tuple(row["proxy"]) for row in population["groups"]})
    show(f"An audit of {cell_count:,} cells / validating it", ours / bare, f"{ours:.3f} s and {bare:.3f} s", at_most=10)


def privatizing(folder):
    domain = [f"--domain={name}" for name in ("White", "Black", "Hispanic", "Asian")]
    for kind in ("parquet", "csv"):
        tiny, large, larger = paths = [folder / f"true-{rows}.{kind}" for rows in (10**3, 10**7, 3 * 10**7)]
        for path in paths:
            rows = (
                f"SELECT row_number() OVER () AS id, *, round(random(), 4) AS score FROM ({people(int(path.stem[5:]))})"
            )
            duckdb.execute(f"COPY ({rows}) TO '{path}'")

        def command(path, out=folder / f"out.{kind}"):
            return [
                sys.executable,
                "-m",
                "privacy_cost",
                "privatize",
                path,
                "--group=race",
                "--epsilon=1",
                *domain,
                f"--out={out}",
            ]

        ours, start_up, bare = side_by_side(
            partial(subprocess.run, command(large), check=True, capture_output=True),
            partial(subprocess.run, command(tiny), check=True, capture_output=True),
            partial(duckdb.execute, f"COPY (FROM '{large}') TO '{folder}/copy.{kind}'"),
            rounds=2,
        )
        detail = f"{ours:.2f} s; {bare:.2f} s + {start_up:.2f} s"
        show(f"Privatizing 10 million rows of {kind} / (copy + start-up)", ours / (bare + start_up), detail, at_most=3)
        first, second = peak_memory_mib(command(large)), peak_memory_mib(command(larger))
        show(
            "  peak memory at 30 million / at 10 million",
            second / first,
            f"{second:.0f} and {first:.0f} MiB",
            at_most=1.25,
        )


if __name__ == "__main__":
    in_memory()
    with_an_interval()
    with tempfile.TemporaryDirectory() as scratch:
        small_file(Path(scratch))
        from_files(Path(scratch))
        with_proxies(Path(scratch))
        privatizing(Path(scratch))
