"""One thread for several quick nodes. Handing a frame to another thread costs more than such a node's own work."""

import contextvars
import math
import queue
import threading
import types
from collections import deque
from collections.abc import Coroutine, Generator
from time import monotonic
from typing import Any

from engine.runtime.mailbox import ThreadMailbox


class SharedThread:
    """Resumes each stage that has mail or has waited out its timeout. A stage runs until it has nothing to do."""

    def __init__(self) -> None:
        self._called: queue.SimpleQueue[SharedMailbox] = queue.SimpleQueue()
        self._stages: dict[SharedMailbox, Coroutine[Any, Any, None]] = {}
        self._lock = threading.Lock()
        self.call = self._called.put
        self.turn: tuple[SharedMailbox, float] | None = None
        """Whose stage is running, and since when."""

    def add(self, mailbox: "SharedMailbox", stage: Coroutine[Any, Any, None]) -> None:
        with self._lock:
            if not self._stages:
                run = contextvars.copy_context().run
                threading.Thread(target=run, args=[self._run], name="quick nodes", daemon=True).start()
            self._stages[mailbox] = stage
        self.call(mailbox)

    def _run(self) -> None:
        deadlines: dict[SharedMailbox, float] = {}
        while True:
            mailbox = min(deadlines, key=deadlines.__getitem__, default=None)
            left = deadlines[mailbox] - monotonic() if mailbox else math.inf
            try:
                if left > 0:
                    mailbox = self._called.get(timeout=None if left == math.inf else left)
                    if mailbox not in self._stages or (mailbox in deadlines and mailbox.is_empty()):
                        continue
            except queue.Empty:
                continue
            assert mailbox
            self.turn = mailbox, monotonic()
            try:
                deadlines[mailbox] = self._stages[mailbox].send(None)
            except StopIteration:
                deadlines.pop(mailbox, None)
                with self._lock:
                    del self._stages[mailbox]
                    if not self._stages:
                        return
            finally:
                self.turn = None


class SharedMailbox(ThreadMailbox):
    def __init__(self, thread: SharedThread) -> None:
        super().__init__("")
        self._thread = thread
        self._mail = deque[Any]()
        self.put = self._put  # type: ignore[assignment]
        self.is_empty = lambda: not self._mail

    def start(self, stage: Coroutine[Any, Any, None]) -> None:
        self._thread.add(self, stage)

    async def get(self, timeout: float | None = None) -> Any:
        if not self._mail:
            await _wait_until(math.inf if timeout is None else monotonic() + timeout)
        return self._mail.popleft() if self._mail else None

    def seconds_blocked(self) -> float:
        turn = self._thread.turn
        return monotonic() - turn[1] if turn and turn[0] is not self else 0.0

    def _put(self, mail: Any) -> None:
        self._mail.append(mail)
        self._thread.call(self)


@types.coroutine
def _wait_until(deadline: float) -> Generator[float]:
    yield deadline
