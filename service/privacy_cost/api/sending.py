"""A reply as a response."""

from collections.abc import Mapping

import anyio
import anyio.lowlevel
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..operations.dispatch import Reply
from ..operations.worker import SlicedReply

PROBLEM_JSON = "application/problem+json"


def as_response(reply: Reply, headers: Mapping[str, str] | None = None) -> Response:
    return Response(reply.body, reply.status, headers, "application/json" if reply.status == 200 else PROBLEM_JSON)


class SlicedResponse(Response):
    """Sent at the client's pace. One that takes no slice for `patience` seconds is left with a broken answer."""

    def __init__(self, reply: SlicedReply, media_type: str, patience: float) -> None:
        length = {"Content-Length": str(reply.size)}
        super().__init__(None, reply.status, length, media_type if reply.status == 200 else PROBLEM_JSON)
        self._reply = reply
        self._patience = patience

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for number, body in enumerate(self._reply.plain_slices(), 1):
            with anyio.move_on_after(self._patience) as sending:
                await send({"type": "http.response.body", "body": body, "more_body": number < len(self._reply.slices)})
            if sending.cancelled_caught:
                return
            await anyio.lowlevel.checkpoint()  # Sending to a fast client would never let other requests in.
        if self.background is not None:
            await self.background()
