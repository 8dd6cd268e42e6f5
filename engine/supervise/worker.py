"""One process's share of a run: its stages, driven by the supervisor's messages."""

import asyncio
import functools
import itertools
import re
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from engine.context import Context, ContextState, SourceInfo, Wiring
from engine.contract.hooks import flags_of
from engine.contract.outputs import REUSE_ADVICE
from engine.contract.spec import Spec, spec_of
from engine.frame import Stamp
from engine.graph.hooks import PlanFlags
from engine.graph.plan import Plan, Traits, Vertex
from engine.graph.schedule import REPORT_SECONDS
from engine.kit import precompile
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, describe
from engine.kit.loading import finish_loading
from engine.kit.plugins import load_class
from engine.node import Node
from engine.observe.film import FilmRecorder, is_redrawn
from engine.observe.preview import Previewer, is_viewable
from engine.runtime.activity import Activity, NodePhase, activities
from engine.runtime.mailbox import LoopMailbox, Mailbox, ThreadJob, ThreadMailbox
from engine.runtime.merge import MergeStage
from engine.runtime.node_stage import Muted, NodeStage
from engine.runtime.queued_stage import QueuedStage
from engine.runtime.router import Router
from engine.runtime.shared_thread import SharedMailbox, SharedThread
from engine.runtime.source_stage import SourceStage
from engine.runtime.stage import Reset, Stage
from engine.supervise import protocol
from engine.supervise.node_services import NodeServices
from engine.supervise.process_setup import (
    limit_opencv_threads,
    lower_process_priority,
    preloadable_modules,
)
from engine.supervise.sounds import sound_copy
from engine.transport.control import Control
from engine.transport.packets import Header, Note, Ticket
from engine.transport.scratch import ScratchSpace
from engine.transport.shm_pool import ShmPool
from engine.transport.sockets import LocalSockets

PATIENCE = 1.0
"""How long closing waits for a node that is blocked in one call, before leaving it behind."""


