"""The processes of one host: starting them, hearing from them, replacing them and seeing them off."""

import asyncio
import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from engine.deploy import launch
from engine.deploy import protocol as say
from engine.deploy.launch import Handle, Phase
from engine.deploy.stacks import ask_for_stacks, crashed_thread, own_stacks, with_node_names
from engine.deploy.watchdog import Watchdog
from engine.graph.model import Graph
from engine.observe.counters import Counters
from engine.runtime.activity import Call, activities
from engine.transport.post import Post
from engine.transport.site import Site
from engine.transport.slots import remove_slots_of

MOST_STRIKES = 5
"""A process that fails this often in a row, each time without a second of useful work, is given up on."""
_BACK_OFF_SECONDS, _HEALTHY_SECONDS, _EXIT_SECONDS = 0.1, 1.0, 3.0


class Crew:
    """`on_news` gets each message that is not just about a member's progress, and `None` after any change."""

    def __init__(
        self,
        graph: Graph,
        site: Site,
        folder: Path,
        embedded: str | None,
        watchdog: Watchdog,
        on_news: Callable[[object], None],
    ) -> None:
        self.graph, self._site, self._folder, self._embedded, self._on_news = graph, site, folder, embedded, on_news
        self._post = Post(site, "0")
        self._members: dict[str, Handle] = {}
        self._inboxes = map(str, itertools.count(1))
        self._strikes: dict[str, int] = {}
        self.is_stopping = False
        self._watchdog = watchdog
        self._reaper = launch.Reaper(site) if site.folder else None

    def __iter__(self) -> Iterator[Handle]:
        return iter(self._members.values())

    async def serve(self) -> None:
        await self._post.serve(self._receive)

    def launch(self, process: str, restarted: bool) -> None:
        inbox, names = next(self._inboxes), [vertex.name for vertex in self.graph.within(process)]
        file = None if process == self._embedded else self._site.file("activity", inbox)
        handle = self._members[process] = Handle(process, inbox, restarted, activities(names, file))
        (launch.spawn if file else launch.embed)(handle, self._site, self._post.address, self._ended)
        if file and self._reaper:
            self._reaper.mind(handle.pid)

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
        for kind in ("activity", "stacks"):
            with contextlib.suppress(OSError):
                self._site.file(kind, handle.inbox).unlink()
        return None if strikes >= MOST_STRIKES else _BACK_OFF_SECONDS * (2 ** (strikes - 1) - 1)

    def tell(self, process: str, message: object) -> None:
        if self._members[process].address:
            say.tell(self._post, process, say.LEADER, message)

    def tell_all(self, message: object) -> None:
        for process in self._members:
            self.tell(process, message)

    def is_closed(self) -> bool:
        return all(handle.phase == Phase.CLOSED or handle.ended.is_set() or not handle.address for handle in self)

    def check(self, is_asked_to_stop: bool) -> None:
        """Give up on nodes that are overdue, and end processes that no longer answer."""
        self._watchdog.tick()
        for handle in self:
            if handle.phase == Phase.CLOSED or handle.ended.is_set():
                continue
            if late := self._watchdog.overdue(handle):
                handle.trouble = handle.trouble or say.Failure(
                    " ".join(late.values()), traceback=self._stacks_of(handle)
                )
                for node in late:
                    self.tell(handle.process, say.Abandon(node))
            if handle.is_spawned and self._watchdog.is_deaf(handle, is_asked_to_stop):
                self._blame(handle, "stopped answering", handle.calls(), self._stacks_of(handle))
                handle.kill()

    def stacks(self) -> str:
        """Of every thread on this host."""
        parts = {f"Process '{handle.process}'": self._stacks_of(handle) for handle in self}
        parts |= {} if self._embedded in self._members else {"The supervisor": own_stacks()}
        return "\n".join(f"{title}:\n{text}" for title, text in parts.items())

    def _stacks_of(self, handle: Handle) -> str:
        text = "" if handle.is_spawned else own_stacks()
        if handle.is_spawned and handle.address and not handle.ended.is_set():
            with contextlib.suppress(OSError):
                text = ask_for_stacks(handle.pid, self._site.file("stacks", handle.inbox))
        return with_node_names(text, handle.activities)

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
        if self._reaper:
            self._reaper.dismiss()

    def _ended(self, handle: Handle, how: str) -> None:
        handle.ended.set()
        if handle.phase != Phase.CLOSED:
            stacks = ""
            with contextlib.suppress(OSError):
                stacks = (
                    self._site.file("stacks", handle.inbox).read_text("utf-8", "replace") if handle.is_spawned else ""
                )
            crashed = [call for call in handle.calls() if handle.activities[call.node].thread == crashed_thread(stacks)]
            self._blame(handle, how, crashed or handle.calls(), with_node_names(stacks, handle.activities))
            for node, activity in handle.activities.items():  # which are newer than its last report
                counters = handle.counters.setdefault(node, Counters())
                counters.frames_in, counters.frames_out = map(
                    max, activity.frames, (counters.frames_in, counters.frames_out)
                )
            self._on_news(say.Report(handle.counters, {}))
        self._on_news(None)

    def _blame(self, handle: Handle, how: str, calls: list[Call], stacks: str) -> None:
        during = f"while {' and '.join(map(str, calls))}" if calls else f"with its nodes {', '.join(handle.activities)}"
        handle.trouble = handle.trouble or say.Failure(f"process '{handle.process}' {how} {during}.", traceback=stacks)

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
            case say.Report(counters):
                handle.counters = counters
            case say.Closed():
                handle.phase = Phase.CLOSED
            case say.Failure() if handle.restarted and handle.phase < Phase.READY:
                handle.trouble = message  # what worked before may work again, so this life alone has failed
                return None
        return message
