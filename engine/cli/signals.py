"""Handling SIGINT, SIGTERM and SIGHUP."""

import contextlib
import math
import signal
import time
from collections.abc import Callable, Iterator

_REPEAT_SECONDS = 1.0
"""A signal that comes this soon after another is the same request. `timeout`, for one, sends its signal twice."""


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """A list to which the number of each such signal is appended."""
    requests: list[int] = []
    with _handling([signal.SIGINT, *_terminations()], requests.append):
        yield requests


@contextlib.contextmanager
def terminating_as_ctrl_c() -> Iterator[None]:
    """SIGTERM and SIGHUP raise `KeyboardInterrupt`, so that a command tidies up. It exits with 128 plus the signal."""
    received = 0
    last_time = -math.inf

    def interrupt(number: int) -> None:
        nonlocal received, last_time
        if time.monotonic() - last_time > _REPEAT_SECONDS:
            received = number
            last_time = time.monotonic()
            raise KeyboardInterrupt

    with _handling(_terminations(), interrupt):
        try:
            yield
        except (KeyboardInterrupt, SystemExit):  # Typer turns the first into the second.
            if received:
                raise SystemExit(128 + received) from None
            raise


def _terminations() -> list[signal.Signals]:
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        return [signal.SIGTERM, signal.SIGHUP]
    return [signal.SIGTERM]


@contextlib.contextmanager
def _handling(numbers: list[signal.Signals], handle: Callable[[int], None]) -> Iterator[None]:
    previous = {number: signal.signal(number, lambda number, _: handle(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
