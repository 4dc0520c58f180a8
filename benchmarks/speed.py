"""The service's speed, each figure beside its baseline in the same run. Needs wrk."""

import gc
import itertools
import json
import os
import statistics
import sys
import tempfile
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As `privacy-cost serve` sets it.

from privacy_cost.api.examples import EXAMPLES
from privacy_cost.operations.dispatch import respond, respond_if_light
from privacy_cost.operations.limits import Limits
from privacy_cost.schemas import BatchRequest, BatchResult, CostResult, MonitorRequest
from privacy_cost.schemas.routes import ROUTES

from . import extremes, workloads
from .load import call, connect, encoded, throughput
from .report import show, side_by_side
from .servers import running, running_release

LIMITS = Limits()


def answering(route, request, times=1):
    """A task that takes the request from bytes to bytes."""
    body = encoded(request)

    def task():
        for _ in range(times):
            reply = respond(route, body, LIMITS)
            assert reply.status == 200, reply.body[:500]
        return reply.body

    return task


def over_http():
    body = encoded(workloads.scenario())
    with tempfile.NamedTemporaryFile() as answer:
        answer.write(answering("cost", workloads.scenario())())
        answer.flush()

        def bare_app():
            return running([sys.executable, "-m", "benchmarks.bare_app"], answer_file=answer.name)

        starts = []
        for _ in range(5):
            with bare_app() as bare, running() as ours:
                starts.append((ours.ready_seconds, bare.ready_seconds, ours.memory_mib(), bare.memory_mib()))
        with bare_app() as bare, running() as ours:
            rates = [[throughput(server, "/v1/cost", body, 3)[0] for server in (ours, bare)] for _ in range(7)]
            alone = [
                [throughput(server, "/v1/cost", body, 2, connections=1)[0] for server in (ours, bare)] for _ in range(5)
            ]
    rate, bare_rate = map(statistics.median, zip(*rates, strict=True))
    show(
        "Two-group cost: throughput / bare route",
        rate / bare_rate,
        f"{rate:.0f} and {bare_rate:.0f} a second",
        at_least=0.6,
    )
    rate, bare_rate = map(statistics.median, zip(*alone, strict=True))
    show("  on one connection", rate / bare_rate, f"{rate:.0f} and {bare_rate:.0f} a second")
    ready, bare_ready, memory, bare_memory = map(statistics.median, zip(*starts, strict=True))
    show("Start-up / bare app", ready / bare_ready, f"{ready:.2f} s and {bare_ready:.2f} s", at_most=2.5)
    show("Idle memory, MiB", memory, f"bare app {bare_memory:.0f}", at_most=120)


def ratio(name, task, baseline, **target):
    ours, base = side_by_side(task, baseline)
    show(name, ours / base, f"{1000 * ours:.1f} ms and {1000 * base:.1f} ms", **target)


def batch():
    request = workloads.batch(10_000)
    task, body = answering("cost_batch", request), encoded(request)
    answer = BatchResult.model_validate_json(task())
    gc.collect()
    gc.freeze()  # The collector must not charge the baseline for scanning this ready-made answer.

    def baseline():
        BatchRequest.model_validate_json(body)
        answer.model_dump_json()

    def as_fastapi_does():
        BatchRequest.model_validate(json.loads(body))
        answer.model_dump_json()

    def baseline_without_collector():
        gc.disable()
        baseline()
        gc.enable()

    ratio("Batch of 10,000 / validating and serialising", task, baseline, at_most=2)
    ratio("  against parsing first, as FastAPI does", task, as_fastapi_does)
    ratio("  against pydantic with the collector paused", task, baseline_without_collector)


def single_requests():
    task = answering("cost", workloads.scenario(workloads.uneven_shares(256)))
    ratio(
        "256-group cost / serialising its answer",
        task,
        CostResult.model_validate_json(task()).model_dump_json,
        at_most=3,
    )
    ratio(
        "Curve of 1,000 points / one cost (50 of each)",
        answering("curve", workloads.curve(1000), 50),
        answering("cost", workloads.scenario(), 50),
        at_most=20,
    )


def posting(server, path, request, times=1):
    """A task that gets the request answered over HTTP, with nothing in it refused."""
    body = encoded(request)

    def task():
        with connect(server.port) as connection:
            for _ in range(times):
                status, _, answer = call(connection, path, body)
                assert (status, b'"result":null' in answer) == (200, False), answer[:500]

    return task


