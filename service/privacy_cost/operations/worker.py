"""What a pool process runs."""

import signal
from functools import cache

from .dispatch import Reply, respond
from .limits import Limits


@cache
def prepare() -> None:
    # A signal to the whole process group must let this request finish; the server ends its own workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def respond_in_worker(route: str, body: bytes, limits: Limits) -> Reply:
    prepare()
    return respond(route, body, limits)
