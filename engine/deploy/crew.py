"""The processes of one host: starting them, hearing from them, replacing them and seeing them off."""

import asyncio
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from engine.deploy import launch
from engine.deploy import protocol as say
from engine.deploy.launch import Handle, Phase
from engine.graph.model import Graph
from engine.transport.post import Post
from engine.transport.site import Site
from engine.transport.slots import remove_slots_of

MOST_STRIKES = 5
"""A process that fails this often in a row, each time without a second of useful work, is given up on."""
_BACK_OFF_SECONDS, _HEALTHY_SECONDS, _EXIT_SECONDS = 0.1, 1.0, 3.0


class Crew:
    """`on_news` gets each message that is not just about a member's progress, and `None` after any change."""

    def __init__(
        self, graph: Graph, site: Site, folder: Path, embedded: str | None, on_news: Callable[[object], None]
    ) -> None:
        self.graph, self._site, self._folder, self._embedded, self._on_news = graph, site, folder, embedded, on_news
        self._post = Post(site, "0")
        self._members: dict[str, Handle] = {}
        self._inboxes = map(str, itertools.count(1))
        self._strikes: dict[str, int] = {}
        self.is_stopping = False
        self.stuck: list[str] = []
        """Nodes of the leader's own process that are still blocked on their threads after the run."""

    def __iter__(self) -> Iterator[Handle]:
        return iter(self._members.values())

    async def serve(self) -> None:
        await self._post.serve(self._receive)

    def launch(self, process: str, restarted: bool) -> None:
        handle = self._members[process] = Handle(process, next(self._inboxes), restarted)
        start = launch.embed if process == self._embedded else launch.spawn
        start(handle, self._site, self._post.address, self._ended)

    def troubled(self) -> Handle | None:
        return next((handle for handle in self if handle.trouble), None)

    async def bury(self, handle: Handle) -> float | None:
        """Make sure that the process is gone. The seconds to wait before its next life, or `None` to give up."""
        worked = any(counters.frames_out for counters in handle.counters.values())
        healthy = worked and time.monotonic() - (handle.running_since or time.monotonic()) > _HEALTHY_SECONDS
        strikes = self._strikes[handle.process] = 1 if healthy else self._strikes.get(handle.process, 0) + 1
        handle.kill()
        await handle.ended.wait()
        remove_slots_of(self._site.memory, handle.inbox)
        return None if strikes >= MOST_STRIKES else _BACK_OFF_SECONDS * (2 ** (strikes - 1) - 1)

    def tell(self, process: str, message: object) -> None:
        if self._members[process].address:
            say.tell(self._post, process, say.LEADER, message)

    def tell_all(self, message: object) -> None:
        for process in self._members:
            self.tell(process, message)

    def is_closed(self) -> bool:
        return all(handle.phase == Phase.CLOSED or handle.ended.is_set() or not handle.address for handle in self)

    def check_silence(self) -> None:
        """A node that hangs while it holds the GIL silences its whole process."""
        for handle in self if self._minds_timeouts() else ():
            limit = max(vertex.timeout for vertex in self.graph.within(handle.process)) + 1
            if time.monotonic() - handle.heard_at > limit and handle.is_spawned and handle.phase == Phase.READY:
                handle.trouble = handle.trouble or f"process '{handle.process}' has not answered for {limit:g} s."
                handle.kill()

    async def dismiss(self) -> None:
        """Closing the leader's socket is what tells the workers to exit."""
        self._post.close()
        for handle in self:
            if handle.phase != Phase.CLOSED or not handle.is_spawned:
                handle.kill()
        for handle in self:
            try:
                await asyncio.wait_for(handle.ended.wait(), _EXIT_SECONDS)
            except TimeoutError:
                handle.kill()
                await handle.ended.wait()

    def _minds_timeouts(self) -> bool:
        """A lossless run waits for a slow frame for as long as it takes, unless it is being stopped."""
        return self.graph.live or self.is_stopping

    def _ended(self, handle: Handle, how: str) -> None:
        handle.ended.set()
        if handle.phase != Phase.CLOSED and not handle.trouble:
            names = [vertex.name for vertex in self.graph.within(handle.process)]
            seen = [counters.last.frame for counters in handle.counters.values() if counters.last]
            after = f" after frame {min(seen)}" if seen else ""
            handle.trouble = f"process '{handle.process}' ({', '.join(names)}) {how}{after}."
        self._on_news(None)

    def _receive(self, header: list[Any], buffers: list[Any]) -> None:
        inbox, message = say.read(header, buffers)
        if handle := next((handle for handle in self if handle.inbox == inbox), None):
            handle.heard_at = time.monotonic()
            self._on_news(self._follow(handle, message))

    def _follow(self, handle: Handle, message: object) -> object:
        match message:
            case say.Hello(address):
                handle.address = address
                self._post.connect(handle.process, address)
                if not self.is_stopping:
                    self.tell(
                        handle.process,
                        say.Plan(self.graph, handle.process, str(self._folder), handle.restarted, sys.path),
                    )
            case say.Described():
                handle.phase = Phase.DESCRIBED
            case say.Ready():
                handle.phase = Phase.READY
            case say.Synced(epoch):
                handle.epoch = epoch
            case say.Report(counters, overdue):
                handle.counters = counters
                if overdue and self._minds_timeouts() and not handle.trouble:
                    frame, seconds = (
                        last.frame if (last := counters[overdue].last) else 0,
                        self.graph.nodes[overdue].timeout,
                    )
                    handle.trouble = (
                        f"'{overdue}' spent over {seconds:g} s on frame {frame}. Raise its timeout if it needs longer."
                    )
            case say.Closed(stuck):
                handle.phase = Phase.CLOSED
                self.stuck += [] if handle.is_spawned else stuck
            case say.Failure(reason) if handle.restarted and handle.phase < Phase.READY:
                handle.trouble = reason  # what worked before may work again, so this life alone has failed
                return None
        return message
