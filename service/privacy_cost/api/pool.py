"""A bounded pool of processes for heavy work.

anyio starts a worker when one is needed, kills it when its call is cancelled, and fails only the call of one
that dies. This module adds the bounds on waiting requests and on answers in flight, and the deadline.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import anyio.to_process

from ..operations import worker
from ..operations.limits import Limits
from ..operations.worker import SLICE_BYTES, SlicedReply
from .problems import HttpProblem
from .telemetry import Telemetry

_log = logging.getLogger("privacy_cost")
# For each worker. Beside the worker's own gibibyte, and the next answer on its way, this fits the manifest's limit.
UNSENT_BYTES = 128 * 2**20


class Pool:
    def __init__(self, size: int, queue: int, deadline: float, telemetry: Telemetry) -> None:
        self._running = anyio.CapacityLimiter(size)
        self._workers = anyio.CapacityLimiter(size)
        self._places = size + queue
        self.deadline = deadline
        self._telemetry = telemetry
        self._unsent = 0
        self._most_unsent = size * UNSENT_BYTES

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place, or refuse at once."""
        if not self._places:
            raise self._failure("busy", "The heavy routes are full. Try again shortly.")
        self._places -= 1
        self._telemetry.heavy_requests.inc()
        try:
            yield
        finally:
            self._places += 1
            self._telemetry.heavy_requests.dec()

    @contextmanager
    def holding(self, reply: SlicedReply) -> Iterator[None]:
        """Count a large answer until it has gone, or drop it. One that is alone always goes."""
        size = sum(map(len, reply.slices)) if reply.size > SLICE_BYTES else 0
        if size and self._unsent and self._unsent + size > self._most_unsent:
            raise self._failure("busy", "Other large answers are still being downloaded. Try again shortly.")
        self._unsent += size
        try:
            yield
        finally:
            self._unsent -= size

    async def run(self, route: str, body: bytes, limits: Limits, deadline: float) -> SlicedReply:
        try:
            with anyio.move_on_after(deadline - anyio.current_time()) as waiting:
                await self._running.acquire()
            if waiting.cancelled_caught:
                detail = f"No worker was free within {self.deadline:g} s, so the work never began. Try again."
                raise self._failure("deadline_exceeded", detail)
            try:
                return await self._work(route, body, limits, deadline - anyio.current_time())
            finally:
                self._running.release()
        except TimeoutError:
            detail = (
                f"The work did not finish within {self.deadline:g} s, which includes any wait. The server may be busy"
                " or short of processor time, so try again. If that keeps happening to a large request, split it."
            )
            raise self._failure("deadline_exceeded", detail) from None
        except anyio.BrokenWorkerProcess:
            _log.warning("A pool worker died.")
            raise self._failure("worker_lost", "The process that had this request ended. Try again.") from None

    async def _work(self, route: str, body: bytes, limits: Limits, seconds: float) -> SlicedReply:
        # A worker's start is not the request's time. Were it cut short, a slow machine could never start one.
        with anyio.CancelScope(shield=True):
            await anyio.to_process.run_sync(worker.prepare, limiter=self._workers)
        with anyio.fail_after(seconds):
            return await anyio.to_process.run_sync(
                worker.respond_in_worker, route, body, limits, cancellable=True, limiter=self._workers
            )

    def _failure(self, code: str, detail: str) -> HttpProblem:
        self._telemetry.pool_failures.labels(code).inc()
        return HttpProblem(503, code, detail, {"Retry-After": "1"})
