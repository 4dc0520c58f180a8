"""A bounded pool of processes for heavy work.

anyio starts a worker when one is needed, kills it when its call is cancelled, and fails only the call of one
that dies. This module adds the bound on waiting requests, and the deadline.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import anyio.to_process

from ..operations.dispatch import Reply
from ..operations.limits import Limits
from ..operations.worker import respond_in_worker
from .problems import HttpProblem
from .telemetry import Telemetry

_log = logging.getLogger("privacy_cost")


class Pool:
    def __init__(self, size: int, queue: int, deadline: float, telemetry: Telemetry) -> None:
        self._running, self._workers = anyio.CapacityLimiter(size), anyio.CapacityLimiter(size)
        self._places, self.deadline, self._telemetry = size + queue, deadline, telemetry

    @contextmanager
    def place(self) -> Iterator[float]:
        """Hold a place, or refuse at once. Gives the time by which the request must be done."""
        if not self._places:
            raise self._failure("busy", "The heavy routes are full. Try again shortly.")
        self._places -= 1
        self._telemetry.heavy_requests.inc()
        try:
            yield anyio.current_time() + self.deadline
        finally:
            self._places += 1
            self._telemetry.heavy_requests.dec()

    async def run(self, route: str, body: bytes, limits: Limits, deadline: float) -> Reply:
        try:
            with anyio.fail_after(deadline - anyio.current_time()):
                async with self._running:
                    # anyio loses track of a worker that is cancelled while it starts, so that part is shielded.
                    with anyio.CancelScope(shield=True):
                        await anyio.to_process.run_sync(os.getpid, limiter=self._workers)
                    return await anyio.to_process.run_sync(
                        respond_in_worker, route, body, limits, cancellable=True, limiter=self._workers
                    )
        except TimeoutError:
            detail = f"The work did not finish within {self.deadline:g} s. Try again, or ask for less at once."
            raise self._failure("deadline_exceeded", detail) from None
        except anyio.BrokenWorkerProcess:
            _log.warning("A pool worker died.")
            raise self._failure("worker_lost", "The process that had this request ended. Try again.") from None

    def _failure(self, code: str, detail: str) -> HttpProblem:
        self._telemetry.pool_failures.labels(code).inc()
        return HttpProblem(503, code, detail, {"Retry-After": "1"})
