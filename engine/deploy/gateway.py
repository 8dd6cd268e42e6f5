"""Where messages leave and enter a host.

To the local processes the gateway stands for every process elsewhere. Whatever it lets in has been checked
against the graph, so that nothing from the network can break a member.
"""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

import msgpack
import numpy as np

from engine.deploy import protocol as say
from engine.graph.model import Graph
from engine.runtime.gate import creditors
from engine.runtime.router import CREDIT, PACKET
from engine.transport import codec, parcel
from engine.transport.exchange import Exchange
from engine.transport.link import Link
from engine.transport.network import Network
from engine.transport.post import Post
from engine.transport.session import Malformed
from engine.transport.site import Site
from engine.transport.slots import Slots

_INBOX = "gateway"
_JPEG_SIDE = 65_000


class Listener(Protocol):
    @property
    def epoch(self) -> int: ...

    def hear(self, host: str, message: Any, clock_offset: float) -> None: ...
    def connected(self, link: Link) -> None: ...
    def lost_message(self, link: Link) -> None: ...
    def refused(self, reason: str) -> None: ...


def terms_of(graph: Graph) -> dict[str, Any]:
    """What all hosts must share. Parameters are left out, since a host may set its own nodes'."""
    shape = sorted(
        (vertex.name, vertex.target.rpartition(":")[2], vertex.process, sorted(map(repr, vertex.edges)))
        for vertex in graph.nodes.values()
    )
    digest = hashlib.sha256(repr(shape).encode()).hexdigest()[:12]
    return {"graph": digest, "mode": "live" if graph.live else "lossless", "seed": graph.seed}


class Gateway:
    def __init__(self, graph: Graph, network: Network, site: Site, listener: Listener) -> None:
        self._graph, self._network, self._listener = graph, network, listener
        self._post = Post(site, _INBOX)
        self.address = self._post.address
        self._slots = Slots(site.memory, _INBOX, len(graph.processes), len(graph.processes) + 1)
        self._host_of = {vertex.process: vertex.host for vertex in graph.nodes.values()}
        self._routes = {(edge.producer, graph.nodes[edge.consumer].process) for edge in graph.edges}
        self._creditors = {source: creditors(graph, source) for source in graph.sources}
        self._first_epoch = 0
        self.exchange = Exchange(network, graph.hosts, terms_of(graph), not graph.live, self)
        self.connected, self.lost_message, self.refused = listener.connected, listener.lost_message, listener.refused

    async def run(self) -> None:
        serving = asyncio.create_task(self._post.serve(self._from_member))
        exchanging = asyncio.create_task(self.exchange.run())
        try:
            for task in (await asyncio.wait([serving, exchanging], return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        finally:
            serving.cancel()
            exchanging.cancel()
            await asyncio.wait([serving, exchanging])
            self._post.close()

    def sync(self, epoch: int, addresses: dict[str, str]) -> None:
        self._first_epoch = epoch
        self._slots.reset(epoch)
        for process, address in addresses.items():
            self._post.connect(process, address)

    def tell(self, host: str, message: object) -> None:
        header, buffers = say.pack(self._network.here, message)
        self._send(host, header, buffers)

    def _send(self, host: str, header: list[Any], buffers: Sequence[Any]) -> None:
        link = self.exchange.links[self._network.next_hop(host)]
        link.send([msgpack.packb([host, header], unicode_errors="surrogateescape"), *buffers])

    def _from_member(self, header: list[Any], buffers: list[Any]) -> None:
        host = self._host_of[header[1]]
        if header[0] == PACKET:
            epoch, wires = header[3][0], header[4]
            if epoch < self._first_epoch:
                return
            try:
                buffers = self._slots.unpack(header[5], buffers)
            except FileNotFoundError:
                self._first_epoch = epoch + 1
                return
            quality = self._graph.hosts[host].jpeg if self._graph.live else None
            images = parcel.images_in(wires) if quality else {}
            header[5] = [position for position, shape in images.items() if max(shape) <= _JPEG_SIDE]
            for position in header[5]:
                buffers[position] = parcel.compress(buffers[position], images[position], quality or 0)
        self._send(host, header, buffers)

    def arrived(self, link: Link, parts: list[np.ndarray]) -> None:
        try:
            host, header = msgpack.unpackb(parts[0].data, unicode_errors="surrogateescape")
            if host not in self._graph.hosts:
                raise ValueError("unknown host")
            self._take(link, host, header, parts[1:])
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, codec.WireError) as error:
            raise Malformed(str(error)) from error

    def _take(self, link: Link, host: str, header: Any, buffers: list[Any]) -> None:
        match header:
            case [
                0,
                str(process),
                str(producer),
                [int(epoch), int(), [int(), float(), float(), int(), int()] as stamp, int(), bool(), list(actions)],
                dict(wires),
                list(),
            ] if (producer, process) in self._routes:
                for node, sender, _, blobs, is_change in actions:
                    if [*map(type, (node, sender, blobs, is_change))] != [str, str, list, bool]:
                        raise ValueError("no action")
                stamp[2] -= link.clock_offset
                parcel.shift_clock(wires, -link.clock_offset)
            case [1, str(process), str(source), str(creditor), int(epoch), int(), float(), float()] if (
                creditor in self._creditors[source] and self._graph.nodes[source].process == process
            ):
                pass
            case [int(tag), str(sender), _] if tag >= say.FIRST_TAG and sender in self._graph.hosts:
                if host == self._network.here:
                    self._listener.hear(*say.read_checked(header, buffers), link.clock_offset)
                else:
                    self._send(host, header, buffers)
                return
            case _:
                raise ValueError("unknown message")
        if self._host_of[process] != host:
            raise ValueError("wrong host")
        # After a cut some of an epoch's messages are missing, so none of the rest may pass.
        if epoch < self._listener.epoch:
            return
        if host != self._network.here:
            self._send(host, header, buffers)
        elif header[0] == CREDIT:
            self._post.send(process, header)
        else:
            self._pass_in(header, buffers)

    def _pass_in(self, header: list[Any], buffers: list[Any]) -> None:
        _, process, _, ticket, wires, compressed = header
        images = parcel.images_in(wires)
        for position in compressed:
            buffers[position] = parcel.expand(buffers[position], images[position])
        for wire in wires.values():
            codec.decode(wire, Any, buffers)
        header[5], inline = self._slots.pack(buffers, ticket[0], ticket[1])
        self._post.send(process, header, inline)
