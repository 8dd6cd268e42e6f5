"""Leading one host's part of a run: bringing it up, healing it, and ending it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from engine.deploy import protocol as say
from engine.deploy.crew import MOST_STRIKES, Crew
from engine.deploy.desk import Desk
from engine.deploy.hosts import Hosts
from engine.deploy.launch import Handle, Phase
from engine.deploy.watchdog import Watchdog
from engine.graph.model import Graph
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, describe
from engine.observe.folder import RunFolder
from engine.observe.preview import WATCH_SECONDS, Preview
from engine.observe.summary import Summary, Tally
from engine.observe.trace import Trace
from engine.runtime.control import ENGINE, Control
from engine.transport.site import local_site

if TYPE_CHECKING:
    from engine.transport.network import Network

_log = logging.getLogger("engine")
_TICK = 0.25


class Leader:
    """`embedded` names the process whose nodes run here, on the caller's loop; the others are spawned.

    With a `network`, only the processes of its own host run here.
    """

    def __init__(
        self,
        graph: Graph,
        folder: RunFolder,
        embedded: str | None,
        network: "Network | None" = None,
        restarted: bool = False,
    ) -> None:
        self.graph, self.folder, self._embedded, self._restarted = graph, folder, embedded, restarted
        self.tally = Tally(graph)
        self._watchdog = Watchdog(graph, self.tally.sources)
        self._hosts = Hosts(graph, network, self.tally, self._on_news)
        self._crew: Crew | None = None
        self.desk = Desk(graph, self.tally, self._pass_to)
        self.trace: Trace | None = None
        self._watched_until = 0.0
        self._changed = asyncio.Event()
        self._stopping = self._forced = self._has_stalled = False
        # A live host comes and goes by itself, so that restarting a camera does not end its server.
        self._leaves_alone = graph.live and bool(self._hosts.others)

    async def run(self) -> Summary:
        here = dict.fromkeys(vertex.process for vertex in self.graph.nodes.values() if self._hosts.is_here(vertex.host))
        with local_site(spawns=list(here) != [self._embedded]) as site:
            crew = self._crew = Crew(self.graph, site, self.folder.path, self._embedded, self._watchdog, self._on_news)
            crew.is_stopping = self._stopping
            services = [asyncio.create_task(job) for job in (crew.serve(), self._hosts.run(site))]
            for service in services:
                service.add_done_callback(self._service_ended)
            try:
                for process in here:
                    crew.launch(process, self._restarted)
                await self._supervise(crew)
                await self._close(crew)
            finally:
                for service in services:
                    service.cancel()
                await asyncio.wait(services)
                await crew.dismiss()
        if self.trace:
            self.trace.close()
        return self.folder.finish(self.tally.summary(stopped=self._stopping, folder=self.folder.path))

    def stop(self) -> None:
        """Admit no more frames, finish those under way, and close."""
        if not self._stopping:
            self._stopping = True
            self._watchdog.hurry()
            if self._crew:
                self._crew.is_stopping = True
                self._crew.tell_all(say.Stop())
            if not self._leaves_alone:
                self._hosts.publish(stopping=True)
            self._changed.set()

    def interrupt(self) -> None:
        """Stop; and if already stopping, wait no longer."""
        self._forced = self._stopping
        self.stop()
        self._changed.set()

    async def _supervise(self, crew: Crew) -> None:
        hosts = self._hosts
        while not (self._stopping or self._forced or hosts.have_ended()):
            if handle := crew.troubled():
                await self._replace(crew, handle)
            elif await self._bring_up(crew):
                await self._until(
                    lambda: (
                        hosts.all_drained()
                        or bool(crew.troubled())
                        or self._has_stalled
                        or hosts.epoch != hosts.own.synced
                        or (self._stopping and self._leaves_alone)
                    )
                )
                if hosts.all_drained():
                    return

    async def _replace(self, crew: Crew, handle: Handle) -> None:
        assert handle.trouble
        if not (self.graph.live and self.tally.has_started and handle.is_spawned):
            self.stop()
            return
        if (pause := await crew.bury(handle)) is None:
            message = f"{handle.trouble.message} It failed {MOST_STRIKES} times in a row."
            handle.trouble = replace(handle.trouble, message=message)
            self.stop()
            return
        _log.warning("%s Restarting it.", handle.trouble.message)
        await asyncio.sleep(pause)
        self.tally.restart(handle.process)
        crew.launch(handle.process, restarted=True)
        self._hosts.raise_epoch()

    async def _bring_up(self, crew: Crew) -> bool:
        hosts, sources = self._hosts, self.tally.sources

        async def reach(goal: Callable[[], bool], epoch: int | None = None) -> bool:
            def is_upset() -> bool:
                return bool(crew.troubled()) or self._stopping or hosts.have_ended() or epoch not in (None, hosts.epoch)

            await self._until(lambda: is_upset() or goal())
            return not (is_upset() or self._forced)

        if not await reach(
            lambda: all(h.phase >= Phase.DESCRIBED for h in crew) and len(sources) == len(self.graph.sources)
        ):
            return False
        for handle in crew:
            if handle.phase == Phase.DESCRIBED:
                handle.phase = Phase.OPENING
                crew.tell(handle.process, say.Open(sources))
        if not await reach(lambda: all(handle.phase >= Phase.READY for handle in crew)):
            return False
        epoch, addresses = hosts.epoch, {handle.process: handle.address for handle in crew}
        if hosts.gateway:
            hosts.gateway.sync(epoch, addresses)
            addresses = dict.fromkeys(self.graph.processes, hosts.gateway.address) | addresses
        crew.tell_all(say.Sync(epoch, addresses))
        if not await reach(lambda: all(handle.epoch == epoch for handle in crew), epoch):
            return False
        hosts.publish(synced=epoch, drained=())
        if not await reach(hosts.all_synced, epoch):
            return False
        crew.tell_all(say.Go(epoch, self.tally.last_frames()))
        self.tally.start()
        for handle in crew:
            handle.running_since = handle.running_since or time.monotonic()
        return True

    async def _close(self, crew: Crew) -> None:
        self.tally.finish()
        crew.is_stopping = True
        self._report_troubles(crew)
        crew.tell_all(say.Close())
        await self._until(crew.is_closed)
        self._report_troubles(crew)
        if self._forced:
            self._fail(say.Failure("stopped at once, without waiting for the nodes; files may be cut short."))
        elif not (self._stopping and self._leaves_alone):
            await self._hosts.part(lambda: self._forced)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (condition() or self._forced):
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _TICK)
            if self._crew:
                self._crew.check(self._stopping)
                self._check_for_stall(self._crew)

    def _check_for_stall(self, crew: Crew) -> None:
        """With other hosts, their work cannot be seen from here."""
        if not self._hosts.others and (stall := self._watchdog.stall(list(crew))):
            self._forced, self._has_stalled = self._has_stalled, True
            self._fail_with_stacks(say.Failure(stall, traceback=crew.stacks()))

    def _report_troubles(self, crew: Crew) -> None:
        for handle in crew:
            if handle.trouble:
                self._fail_with_stacks(handle.trouble)

    def _fail_with_stacks(self, failure: say.Failure) -> None:
        if failure.traceback and not self.tally.knows(failure.message):
            _log.warning("%s", failure.traceback)
        self._fail(failure)

    def _service_ended(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()):
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            self._fail(say.Failure(describe(error)))
            self._forced = True

    def _fail(self, failure: say.Failure) -> None:
        if self.tally.fail(failure.message, failure.frame, failure.traceback) and not self._leaves_alone:
            self._hosts.publish(failures=(*self._hosts.own.failures, failure))
        self.stop()

    def _on_news(self, message: object) -> None:
        try:
            self._hear(message)
        except Exception as error:
            self._fail(say.Failure(describe(error)))
        self._changed.set()

    def _hear(self, message: object) -> None:
        hosts = self._hosts
        match message:
            case say.Described(sources):
                self.tally.sources |= sources
                hosts.publish(sources=hosts.own.sources | sources)
            case say.Report(counters, slices):
                if self.trace:
                    self.trace.add(slices)
                self.tally.update(counters)
            case say.Drained(source, hosts.own.synced) if not (self._stopping and self._leaves_alone):
                hosts.publish(drained=(*hosts.own.drained, source))
            case say.Stop():
                self.stop()
            case say.Failure():
                self._fail(message)
            case say.Claim(node, file):
                self.folder.assign(node, file)
            case say.Deliver(node) | say.Watch(node) | say.Feed(node) if node in self.graph.nodes:
                if isinstance(message, say.Watch):  # which only another host's console sends this way
                    self._watched_until = time.monotonic() + WATCH_SECONDS
                self._pass_to(node, message)
            case Preview(node) if node in self.graph.nodes:
                self.desk.on_preview(message)
                if time.monotonic() < self._watched_until and hosts.is_here(self.graph.nodes[node].host):
                    hosts.offer(message)
            case say.Controlled(node, control, stamp):
                self.folder.log_control(node, control, stamp)
                self._tell_witnesses(node, control, stamp.frame)
            case say.Finding(node, text):
                self.tally.findings[node] = redact(text)
            case say.Log(level, text):
                _log.log(level, "%s", text)

    def _tell_witnesses(self, node: str, control: Control, frame: int) -> None:
        """What nodes send each other is left out, since a replay makes them send it again."""
        nodes = self.graph.nodes
        if control.sender not in nodes or nodes[control.sender].is_window:
            for name in (name for name, vertex in nodes.items() if vertex.is_witness):
                self._pass_to(name, say.Deliver(name, Control.of(ENGINE, control.as_action(node, frame))))

    def _pass_to(self, node: str, message: object) -> None:
        vertex = self.graph.nodes[node]
        if isinstance(message, say.Deliver) and message.control.is_change:
            with contextlib.suppress(EngineError):  # the node itself says what is wrong
                self.desk.remember(node, message.control.read(Any))
        if not self._hosts.is_here(vertex.host):
            self._hosts.tell(vertex.host, message)
        elif self._crew:
            self._crew.tell(vertex.process, message)
