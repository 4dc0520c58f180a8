"""Ending on a signal as on Ctrl-C, so that no temporary copy of a table is left behind."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def ending_on_signals(interrupt_queries: Callable[[], None]) -> Iterator[list[int]]:
    """The first signal raises `KeyboardInterrupt`, and later ones let the cleaning up finish. Gives their list.

    Python handles a signal only between its own steps, so a thread listens too, and ends any query that is running.
    """
    received: list[int] = []

    def end(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    def listen() -> None:
        while number := listening.recv(1):
            if number[0] in _ENDING:
                interrupt_queries()

    if not _in_main_thread():
        yield received
        return
    listening, waking = socket.socketpair()
    waking.setblocking(False)
    listener = threading.Thread(target=listen, daemon=True)
    earlier = signal.set_wakeup_fd(waking.fileno())
    listener.start()
    try:
        with _handled_by(end):
            yield received
    finally:
        signal.set_wakeup_fd(earlier)
        waking.close()
        listener.join()
        listening.close()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that comes within the block takes effect after it."""
    held: list[int] = []
    try:
        with _handled_by(lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextmanager
def _handled_by(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    wanted = [number for number in _ENDING if _in_main_thread() and signal.getsignal(number) is not signal.SIG_IGN]
    earlier = {number: signal.signal(number, handler) for number in wanted}
    try:
        yield
    finally:
        for number, one in earlier.items():
            signal.signal(number, one)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
