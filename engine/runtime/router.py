"""Passing a node's outputs and credits on: by reference within the process, by socket to the others."""

from collections import defaultdict
from typing import Any

import numpy as np

from engine.graph.plan import Edge, Plan
from engine.runtime.gate import Gate, is_credit_needed
from engine.runtime.node_stage import NodeStage
from engine.transport import codec
from engine.transport.packets import Credit, Packed, Packet, Ticket
from engine.transport.shm_pool import ShmPool
from engine.transport.sockets import LocalSockets


class Router:
    """Safe on any thread, once `stages` and `gates` are filled in."""

    def __init__(self, plan: Plan, process: str, sockets: LocalSockets, pool: ShmPool) -> None:
        self._plan = plan
        self._sockets = sockets
        self._pool = pool
        self.stages: dict[str, NodeStage] = {}
        self.gates: dict[str, Gate] = {}
        self._local: dict[str, dict[str, list[tuple[str, str, int]]]] = defaultdict(dict)
        self._remote: dict[str, dict[str, list[Edge]]] = defaultdict(dict)
        self._lane_bits: dict[Edge, int] = {}
        for edge in plan.edges:
            consumer = plan.nodes[edge.consumer]
            # An input that is in step takes just the frames of its own lane; any other takes whatever there is.
            self._lane_bits[edge] = 1 << consumer.lane if edge.is_in_step else 1
            if consumer.process != process:
                self._remote[edge.producer].setdefault(consumer.process, []).append(edge)
        self._ports = {edge.producer: dict[str, str]() for edge in plan.edges}
        self.peers = {peer for vertex in plan.within(process) for peer in self._remote[vertex.name]}
        """The processes that this one writes to."""
        for edge in (edge for vertex in plan.within(process) for edge in vertex.edges):
            route = edge.input, edge.port, self._lane_bits[edge]
            self._local[edge.producer].setdefault(edge.consumer, []).append(route)
            self._ports[edge.producer][edge.label] = edge.port
            self.peers.add(plan.nodes[plan.nodes[edge.producer].source].process)
        self.peers.discard(process)

    def has_remote_consumers(self, producer: str) -> bool:
        return bool(self._remote.get(producer))

    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        if remote := self._remote.get(producer):
            # Everything is encoded first: if that fails, nothing has gone out, and a void ticket can follow.
            for packet, arrays in [self._packet(producer, ticket, values, *route) for route in remote.items()]:
                if packet:
                    packet.placement[:], buffers = self._pool.pack(arrays, ticket.epoch, ticket.stamp)
                    self._sockets.send(packet, buffers)
        self._deliver(producer, ticket, values)

    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None:
        if gate := self.gates.get(source):
            gate.credit(creditor, ticket.epoch, ticket.serial, seconds, waited)
        elif self._plan.live or is_credit_needed(ticket):
            peer = self._plan.nodes[source].process
            self._sockets.send(Credit(peer, source, creditor, ticket.epoch, ticket.serial, seconds, waited))

    def receive(self, header: Packet | Credit, buffers: list[Any]) -> None:
        if isinstance(header, Credit):
            _, source, creditor, epoch, serial, seconds, waited = header
            self.gates[source].credit(creditor, epoch, serial, seconds, waited)
        elif (arrays := self._pool.unpack(header.placement, buffers, header.ticket.epoch)) is not None:
            ports = self._ports[header.producer]
            values = {ports[label]: Packed(wire, arrays) for label, wire in header.wires.items() if label in ports}
            self._deliver(header.producer, header.ticket, values)

    def _deliver(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        for consumer, routes in self._local.get(producer, {}).items():
            if inputs := [(name, values.get(port)) for name, port, bit in routes if ticket.lanes & bit]:
                self.stages[consumer].deliver(ticket, inputs)

    def _packet(
        self, producer: str, ticket: Ticket, values: dict[str, Any], peer: str, edges: list[Edge]
    ) -> tuple[Packet | None, list[Any]]:
        ports = {edge.label: edge.port for edge in edges if ticket.lanes & self._lane_bits[edge]}
        arrays: list[np.ndarray] = []
        given = {label: values[port] for label, port in ports.items() if values.get(port) is not None}
        wires = {label: codec.encode(value, arrays, self._pool.lend) for label, value in given.items()}
        return Packet(peer, producer, ticket, wires, []) if ports else None, arrays
