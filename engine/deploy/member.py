"""One process's share of a run: its stages, driven by the leader's messages."""

import asyncio
import contextlib
import queue
import re
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from engine.context import Action, Context, Wiring
from engine.deploy import protocol as say
from engine.frame import Stamp
from engine.graph.model import Vertex
from engine.graph.registry import load_class
from engine.graph.spec import spec_of
from engine.kit.addresses import redact
from engine.kit.errors import EngineError, describe
from engine.kit.ledger import Ledger
from engine.observe.preview import Previewer
from engine.runtime.activity import Activity, Moment, activities
from engine.runtime.control import Control
from engine.runtime.mailbox import Job, LoopMailbox, ThreadMailbox
from engine.runtime.node_stage import Muted, NodeStage
from engine.runtime.outputs import REUSE_ADVICE
from engine.runtime.router import Router
from engine.runtime.source_stage import SourceStage
from engine.runtime.stage import Reset, Stage
from engine.runtime.ticket import Ticket
from engine.transport.post import Post
from engine.transport.site import Site
from engine.transport.slots import Slots

REPORT_SECONDS = 0.25
PATIENCE = 1.0
"""How long closing waits for a node that is blocked in one call, before leaving it behind."""


class Member:
    """`on_main_thread` runs a job on the process's main thread, for a node that needs that.

    A member in the leader's own process is `shown` its nodes' activities; any other maps their file.
    """

    def __init__(
        self,
        site: Site,
        inbox: str,
        leader: str,
        on_main_thread: Callable[[Job], None] | None = None,
        shown: dict[str, Activity] | None = None,
    ) -> None:
        self.post = Post(site, inbox)
        self.post.connect(say.LEADER, leader)
        self._site, self._inbox, self._on_main_thread = site, inbox, on_main_thread
        self._activities = shown or {}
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
                self._tasks.create_task(self.post.serve(self._receive))
                self._tasks.create_task(self._report_regularly())
                self._obeying = self._tasks.create_task(self._obey())
                self.tell(say.Hello(self.post.address))
        finally:
            self.post.close()

    def tell(self, message: object) -> None:
        say.tell(self.post, say.LEADER, self._inbox, message)

    def close(self) -> "asyncio.Task[None]":
        """Close every node, once."""
        self._closing = self._closing or self._tasks.create_task(self._close())
        return self._closing

    def _receive(self, header: list[Any], buffers: list[Any]) -> None:
        if header[0] < say.FIRST_TAG:
            self._router.receive(header, buffers)
            return
        match say.read(header, buffers)[1]:
            case say.Stop():
                self._stop_sources()
            case say.Close():
                self.close()
            case say.Deliver(node, control) if node in self._stages:
                self._stages[node].mailbox.put(control)
            case say.Abandon(node):
                self._stages[node].abandon()
            case say.Watch(node, port):
                self._previewer.watch(node, port)
            case say.Feed(node, jpeg) if node in self._stages:
                uploads = self._stages[node].context.uploads
                with contextlib.suppress(queue.Empty):
                    uploads.get_nowait()
                uploads.put_nowait((jpeg, time.time()))
            case order:
                self._orders.put_nowait(order)

    async def _obey(self) -> None:
        while True:
            match await self._orders.get():
                case say.Plan() as plan:
                    if self._build(plan) and await self._open(self._sources):
                        self.tell(say.Described({stage.vertex.name: stage.info for stage in self._sources}))
                case say.Open(sources):
                    for stage in self._router.stages.values():
                        stage.context.source = sources[stage.vertex.source]
                        stage.context.interactive |= stage.context.source.interactive
                    if await self._open(list(self._router.stages.values())):
                        self.tell(say.Ready())
                case say.Sync(epoch, addresses):
                    self._sync(epoch, addresses)
                case say.Go(epoch, last):
                    for source in self._sources:
                        if not source.counters.frames_in:
                            source.resume_after = last.get(source.vertex.name)
                        source.gate.open(epoch)

    def _build(self, plan: say.Plan) -> bool:
        self._plan, self._ledger = plan, Ledger(Path(plan.folder))
        names = [vertex.name for vertex in plan.graph.within(plan.process)]
        self._activities = self._activities or activities(names, self._site.file("activity", self._inbox))
        seats = plan.graph.processes
        slots = Slots(self._site.memory, self._inbox, seats.index(plan.process), len(seats) + 1)
        self._router = Router(plan.graph, plan.process, self.post, slots)
        sys.path += [entry for entry in plan.import_path if entry not in sys.path]
        for vertex in plan.graph.within(plan.process):
            try:
                stage = self._stages[vertex.name] = self._stage(vertex)
            except EngineError as error:
                self.failed(vertex.name, Moment.OPENING, -1, error)
                return False
            if isinstance(stage, SourceStage):
                self._sources.append(stage)
                self._router.gates[vertex.name] = stage.gate
            else:
                self._router.stages[vertex.name] = stage
        return True

    def _stage(self, vertex: Vertex) -> SourceStage | NodeStage:
        plan, graph = self._plan, self._plan.graph
        spec = spec_of(Muted if vertex.muted else load_class(vertex.target, Path(graph.folder)))
        peers = frozenset(graph.nodes)
        context = Context(vertex.name, Path(plan.folder), self, graph.seed, graph.live, plan.restarted, peers)
        context.interactive, context.copy = graph.interactive, graph.copy
        context.has_console = graph.has_console
        context.inputs = {edge.input: Wiring(edge.take == "aligned", edge.fields) for edge in vertex.edges}
        launch = self._on_main_thread if spec.kind.main_thread else None
        mailbox = LoopMailbox() if spec.is_async and not launch else ThreadMailbox(vertex.name, launch)
        return (SourceStage if vertex.is_source else NodeStage)(vertex, graph, spec, context, mailbox, self)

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
        self._router.reset(epoch)
        for peer in self._router.peers:
            self.post.connect(peer, addresses[peer])
        self._report()
        self.tell(say.Synced(epoch))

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
        self._report()
        self.tell(say.Closed())

    async def _report_regularly(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            self._report()

    def _report(self) -> None:
        slices = {}
        for name, stage in self._stages.items():
            if stage.slices:
                slices[name] = np.array(stage.slices[:], float)
                del stage.slices[: len(slices[name])]
        self.tell(say.Report({name: stage.counters for name, stage in self._stages.items()}, slices))

    # What stages and contexts ask for, from any thread.

    def activity_of(self, node: str) -> Activity:
        return self._activities[node]

    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        self._router.emit(producer, ticket, values)
        if self._previewer.watched:
            self._previewer.offer(producer, ticket.stamp, values)

    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None:
        self._router.credit(source, creditor, ticket, seconds, waited)

    def failed(self, node: str, moment: Moment, frame: int, error: BaseException) -> None:
        outside_frames = {Moment.OPENING: "could not start", Moment.CLOSING: "failed while closing"}
        when = outside_frames.get(moment, f"failed at frame {frame}")
        is_write = not isinstance(error, EngineError) and re.search(r"read-?only(?! file)", str(error), re.IGNORECASE)
        advice = f". {REUSE_ADVICE}" if is_write else ""
        trace = "" if isinstance(error, EngineError) else redact("".join(traceback.format_exception(error)))
        self.tell(say.Failure(f"'{node}' {when}: {describe(error)}{advice}", frame, trace))

    def controlled(self, node: str, control: Control, stamp: Stamp) -> None:
        self.tell(say.Controlled(node, control, stamp))

    def drained(self, source: str, epoch: int) -> None:
        self.tell(say.Drained(source, epoch))

    def send(self, sender: str, node: str, message: object) -> None:
        self._stages[sender].context.require(node)
        self.tell(say.Deliver(node, Control.of(sender, message)))

    def replay(self, source: str, action: Action) -> None:
        control = Control.from_action(action)
        self._router.gates[source].actions.append(
            (action.node, control.sender, control.wire, control.buffers, control.is_change)
        )

    def claim(self, node: str, file: str) -> Path:
        self.tell(say.Claim(node, self._ledger.name_of(file)))
        return self._ledger.claim(file)

    def conclude(self, node: str, finding: str) -> None:
        self.tell(say.Finding(node, finding))

    def stop(self) -> None:
        self.tell(say.Stop())