class Worker:
    """Runs one process's stages.

    Args:
        inbox: The name of its socket.
        supervisor: The supervisor's address.
        on_main_thread: Runs a job on the process's main thread, for a node that needs that.
        embedded: For a worker inside the supervisor's process, the plan with its classes, and the nodes' activities.
    """

    def __init__(
        self,
        scratch: ScratchSpace,
        inbox: str,
        supervisor: str,
        on_main_thread: Callable[[ThreadJob], None] | None = None,
        embedded: tuple[Plan, dict[str, Activity]] | None = None,
    ) -> None:
        self.sockets = LocalSockets(scratch, inbox)
        self.sockets.connect(protocol.SUPERVISOR, supervisor)
        self._scratch = scratch
        self._inbox = inbox
        self._on_main_thread = on_main_thread
        self._whole_plan = embedded[0] if embedded else None
        self._activities = embedded[1] if embedded else {}
        self._orders: asyncio.Queue[Any] = asyncio.Queue()
        self._stages: dict[str, Stage] = {}
        self._sources: list[SourceStage] = []
        self._gated: list[SourceStage | MergeStage] = []
        self._closing: asyncio.Task[None] | None = None
        self._services: NodeServices | None = None
        self._previewer = Previewer(self.tell)
        self._recorder: FilmRecorder | None = None
        self._report_seconds = REPORT_SECONDS
        self.stuck: list[str] = []
        """The nodes that were left behind, still blocked."""

    async def run(self) -> None:
        """Serve until cancelled."""
        try:
            async with asyncio.TaskGroup() as self._tasks:
                self._tasks.create_task(self.sockets.serve(self._receive))
                self._tasks.create_task(self._report_regularly())
                self._obeying = self._tasks.create_task(self._obey())
                self.tell(protocol.Hello(self.sockets.address))
        finally:
            self.sockets.close()

    def tell(self, message: object) -> None:
        self.sockets.send(*protocol.write(protocol.SUPERVISOR, self._inbox, message))

    def close(self) -> "asyncio.Task[None]":
        """Close every node, once."""
        self._closing = self._closing or self._tasks.create_task(self._close())
        return self._closing

    def _receive(self, header: Header, buffers: list[Any]) -> None:
        if not isinstance(header, Note):
            self._router.receive(header, buffers)
            return
        match protocol.read(header, buffers):
            case protocol.Stop():
                self._stop_sources()
            case protocol.Close():
                self.close()
            case protocol.Deliver(node, control) if node in self._stages:
                self._stages[node].mailbox.put(control)
            case protocol.Abandon(node):
                self._stages[node].abandon()
            case protocol.Watch(node, port, is_small):
                self._previewer.watch(node, port, is_small)
            case protocol.CopySound(node) as order if hasattr(self._stages.get(node), "node"):
                copy = functools.partial(sound_copy, self._stages[node].node, order)
                threading.Thread(target=lambda: self.tell(copy()), name="sound", daemon=True).start()
            case order:
                self._orders.put_nowait(order)

    async def _obey(self) -> None:
        """Carry out the orders that bring a worker up, one at a time."""
        while True:
            match await self._orders.get():
                case protocol.Assign() as assignment:
                    if self._build(assignment) and await self._open(self._sources):
                        self.tell(protocol.Described({stage.vertex.name: stage.info for stage in self._sources}))
                case protocol.Open(sources, traits):
                    await self._open_nodes(sources, traits)
                case protocol.Sync(epoch, addresses):
                    self._sync(epoch, addresses)
                case protocol.Go(epoch, last):
                    for stage in self._gated:
                        if not stage.counters.frames_in and stage.vertex.name in last:
                            stage.timeline.resume_after(last[stage.vertex.name])
                        stage.gate.open(epoch)

    async def _open_nodes(self, sources: dict[str, SourceInfo], traits: Traits) -> None:
        """Open the nodes that are not sources, now that their sources have described themselves."""
        stages = list(self._router.stages.values())
        if traits.console_hosts and not self._is_live and all(info.is_finite for info in sources.values()):
            self._start_recorder()
        for stage in stages:
            context = stage.context
            context.source = sources.get(stage.vertex.source, SourceInfo())
            context.interactive = traits.is_interactive or context.source.interactive
            context.inputs = {
                edge.input: Wiring(
                    edge.take == "aligned", traits.fields.get(edge.name, ()), edge.ahead, edge.name in traits.events
                )
                for edge in stage.vertex.edges
            }
        modules = [module for stage in stages for module in flags_of(stage.spec.kind, PlanFlags).kernel_modules]
        with precompile.expecting(modules):
            have_opened = await self._open(stages)
        if not self._whole_plan:
            finish_loading()
        if not have_opened:
            return
        if any(stage.vertex.serves_all_inputs for stage in stages):
            lower_process_priority()
        self.tell(protocol.Ready(preloadable_modules()))

    def _start_recorder(self) -> None:
        outputs = [
            (name, port)
            for name, stage in self._stages.items()
            for port, kind in stage.spec.outputs.items()
            if is_viewable(kind) and not is_redrawn(stage.vertex, stage.spec.kind)
        ]
        self._recorder = FilmRecorder(outputs, self.tell) if outputs else None

    def _build(self, assignment: protocol.Assign) -> bool:
        """Make a stage for each of this process's nodes. False if a node's class cannot be loaded."""
        plan = self._whole_plan or assignment.plan
        process = assignment.process
        if assignment.schedule.fills_cores and not self._whole_plan:
            limit_opencv_threads()
        self._shared_threads = itertools.cycle([SharedThread() for _ in range(assignment.schedule.shared_threads)])
        self._has_console = plan.has_console
        self._is_live = plan.live
        self._report_seconds = assignment.schedule.report_seconds
        names = [vertex.name for vertex in plan.within(process)]
        self._activities = self._activities or activities(names, self._scratch.file("activity", self._inbox))
        # The gateway to other hosts takes part in the shared memory too.
        participants = len(plan.processes) + 1
        self._pool = ShmPool(self._scratch.memory, self._inbox, plan.processes.index(process), participants)
        self._router = Router(plan, process, self.sockets, self._pool)
        keepsakes = assignment.keepsakes or self._scratch.folder
        may_be_watched = plan.has_console or len(plan.hosts) > 1
        self._services = NodeServices(
            self.tell, self._stages, self._router, self._pool, Path(assignment.folder), keepsakes, may_be_watched
        )
        sys.path += [entry for entry in assignment.import_path if entry not in sys.path]
        for vertex in plan.within(process):
            try:
                stage = self._stage(vertex, plan, assignment)
            except EngineError as error:
                self.failed(vertex.name, NodePhase.OPENING, -1, error)
                return False
            self._stages[vertex.name] = stage
            if isinstance(stage, SourceStage):
                self._sources.append(stage)
            else:
                self._router.stages[vertex.name] = stage
            if isinstance(stage, SourceStage | MergeStage):
                self._gated.append(stage)
                self._router.gates[vertex.name] = stage.gate
        return True

    def _stage(self, vertex: Vertex, plan: Plan, assignment: protocol.Assign) -> SourceStage | NodeStage:
        assert self._services
        spec = spec_of(Muted if vertex.muted else vertex.kind or load_class(vertex.target, Path(vertex.folder), Node))
        state = ContextState(peers=frozenset(plan.nodes))
        context = Context(
            vertex.name,
            Path(assignment.folder),
            self._services,
            state,
            seed=plan.seed,
            live=plan.live,
            # A restarted source waits for its camera for ever. At a start, a wrong address should be refused.
            restarted=assignment.restarted or (assignment.is_resumed and not vertex.is_source),
            interactive=plan.traits.is_interactive,
            input_name=plan.input_name,
            copy=plan.copy,
            copies=plan.copies,
            cores=assignment.schedule.cores,
            has_console=plan.has_console,
            lead=vertex.lead,
        )
        mailbox = self._mailbox(vertex, spec, may_share=assignment.schedule.shared_threads > 0)
        arguments = vertex, plan, spec, context, state, mailbox, self
        stage: SourceStage | NodeStage
        if vertex.is_source:
            stage = SourceStage(assignment.schedule, *arguments)
        elif vertex.merges:
            stage = MergeStage(assignment.schedule, *arguments)
        else:
            stage = QueuedStage(*arguments) if vertex.queue else NodeStage(*arguments)
        if not vertex.muted:
            stage.params |= assignment.changes.get(vertex.name, {})
        return stage

    def _mailbox(self, vertex: Vertex, spec: Spec, may_share: bool) -> Mailbox:
        """The mailbox decides which thread runs the node."""
        flags = flags_of(spec.kind, PlanFlags)
        if vertex.queue:
            return ThreadMailbox(vertex.name)
        if flags.main_thread and self._on_main_thread:
            return ThreadMailbox(vertex.name, self._on_main_thread)
        if spec.is_async:
            return LoopMailbox()
        if may_share and flags.is_quick and not vertex.is_source:
            return SharedMailbox(next(self._shared_threads))
        return ThreadMailbox(vertex.name)

    async def _open(self, stages: list[Any]) -> bool:
        # One at a time: libraries such as OpenCV break when two threads import them at once.
        for stage in stages:
            if not await stage.open():
                return False
        return True

    def _sync(self, epoch: int, addresses: dict[str, str]) -> None:
        for gated in self._gated:
            gated.gate.hold()
        for stage in self._router.stages.values():
            stage.mailbox.put(Reset(epoch))
        self._pool.reset(epoch)
        for peer in self._router.peers:
            self.sockets.connect(peer, addresses[peer])
        self._report()
        self.tell(protocol.Synced(epoch))

    def _stop_sources(self) -> None:
        for stage in self._stages.values():
            stage.context.stopping.set()
        for source in self._sources:
            source.gate.end()

    async def _close(self) -> None:
        self._obeying.cancel()
        self._stop_sources()
        for name, stage in self._stages.items():
            if not await stage.close(PATIENCE):
                self.stuck.append(name)
        if self._recorder:
            await asyncio.to_thread(self._recorder.close)
        if self._services:
            self._services.close()
        self._report()
        self.tell(protocol.Closed(tuple(self.stuck)))

    async def _report_regularly(self) -> None:
        while True:
            await asyncio.sleep(self._report_seconds)
            for stage in self._stages.values():
                stage.report_overdue_changes()
            self._report()

    def _report(self) -> None:
        slices = {}
        for name, stage in self._stages.items():
            if stage.slices:
                slices[name] = np.array(stage.slices[:], float)
                del stage.slices[: len(slices[name])]
        self.tell(protocol.Report({name: stage.counters.copy() for name, stage in self._stages.items()}, slices))

    # The `StageHost` of the stages, which call these from any thread.

    def activity_of(self, node: str) -> Activity:
        return self._activities[node]

    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        self._router.emit(producer, ticket, values)
        if self._has_console or self._previewer.watched:
            self._previewer.offer(producer, ticket.stamp, values)
        if self._recorder:
            self._recorder.offer(producer, ticket.stamp, values)

    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None:
        self._router.credit(source, creditor, ticket, seconds, waited)

    def failed(self, node: str, phase: NodePhase, frame: int, error: BaseException) -> None:
        outside_frames = {NodePhase.OPENING: "could not start", NodePhase.CLOSING: "failed while closing"}
        when = outside_frames.get(phase, f"failed at frame {frame}")
        is_write = not isinstance(error, EngineError) and re.search(r"read-?only(?! file)", str(error), re.IGNORECASE)
        advice = f". {REUSE_ADVICE}" if is_write else ""
        trace = "" if isinstance(error, EngineError) else redact("".join(traceback.format_exception(error)))
        self.tell(protocol.Failure(f"'{node}' {when}: {describe(error)}{advice}", frame, trace))

    def controlled(self, node: str, control: Control, stamp: Stamp) -> None:
        self.tell(protocol.Controlled(node, control, stamp))

    def unread(self, node: str, params: list[str]) -> None:
        self.tell(protocol.Unread(node, tuple(params)))

    def drained(self, source: str, epoch: int) -> None:
        self.tell(protocol.Drained(source, epoch))
