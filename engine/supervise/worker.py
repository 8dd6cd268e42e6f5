"""One process's share of a run: its stages, driven by the supervisor's messages."""

import asyncio
import functools
import hashlib
import itertools
import re
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from engine.context import Context, Wiring
from engine.contract.outputs import REUSE_ADVICE
from engine.contract.spec import Spec, spec_of
from engine.frame import Stamp
from engine.graph.plan import Plan, Vertex
from engine.kit.action import Action
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, describe
from engine.kit.ledger import Ledger
from engine.kit.plugins import load_class
from engine.kit.variables import escape
from engine.node import Node
from engine.observe.preview import Previewer
from engine.runtime.activity import Activity, NodeMoment, activities
from engine.runtime.baton import Baton
from engine.runtime.mailbox import BatonMailbox, LoopMailbox, Mailbox, ThreadJob, ThreadMailbox
from engine.runtime.node_stage import Muted, NodeStage
from engine.runtime.router import Router
from engine.runtime.shared_thread import SharedMailbox, SharedThread
from engine.runtime.source_stage import SourceStage
from engine.runtime.stage import Reset, Stage
from engine.supervise import protocol
from engine.supervise.process_setup import (
    cores_for_one,
    favour_many_cameras,
    favour_throughput,
    give_way,
    is_crowded,
    own_modules,
    spare_loaded_objects,
)
from engine.supervise.sounds import sound_copy
from engine.transport.control import Control
from engine.transport.packets import Header, Note, Ticket
from engine.transport.scratch import ScratchSpace
from engine.transport.shm_pool import ShmPool
from engine.transport.sockets import LocalSockets

REPORT_SECONDS = 0.25
PATIENCE = 1.0
"""How long closing waits for a node that is blocked in one call, before leaving it behind."""
_BATONS = itertools.cycle([Baton(), Baton()])
"""Two, since about half of a turn is spent without the GIL."""


