"""Where a stage waits for its mail: on the event loop if its node is `async`, and otherwise on a thread.

A stage is one coroutine in both cases. On a thread its awaits block instead of suspending. Frames therefore pass
between ordinary nodes without going through the loop, and such nodes run in parallel.
"""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

ThreadJob = Callable[[], None]


class ThreadMailbox:
    """`launch` starts a job on a thread; by default a new daemon one, so that a stuck node cannot hold up the exit."""

    def __init__(self, name: str, launch: Callable[[ThreadJob], None] | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._launch = launch or (lambda job: threading.Thread(target=job, name=name, daemon=True).start())
        self.put = self._queue.put
        self.is_empty = self._queue.empty

    def start(self, stage: Coroutine[Any, Any, None]) -> None:
        def job() -> None:
            with contextlib.suppress(StopIteration):
                stage.send(None)

        self._launch(partial(contextvars.copy_context().run, job))

    async def get(self, timeout: float | None = None) -> Any:
        """The next mail, or `None` after the timeout."""
        try:
            return self._queue.get(timeout=timeout)
        except queue.Empty:
            return None

    def seconds_blocked(self) -> float:
        """For how many seconds another stage has had this one's thread."""
        return 0.0

    async def result_of(self, pending: Awaitable[Any]) -> Any:
        async def wait() -> Any:
            return await pending

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result()


class LoopMailbox:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[Any] = asyncio.Queue()
        self.is_empty = self._queue.empty

    def put(self, mail: Any) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed, and the stage with it
            self._loop.call_soon_threadsafe(self._queue.put_nowait, mail)

    def start(self, stage: Coroutine[Any, Any, None]) -> None:
        self._task = self._loop.create_task(stage)

    async def get(self, timeout: float | None = None) -> Any:
        try:
            async with asyncio.timeout(timeout):
                return await self._queue.get()
        except TimeoutError:
            return None

    def seconds_blocked(self) -> float:
        """For how many seconds another stage has had this one's thread."""
        return 0.0

    async def result_of(self, pending: Awaitable[Any]) -> Any:
        await asyncio.sleep(0)  # a node that never suspends would otherwise starve the loop
        return await pending


Mailbox = ThreadMailbox | LoopMailbox
