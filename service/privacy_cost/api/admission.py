"""Whether a request is let in, and where it is computed. All of it is decided before the body is parsed."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from dataclasses import dataclass

import anyio
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive

from ..operations.dispatch import respond_if_light
from .auth import Keys
from .gathering import CostGatherer
from .pool import Pool
from .problems import HttpProblem
from .sending import SlicedResponse, as_response
from .settings import Settings
from .telemetry import Telemetry

# Room for a curve's 1,000 values of ε. Larger bodies are parsed in the pool.
LIGHT_BODY_BYTES = 32 * 1024


class Admission(HTTPBearer):
    """The dependency of every computing route. As an `HTTPBearer` it puts the keys in the document."""

    def __init__(self, settings: Settings, telemetry: Telemetry) -> None:
        description = "Needed only if the service was started with keys."
        super().__init__(scheme_name="bearerKey", description=description, auto_error=False)
        self.keys, self.limits, self.max_body_bytes = (
            Keys(settings.api_keys),
            settings.limits(),
            settings.max_body_bytes,
        )
        self.pool = Pool(settings.pool_size, settings.pool_queue, settings.deadline_seconds, telemetry)
        self.costs = CostGatherer(self.limits)

    async def __call__(self, request: Request) -> AsyncIterator["Admitted"]:  # type: ignore[override]
        headers = dict(request.scope["headers"])
        self.keys.check(headers.get(b"authorization", b""))
        _check_media_type(headers)
        declared = headers.get(b"content-length", b"")
        self.check_size(int(declared) if declared.isdigit() else 0)
        with ExitStack() as until_sent:
            yield Admitted(self, request.receive, until_sent)

    def check_size(self, size: int) -> None:
        if size > self.max_body_bytes:
            detail = f"The limit is {self.max_body_bytes:,} bytes. Send aggregates, not rows, or split the batch."
            raise HttpProblem(413, "body_too_large", detail)


@dataclass(frozen=True)
class Admitted:
    """A request whose headers are in order, and whose body is still unread."""

    _service: Admission
    _receive: Receive
    _until_sent: ExitStack

    async def answer(self, route: str) -> Response:
        """Light work is done on the event loop, and the rest in the pool."""
        service, body = self._service, bytearray()
        more = await self._read(body, until=LIGHT_BODY_BYTES)
        if len(body) <= LIGHT_BODY_BYTES:
            light = bytes(body)
            reply = (
                await service.costs.respond(light)
                if route == "cost"
                else respond_if_light(route, light, service.limits)
            )
            if reply is not None:
                return as_response(reply)
        # Holding a place from the upload to the download bounds the memory that slow clients can take.
        deadline = self._until_sent.enter_context(service.pool.place())
        if more:
            with anyio.CancelScope(deadline=deadline) as reading:
                await self._read(body, until=service.max_body_bytes)
            if reading.cancelled_caught:
                raise HttpProblem(408, "request_timeout", "The body did not arrive before the deadline.")
        return SlicedResponse(
            await service.pool.run(route, bytes(body), service.limits, deadline), service.pool.deadline
        )

    async def _read(self, body: bytearray, until: int) -> bool:
        """Extend `body` to its end or past `until` bytes, and say whether there is more."""
        more = True
        while more and len(body) <= until:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            self._service.check_size(len(body))
            more = message.get("more_body", False)
        return more


def _check_media_type(headers: dict[bytes, bytes]) -> None:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise HttpProblem(415, "unsupported_media_type", "Send JSON, with the header `Content-Type: application/json`.")
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise HttpProblem(415, "unsupported_media_type", "Compressed bodies are not taken. Send plain JSON.")
