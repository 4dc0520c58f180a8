"""The one handler behind every computing route.

It is plain ASGI because FastAPI's handlers parse a body on the event loop, before any limit on the pool can
refuse it, and because they cost more than a small computation does.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from ..operations.dispatch import Reply
from ..operations.limits import Limits
from .auth import Keys
from .pool import Pool
from .problems import HttpProblem
from .sending import send_in_slices, send_reply

# Room for a curve's 1,000 values of ε. Larger bodies are parsed in the pool.
LIGHT_BODY_BYTES = 32 * 1024


@dataclass(frozen=True, eq=False)
class Endpoint:
    route: str
    respond_if_light: Callable[[bytes], Awaitable[Reply | None]]
    keys: Keys
    pool: Pool
    limits: Limits
    max_body_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        try:
            self.keys.check(headers.get(b"authorization", b""))
            _check_media_type(headers)
            declared = headers.get(b"content-length", b"")
            self._check_size(int(declared) if declared.isdigit() else 0)
            await self._answer(receive, send)
        except HttpProblem as error:
            await send_reply(send, error.reply, error.headers)
        except ClientDisconnect:
            return

    async def _answer(self, receive: Receive, send: Send) -> None:
        body = bytearray()
        more = await self._read(receive, body, until=LIGHT_BODY_BYTES)
        if len(body) <= LIGHT_BODY_BYTES and (reply := await self.respond_if_light(bytes(body))):
            await send_reply(send, reply)
            return
        # Holding a place from the upload to the download bounds the memory that slow clients can take.
        with self.pool.place() as deadline:
            if more:
                with anyio.CancelScope(deadline=deadline) as reading:
                    await self._read(receive, body, until=self.max_body_bytes)
                if reading.cancelled_caught:
                    raise HttpProblem(408, "request_timeout", "The body did not arrive before the deadline.")
            reply = await self.pool.run(self.route, bytes(body), self.limits, deadline)
            await send_in_slices(send, reply, patience=self.pool.deadline)

    async def _read(self, receive: Receive, body: bytearray, until: int) -> bool:
        """Extend `body` to its end or past `until` bytes, and say whether there is more."""
        more = True
        while more and len(body) <= until:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            self._check_size(len(body))
            more = message.get("more_body", False)
        return more

    def _check_size(self, size: int) -> None:
        if size > self.max_body_bytes:
            detail = f"The limit is {self.max_body_bytes:,} bytes. Send aggregates, not rows, or split the batch."
            raise HttpProblem(413, "body_too_large", detail)


def _check_media_type(headers: dict[bytes, bytes]) -> None:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise HttpProblem(415, "unsupported_media_type", "Send JSON, with the header `Content-Type: application/json`.")
    if headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise HttpProblem(415, "unsupported_media_type", "Compressed bodies are not taken. Send plain JSON.")
