"""Sending a reply over ASGI."""

from collections.abc import Sequence

import anyio
from starlette.types import Message, Send

from ..operations.dispatch import Reply

PROBLEM_JSON = "application/problem+json"
Headers = Sequence[tuple[bytes, bytes]]
_JSON_TYPE, _PROBLEM_TYPE = (b"content-type", b"application/json"), (b"content-type", PROBLEM_JSON.encode())
_SLICE_BYTES = 2**20


async def send_reply(send: Send, reply: Reply, headers: Headers = ()) -> None:
    await send(_start(reply, headers))
    await send({"type": "http.response.body", "body": reply.body})


async def send_in_slices(send: Send, reply: Reply, patience: float) -> None:
    """At the client's pace. One that takes no slice for `patience` seconds is left with a broken answer."""
    await send(_start(reply))
    for start in range(0, len(reply.body), _SLICE_BYTES):
        end = start + _SLICE_BYTES
        with anyio.move_on_after(patience) as sending:
            await send(
                {"type": "http.response.body", "body": reply.body[start:end], "more_body": end < len(reply.body)}
            )
        if sending.cancelled_caught:
            return


def _start(reply: Reply, headers: Headers = ()) -> Message:
    kind = _JSON_TYPE if reply.status == 200 else _PROBLEM_TYPE
    fields = [kind, (b"content-length", b"%d" % len(reply.body)), *headers]
    return {"type": "http.response.start", "status": reply.status, "headers": fields}
