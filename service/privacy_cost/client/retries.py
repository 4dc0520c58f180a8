"""When to try again. Every route is a pure function, so repeating a request is always safe."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

# A read timeout is left out: the work may still be running, and the caller's patience is spent.
PASSING_FAULTS = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout)
_PASSING_STATUSES = frozenset({429, 502, 503, 504})


@dataclass(frozen=True)
class Retries:
    limit: int
    longest_wait: float

    def wait(self, attempt: int, response: httpx.Response | None) -> float | None:
        """Seconds to wait after this attempt, counted from 0; None to give up."""
        if attempt >= self.limit or (response is not None and response.status_code not in _PASSING_STATUSES):
            return None
        asked = 0.0 if response is None else _retry_after(response.headers.get("retry-after", ""))
        if asked > self.longest_wait:
            return None  # Coming back early would ignore the server.
        # The jitter keeps clients that were refused together from returning together.
        return min(asked + random.uniform(0.1, 0.3) * 2.0 ** min(attempt, 10), self.longest_wait)


def _retry_after(header: str) -> float:
    if header.strip().isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except ValueError:
        return 0.0
    # The asctime form names no zone, and every HTTP date is in UTC.
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
