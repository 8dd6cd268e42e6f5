"""Attending to the command's runs, one for each input: starting them in turn, and passing signals on."""

import asyncio
import contextlib
import contextvars
import signal
from collections import deque
from collections.abc import Callable, Iterator, Mapping

from engine.cli import terminal
from engine.kit.errors import Refused
from engine.run import Run

_TICK = 0.02


async def attend(runs: Mapping[str, Run], at_once: int, on_end: Callable[[str, Run | Refused], None]) -> None:
    """By name, which begins each message of that run. After a signal, no more are started."""
    waiting, running = deque(runs), set[str]()
    with stop_requests() as requests:
        while waiting or running:
            while requests:
                waiting.clear()
                is_ctrl_c = requests.pop(0) == signal.SIGINT
                for name in running:
                    runs[name].stop(at_once=is_ctrl_c)
            if waiting and len(running) < at_once:
                context = contextvars.copy_context()
                context.run(terminal.speaker.set, name := waiting.popleft())
                try:
                    context.run(runs[name].start)
                    running.add(name)
                except Refused as error:
                    on_end(name, error)
            await asyncio.sleep(_TICK)
            for name in [name for name in running if runs[name].summary]:
                running.remove(name)
                on_end(name, runs[name])


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """A list that gains the number of each such signal."""
    requests: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    usual = {number: signal.signal(number, lambda number, _: requests.append(number)) for number in numbers}
    try:
        yield requests
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler or signal.SIG_DFL)