def counts_against_statistics():
    batches = {
        "complete counts": workloads.counted_batch(3000),
        "reported counts": workloads.reported_batch(3000, "confusion_counts"),
        "reported moments": workloads.reported_batch(3000, "moments"),
    }
    with running() as server:
        baseline = posting(server, "/v1/cost/batch", workloads.batch(3000))
        for name, request in batches.items():
            ratio(f"A batch of {name} / of statistics", posting(server, "/v1/cost/batch", request), baseline, at_most=3)


def against_the_release():
    six_groups = {"mechanism": workloads.scenario()["mechanism"], "population": extremes.odds(6) | {"metric": "recall"}}
    many_groups = six_groups | {"population": extremes.odds(32) | {"metric": "recall"}}
    requests = {
        "One cost of statistics (500 of each)": ("/v1/cost", workloads.scenario(), 500, 1),
        "A batch of 3,000 costs of statistics": ("/v1/cost/batch", workloads.batch(3000), 1, 1),
        "  of counts, with intervals": ("/v1/cost/batch", workloads.counted_batch(3000), 1, 2),
        "  of reported counts": ("/v1/cost/batch", workloads.reported_batch(3000, "confusion_counts"), 1, 2),
        "  1,000 of six groups' counts": ("/v1/cost/batch", {"scenarios": [six_groups] * 1000}, 1, 2),
        "  100 of 32 groups' counts": ("/v1/cost/batch", {"scenarios": [many_groups] * 100}, 1, 2),
        "1,000 mixed audits": ("/v1/audit/batch", workloads.mixed_audits(1000), 1, None),
    }
    with running() as ours, running_release() as released:
        for name, (path, request, times, target) in requests.items():
            tasks = (posting(server, path, request, times) for server in (ours, released))
            ratio(f"{name} / the release", *tasks, at_most=target)


def event_loop():
    """The slowest request of each route that is still answered on the event loop."""
    for route in ROUTES:
        light = []
        for groups, metric in itertools.product((2, 4, 6, 12, 18), ("false_positive_rate", "equalized_odds")):
            for family, against in itertools.product(
                ("randomized_response", "subset_selection"), ("reference", "overall")
            ):
                request = EXAMPLES[route] | {"population": extremes.odds(groups) | {"metric": metric}}
                request |= (
                    {"mechanism": {"type": "none"}}
                    if route == "audit"
                    else {"family": {"type": family}}
                    if "family" in request
                    else {}
                )
                request |= {"response_rates": None, "compare_to": against} if route != "compare_mechanisms" else {}
                task = partial(respond_if_light, route, encoded(request), LIMITS)
                light += [task] if (reply := task()) and reply.status == 200 else []
        if light:
            *times, cost = side_by_side(*light, answering("cost", workloads.scenario()), rounds=3)
            show(f"On the event loop: slowest {route} / a cost", max(times) / cost, f"{1000 * max(times):.1f} ms")


def monitors():
    request, body = workloads.monitor(1000), encoded(workloads.monitor(1000))
    task, same_rows = answering("monitor", request), workloads.audit(request["population"]["groups"])
    ratio("A monitor of 1,000 periods / one audit of its rows", task, answering("audit", same_rows), at_most=30)
    ratio(
        "  / an audit of one period",
        task,
        answering("audit", workloads.audit(workloads.counted(workloads.CENSUS_SHARES))),
    )
    ratio("  / validating it", task, lambda: MonitorRequest.model_validate_json(body), at_most=5)
    ratio("  4,000 periods / 1,000", answering("monitor", workloads.monitor(4000)), task)


def heavy_routes():
    for groups, limit in ((6, 0.5), (12, 10), (16, None)):
        populations = [workloads.uneven_shares(groups), [1 / groups] * groups] + [workloads.CENSUS_SHARES] * (
            groups == 6
        )
        tasks = [
            answering("design_mechanism", {"population": workloads.population(shares), "epsilon": epsilon})
            for shares in populations
            for epsilon in (0.5, 1, 2)
        ]
        show(
            f"Design for {groups} groups, slowest of {len(tasks)}, seconds",
            max(side_by_side(*tasks, rounds=1)),
            at_most=limit,
        )
    gammas = [0.05 * step for step in range(1, 10)]
    tasks = [
        answering("risk_parity", {"share_0": share, "sample_size": rows, "gammas": gammas})
        for share in (0.3, 0.5)
        for rows in (300, 3000)
    ]
    show("The paper's risk-parity experiment, seconds", sum(side_by_side(*tasks, rounds=3)), at_most=10)


if __name__ == "__main__":
    over_http()
    single_requests()
    counts_against_statistics()
    against_the_release()
    event_loop()
    monitors()
    heavy_routes()
    batch()
