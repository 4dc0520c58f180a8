"""Whether a request is let in, and where it is computed. All of it is decided before the body is parsed."""

import asyncio
from collections.abc import Awaitable

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive

from ..operations.dispatch import Reply, respond_if_light, respond_to_light_costs
from ..operations.limits import Limits
from ..operations.worker import SlicedReply
from ..schemas.routes import ROUTES
from .auth import Keys
from .pool import Pool
from .problems import CLIENT_LEFT, HttpProblem
from .sending import SlicedResponse, as_response
from .settings import Settings
from .telemetry import Telemetry

# Room for a curve's 1,000 values of ε. Larger bodies are parsed in the pool.
LIGHT_BODY_BYTES = 32 * 1024
UNTIL_SENT = "privacy_cost.until_sent"
"""In the scope: an `ExitStack` that closes when the answer has gone."""


class _CostGatherer:
    """Light costs that arrive in one turn of the event loop are computed together, and so share numpy's overhead."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._bodies: list[bytes] = []
        self._replies: list[Reply | None] = []

    async def respond(self, body: bytes) -> Reply | None:
        """None if the request is too heavy for the event loop."""
        bodies = self._bodies
        replies = self._replies
        place = len(self._bodies)
        bodies.append(body)
        await asyncio.sleep(0)
        if bodies is self._bodies:
            self._bodies = []
            self._replies = []
            replies += respond_to_light_costs(bodies, self._limits)
        # With no replies the stack has failed as a whole; alone, only the request at fault will.
        return replies[place] if replies else respond_to_light_costs([body], self._limits)[0]


class Admission:
    def __init__(self, settings: Settings, telemetry: Telemetry) -> None:
        self._keys = Keys(settings.api_keys)
        self._limits = settings.limits()
        self._max_body_bytes = settings.max_body_bytes
        self._pool = Pool(settings.pool_size, settings.pool_queue, settings.deadline_seconds, telemetry)
        self._costs = _CostGatherer(self._limits)

    async def answer(self, route: str, request: Request) -> Response:
        try:
            return await self._answer(route, request)
        except HttpProblem as error:
            return error.response
        except ClientDisconnect:
            return Response(status_code=CLIENT_LEFT)

    async def _answer(self, route: str, request: Request) -> Response:
        """Light work is done on the event loop, and the rest in the pool."""
        self._check_headers(dict(request.scope["headers"]))
        body = bytearray()
        deadline = asyncio.get_running_loop().time() + self._pool.deadline
        more = await self._read(request.receive, body, LIGHT_BODY_BYTES, deadline)
        if len(body) <= LIGHT_BODY_BYTES:
            reply = await self._respond_if_light(route, bytes(body))
            if reply:
                return as_response(reply)

        # Holding a place from the upload to the download bounds the memory that slow clients can take.
        request.scope[UNTIL_SENT].enter_context(self._pool.place())
        if more:
            await self._read(request.receive, body, self._max_body_bytes, deadline)
        sliced = await _while_connected(request.receive, self._pool.run(route, bytes(body), self._limits, deadline))
        request.scope[UNTIL_SENT].enter_context(self._pool.holding(sliced))
        return SlicedResponse(sliced, ROUTES[route].media_type, self._pool.deadline)

    async def _respond_if_light(self, route: str, body: bytes) -> Reply | None:
        return await self._costs.respond(body) if route == "cost" else respond_if_light(route, body, self._limits)

    async def _read(self, receive: Receive, body: bytearray, until: int, deadline: float) -> bool:
        """Extend `body` to its end or past `until` bytes, and say whether there is more."""
        more = True
        try:
            async with asyncio.timeout_at(deadline):
                while more and len(body) <= until:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += message.get("body", b"")
                    self._check_size(len(body))
                    more = message.get("more_body", False)
        except TimeoutError:
            detail = "The body did not arrive before the deadline."
            raise HttpProblem(408, "request_timeout", detail, {"Connection": "close"}) from None
        return more

    def _check_headers(self, headers: dict[bytes, bytes]) -> None:
        self._keys.check(headers.get(b"authorization", b""))
        _check_media_type(headers)
        declared = headers.get(b"content-length", b"")
        self._check_size(int(declared) if declared.isdigit() else 0)

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            detail = f"The limit is {self._max_body_bytes:,} bytes. Send aggregates, not rows, or split the batch."
            raise HttpProblem(413, "body_too_large", detail)


async def _while_connected(receive: Receive, work: Awaitable[SlicedReply]) -> SlicedReply:
    """The work is given up if its client leaves."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with anyio.CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watcher.cancel()
    raise ClientDisconnect


def _check_media_type(headers: dict[bytes, bytes]) -> None:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise HttpProblem(415, "unsupported_media_type", "Send JSON, with the header `Content-Type: application/json`.")
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise HttpProblem(415, "unsupported_media_type", "Compressed bodies are not taken. Send plain JSON.")
