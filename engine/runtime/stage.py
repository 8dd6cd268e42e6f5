"""One running node: its life from `open` to `close`, and its control messages."""

import asyncio
import inspect
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from engine.context import Context
from engine.frame import Stamp
from engine.graph.model import Graph, Vertex
from engine.graph.spec import Spec
from engine.observe.counters import Counters
from engine.runtime.mailbox import Mailbox
from engine.runtime.ticket import Ticket
from engine.transport import codec

_log = logging.getLogger(__name__)


class Surroundings(Protocol):
    """What a stage asks of its process. Every method is safe on any thread."""

    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None: ...
    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None: ...
    def failed(self, node: str, moment: str, frame: int, error: BaseException) -> None: ...
    def controlled(self, node: str, control: "Control", stamp: Stamp) -> None: ...
    def drained(self, source: str, epoch: int) -> None: ...


@dataclass(frozen=True)
class Control:
    """A control message, still encoded."""

    sender: str
    wire: Any
    buffers: list[bytes]


@dataclass(frozen=True)
class Reset:
    epoch: int


CLOSE = object()


class Stage:
    def __init__(
        self, vertex: Vertex, graph: Graph, spec: Spec, context: Context, mailbox: Mailbox, around: Surroundings
    ) -> None:
        self.vertex, self.spec, self.context, self.mailbox = vertex, spec, context, mailbox
        self.counters = Counters()
        self.busy_since: float | None = None
        """When it last entered the node's code, `close` aside; `None` while it is not in there."""
        self._around = around
        self._opened: Future[bool] = Future()
        self._closed: Future[None] = Future()
        self._controls: list[Control] = []
        self._started = self._closing = self._has_failed = self._abandoned = False

    @property
    def is_open(self) -> bool:
        return self._opened.done()

    async def open(self) -> bool:
        """Start the stage, and say whether its node opened."""
        self._started = True
        self.mailbox.start(self._live())
        return await asyncio.shield(asyncio.wrap_future(self._opened))

    async def close(self, patience: float) -> bool:
        """Finish what is queued, and close. False if the node stayed stuck in one call for `patience` seconds."""
        if not self._started:
            return True
        self.mailbox.put(CLOSE)
        asked, closed = time.monotonic(), asyncio.wrap_future(self._closed)
        while not closed.done():
            await asyncio.wait([closed], timeout=0.05)
            if (since := self.busy_since) is not None and time.monotonic() - max(since, asked) > patience:
                self._abandoned = True
                return False
        return True

    async def _live(self) -> None:
        self.busy_since = time.monotonic()
        try:
            await self._open()
        except BaseException as error:
            self._fail("opening", -1, error)
        self.busy_since = None
        self._opened.set_result(not self._has_failed)
        if not self._has_failed:
            await self._work()
            try:
                await self._call(self.node.close)
            except BaseException as error:
                self._around.failed(self.vertex.name, "closing", -1, error)
        self._closed.set_result(None)

    async def _open(self) -> None:
        self.node: Any = self.spec.create({} if self.vertex.muted else self.vertex.params)
        self.node.context = self.context
        await self._call(self.node.open)

    async def _work(self) -> None:
        raise NotImplementedError

    async def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        result = method(*arguments)
        return await self.mailbox.result_of(result) if inspect.isawaitable(result) else result

    async def _guarded(self, method: Callable[..., Any], moment: str, *arguments: Any) -> bool:
        self.busy_since = time.monotonic()
        try:
            await self._call(method, *arguments)
        except BaseException as error:
            self._fail(moment, self.context.stamp.frame + 1, error)
        self.busy_since = None
        return not self._has_failed

    def _fail(self, moment: str, frame: int, error: BaseException) -> None:
        if isinstance(error, asyncio.CancelledError | GeneratorExit) and self._abandoned:
            raise error
        self._has_failed = True
        self._around.failed(self.vertex.name, moment, frame, error)

    async def _handle(self, mail: Any) -> None:
        if mail is CLOSE:
            self._closing = True
        elif isinstance(mail, Control) and not self._has_failed:
            try:
                if self.spec.control is None:
                    raise codec.WireError("it has no on_control method.")
                message = codec.decode(mail.wire, self.spec.control, mail.buffers)
            except codec.WireError as error:
                _log.warning("'%s' ignored a message from '%s': %s", self.vertex.name, mail.sender, error)
                return
            if await self._guarded(self.node.on_control, "controlled", message):
                self._controls.append(mail)

    def _log_controls(self, stamp: Stamp) -> None:
        """Controls take effect at the first frame after them, whose number is known only when it comes."""
        for control in self._controls:
            self._around.controlled(self.vertex.name, control, stamp)
        self._controls.clear()
