"""Prometheus metrics, and the middleware that counts, times and logs each request."""

import logging
import os
import re
import time
from collections.abc import Collection
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .logs import log_request
from .problems import CLIENT_LEFT, HttpProblem

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)
_METHODS = frozenset({"GET", "HEAD", "POST", "OPTIONS"})
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_log = logging.getLogger("privacy_cost")


class Telemetry:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "privacy_cost_requests", "Requests answered.", ["route", "method", "status"], registry=registry
        )
        self._durations = Histogram(
            "privacy_cost_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self.heavy_requests = Gauge(
            "privacy_cost_heavy_requests",
            "Requests running in the pool or waiting for it.",
            multiprocess_mode="livesum",
            registry=registry,
        )
        self.pool_failures = Counter(
            "privacy_cost_pool_failures", "Heavy requests that got a 503.", ["reason"], registry=registry
        )
        self._series: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}

    def record(self, route: str, method: str, status: int, seconds: float) -> None:
        key = route, method, status
        if key not in self._series:
            self._series[key] = self._requests.labels(*key), self._durations.labels(route)
        requests, durations = self._series[key]
        requests.inc()
        durations.observe(seconds)

    def exposition(self) -> bytes:
        """With several server processes, the sum over all of them, whichever one is asked."""
        folder = os.environ.get(SHARED_FOLDER_VARIABLE)
        if folder is None:
            return generate_latest(self._registry)
        _forget_dead_gauges(folder)
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)


def _forget_dead_gauges(folder: str) -> None:
    """uvicorn has no hook for a worker's death, and a killed one would count its heavy requests for ever."""
    for name in os.listdir(folder) if os.name == "posix" else ():
        match = re.fullmatch(r"gauge_livesum_(\d+)\.db", name)
        if match:
            try:
                os.kill(int(match[1]), 0)
            except ProcessLookupError:
                with suppress(FileNotFoundError):
                    multiprocess.mark_process_dead(int(match[1]))  # type: ignore[no-untyped-call]


class Observed:
    """Paths and methods outside the known ones become "other", so labels are bounded and hold no user's text."""

    def __init__(self, app: ASGIApp, telemetry: Telemetry, paths: Collection[str], log_requests: bool) -> None:
        self._app = app
        self._telemetry = telemetry
        self._paths = paths
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = path if path in self._paths else "other"
        started = time.perf_counter()
        status = CLIENT_LEFT
        request_id = _request_id(scope)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            _log.exception("Unhandled error.", extra={"request_id": request_id.decode()})
            if status == CLIENT_LEFT:
                detail = "This is a fault of the service. Report it with the `X-Request-ID` header."
                await HttpProblem(500, "internal_error", detail).response(scope, receive, send_with_id)
        seconds = time.perf_counter() - started
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._telemetry.record(route, method, status, seconds)
        if self._log_requests:
            log_request(
                {
                    "request_id": request_id.decode(),
                    "method": method,
                    "route": route,
                    "status": status,
                    "seconds": round(seconds, 6),
                }
            )


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _REQUEST_ID.fullmatch(value):
            return bytes(value)
    return os.urandom(12).hex().encode()
