"""Passing a node's outputs and credits on: by reference within the process, by post to the others."""

from collections import defaultdict
from typing import Any

import numpy as np

from engine.frame import Stamp
from engine.graph.model import Edge, Graph
from engine.runtime.gate import Gate
from engine.runtime.node_stage import NodeStage
from engine.runtime.ticket import Packed, Ticket
from engine.transport import codec
from engine.transport.post import Post
from engine.transport.slots import Slots

PACKET, CREDIT = 0, 1
"""The first item of a header. Any other belongs to the processes' own protocol."""


class Router:
    """Safe on any thread, once `stages` and `gates` are filled in."""

    def __init__(self, graph: Graph, process: str, post: Post, slots: Slots) -> None:
        self._graph, self._post, self._slots = graph, post, slots
        self._first_epoch = 0
        self.stages: dict[str, NodeStage] = {}
        self.gates: dict[str, Gate] = {}
        self._near: dict[str, dict[str, list[Edge]]] = defaultdict(dict)
        self._far: dict[str, dict[str, list[Edge]]] = defaultdict(dict)
        self._lane_bits: dict[Edge, int] = {}
        for edge in graph.edges:
            consumer = graph.nodes[edge.consumer]
            # A `latest` input takes whatever there is; any other takes just the frames of its own lane.
            self._lane_bits[edge] = 1 if edge.takes_newest else 1 << consumer.lane
            if consumer.process == process:
                self._near[edge.producer].setdefault(edge.consumer, []).append(edge)
            else:
                self._far[edge.producer].setdefault(consumer.process, []).append(edge)
        self._routes = {
            producer: [
                (consumer, [(edge.input, edge.port, self._lane_bits[edge]) for edge in edges])
                for consumer, edges in self._near[producer].items()
            ]
            for producer in graph.nodes
        }
        self.peers = {peer for vertex in graph.within(process) for peer in self._far[vertex.name]}
        """The processes that this one writes to."""
        self.peers |= {
            graph.nodes[graph.nodes[edge.producer].source].process
            for vertex in graph.within(process)
            for edge in vertex.edges
        }
        self.peers.discard(process)

    def reset(self, epoch: int) -> None:
        self._first_epoch = epoch
        self._slots.reset(epoch)

    def emit(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        if far := self._far.get(producer):
            # Everything is encoded first: if that fails, nothing has gone out, and a void ticket can follow.
            for peer, header, arrays in [self._packet(producer, ticket, values, *route) for route in far.items()]:
                if header:
                    handles, buffers = self._slots.pack(arrays, ticket.epoch, ticket.stamp)
                    self._post.send(peer, [*header, handles], buffers)
        self._deliver(producer, ticket, values)

    def credit(self, source: str, creditor: str, ticket: Ticket, seconds: float, waited: float) -> None:
        if gate := self.gates.get(source):
            gate.credit(creditor, ticket.epoch, ticket.serial, seconds, waited)
        else:
            peer = self._graph.nodes[source].process
            self._post.send(peer, [CREDIT, peer, source, creditor, ticket.epoch, ticket.serial, seconds, waited])

    def receive(self, header: list[Any], buffers: list[Any]) -> None:
        if header[0] == CREDIT:
            self.gates[header[2]].credit(*header[3:])
            return
        _, _, producer, (epoch, serial, stamp, lanes, void, actions), wires, handles = header
        if epoch < self._first_epoch:
            return
        try:
            buffers = self._slots.unpack(handles, buffers)
        except FileNotFoundError:  # this epoch is ending, and with one ticket missing the rest would not line up
            self._first_epoch = epoch + 1
            return
        values = {port: Packed(wire, buffers) for port, wire in wires.items()}
        self._deliver(producer, Ticket(epoch, serial, Stamp(*stamp), lanes, void, actions), values)

    def _deliver(self, producer: str, ticket: Ticket, values: dict[str, Any]) -> None:
        for consumer, routes in self._routes[producer]:
            if inputs := [(name, values.get(port)) for name, port, bit in routes if ticket.lanes & bit]:
                self.stages[consumer].deliver(ticket, inputs)

    def _packet(
        self, producer: str, ticket: Ticket, values: dict[str, Any], peer: str, edges: list[Edge]
    ) -> tuple[str, list[Any] | None, list[Any]]:
        ports = dict.fromkeys(edge.port for edge in edges if ticket.lanes & self._lane_bits[edge])
        arrays: list[np.ndarray] = []
        wires = {port: codec.encode(values[port], arrays) for port in ports if values.get(port) is not None}
        header = [PACKET, peer, producer, ticket, wires] if ports else None
        return peer, header, arrays