class Worker:
    """`on_main_thread` runs a job on the process's main thread, for a node that needs that.

    One in the supervisor's own process is `embedded`: it is handed the plan with its classes, and its activities.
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
        self._closing: asyncio.Task[None] | None = None
        self._previewer = Previewer(self.tell)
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
            case protocol.Play(node, playing) if node in self._stages:
                self._stages[node].mailbox.put(playing)
            case protocol.CopySound(node) as order if hasattr(self._stages.get(node), "node"):
                copy = functools.partial(sound_copy, self._stages[node].node.copy_sound, order)
                threading.Thread(target=lambda: self.tell(copy()), name="sound", daemon=True).start()
            case order:
                self._orders.put_nowait(order)

    async def _obey(self) -> None:
        while True:
            match await self._orders.get():
                case protocol.Assign() as assignment:
                    if self._build(assignment) and await self._open(self._sources):
                        self.tell(protocol.Described({stage.vertex.name: stage.info for stage in self._sources}))
                case protocol.Open(sources, traits):
                    for stage in self._router.stages.values():
                        context = stage.context
                        context.source = sources[stage.vertex.source]
                        context.interactive = traits.is_interactive or context.source.interactive
                        context.inputs = {
                            edge.input: Wiring(edge.take == "aligned", traits.fields.get(edge.name, ()), edge.ahead)
                            for edge in stage.vertex.edges
                        }
                    if await self._open(list(self._router.stages.values())):
                        if not self._whole_plan:
                            spare_loaded_objects()
                        if any(stage.vertex.serves_all_inputs for stage in self._stages.values()):
                            give_way()
                        self.tell(protocol.Ready(own_modules()))
                case protocol.Sync(epoch, addresses):
                    self._sync(epoch, addresses)
                case protocol.Go(epoch, last):
                    for source in self._sources:
                        if not source.counters.frames_in and source.vertex.name in last:
                            source.timeline.resume_after(last[source.vertex.name])
                        source.gate.open(epoch)

    def _build(self, assignment: protocol.Assign) -> bool:
        plan = self._whole_plan or assignment.plan
        process = assignment.process
        if not (plan.live or self._whole_plan):
            favour_throughput()
        if is_crowded(plan):
            favour_many_cameras()
        # On two cores the nodes leave one to the source, for as long as they keep up with it.
        self._baton = Baton(self._sources_set_the_pace) if not plan.live and cores_for_one(plan) <= 2 else None
        # The other half of the cores is for decoding and encoding.
        baton = next(_BATONS) if is_crowded(plan) else self._baton
        count = max(cores_for_one(plan) // 2, 1)
        self._shared_threads = itertools.cycle([SharedThread(baton) for _ in range(count)])
        self._has_console = plan.has_console
        self._keepsakes = assignment.keepsakes or self._scratch.folder
        self._ledger = Ledger(Path(assignment.folder))
        seats = plan.processes
        names = [vertex.name for vertex in plan.within(process)]
        self._activities = self._activities or activities(names, self._scratch.file("activity", self._inbox))
        self._pool = ShmPool(self._scratch.memory, self._inbox, seats.index(process), len(seats) + 1)
        self._router = Router(plan, process, self.sockets, self._pool)
        sys.path += [entry for entry in assignment.import_path if entry not in sys.path]
        for vertex in plan.within(process):
            try:
                stage = self._stages[vertex.name] = self._stage(vertex, plan, assignment)
            except EngineError as error:
                self.failed(vertex.name, NodeMoment.OPENING, -1, error)
                return False
            if isinstance(stage, SourceStage):
                self._sources.append(stage)
                self._router.gates[vertex.name] = stage.gate
                stage.gate.may_catch_up = is_crowded(plan)
            else:
                self._router.stages[vertex.name] = stage
        return True

    def _stage(self, vertex: Vertex, plan: Plan, assignment: protocol.Assign) -> SourceStage | NodeStage:
        spec = spec_of(Muted if vertex.muted else vertex.kind or load_class(vertex.target, Path(vertex.folder), Node))
        folder = Path(assignment.folder)
        peers = frozenset(plan.nodes)
        context = Context(vertex.name, folder, self, plan.seed, plan.live, assignment.restarted, peers)
        context.interactive = plan.traits.is_interactive
        context.has_console = plan.has_console
        context.input_name = plan.input_name
        context.copy = plan.copy
        context.copies = plan.copies
        context.cores = cores_for_one(plan)
        context.lead = vertex.lead
        mailbox = self._mailbox(vertex, spec, plan)
        stage = (SourceStage if vertex.is_source else NodeStage)(vertex, plan, spec, context, mailbox, self)
        stage.params |= {} if vertex.muted else assignment.changes.get(vertex.name, {})
        return stage

    def _mailbox(self, vertex: Vertex, spec: Spec, plan: Plan) -> Mailbox:
        if spec.kind.main_thread and self._on_main_thread:
            return ThreadMailbox(vertex.name, self._on_main_thread)
        if spec.is_async:
            return LoopMailbox()
        # Live, a slow disk under one node must not age another's results, unless the CPU is what is short.
        is_shared = spec.kind.is_quick and not vertex.is_source and (not plan.live or is_crowded(plan))
        if is_shared:
            return SharedMailbox(next(self._shared_threads))
        if self._baton and not vertex.is_source:
            return BatonMailbox(vertex.name, self._baton)
        return ThreadMailbox(vertex.name)

    def _sources_set_the_pace(self) -> bool:
        return bool(self._sources) and all(source.gate.sets_the_pace() for source in self._sources)

    async def _open(self, stages: list[Any]) -> bool:
        # One at a time: libraries such as OpenCV break when two threads import them at once.
        for stage in stages:
            if not await stage.open():
                return False
        return True

    def _sync(self, epoch: int, addresses: dict[str, str]) -> None:
        for source in self._sources:
            source.gate.hold()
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
        if folder := vars(self).get("_own_folder"):
            folder.cleanup()
        self._report()
        self.tell(protocol.Closed(tuple(self.stuck)))

    async def _report_regularly(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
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

    # What stages and contexts ask for, from any thread.

    def activity_of(self, node: str) -> Activity:
        return self._activities[node]

    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        self._router.emit(producer, ticket, values)
        if self._has_console or self._previewer.watched:
            self._previewer.offer(producer, ticket.stamp, values)

    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None:
        self._router.credit(source, creditor, ticket, seconds, waited)

    def failed(self, node: str, moment: NodeMoment, frame: int, error: BaseException) -> None:
        outside_frames = {NodeMoment.OPENING: "could not start", NodeMoment.CLOSING: "failed while closing"}
        when = outside_frames.get(moment, f"failed at frame {frame}")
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

    def send(self, sender: str, node: str, message: object) -> None:
        self._stages[sender].context.require(node)
        self.tell(protocol.Deliver(node, Control.of(sender, message)))

    def replay(self, source: str, action: Action) -> None:
        self._router.gates[source].actions.append((action.node, Control.from_action(action)))

    def claim(self, node: str, file: str) -> Path:
        self.tell(protocol.Claim(node, self._ledger.name_of(file)))
        return self._ledger.claim(file)

    def keepsake(self, node: str, name: str) -> Path | None:
        stage = self._stages[node]
        file = hashlib.sha256(f"{node}/{name}".encode()).hexdigest()[:32]
        if not (stage.context.live or stage.vertex.on_error == "restart"):
            return None
        if self._keepsakes:
            return Path(self._keepsakes, f"keepsake-{file}")
        return Path(self._own_folder.name, file) if stage.vertex.on_error == "restart" else None

    @functools.cached_property
    def _own_folder(self) -> tempfile.TemporaryDirectory[str]:
        """For a run within one process, which has no scratch folder."""
        return tempfile.TemporaryDirectory()

    def lend(self, node: str, shape: tuple[int, ...]) -> np.ndarray | None:
        return self._pool.lend(shape) if self._router.sends_far(node) else None

    def adopt(self, node: str, values: dict[str, Any]) -> None:
        values = escape(values)
        self._stages[node].params |= values
        self.tell(protocol.Adopted(node, values))

    def conclude(self, node: str, finding: str) -> None:
        self.tell(protocol.Finding(node, redact(finding)))

    def stop(self) -> None:
        self.tell(protocol.Stop())
