"""Small cost requests that arrive in one turn of the event loop are computed together.

Most of a small request's time is numpy's overhead per call, which a stack of requests pays once. Nobody waits
for company: a lone request is computed in the very next turn.
"""

import asyncio

from ..operations.dispatch import Reply, respond_to_light_costs
from ..operations.limits import Limits


class CostGatherer:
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
