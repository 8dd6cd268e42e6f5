"""One running node: its life from `open` to `close`, and its control messages."""

import asyncio
import contextlib
import inspect
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from engine.context import Context, ContextState
from engine.contract.hooks import flags_of
from engine.contract.outputs import Outputs
from engine.contract.spec import Spec
from engine.frame import Stamp
from engine.graph.hooks import PlanFlags
from engine.graph.plan import Plan, Vertex
from engine.kit.errors import EngineError
from engine.observe.counters import Counters
from engine.runtime.activity import Activity, NodePhase
from engine.runtime.errors import ErrorPolicy
from engine.runtime.mailbox import Mailbox
from engine.runtime.unread_changes import UnreadChanges
from engine.transport.control import ENGINE, Control
from engine.transport.packets import Ticket

_log = logging.getLogger(__name__)


class StageHost(Protocol):
    """What a stage needs from its worker. Every method is safe on any thread."""

    def activity_of(self, node: str) -> Activity: ...
    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None: ...
    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None: ...
    def failed(self, node: str, phase: NodePhase, frame: int, error: BaseException) -> None: ...
    def controlled(self, node: str, control: Control, stamp: Stamp) -> None: ...
    def unread(self, node: str, params: list[str]) -> None: ...
    def drained(self, source: str, epoch: int) -> None: ...


@dataclass(frozen=True)
class Reset:
    """Mail: drop the frames in flight, and accept only tickets of this epoch."""

    epoch: int


CLOSE = object()


