"""What a pool process runs."""

import signal
import zlib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .dispatch import Reply, respond
from .limits import Limits

SLICE_BYTES = 2**20
_MOST_PLAIN_BYTES = 32 * 2**20


@cache
def prepare() -> None:
    # A signal to the whole process group must let this request finish; the server ends its own workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


class SlicedReply(NamedTuple):
    """A very large answer's slices are compressed, since the server holds it three times over while it arrives."""

    status: int
    size: int
    slices: list[bytes]

    @classmethod
    def of(cls, reply: Reply) -> "SlicedReply":
        size = len(reply.body)
        slices = (reply.body[start : start + SLICE_BYTES] for start in range(0, size, SLICE_BYTES))
        if size > _MOST_PLAIN_BYTES:
            slices = (zlib.compress(plain, 1) for plain in slices)
        return cls(reply.status, size, list(slices))

    def plain_slices(self) -> Iterator[bytes]:
        return map(zlib.decompress, self.slices) if self.size > _MOST_PLAIN_BYTES else iter(self.slices)


def respond_in_worker(route: str, body: bytes, limits: Limits) -> SlicedReply:
    prepare()
    return SlicedReply.of(respond(route, body, limits))
