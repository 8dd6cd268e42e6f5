"""Watching a ZeroMQ socket's connections."""

import contextlib
from collections.abc import Iterator

import zmq
import zmq.asyncio


@contextlib.contextmanager
def monitored(socket: zmq.Socket, events: int) -> Iterator[zmq.asyncio.Socket]:
    """A socket that receives a message for each of these `zmq.EVENT_` flags, for as long as the block lasts.

    Monitoring has to stop before the receiving end closes. ZeroMQ's I/O thread sends each event with a blocking call,
    so one event with no receiver would freeze every socket of the context for good.
    """
    monitor = socket.get_monitor_socket(events)
    receiver = monitor if isinstance(monitor, zmq.asyncio.Socket) else zmq.asyncio.Socket.from_socket(monitor)
    try:
        yield receiver
    finally:
        if not socket.closed:
            socket.disable_monitor()
        receiver.close(0)
