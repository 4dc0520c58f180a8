"""The pool, against live servers. Each test waits on a state that it can see, never on a clock."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest

from benchmarks import workloads
from benchmarks.servers import running
from privacy_cost.api.examples import EXAMPLES

PATH = "/v1/simulations/risk-parity"
SLOW = {"share_0": 0.3, "sample_size": 10_000, "replicates": 2500, "gammas": [0.1]}


def post(server, request, path=PATH):
    return httpx.post(server.url + path, json=request, timeout=90, trust_env=False)


def wait_until(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("The condition never held.")


@contextmanager
def slow_request(server):
    """A heavy request that a worker has begun."""
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(post, server, SLOW)
        wait_until(lambda: any(child.nice() > psutil.Process().nice() for child in server.children()))
        yield pending


def test_a_full_pool_refuses_heavy_work_and_still_answers_light_work():
    with running(pool_queue=0) as server, slow_request(server):
        (worker,) = server.children()
        worker.suspend()
        refused = post(server, EXAMPLES["risk_parity"])
        light = post(server, EXAMPLES["cost"], "/v1/cost"), post(server, EXAMPLES["audit"], "/v1/audit")
        worker.kill()
        assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (503, "busy", "1")
        assert [response.status_code for response in light] == [200, 200]


def test_a_dead_worker_costs_one_request():
    with running() as server, slow_request(server) as pending:
        server.children()[0].kill()
        assert (pending.result().status_code, pending.result().json()["code"]) == (503, "worker_lost")
        assert post(server, EXAMPLES["risk_parity"]).status_code == 200
        server.children()[0].kill()
        wait_until(lambda: not server.children())
        assert post(server, EXAMPLES["risk_parity"]).status_code == 200


def test_the_deadline_ends_the_work_and_a_stalled_upload():
    def stalling():
        yield b" " * 100_000
        time.sleep(1.5)

    with running(deadline_seconds=0.2) as server:
        assert post(server, SLOW).json()["code"] == "deadline_exceeded"
        wait_until(lambda: not server.children())
        stalled = httpx.post(
            server.url + PATH, content=stalling(), headers={"Content-Type": "application/json"}, trust_env=False
        )
        assert stalled.status_code == 408


def test_a_client_that_stops_reading_holds_a_place_until_the_deadline():
    def heavy_requests(server):
        return re.search(
            r"^privacy_cost_heavy_requests (\d+)",
            httpx.get(f"{server.url}/metrics", trust_env=False).text,
            re.MULTILINE,
        )[1]

    large = {"scenarios": [workloads.scenario(workloads.uneven_shares(256))] * 6}
    with running(deadline_seconds=5) as server:
        wait_until(lambda: post(server, EXAMPLES["risk_parity"]).status_code == 200)
        with httpx.stream("POST", f"{server.url}/v1/cost/batch", json=large, timeout=90, trust_env=False) as stalled:
            assert (stalled.status_code, heavy_requests(server)) == (200, "1")
            wait_until(lambda: heavy_requests(server) == "0")
            with pytest.raises(httpx.RemoteProtocolError):
                stalled.read()
        assert len(post(server, large, "/v1/cost/batch").json()["results"]) == 6


def test_sigterm_lets_a_request_in_flight_finish_and_leaves_no_worker():
    with running() as server, slow_request(server) as pending:
        workers = server.children()
        for process in (server.process, *workers):
            process.terminate()
        assert pending.result().status_code == 200
        server.process.wait(60)
        wait_until(
            lambda: not any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers)
        )
