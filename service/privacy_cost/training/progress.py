"""Showing that a long fit is alive."""

import sys
import time

_QUIET_SECONDS = 5.0


class Progress:
    """Call it each time that the learner is fitted. A short fit prints nothing."""

    def __init__(self, shown: bool) -> None:
        self._shown, self._fits = shown, 0
        self._start = self._last = time.monotonic()

    def __call__(self) -> None:
        self._fits, now = self._fits + 1, time.monotonic()
        if self._shown and now - self._last >= _QUIET_SECONDS:
            print(f"FairClassifier: fit {self._fits} of the learner, after {now - self._start:.0f} s.", file=sys.stderr)
            self._last = now
