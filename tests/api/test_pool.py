"""The pool, against live servers. A worker is held still by a signal, so no test needs work to be fast or slow."""

import json
import os
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import anyio
import httpx
import psutil
import pytest

from benchmarks import workloads
from benchmarks.servers import running
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.api.pool import Pool
from privacy_cost.api.problems import HttpProblem
from privacy_cost.api.sending import SlicedResponse
from privacy_cost.api.telemetry import Telemetry
from privacy_cost.operations import worker
from privacy_cost.operations.dispatch import Reply, respond_if_light
from privacy_cost.operations.limits import Limits
from privacy_cost.operations.worker import SlicedReply
from tests.api import stuck

pytestmark = pytest.mark.slow
PATH, HEAVY = "/v1/simulations/risk-parity", EXAMPLES["risk_parity"]
NO_DEADLINE = {"deadline_seconds": 3600}


def post(server, request=HEAVY, path=PATH):
    return httpx.post(server.url + path, json=request, timeout=600, trust_env=False)


def wait_until(condition):
    """The pause only spares the processor, and the bound only turns a hang into a failure."""
    for _ in range(30_000):
        if condition():
            return
        threading.Event().wait(0.02)
    raise AssertionError("The condition never held.")


def metric(server, name):
    found = re.search(
        rf"^privacy_cost_{name}\S* (\d+)", httpx.get(f"{server.url}/metrics", trust_env=False).text, re.MULTILINE
    )
    return int(found[1]) if found else 0


def start_of_a_request(server, length, body=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=600)
    head = f"POST {PATH} HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def held_worker(server):
    assert post(server).status_code == 200
    (process,) = server.children()
    process.suspend()
    wait_until(lambda: metric(server, "heavy_requests") == 0)
    return process


@contextmanager
def held_request(server):
    """A heavy request whose worker stands still."""
    process = held_worker(server)
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(post, server)
        wait_until(lambda: metric(server, "heavy_requests") == 1)
        yield process, pending


def test_a_full_pool_refuses_heavy_work_and_still_answers_light_work():
    with running(pool_queue=0, **NO_DEADLINE) as server, held_request(server) as (process, pending):
        refused = post(server)
        light = post(server, EXAMPLES["cost"], "/v1/cost"), post(server, EXAMPLES["audit"], "/v1/audit")
        process.resume()
        assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (503, "busy", "1")
        assert [response.status_code for response in (*light, pending.result())] == [200] * 3


def test_a_dead_worker_costs_one_request():
    with running(**NO_DEADLINE) as server, held_request(server) as (process, pending):
        process.kill()
        assert (pending.result().status_code, pending.result().json()["code"]) == (503, "worker_lost")
        assert post(server).status_code == 200
        server.children()[0].kill()
        wait_until(lambda: not server.children())
        assert post(server).status_code == 200


def test_clients_that_hang_up_free_their_places():
    body = json.dumps(HEAVY).encode()
    with running(**NO_DEADLINE) as server:
        process = held_worker(server)
        with ExitStack() as clients:
            for _ in range(9):
                clients.enter_context(start_of_a_request(server, len(body), body))
            wait_until(lambda: metric(server, "heavy_requests") == 9)
        wait_until(lambda: metric(server, "heavy_requests") <= 1)
        process.resume()
        wait_until(lambda: server.log.read_text().count('"status":499') == 9)
        assert (post(server).status_code, metric(server, "pool_failures_total")) == (200, 0)


@pytest.mark.parametrize("sent", [0, 10, 100_000])
def test_a_stalled_body_gets_its_408(sent):
    with running(deadline_seconds=0.05) as server, start_of_a_request(server, 200_000, b" " * sent) as connection:
        assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 408")


def in_a_pool(seconds, *beside):
    async def run():
        async with anyio.create_task_group() as tasks:
            for task in beside:
                tasks.start_soon(task)
            with pytest.raises(HttpProblem) as raised:
                await Pool(1, 0, seconds, Telemetry()).run("cost", b"", Limits(), anyio.current_time() + seconds)
        return json.loads(raised.value.response.body)["code"]

    return anyio.run(run)


