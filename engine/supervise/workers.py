"""The workers of one host: starting them, receiving their messages, replacing them and shutting them down."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from engine.frame import Stamp
from engine.graph.plan import Plan
from engine.graph.schedule import Schedule
from engine.observe.counters import Counters
from engine.runtime.activity import Call, NodePhase, activities
from engine.supervise import launch, protocol
from engine.supervise.launch import WorkerHandle, WorkerPhase
from engine.supervise.pool import ProcessPool
from engine.supervise.stacks import ask_for_stacks, crashed_thread, own_stacks, with_node_names
from engine.supervise.watchdog import Watchdog
from engine.transport.scratch import ScratchSpace
from engine.transport.shm_pool import remove_slots_of
from engine.transport.sockets import LocalSockets

MAX_FAILURES_IN_A_ROW = 5
"""The run fails when a process has failed this often without working normally in between."""
_BACK_OFF_SECONDS = 0.1
"""The unit of the exponential back-off between restarts."""
_HEALTHY_SECONDS = 1.0
"""A process that gave results for this long has worked normally."""
_EXIT_SECONDS = 3.0
"""How long a process may take to exit before it is killed."""
_FAILURES_TO_ISOLATE = 3
"""After this many failures a worker gets its own process, since any worker in the shared one may be the cause."""


class Workers:
    """`on_news` gets each message that is not just about a worker's progress, and `None` after any change."""

    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        embedded: str | None,
        watchdog: Watchdog,
        assignment: Callable[[WorkerHandle], protocol.Assign | None],
        on_news: Callable[[object], None],
    ) -> None:
        self.plan = plan
        self._schedule = schedule
        self.embedded = embedded
        self._watchdog = watchdog
        self._assignment = assignment
        self._on_news = on_news
        self._handles: dict[str, WorkerHandle] = {}
        self._inboxes = map(str, itertools.count(1))
        self._failure_counts: dict[str, int] = {}
        self._suspicions: Counter[str] = Counter()
        self._isolated = {vertex.process for vertex in plan.nodes.values() if vertex.needs_own_process}

    def open(self, scratch: ScratchSpace, pool: ProcessPool | None) -> None:
        self._scratch = scratch
        self._sockets = LocalSockets(scratch, "0")
        self._pool = pool
        self._reaper = pool.reaper if pool else launch.Reaper(scratch) if scratch.folder else None

    def __iter__(self) -> Iterator[WorkerHandle]:
        return iter(self._handles.values())

    async def serve(self) -> None:
        await self._sockets.serve(self._receive)

    def launch(self, process: str, restarted: bool) -> None:
        inbox = next(self._inboxes)
        names = [vertex.name for vertex in self.plan.within(process)]
        file = None if process == self.embedded else self._scratch.file("activity", inbox)
        handle = self._handles[process] = WorkerHandle(process, inbox, restarted, activities(names, file))
        if file and self._pool and process not in self._isolated:
            self._pool.assign(handle, self.plan, self._schedule, self._scratch, self._sockets.address, self._ended)
        elif file and self._reaper:
            launch.spawn(handle, self._scratch, self._sockets.address, self._ended)
            self._reaper.watch(handle.pid)
        else:
            launch.embed(handle, self._scratch, self._sockets.address, self._ended, self.plan)

    def have_reached(self, phase: WorkerPhase) -> bool:
        return all(handle.phase >= phase for handle in self)

    def first_failed(self) -> WorkerHandle | None:
        return next((handle for handle in self if handle.failure), None)

    async def reap(self, handle: WorkerHandle) -> float | None:
        """Make sure that a failed worker is gone. Returns the seconds to wait before restarting it, or `None` to give
        up.
        """
        worked = any(counters.frames_out for counters in handle.counters.values())
        healthy = worked and time.monotonic() - (handle.running_since or time.monotonic()) > _HEALTHY_SECONDS
        failure_count = self._failure_counts[handle.process] = (
            1 if healthy else self._failure_counts.get(handle.process, 0) + 1
        )
        if not (handle.leave and await self._close_alone(handle)):
            handle.kill()
        await handle.ended.wait()
        suspicion = self._suspicions[handle.process] = (
            handle.suspicion and self._suspicions[handle.process] + handle.suspicion
        )
        if handle.stuck or suspicion >= 2 or failure_count >= _FAILURES_TO_ISOLATE:
            self._isolated.add(handle.process)
        remove_slots_of(self._scratch.memory, handle.inbox)
        for kind in ("activity", "stacks"):
            with contextlib.suppress(OSError):
                self._scratch.file(kind, handle.inbox).unlink()
        return None if failure_count >= MAX_FAILURES_IN_A_ROW else _BACK_OFF_SECONDS * (2 ** (failure_count - 1) - 1)

    async def _close_alone(self, handle: WorkerHandle) -> bool:
        """End a worker so that the other inputs in its process go on. False if it does not answer."""
        assert handle.leave
        self.tell(handle.process, protocol.Close())
        until = time.monotonic() + _EXIT_SECONDS
        while handle.phase != WorkerPhase.CLOSED:
            if handle.ended.is_set() or time.monotonic() > until:
                return False
            await asyncio.sleep(0.01)
        handle.leave(not handle.stuck)
        return True

    def tell(self, process: str, message: object) -> None:
        if self._handles[process].address:
            self._sockets.send(*protocol.write(process, protocol.SUPERVISOR, message))

    def tell_all(self, message: object) -> None:
        for process in self._handles:
            self.tell(process, message)

    def are_closed(self) -> bool:
        return all(handle.phase == WorkerPhase.CLOSED or handle.ended.is_set() or not handle.address for handle in self)

    def check(self, is_asked_to_stop: bool) -> None:
        """Give up on nodes that are overdue, and end processes that no longer answer."""
        self._watchdog.tick()
        for handle in self:
            if handle.phase == WorkerPhase.CLOSED or handle.ended.is_set():
                continue
            if late := self._watchdog.overdue(handle):
                handle.suspicion = 1
                text = " ".join(late.values())
                handle.failure = handle.failure or protocol.Failure(text, traceback=self._stacks_of(handle))
                for node in late:
                    self.tell(handle.process, protocol.Abandon(node))
            if handle.is_spawned and self._watchdog.is_unresponsive(handle, is_asked_to_stop):
                self._blame(handle, "stopped answering", handle.calls(), self._stacks_of(handle))
                handle.kill()

    def stall_reason(self) -> str:
        """Which node or process has not moved for a second, if any."""
        handles = list(self)
        before = time.monotonic() - 1
        calls = [call for handle in handles for call in handle.calls() if call.phase == NodePhase.PROCESSING]
        if call := min((call for call in calls if call.since < before), key=lambda call: call.since, default=None):
            return f"'{call.node}' has been on frame {call.frame} for {time.monotonic() - call.since:.0f} s."
        return next((f"Process '{each.process}' does not answer." for each in handles if each.heard_at < before), "")

    def opening_nodes(self) -> list[str]:
        return [call.node for handle in list(self) for call in handle.calls() if call.phase == NodePhase.OPENING]

    def stacks(self) -> str:
        """Of every thread on this host."""
        parts = {f"Process '{handle.process}'": self._stacks_of(handle) for handle in self}
        parts |= {} if self.embedded in self._handles else {"The supervisor": own_stacks()}
        return "\n".join(f"{title}:\n{text}" for title, text in parts.items())

    def _stacks_of(self, handle: WorkerHandle) -> str:
        text = "" if handle.is_spawned else own_stacks()
        if handle.stacks and handle.address and not handle.ended.is_set():
            with contextlib.suppress(OSError):
                text = ask_for_stacks(handle.pid, handle.stacks)
        return with_node_names(text, handle.activities, only_those=bool(handle.leave))

    async def shut_down(self) -> None:
        """Close the supervisor's socket, which makes the workers exit, and kill those that do not."""
        self._sockets.close()
        for handle in self:
            if handle.leave:
                # A worker that never reported has opened no node, so it leaves its process in good order too.
                handle.leave((handle.phase == WorkerPhase.CLOSED or not handle.address) and not handle.stuck)
            elif handle.phase != WorkerPhase.CLOSED or not handle.is_spawned:
                handle.kill()
        for handle in self:
            try:
                await asyncio.wait_for(handle.ended.wait(), _EXIT_SECONDS)
            except TimeoutError:
                handle.kill()
                await handle.ended.wait()
        if self._reaper and not self._pool:
            self._reaper.shut_down()

    def _ended(self, handle: WorkerHandle, how: str) -> None:
        handle.ended.set()
        if handle.phase != WorkerPhase.CLOSED:
            stacks = ""
            with contextlib.suppress(OSError):
                if handle.stacks:
                    stacks = handle.stacks.read_text("utf-8", "replace")
            crashed = [call for call in handle.calls() if handle.activities[call.node].thread == crashed_thread(stacks)]
            is_own_doing = how.startswith("exited") and any(
                call.phase == NodePhase.PROCESSING for call in handle.calls()
            )
            handle.suspicion = 2 if crashed else max(handle.suspicion, is_own_doing)
            # In a shared process, name this input's calls only if they may have caused the crash.
            calls = crashed or (handle.calls() if handle.suspicion or not handle.leave else [])
            self._blame(handle, how, calls, with_node_names(stacks, handle.activities, only_those=bool(handle.leave)))
            for node, activity in handle.activities.items():  # These counts are newer than the last report.
                counters = handle.counters.setdefault(node, Counters())
                counters.frames_in = max(counters.frames_in, activity.frames[0])
                counters.frames_out = max(counters.frames_out, activity.frames[1])
                if counters.frames_in and not (counters.last or handle.restarted):  # It died before its first report.
                    seconds = time.monotonic() - (handle.running_since or time.monotonic())
                    counters.last = Stamp(activity.frame, seconds, time.time(), 0, 0)
            self._on_news(protocol.Report(handle.counters, {}))
        self._on_news(None)

    def _blame(self, handle: WorkerHandle, how: str, calls: list[Call], stacks: str) -> None:
        during = f"while {' and '.join(map(str, calls))}" if calls else f"with its nodes {', '.join(handle.activities)}"
        failure = protocol.Failure(f"process '{handle.process}' {how} {during}.", traceback=stacks)
        handle.failure = handle.failure or failure

    def _receive(self, note: Any, buffers: list[Any]) -> None:
        inbox = note.sender
        message = protocol.read(note, buffers)
        if handle := next((handle for handle in self if handle.inbox == inbox), None):
            handle.heard_at = time.monotonic()
            self._on_news(self._track_progress(handle, message))

    def _track_progress(self, handle: WorkerHandle, message: object) -> object:
        """Update the handle from a worker's message. Returns the message if the supervisor should get it too."""
        match message:
            case protocol.Hello(address):
                handle.address = address
                self._sockets.connect(handle.process, address)
                self.tell(handle.process, self._assignment(handle) or protocol.Close())
            case protocol.Described():
                handle.phase = WorkerPhase.DESCRIBED
            case protocol.Ready(modules):
                handle.phase = WorkerPhase.READY
                if self._pool and self.plan.live and any(each.is_live for each in self.plan.within(handle.process)):
                    self._pool.keep_a_spare(modules)
            case protocol.Synced(epoch):
                handle.epoch = epoch
            case protocol.Report(counters):
                handle.counters = counters
            case protocol.Closed(stuck):
                handle.phase = WorkerPhase.CLOSED
                handle.stuck = stuck
            case protocol.Failure() if handle.restarted and handle.phase < WorkerPhase.READY:
                handle.failure = message  # It has opened before, so another restart may succeed.
                return None
        return message
