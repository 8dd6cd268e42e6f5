"""The stage of a node that takes inputs."""

from time import monotonic, time
from typing import Any, NamedTuple

from engine.contract.hooks import flags_of
from engine.contract.spec import defines
from engine.frame import Stamp
from engine.graph.plan import Edge
from engine.kit.ownership import is_mutable, snapshot
from engine.node import Node
from engine.runtime.activity import NodePhase
from engine.runtime.gate import creditors
from engine.runtime.join import InputOrder, Join
from engine.runtime.stage import Reset, Stage
from engine.transport import codec
from engine.transport.packets import Packed, Ticket

IDLE_SECONDS = 1 / 30
"""The interval between calls of `idle` while no frame comes."""
SETTLING_SECONDS = 0.003
"""Live, the first `idle` comes this soon after a frame. The result has gone out by then, and the next frame is not yet
due.
"""


class IdleFlags(NamedTuple):
    idle_seconds: float | None = None
    """Call `idle` only after the node has waited this long for a frame."""


class Muted(Node):
    """Stands in for a node that is left out. Nothing feeds its port, so it is skipped for every frame."""

    def process(self, nothing: object) -> None:
        raise AssertionError


class NodeStage(Stage):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        vertex = self.vertex
        plan = self._plan
        spec = self.spec
        self._join: InputOrder = Join(vertex, plan, self._consumed)
        self._gives_credit = vertex.name in creditors(plan, vertex.source)
        self._required = [name for name, port in spec.inputs.items() if not port.optional]
        self._unwired = dict.fromkeys(spec.inputs.keys() - {edge.input for edge in vertex.edges})
        self._idle_interval: float | None = None
        self._first_idle_delay: float | None = None
        if defines(spec.kind, "idle"):
            declared = flags_of(spec.kind, IdleFlags).idle_seconds
            self._idle_interval = declared or IDLE_SECONDS
            self._first_idle_delay = declared or (SETTLING_SECONDS if plan.live else IDLE_SECONDS)
        self._types = {edge.input: self._type_on(edge) for edge in vertex.edges}

    def deliver(self, ticket: Ticket, values: list[tuple[str, Any]]) -> None:
        """Queue what one producer made for one frame, by input. Safe on any thread."""
        self.mailbox.put((ticket, values, monotonic()))

    async def _work(self) -> None:
        join = self._join
        mailbox = self.mailbox
        idle_delay = self._idle_interval
        while True:
            # All mail is read before each frame, so that a control message overtakes the frames that wait.
            if mailbox.is_empty():
                if join.is_ready():
                    await self._step()
                    idle_delay = self._first_idle_delay
                    continue
                self._on_waiting()
                if self._closing:
                    return
            seconds_left = join.seconds_left()
            mail = await mailbox.get(idle_delay if seconds_left is None else seconds_left)
            idle_delay = self._idle_interval
            if type(mail) is tuple:
                for name, value in mail[1]:
                    join.put(name, mail[0], value, mail[2])
            elif isinstance(mail, Reset):
                join.reset(mail.epoch)
            elif mail is not None:
                await self._handle(mail)
            elif seconds_left is None and not self._has_failed:
                await self._guarded(self.node.idle, NodePhase.PROCESSING)
            del mail  # Otherwise the last frame stays in memory while the stage waits.

    def _on_waiting(self) -> None:
        """Called whenever the stage has nothing left to work on."""

    async def _step(self) -> None:
        ticket, inputs, arrived = self._join.take()
        name = self.vertex.name
        started = monotonic()
        try:
            outputs = {} if ticket.void or self._has_failed else await self._process(ticket, inputs, started)
            self._host.emit(name, ticket._replace(void=True) if self._has_failed else ticket, outputs)
        except BaseException as error:
            goes_on = await self._recover(NodePhase.PROCESSING, ticket.stamp.frame, error)
            self._host.emit(name, ticket if goes_on else ticket._replace(void=True), {})
        self._activity.leave(self.counters)
        if self._gives_credit:
            self._host.credit(self.vertex.source, name, ticket, monotonic() - started, started - arrived)

    async def _process(self, ticket: Ticket, inputs: dict[str, Any], started: float) -> dict[str, Any]:
        self.counters.last = ticket.stamp
        for node, control in ticket.actions:
            if node == self.vertex.name:
                await self._apply_control(control)
        for name in self._required:
            if inputs.get(name) is None:
                return {}
        for name, value in inputs.items():
            inputs[name] = self._private_value(name, value)
        for name, port in self._join.aheads.items():
            port.later.extend([(stamp, self._private_value(name, value)) for stamp, value in port.unseen()])
            self._state.later[name] = port.later
        if self._controls:
            self._log_controls(ticket.stamp)
        return await self._run_node(ticket.stamp, inputs, started)

    async def _run_node(self, stamp: Stamp, inputs: dict[str, Any], started: float) -> dict[str, Any]:
        counters = self.counters
        spec = self.spec
        self.context.stamp = stamp
        self._activity.enter(NodePhase.PROCESSING, stamp.frame, started)
        self._state.origins = self._join.hand_over(inputs)
        counters.frames_in += 1
        result = self.node.process(**inputs, **self._unwired)
        if spec.is_async:
            result = await self.mailbox.result_of(result)
        self._count_time(stamp.frame, started)
        if self._plan.has_console:
            counters.age = time() - stamp.captured
        outputs = self._outputs.split(result)
        self._errors.worked()
        counters.frames_out += bool(outputs) or not spec.outputs
        return outputs

    def _private_value(self, name: str, value: Any) -> Any:
        """The value for this node alone: decoded if it came from another process, and copied if it is mutable."""
        if type(value) is Packed:
            annotation, known = self._types[name]
            return codec.decode(value.wire, annotation, value.buffers, known)
        return snapshot(value, []) if is_mutable(value) else value  # Other nodes get it too.

    def _type_on(self, edge: Edge) -> tuple[Any, tuple[type, ...]]:
        """The type to decode an edge's messages as. For an untyped port it is the producer's, if that class is loaded
        here.
        """
        producer = self._plan.nodes[edge.producer]
        wanted = object if self.vertex.muted else self.spec.port(edge.input).type
        if producer.kind and wanted in (object, Any):
            return producer.spec.outputs[edge.port], producer.spec.known
        return wanted, self.spec.known

    def _consumed(self, edge: Edge, ticket: Ticket) -> None:
        self._host.credit(self._plan.nodes[edge.producer].source, edge.name, ticket, 0.0, 0.0)