def test_the_deadline_ends_the_work(monkeypatch):
    monkeypatch.setattr(worker, "respond_in_worker", stuck.forever)
    assert in_a_pool(0.05) == "deadline_exceeded"


def test_the_deadline_spares_a_worker_that_is_only_starting(monkeypatch, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    monkeypatch.setenv("START_GATE", str(gate))
    monkeypatch.setattr(worker, "prepare", stuck.slow_start)
    monkeypatch.setattr(worker, "respond_in_worker", stuck.forever)

    async def let_it_start_after_the_deadline():
        with await anyio.to_thread.run_sync(gate.open, "w") as opened:
            with anyio.move_on_after(1):
                await anyio.Event().wait()
            opened.write("whole")

    assert in_a_pool(1, let_it_start_after_the_deadline) == "deadline_exceeded"
    assert (tmp_path / "started").read_text() == "whole"


def test_a_client_that_stops_reading_is_left():
    sent = []

    async def send(message):
        sent.append(message)
        if len(sent) > 1:
            await anyio.Event().wait()

    anyio.run(
        SlicedResponse(SlicedReply.of(Reply(200, b" " * 2**22)), "application/json", patience=0.01), {}, None, send
    )
    assert [message.get("more_body") for message in sent] == [None, True]


def test_sigterm_lets_a_request_in_flight_finish_and_leaves_no_worker():
    def has_stopped_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    with running(**NO_DEADLINE) as server, held_request(server) as (process, pending):
        server.process.terminate()
        process.terminate()
        wait_until(has_stopped_listening)
        process.resume()
        assert pending.result().status_code == 200
        server.process.wait(600)
        wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize("route", [route for route in EXAMPLES if "population" in EXAMPLES[route]])
def test_only_costs_of_twelve_groups_stay_on_the_event_loop(route):
    counted = workloads.audit(workloads.counted([1 / 12] * 12))
    changes = {"population": workloads.population([1 / 12] * 12), "response_rates": None}
    changes = (
        {field: counted[field] for field in ("mechanism", "population")} if route in ("audit", "monitor") else changes
    )
    request = EXAMPLES[route] if route in ("scores", "models") else EXAMPLES[route] | changes
    request = {field: value for field, value in request.items() if value is not None}
    reply = respond_if_light(route, json.dumps(request).encode(), Limits())
    assert (reply and reply.status) == (200 if route in ("cost", "curve", "compare_mechanisms") else None)


def test_large_answers_in_flight_are_bounded_and_small_ones_go_on(monkeypatch):
    monkeypatch.setattr("privacy_cost.api.pool.UNSENT_BYTES", 5 * 2**20)
    small, medium, large = (SlicedReply.of(Reply(200, bytes(size * 2**20))) for size in (1, 2, 6))

    async def hold():
        pool = Pool(1, 8, 30, Telemetry())
        for held in ([large, small], [medium, medium, small]):
            with ExitStack() as downloads:
                for answer in held:
                    downloads.enter_context(pool.holding(answer))
                with pytest.raises(HttpProblem, match="still being downloaded"):
                    downloads.enter_context(pool.holding(medium))

    anyio.run(hold)


def test_a_worker_has_the_servers_own_priority():
    with running() as server:
        assert post(server).status_code == 200
        assert server.children()[0].nice() == psutil.Process(server.process.pid).nice()


def test_a_request_that_only_waited_is_told_so():
    async def wait_in_vain():
        pool = Pool(1, 8, 0.05, Telemetry())
        await pool._running.acquire_on_behalf_of("another request")
        with pytest.raises(HttpProblem, match="the work never began"):
            await pool.run("cost", b"", Limits(), anyio.current_time() + 0.05)

    anyio.run(wait_in_vain)


def test_a_very_large_answer_is_held_compressed_and_arrives_whole():
    body, sent = b"0123456789," * 3_200_000, []
    reply = SlicedReply.of(Reply(200, body))

    async def send(message):
        sent.append(message)

    anyio.run(SlicedResponse(reply, "application/json", patience=600), {}, None, send)
    assert (b"content-length", b"35200000") in sent[0]["headers"]
    assert (b"".join(one["body"] for one in sent[1:]) == body, sent[-1]["more_body"]) == (True, False)
    assert sum(map(len, reply.slices)) < len(body) / 10
