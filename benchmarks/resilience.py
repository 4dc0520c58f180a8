"""The service under saturation, failure, long use and its largest requests. Needs wrk, nginx and Linux."""

import re
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from privacy_cost.api.examples import EXAMPLES

from . import extremes, workloads
from .load import HEADERS, background_calls, call, connect, encoded, throughput
from .report import show
from .servers import ROOT, proxy, running

SMALL = "/v1/cost", encoded(workloads.scenario())
SIMULATION = "/v1/simulations/risk-parity", encoded({"share_0": 0.3, "sample_size": 3000, "gammas": [0.1, 0.2]})
DESIGN = "/v1/mechanisms/design", encoded(EXAMPLES["design_mechanism"])


def saturation():
    def p99s(server):
        with connect(server.port) as connection:
            results = np.array(
                [[call(connection, *request)[:2] for request in (("/healthz",), SMALL)] for _ in range(4000)]
            )
        assert (results[..., 0] == 200).all()
        return np.quantile(results[..., 1], 0.99, axis=0)

    heavy = [SIMULATION, ("/v1/cost/batch", encoded(workloads.batch(10_000)))] * 7
    with running() as server:
        idle = p99s(server)
        with background_calls(server.port, heavy, pause_when_refused=0.2) as results:
            time.sleep(3)
            busy = p99s(server)
    statuses = dict(Counter(status for status, _ in results))
    for name, before, during in zip(("/healthz", "A small cost"), idle, busy, strict=True):
        show(
            f"{name}: p99 saturated / idle",
            during / before,
            f"{1e3 * during:.1f} and {1e3 * before:.1f} ms; heavy {statuses}",
            at_most=10,
        )


def failover_statuses(seconds):
    """Under load: one replica is stopped and comes back, then the other is killed."""
    with (
        running() as first,
        running() as second,
        proxy(first.port, second.port) as front,
        background_calls(front.port, [SMALL] * 6 + [DESIGN] * 2) as results,
    ):
        time.sleep(seconds)
        first.process.terminate()
        first.process.wait()
        with running(port=first.port) as again:
            # The proxy leaves a failed replica out for two seconds.
            for _ in range(600):
                if '"/v1/cost"' in again.log.read_text():
                    break
                time.sleep(0.1)
            time.sleep(seconds)
            second.process.kill()
            time.sleep(seconds)
            return Counter(status for status, _ in results)


def failover():
    statuses = sum((failover_statuses(2) for _ in range(8)), Counter())
    show("Failed requests over 8 stops and 8 kills", statuses.total() - statuses[200], str(dict(statuses)), at_most=0)


def soak():
    with (
        running() as server,
        background_calls(server.port, [DESIGN, ("/v1/audit", encoded(EXAMPLES["audit"]))], 600) as others,
    ):
        sent, memory = 0, []
        for _ in range(100):
            sent += throughput(server, *SMALL, 5)[1]
            memory.append(server.memory_mib())
            if sent >= 210_000:
                break
    assert {status for status, _ in others} == {200}
    detail = f"{memory[1]:.1f} to {memory[-1]:.1f} MiB over {sent:,} costs and {len(others):,} audits and designs"
    show("Memory with the pool, at the end / at the start", memory[-1] / memory[1], detail, at_most=1.05)


def peak_mib(server):
    """The sum of each process's own peak, which the peak of their sum cannot exceed."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in (server.process, *server.children()))
    return sum(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) for status in statuses) / 1024


def largest_requests():
    for path, request in extremes.largest():
        body = encoded(request)
        with running() as server, connect(server.port) as connection:
            status, seconds, answer = call(connection, path, body)
            detail = f"{seconds:.1f} s, {len(body) / 2**20:.1f} MiB in, {len(answer) / 2**20:.1f} MiB out"
            show(
                f"Largest {path}: peak MiB",
                peak_mib(server) if status == 200 else float("inf"),
                detail if status == 200 else f"FAILED {answer[:300]}",
                at_most=1024,
            )


def slow_downloads():
    """The queue is filled with the largest answers and the hungriest work, and no answer is read."""
    manifest = (ROOT / "deploy/kubernetes.yaml").read_text()
    limit, requests = int(re.search(r"limits:.*memory: (\d+)Mi", manifest)[1]), list(extremes.largest())
    batches = [one for one in requests if one[0] == "/v1/cost/batch"][:5]
    monitors = [one for one in requests if one[0] == "/v1/monitor"]
    for name, queued in (
        ("one large batch", [batches[1]] * 9),
        ("batches and monitors", [*batches, *monitors, batches[1]]),
    ):
        with running(deadline_seconds=240) as server, ExitStack() as clients:
            connections = [clients.enter_context(connect(server.port)) for _ in queued]
            for connection, (path, request) in zip(connections, queued, strict=True):
                connection.timeout = 300
                connection.request("POST", path, encoded(request), HEADERS)
            responses = [connection.getresponse() for connection in connections]
            sizes = [round(one.length / 2**20) if one.status == 200 else one.status for one in responses]
            show(f"Nine slow downloads, {name}: peak MiB", peak_mib(server), f"MiB or status: {sizes}", at_most=limit)


def refusals():
    for name, path, request in extremes.past_the_limits():
        body = encoded(request)
        with running() as server, connect(server.port) as connection:
            cold, warm = (call(connection, path, body) for _ in range(2))
        assert warm[0] == 413 or b"limit_exceeded" in warm[2] or b"too_many_groups" in warm[2], warm
        show(
            f"One past the limit on {name}: seconds", warm[1], f"{cold[1]:.2f} s as a server's first request", at_most=1
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (saturation, failover, soak, largest_requests, slow_downloads, refusals)}
    for measure in map(parts.get, sys.argv[1:] or parts):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measure()
