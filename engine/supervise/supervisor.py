"""Supervising one host's part of a run: starting it, restarting what fails, and ending it."""

import asyncio
import contextlib
import contextvars
import logging
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.graph.plan import Plan
from engine.graph.schedule import schedule_for
from engine.kit.addresses import redact
from engine.kit.errors import describe
from engine.kit.machine import cores
from engine.observe.film import FilmPacket
from engine.observe.folder import RunFolder
from engine.observe.preview import Preview
from engine.observe.summary import Summary, Tally
from engine.observe.trace import Trace
from engine.supervise import head_start, protocol
from engine.supervise.bus import ControlBus
from engine.supervise.console_feed import ConsoleFeed
from engine.supervise.hosts import Hosts
from engine.supervise.launch import WorkerHandle, WorkerPhase
from engine.supervise.pool import ProcessPool
from engine.supervise.process_setup import new_event_loop
from engine.supervise.watchdog import Watchdog
from engine.supervise.workers import MAX_FAILURES_IN_A_ROW, Workers
from engine.transport.network import HostNetwork
from engine.transport.scratch import part_of, scratch_space

_log = logging.getLogger("engine")
_TICK = 0.25


class Supervisor:
    """`run` blocks until the end. From any other thread, use `call`, `stop` and `interrupt`.

    Args:
        tally: Receives the run's counters and errors.
        embedded: The process whose nodes run inside the caller's own. All others are spawned.
        network: This host's links. With it, only this host's processes are started.
        restarted: Whether an earlier supervisor has run this host in the same run.
        pool: Processes to share with other inputs, instead of spawning new ones.
        keepsakes: A folder for the nodes' keepsakes, if these must outlast the supervisor.
    """

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        tally: Tally,
        embedded: str | None = None,
        network: HostNetwork | None = None,
        restarted: bool = False,
        trace: Trace | None = None,
        pool: ProcessPool | None = None,
        keepsakes: Path | None = None,
    ) -> None:
        self._keepsakes = str(keepsakes) if keepsakes else None
        self.plan = plan
        self.folder = folder
        self._restarted = restarted
        self._trace = trace
        self.tally = tally
        self._pool = pool
        self._watchdog = Watchdog(plan, self.tally.sources)
        self.hosts = Hosts(plan, network, self.tally, self._on_news)
        self._schedule = schedule_for(plan, cores())
        self._workers = Workers(plan, self._schedule, embedded, self._watchdog, self._assignment, self._on_news)
        self.bus = ControlBus(plan, self.hosts, folder, self._workers.tell)
        self.console_feed = ConsoleFeed(plan, self.hosts, self.call)
        self._loop = new_event_loop()
        self._changed = asyncio.Event()
        self._stopping = False
        self.is_forced = False
        self._has_stalled = False
        self._is_done = False
        # A live host stops without stopping the others, so that restarting a camera does not end its server.
        self._stops_independently = plan.live and bool(self.hosts.others)

    def run(self) -> None:
        try:
            with contextlib.closing(self._loop), self.console_feed.forwarding_warnings():
                self._loop.run_until_complete(self._run())
        except Exception as error:
            self.tally.fail(f"the engine broke down: {describe(error)}", traceback=traceback.format_exc())

    def summary(self) -> Summary:
        return self.tally.summary(stopped=not self._is_done, folder=self.folder.path)

    def stall_reason(self) -> str:
        """Why no frames move, as far as can be told. Safe on any thread."""
        if absent := self.hosts.absent():
            return f"Waiting for {' and '.join(map(repr, absent))}, on another machine."
        if self.bus.is_held:
            return "A process is being started again." if self.tally.has_started else ""
        return self._workers.stall_reason() or f"No frames come from {' or '.join(map(repr, self.plan.sources))}."

    def opening_nodes(self) -> list[str]:
        """Safe on any thread."""
        return self._workers.opening_nodes()

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        """Schedule a call on the supervisor's loop. Nothing happens if the run is over."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def stop(self) -> None:
        """Admit no more frames, finish those under way, and close."""
        self.call(self._stop)

    def interrupt(self) -> None:
        """Stop the run. If it is stopping already, end it without waiting for the nodes."""
        self.call(lambda: self._stop(is_forced=self._stopping))

    async def _run(self) -> None:
        here = dict.fromkeys(vertex.process for vertex in self.plan.nodes.values() if self.hosts.is_here(vertex.host))
        spawns = list(here) != [self._workers.embedded]
        with part_of(self._pool.scratch) if self._pool else scratch_space(spawns) as scratch:
            self._workers.open(scratch, self._pool)
            services = [asyncio.create_task(job) for job in (self._workers.serve(), self.hosts.run(scratch))]
            for service in services:
                service.add_done_callback(self._service_ended)
            try:
                for process in here:
                    self._workers.launch(process, self._restarted)
                head_start.dismiss()
                await self._supervise()
                await self._close()
            finally:
                for service in services:
                    service.cancel()
                await asyncio.wait(services)
                await self._workers.shut_down()

    def _stop(self, is_forced: bool = False) -> None:
        self.is_forced |= is_forced
        if not self._stopping:
            self._stopping = True
            self._watchdog.enforce_timeouts()
            self._workers.tell_all(protocol.Stop())
            if not self._stops_independently:
                self.hosts.publish(stopping=True)
        self._changed.set()

    def _assignment(self, handle: WorkerHandle) -> protocol.Assign | None:
        if self._stopping or self.hosts.have_ended():
            return None
        # An embedded worker has the plan already, with its classes and whatever its parameters hold.
        plan = self.plan.sent_to(handle.process if handle.is_spawned else "")
        folder = str(self.folder.path)
        changes = self.bus.changes
        return protocol.Assign(
            plan,
            self._schedule,
            handle.process,
            folder,
            handle.restarted,
            changes,
            sys.path,
            self._keepsakes,
            self.folder.is_resumed,
        )

    async def _supervise(self) -> None:
        hosts = self.hosts
        workers = self._workers

        def is_interrupted() -> bool:
            has_left = self._stopping and self._stops_independently
            return bool(workers.first_failed()) or hosts.epoch != hosts.own.synced or has_left or self._has_stalled

        while not (self._stopping or self.is_forced or hosts.have_ended()):
            self.bus.hold()
            if handle := workers.first_failed():
                await self._replace(handle)
            elif await self._bring_up():
                await self._until(lambda: hosts.all_drained() or is_interrupted())
                if hosts.all_drained():
                    break
        self._is_done = not self._stopping

    async def _replace(self, handle: WorkerHandle) -> None:
        """Restart a failed process, or stop the run if that is not possible."""
        assert handle.failure
        # Before the start, a crash is this input's own mistake, unless other inputs share the process.
        may_recover = self.tally.has_started or handle.leave is not None
        if not (self.plan.live and may_recover and handle.is_spawned):
            self._stop()
        elif (pause := await self._workers.reap(handle)) is None:
            message = f"{handle.failure.message} It failed {MAX_FAILURES_IN_A_ROW} times in a row."
            handle.failure = replace(handle.failure, message=message)
            self._stop()
        else:
            _log.warning("%s Restarting it.", handle.failure.message)
            await asyncio.sleep(pause)
            self.tally.restart(handle.process)
            self.bus.take_back(handle.process)
            self._workers.launch(handle.process, restarted=True)
            self.hosts.raise_epoch()

    async def _bring_up(self) -> bool:
        """Take all workers through the start-up protocol. Returns False if a failure, a stop or a new epoch interrupted
        it.
        """
        hosts = self.hosts
        workers = self._workers
        sources = self.tally.sources

        async def reach(goal: Callable[[], bool], epoch: int | None = None) -> bool:
            def is_interrupted() -> bool:
                is_over = self._stopping or hosts.have_ended()
                return bool(workers.first_failed()) or is_over or epoch not in (None, hosts.epoch)

            await self._until(lambda: is_interrupted() or goal())
            return not (is_interrupted() or self.is_forced)

        if not await reach(lambda: workers.have_reached(WorkerPhase.DESCRIBED) and hosts.have_described()):
            return False
        for handle in workers:
            if handle.phase == WorkerPhase.DESCRIBED:
                handle.phase = WorkerPhase.OPENING
                workers.tell(handle.process, protocol.Open(sources, hosts.traits))
        if not await reach(lambda: workers.have_reached(WorkerPhase.READY)):
            return False
        epoch = hosts.epoch
        addresses = {handle.process: handle.address for handle in workers}
        if hosts.gateway:
            hosts.gateway.sync(epoch, addresses)
            addresses = dict.fromkeys(self.plan.processes, hosts.gateway.address) | addresses
        workers.tell_all(protocol.Sync(epoch, addresses))
        if not await reach(lambda: all(handle.epoch == epoch for handle in workers), epoch):
            return False
        hosts.publish(synced=epoch, drained=())
        if not await reach(hosts.all_synced, epoch):
            return False
        self.bus.release()
        workers.tell_all(protocol.Go(epoch, self.tally.last_frames()))
        self.tally.start()
        for handle in workers:
            handle.running_since = handle.running_since or time.monotonic()
        return True

    async def _close(self) -> None:
        self.tally.finish()
        self._report_failures()
        self._workers.tell_all(protocol.Close())
        await self._until(self._workers.are_closed)
        self._report_failures()
        if self.is_forced:
            self._fail(protocol.Failure("stopped at once, without waiting for the nodes; files may be cut short."))
        elif self._is_done or not self._stops_independently:
            await self.hosts.announce_end(lambda: self.is_forced)

    async def _until(self, condition: Callable[[], bool]) -> None:
        """Wait for a condition, while watching for stuck nodes and a stalled run."""
        while not (condition() or self.is_forced):
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _TICK)
            self._workers.check(self._stopping)
            # With other hosts, their work cannot be seen from here.
            if not self.hosts.others and (stall := self._watchdog.stall(list(self._workers))):
                self.is_forced = self._has_stalled
                self._has_stalled = True
                self._fail(protocol.Failure(stall, traceback=self._workers.stacks()), shows_stacks=True)

    def _report_failures(self) -> None:
        for handle in self._workers:
            if handle.failure:
                self._fail(handle.failure, shows_stacks=True)

    def _service_ended(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()):
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            self._fail(protocol.Failure(describe(error)))
            self.is_forced = True

    def _fail(self, failure: protocol.Failure, shows_stacks: bool = False) -> None:
        if self.tally.fail(failure.message, failure.frame, failure.traceback):
            if shows_stacks and failure.traceback:
                _log.warning("%s", failure.traceback)
            if not self._stops_independently:
                self.hosts.publish(failures=(*self.hosts.own.failures, failure))
        self._stop()

    def _on_news(self, message: object) -> None:
        try:
            self._handle_news(message)
        except Exception as error:
            self._fail(protocol.Failure(describe(error)))
        self._changed.set()

    def _handle_news(self, message: object) -> None:
        hosts = self.hosts
        match message:
            case protocol.Described(sources):
                self.tally.sources |= sources
                hosts.publish(sources=hosts.own.sources | sources)
            case protocol.Report(counters, slices):
                if self._trace:
                    self._trace.add(self.plan, slices)
                self.tally.update(counters)
            case protocol.Drained(source, hosts.own.synced) if not (self._stopping and self._stops_independently):
                hosts.publish(drained=(*hosts.own.drained, source))
            case protocol.Stop():
                self._stop()
            case protocol.Failure():
                self._fail(message)
            case protocol.CopySound(node):
                self._workers.tell(self.plan.nodes[node].process, message)
            case protocol.SoundCopy(_, host):
                hosts.tell(host, message)
            case protocol.Adopted(node, values):
                self.bus.remember(node, values)
            case protocol.Claim(node, file):
                self.folder.assign(node, file)
            case protocol.Finding(node, text):
                self.tally.findings[node] = redact(text)
            case protocol.Log(level, text, is_own):  # The context names the input.
                (contextvars.copy_context() if is_own else contextvars.Context()).run(_log.log, level, "%s", text)
            case FilmPacket() | protocol.Announced() | protocol.Warned():
                self.console_feed.receive(message)
            case protocol.Unread():
                self.bus.warn_of_unread(message)
            case protocol.Deliver() | protocol.Watch() | protocol.Controlled() | Preview():
                self.bus.receive(message)