class Stage:
    """Runs one node as a coroutine, on whichever thread its mailbox chooses. Subclasses define `_work`."""

    def __init__(
        self,
        vertex: Vertex,
        plan: Plan,
        spec: Spec,
        context: Context,
        state: ContextState,
        mailbox: Mailbox,
        host: StageHost,
    ) -> None:
        self.vertex = vertex
        self.spec = spec
        self.context = context
        self.mailbox = mailbox
        self._state = state
        self.counters = Counters(counts=state.counts, gauges=state.gauges, set_counts=state.set_counts)
        self._plan = plan
        self.params = {} if vertex.muted else dict(vertex.params)
        self.slices: list[tuple[int, float, float]] | None = [] if plan.is_traced else None
        self._activity = host.activity_of(vertex.name)
        self._host = host
        self._outputs = Outputs(spec)
        # A writer that fails is losing results, which must not go on unseen.
        is_tolerant = plan.live and not flags_of(spec.kind, PlanFlags).only_writes_files
        self._errors = ErrorPolicy(vertex.name, vertex.on_error, is_tolerant, plan.live)
        self._is_open = False
        self._opened: Future[bool] = Future()
        self._closed: Future[None] = Future()
        self._controls: list[Control] = []
        self._unread: UnreadChanges | None = None
        self._started = False
        self._closing = False
        self._has_failed = False
        self._abandoned = False

    async def open(self) -> bool:
        """Start the stage, and say whether its node opened."""
        self._started = True
        self.mailbox.start(self._run())
        return await asyncio.shield(asyncio.wrap_future(self._opened))

    async def close(self, patience: float) -> bool:
        """Finish the queued frames, and close the node.

        Returns False if the node was abandoned, or was stuck in one call for `patience` seconds.
        """
        if not self._started:
            return True
        self.mailbox.put(CLOSE)
        asked = time.monotonic()
        closed = asyncio.wrap_future(self._closed)
        while not (closed.done() or self._abandoned):
            await asyncio.wait([closed], timeout=0.05)
            call = self._activity.call
            if call and call.phase != NodePhase.CLOSING:
                self._abandoned |= time.monotonic() - max(call.since, asked) > patience
            self._abandoned |= min(self.mailbox.seconds_blocked(), time.monotonic() - asked) > patience
        return closed.done()

    def abandon(self) -> None:
        """Stop waiting for this node to close."""
        self._abandoned = True

    def report_overdue_changes(self) -> None:
        """Report the parameter changes that the node should have read by now. Safe on any thread."""
        if self._unread and (names := self._unread.take_overdue(self.counters.frames_in)):
            self._host.unread(self.vertex.name, names)

    async def _run(self) -> None:
        self._activity.enter(NodePhase.OPENING, -1, time.monotonic())
        try:
            await self._open()
        except BaseException as error:
            self._fail(NodePhase.OPENING, -1, error)
        self._activity.leave(self.counters)
        self._opened.set_result(not self._has_failed)
        if not self._has_failed:
            await self._work()
        if self._is_open:
            await self._guarded(self.node.close, NodePhase.CLOSING)
        if self._unread and (names := self._unread.take_all(self.counters.frames_in)) and not self._has_failed:
            self._host.unread(self.vertex.name, names)
        self._closed.set_result(None)

    async def _open(self) -> None:
        self.spec.require_variables(self.params)
        self.node: Any = self.spec.create(self.params)
        self.node.context = self.context
        if self._unread:  # A node that is opened anew gets every change from the start.
            self._unread.take_all(self.counters.frames_in)
        self._unread = UnreadChanges(self.node, self.vertex.is_source)
        with self._unread.opening():
            await self._call(self.node.open)
        self._is_open = True

    async def _recover(self, phase: NodePhase, frame: int, error: BaseException) -> bool:
        """Deal with an exception as `on_error` says. False if the node has failed for good."""
        action = "fail" if phase == NodePhase.CLOSING else self._errors.decide(error, frame)
        if action == "fail":
            self._fail(phase, frame, error)
            return False
        self.counters.errors += 1
        # A generator that has raised is over, so a source can only start again.
        if phase == NodePhase.PRODUCING or (action == "restart" and not self.vertex.is_source):
            await self._reopen(frame)
        return not self._has_failed

    async def _reopen(self, frame: int) -> None:
        self._is_open = False
        self.context.restarted = True
        with contextlib.suppress(Exception):  # It is broken already, and that is what the user was told.
            await self._call(self.node.close)
        self._activity.enter(NodePhase.OPENING, frame, time.monotonic())
        try:
            await self._open()
        except BaseException as error:
            self._fail(NodePhase.OPENING, frame, error)

    async def _work(self) -> None:
        raise NotImplementedError

    async def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        result = method(*arguments)
        return await self.mailbox.result_of(result) if inspect.isawaitable(result) else result

    async def _guarded(self, method: Callable[..., Any], phase: NodePhase, *arguments: Any) -> bool:
        """Call a node's method under the error policy. Returns whether it succeeded."""
        frame = -1 if phase == NodePhase.CLOSING else self.context.stamp.frame + 1
        self._activity.enter(phase, frame, time.monotonic())
        worked = True
        try:
            await self._call(method, *arguments)
        except BaseException as error:
            worked = False
            await self._recover(phase, frame, error)
        self._activity.leave(self.counters)
        return worked and not self._has_failed

    def _fail(self, phase: NodePhase, frame: int, error: BaseException) -> None:
        if isinstance(error, asyncio.CancelledError | GeneratorExit) and self._abandoned:
            raise error
        self._has_failed = True
        self._host.failed(self.vertex.name, phase, frame, error)

    async def _handle(self, mail: Any) -> None:
        if mail is CLOSE:
            self._closing = True
        elif isinstance(mail, Control) and not self._has_failed:
            await self._apply_control(mail)

    async def _apply_control(self, control: Control) -> None:
        try:
            if control.is_change:
                self._change(control.read(Any))
            elif self.spec.control is None:
                raise EngineError("it has no on_control method.")
            elif not await self._guarded(
                self.node.on_control, NodePhase.PROCESSING, control.read(self.spec.control, self.spec.known)
            ):
                return
        except EngineError as error:
            if not self.vertex.muted:
                _log.warning("'%s' ignored a message from '%s': %s", self.vertex.name, control.sender, error)
            return
        if control.sender != ENGINE:
            self._controls.append(control)

    def _change(self, changes: Any) -> None:
        if not isinstance(changes, dict):
            raise EngineError("it names no parameters.")
        checked = self.spec.tuned(self.params, changes)
        self.spec.require_variables(changes)
        before = self.spec.validated(self.params)
        self.params |= changes
        for name in changes:
            if self._unread and getattr(checked, name) != getattr(before, name):
                self._unread.add(name, self.counters.frames_in)
            setattr(self.node, name, getattr(checked, name))

    def _count_time(self, frame: int, started: float) -> None:
        seconds = time.monotonic() - started
        self.counters.seconds += seconds
        if self.slices is not None:
            self.slices.append((frame, started, seconds))

    def _log_controls(self, stamp: Stamp) -> None:
        """Log the controls received since the last frame. They took effect at this frame, whose number is known only
        now.
        """
        for control in self._controls:
            self._host.controlled(self.vertex.name, control, stamp)
        self._controls.clear()
