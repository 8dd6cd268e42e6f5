"""Where messages leave and enter a host.

To the local processes the gateway stands for every process elsewhere. Whatever it lets in has been checked
against the graph, so that nothing from the network can break a worker.
"""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from engine.graph.plan import Plan
from engine.kit.errors import folded
from engine.runtime.gate import creditors
from engine.supervise import protocol
from engine.transport import codec, remote_frames
from engine.transport.exchange import Exchange
from engine.transport.link import Link
from engine.transport.network import HostNetwork
from engine.transport.packets import Credit, Header, Note, Packet, pack, unpack
from engine.transport.scratch import ScratchSpace
from engine.transport.session import Malformed
from engine.transport.shm_pool import ShmPool
from engine.transport.sockets import LocalSockets

_INBOX = "gateway"


class GatewayOwner(Protocol):
    @property
    def epoch(self) -> int: ...

    def receive(self, host: str, message: Any, clock_offset: float) -> None: ...
    def connected(self, link: Link) -> None: ...
    def lost_message(self, link: Link) -> None: ...
    def refused(self, reason: str) -> None: ...


def terms_of(plan: Plan) -> dict[str, Any]:
    """What all hosts must agree on. Parameters are left out, since each host may set those of its own nodes."""
    nodes = sorted((each.name, folded(each.type.rpartition(":")[2]), each.host) for each in plan.nodes.values())
    shape = nodes, sorted((edge.name, edge.producer, edge.label, edge.take, edge.ahead) for edge in plan.edges)
    digest = hashlib.sha256(repr(shape).encode()).hexdigest()[:12]
    return {"graph": digest, "mode": plan.mode, "seed": plan.seed}


class Gateway:
    def __init__(self, plan: Plan, network: HostNetwork, scratch: ScratchSpace, owner: GatewayOwner) -> None:
        self._plan = plan
        self._network = network
        self._owner = owner
        self._sockets = LocalSockets(scratch, _INBOX)
        self.address = self._sockets.address
        self._pool = ShmPool(scratch.memory, _INBOX, len(plan.processes), len(plan.processes) + 1)
        self._consumer_processes: dict[tuple[str, str], set[str]] = {}
        """By producer and host, the processes there that take its values."""
        for edge, consumer in ((edge, plan.nodes[edge.consumer]) for edge in plan.edges):
            self._consumer_processes.setdefault((edge.producer, consumer.host), set()).add(consumer.process)
        self._creditors = {source: creditors(plan, source) for source in plan.streams}
        self._synced = -1
        self.exchange = Exchange(network, plan.hosts, terms_of(plan), not plan.live, self)
        self.connected = owner.connected
        self.lost_message = owner.lost_message
        self.refused = owner.refused

    async def run(self) -> None:
        serving = asyncio.create_task(self._sockets.serve(self._from_worker))
        exchanging = asyncio.create_task(self.exchange.run())
        try:
            for task in (await asyncio.wait([serving, exchanging], return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        finally:
            serving.cancel()
            exchanging.cancel()
            await asyncio.wait([serving, exchanging])
            self._sockets.close()

    def sync(self, epoch: int, addresses: dict[str, str]) -> None:
        self._synced = epoch
        self._pool.reset(epoch)
        for process, address in addresses.items():
            self._sockets.connect(process, address)

    def tell(self, host: str, message: object) -> None:
        self._send(*protocol.write(host, self._network.here, message))

    def _send(self, header: Header, buffers: Sequence[Any]) -> None:
        self._link_to(header.to).send([pack(header), *buffers])

    def _link_to(self, host: str) -> Link:
        return self.exchange.links[self._network.next_hop(host)]

    def _from_worker(self, header: Header, buffers: list[Any]) -> None:
        if isinstance(header, Packet):
            arrays = self._pool.unpack(header.placement, buffers, header.ticket.epoch)
            if arrays is None:
                return
            buffers = arrays
            quality = self._plan.hosts[header.to].jpeg if self._plan.live else None
            quality = quality and self._link_to(header.to).budget.quality(quality)
            header.placement[:] = remote_frames.compress(header.wires, buffers, quality) if quality else []
        self._send(header, buffers)

    def arrived(self, link: Link, parts: list[np.ndarray]) -> None:
        try:
            self._take(link, unpack(parts[0].data, is_trusted=False), parts[1:])
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, codec.WireError) as error:
            raise Malformed(str(error)) from error

    def _take(self, link: Link, header: Header, buffers: list[Any]) -> None:
        plan = self._plan
        match header:
            case Packet(to, producer, ticket) if (producer, to) in self._consumer_processes:
                stamp = ticket.stamp._replace(captured=ticket.stamp.captured - link.clock_offset)
                header = header._replace(ticket=ticket._replace(stamp=stamp))
                epoch = ticket.epoch
                remote_frames.shift_clock(header.wires, -link.clock_offset)
            case Credit(to, source, creditor, epoch) if (
                creditor in self._creditors[source] and plan.nodes[source].host == to
            ):
                # To the pacer, a node behind a slow link is as slow as the link.
                header = header._replace(seconds=max(header.seconds, link.budget.frame_seconds))
            case Note(to, sender) if {to, sender} <= plan.hosts.keys():
                epoch = self._owner.epoch
            case _:
                raise ValueError("it does not fit the graph")
        # After a cut some of an epoch's messages are missing, so none of the rest may pass.
        if epoch < self._owner.epoch:
            return
        if to != self._network.here:
            self._send(header, buffers)
        elif isinstance(header, Note):
            self._owner.receive(header.sender, protocol.read_checked(header, buffers), link.clock_offset)
        elif isinstance(header, Credit):
            self._sockets.send(header._replace(to=plan.nodes[header.source].process))
        elif epoch == self._synced:  # Of two hosts that need not wait for each other, one may be an epoch ahead.
            self._pass_in(header, buffers)

    def _pass_in(self, packet: Packet, buffers: list[Any]) -> None:
        images = remote_frames.images_in(packet.wires)
        for position in packet.placement:
            buffers[position] = remote_frames.expand(buffers[position], images[position])
        for wire in packet.wires.values():
            codec.decode(wire, Any, buffers)
        for process in self._consumer_processes[packet.producer, packet.to]:
            placement, inline = self._pool.pack(buffers, packet.ticket.epoch, packet.ticket.serial)
            self._sockets.send(packet._replace(to=process, placement=placement), inline)
