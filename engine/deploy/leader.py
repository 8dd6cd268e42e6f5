"""Leading a run: bringing its members up, watching them, and ending it. No frame passes through here."""

import asyncio
import contextlib
import itertools
import logging
import sys
import time
from collections.abc import Callable
from typing import Any

from engine.deploy import launch
from engine.deploy import protocol as say
from engine.deploy.launch import Handle, Phase
from engine.errors import describe
from engine.graph.model import Graph
from engine.observe.folder import OutputFolder
from engine.observe.summary import Summary, Tally
from engine.transport.post import Post

_log = logging.getLogger("engine")
_TICK = 0.25
_EXIT_SECONDS = 3.0


class Leader:
    """`embedded` names the process whose nodes run here, on the caller's loop; the others are spawned."""

    def __init__(self, graph: Graph, folder: OutputFolder, embedded: str | None) -> None:
        self.graph, self.folder, self._embedded = graph, folder, embedded
        self.tally = Tally(graph)
        self.stuck: list[str] = []
        """Nodes of this process that are still blocked on their threads after the run."""
        self._members: dict[str, Handle] = {}
        self._inboxes = map(str, itertools.count(1))
        self._changed = asyncio.Event()
        self._epoch = 0
        self._drained: set[str] = set()
        self._stopping = self._forced = False

    async def run(self) -> Summary:
        with launch.local_site(spawns=self.graph.processes != [self._embedded]) as self._site:
            self._post = Post(self._site, "0")
            serving = asyncio.create_task(self._post.serve(self._receive))
            serving.add_done_callback(self._serving_ended)
            try:
                for process in self.graph.processes:
                    self._launch(process)
                await self._supervise()
                await self._close()
            finally:
                serving.cancel()
                await asyncio.wait([serving])
                await self._dismiss()
        return self.folder.finish(self.tally.summary(stopped=self._stopping, folder=self.folder.path))

    def stop(self) -> None:
        """Admit no more frames, finish those under way, and close."""
        if not self._stopping:
            self._stopping = True
            self._tell_all(say.Stop())
            self._changed.set()

    def interrupt(self) -> None:
        """Stop; and if already stopping, wait no longer."""
        self._forced = self._stopping
        self.stop()
        self._changed.set()

    def _launch(self, process: str) -> None:
        handle = self._members[process] = Handle(process, next(self._inboxes), restarted=process in self._members)
        (launch.embed if process == self._embedded else launch.spawn)(
            handle, self._site, self._post.address, self._ended
        )

    async def _supervise(self) -> None:
        if await self._bring_up():
            await self._until(lambda: len(self._drained) == len(self.graph.sources) or self._troubled())
        for handle in self._members.values():
            if handle.trouble:
                self._fail(say.Failure(handle.trouble))

    async def _bring_up(self) -> bool:
        members = self._members.values()

        async def all_have(reached: Callable[[Handle], bool]) -> bool:
            await self._until(lambda: all(map(reached, members)) or self._troubled() or self._stopping)
            return not (self._troubled() or self._stopping)

        if not await all_have(lambda handle: handle.phase >= Phase.DESCRIBED):
            return False
        for handle in members:
            if handle.phase == Phase.DESCRIBED:
                handle.phase = Phase.OPENING
                self._tell(handle, say.Open(self.tally.sources))
        if not await all_have(lambda handle: handle.phase >= Phase.READY):
            return False
        self._epoch += 1
        self._drained.clear()
        self._tell_all(say.Sync(self._epoch, {handle.process: handle.address for handle in members}))
        if not await all_have(lambda handle: handle.epoch == self._epoch):
            return False
        self._tell_all(say.Go(self._epoch, self.tally.last_frames()))
        self.tally.start()
        for handle in members:
            handle.running_since = handle.running_since or time.monotonic()
        return True

    async def _close(self) -> None:
        self.tally.finish()
        self._tell_all(say.Close())
        members = [handle for handle in self._members.values() if handle.address]
        await self._until(lambda: all(handle.phase == Phase.CLOSED or handle.ended.is_set() for handle in members))
        if self._forced:
            self.stuck += [vertex.name for vertex in self.graph.within(self._embedded or "")]
            self._fail(say.Failure("stopped at once, without waiting for the nodes; files may be cut short."))

    async def _dismiss(self) -> None:
        self._post.close()
        for handle in self._members.values():
            if handle.phase != Phase.CLOSED or not handle.is_spawned:
                handle.kill()
        for handle in self._members.values():
            try:
                await asyncio.wait_for(handle.ended.wait(), _EXIT_SECONDS)
            except TimeoutError:
                handle.kill()
                await handle.ended.wait()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (condition() or self._forced):
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _TICK)
            self._check_silence()

    def _troubled(self) -> bool:
        return any(handle.trouble for handle in self._members.values())

    def _minds_timeouts(self) -> bool:
        """A lossless run waits for a slow frame for as long as it takes, unless it is being stopped."""
        return self.graph.live or self._stopping

    def _check_silence(self) -> None:
        """A node that hangs while it holds the GIL silences its whole process."""
        for handle in self._members.values():
            limit = max(vertex.timeout for vertex in self.graph.within(handle.process)) + 1
            silent = time.monotonic() - handle.heard_at > limit
            if silent and handle.is_spawned and handle.phase == Phase.READY and self._minds_timeouts():
                handle.trouble = handle.trouble or f"process '{handle.process}' has not answered for {limit:g} s."
                handle.kill()

    def _ended(self, handle: Handle, how: str) -> None:
        handle.ended.set()
        if handle.phase != Phase.CLOSED and not handle.trouble:
            names = [vertex.name for vertex in self.graph.within(handle.process)]
            seen = [counters.last.frame for counters in handle.counters.values() if counters.last]
            after = f" after frame {min(seen)}" if seen else ""
            handle.trouble = f"process '{handle.process}' ({', '.join(names)}) {how}{after}."
        self._changed.set()

    def _serving_ended(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()):
            self._fail(say.Failure(describe(error)))
            self._forced = True

    def _fail(self, failure: say.Failure) -> None:
        self.tally.fail(failure.message, failure.frame, failure.traceback)
        self.stop()

    def _tell(self, handle: Handle, message: object) -> None:
        say.tell(self._post, handle.process, say.LEADER, message)

    def _tell_all(self, message: object) -> None:
        for handle in self._members.values():
            if handle.address:
                self._tell(handle, message)

    def _receive(self, header: list[Any], buffers: list[Any]) -> None:
        inbox, message = say.read(header, buffers)
        if handle := next((handle for handle in self._members.values() if handle.inbox == inbox), None):
            handle.heard_at = time.monotonic()
            try:
                self._hear(handle, message)
            except Exception as error:
                self._fail(say.Failure(describe(error)))
            self._changed.set()

    def _hear(self, handle: Handle, message: object) -> None:
        match message:
            case say.Hello(address):
                self._greet(handle, address)
            case say.Described(sources):
                self.tally.sources |= sources
                handle.phase = Phase.DESCRIBED
            case say.Ready():
                handle.phase = Phase.READY
            case say.Synced(epoch):
                handle.epoch = epoch
            case say.Report(counters, overdue):
                self._note(handle, counters, overdue)
            case say.Drained(source, self._epoch):
                self._drained.add(source)
            case say.Closed(stuck):
                handle.phase = Phase.CLOSED
                self.stuck += [] if handle.is_spawned else stuck
            case say.Stop():
                self.stop()
            case say.Failure():
                self._fail(message)
            case say.Claim(node, file):
                self.folder.claim(node, file)
            case say.Deliver(node):
                self._tell(self._members[self.graph.nodes[node].process], message)
            case say.Controlled(node, control, stamp):
                self.folder.log_control(node, control, stamp)
            case say.Log(level, text):
                _log.log(level, "%s", text)

    def _greet(self, handle: Handle, address: str) -> None:
        handle.address = address
        self._post.connect(handle.process, address)
        if not self._stopping:
            self._tell(handle, say.Plan(self.graph, handle.process, str(self.folder.path), handle.restarted, sys.path))

    def _note(self, handle: Handle, counters: dict[str, Any], overdue: str | None) -> None:
        handle.counters = counters
        self.tally.update(counters)
        if self.tally.has_frames:
            self.folder.commit()
        if overdue and self._minds_timeouts() and not handle.trouble:
            frame = last.frame if (last := counters[overdue].last) else 0
            seconds = self.graph.nodes[overdue].timeout
            handle.trouble = (
                f"'{overdue}' spent over {seconds:g} s on frame {frame}. Raise its timeout if it needs longer."
            )
