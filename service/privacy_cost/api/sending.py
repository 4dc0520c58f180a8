"""A reply as a response."""

from collections.abc import Mapping

import anyio
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..operations.dispatch import Reply

PROBLEM_JSON = "application/problem+json"
_SLICE_BYTES = 2**20


def as_response(reply: Reply, headers: Mapping[str, str] | None = None) -> Response:
    return Response(reply.body, reply.status, headers, "application/json" if reply.status == 200 else PROBLEM_JSON)


class SlicedResponse(Response):
    """Sent at the client's pace. One that takes no slice for `patience` seconds is left with a broken answer."""

    def __init__(self, reply: Reply, media_type: str, patience: float) -> None:
        super().__init__(reply.body, reply.status, media_type=media_type if reply.status == 200 else PROBLEM_JSON)
        self._patience = patience

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for start in range(0, len(self.body), _SLICE_BYTES):
            end = start + _SLICE_BYTES
            with anyio.move_on_after(self._patience) as sending:
                await send(
                    {"type": "http.response.body", "body": self.body[start:end], "more_body": end < len(self.body)}
                )
            if sending.cancelled_caught:
                return
        if self.background is not None:
            await self.background()
