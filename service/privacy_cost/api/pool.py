"""A bounded pool of processes for heavy work.

anyio starts a worker when one is needed, kills it when its call is cancelled, and fails only the call of one
that dies. This module adds the bound on waiting requests, and the deadline.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import anyio.to_process

from ..operations import worker
from ..operations.dispatch import Reply
from ..operations.limits import Limits
from .problems import HttpProblem
from .telemetry import Telemetry

_log = logging.getLogger("privacy_cost")


class Pool:
    def __init__(self, size: int, queue: int, deadline: float, telemetry: Telemetry) -> None:
        self._running, self._workers = anyio.CapacityLimiter(size), anyio.CapacityLimiter(size)
        self._places, self.deadline, self._telemetry = size + queue, deadline, telemetry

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

    async def run(self, route: str, body: bytes, limits: Limits, deadline: float) -> Reply:
        try:
            with anyio.move_on_after(deadline - anyio.current_time()) as waiting:
                await self._running.acquire()
            if waiting.cancelled_caught:
                raise TimeoutError
            try:
                return await self._work(route, body, limits, deadline - anyio.current_time())
            finally:
                self._running.release()
        except TimeoutError:
            detail = f"The work did not finish within {self.deadline:g} s. Try again, or ask for less at once."
            raise self._failure("deadline_exceeded", detail) from None
        except anyio.BrokenWorkerProcess:
            _log.warning("A pool worker died.")
            raise self._failure("worker_lost", "The process that had this request ended. Try again.") from None

    async def _work(self, route: str, body: bytes, limits: Limits, seconds: float) -> Reply:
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
