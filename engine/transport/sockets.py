"""One process's ZeroMQ sockets on its own host: an inbox, and an outbox for each process that it writes to.

A message is a msgpack header followed by raw buffers. No socket has a high-water mark and sending never
waits, because credits already bound what can be under way.
"""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import Any

import zmq

from engine.transport.monitor import monitored
from engine.transport.packets import Header, pack, unpack
from engine.transport.scratch import ScratchSpace

OnArrival = Callable[[Header, list[Any]], None]


class LocalSockets:
    """`send` may be called from any thread; everything else belongs to the event loop."""

    def __init__(self, scratch: ScratchSpace, inbox: str) -> None:
        self._scratch = scratch
        self._context: zmq.Context = zmq.Context.instance()
        self._lock = threading.Lock()
        self._outboxes: dict[str, tuple[str, zmq.Socket]] = {}
        self._inbox = self._socket(zmq.PULL)
        if scratch.key:
            self._inbox.curve_secretkey = scratch.key.encode()
            self._inbox.curve_server = True
        try:
            self._inbox.bind(scratch.endpoint(inbox))
        except zmq.ZMQError:
            self._inbox.close(0)
            raise
        self.address = self._inbox.getsockopt_string(zmq.LAST_ENDPOINT)

    def connect(self, peer: str, address: str) -> None:
        """Write to `peer` at this address from now on. Whatever waits for an earlier address is dropped."""
        with self._lock:
            if peer in self._outboxes:
                if self._outboxes[peer][0] == address:
                    return
                self._outboxes[peer][1].close(0)
            socket = self._socket(zmq.PUSH)
            if self._scratch.key:
                socket.curve_serverkey = zmq.curve_public(self._scratch.key.encode())
                socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
            socket.connect(address)
            self._outboxes[peer] = address, socket

    def send(self, header: Header, buffers: Sequence[Any] = ()) -> None:
        packed = pack(header)
        peer = header.to
        with self._lock:
            if peer not in self._outboxes:
                return
            socket = self._outboxes[peer][1]
            if buffers:
                socket.send_multipart([packed, *buffers], copy=False)
            else:
                socket.send(packed)

    async def serve(self, receive: OnArrival) -> None:
        """Hand each arriving header and its buffers to `receive`, until cancelled."""
        loop = asyncio.get_running_loop()
        inbox = self._inbox
        broken: asyncio.Future[None] = loop.create_future()

        def drain() -> None:
            # ZeroMQ's descriptor is edge-triggered, so the socket must be drained. Batches keep the loop responsive.
            try:
                for _ in range(64):
                    if broken.done() or not inbox.getsockopt(zmq.EVENTS):
                        return
                    header = inbox.recv()
                    buffers = []
                    while inbox.getsockopt(zmq.RCVMORE):
                        buffers.append(inbox.recv(copy=False).buffer)
                    receive(unpack(header), buffers)
                loop.call_soon(drain)
            except Exception as error:
                broken.set_exception(error)

        descriptor = inbox.fileno()
        loop.add_reader(descriptor, drain)
        try:
            drain()
            await broken
        finally:
            broken.cancel()
            loop.remove_reader(descriptor)

    async def wait_for_departure(self, peer: str) -> None:
        """Return when the peer's end goes away, however its process ends."""
        events = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
        monitoring = contextlib.ExitStack()
        with self._lock:
            monitor = monitoring.enter_context(monitored(self._outboxes[peer][1], events))
        try:
            await monitor.recv_multipart()
        finally:
            with self._lock:
                monitoring.close()

    def close(self) -> None:
        with self._lock:
            for _, socket in self._outboxes.values():
                socket.close(0)
            self._outboxes.clear()
            self._inbox.close(0)

    def _socket(self, kind: int) -> zmq.Socket:
        socket = self._context.socket(kind)
        socket.hwm = 0
        socket.linger = 0
        return socket
