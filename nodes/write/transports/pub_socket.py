"""A PUB socket on which each message is one part of msgpack, so that a subscriber can conflate.

ZeroMQ limits a subscriber's backlog by a count, which is fixed when the socket binds. Setting it later misses new
links, can block a prompt one for ever, and crashes libzmq if a link is just closing. So the backlog's bytes are
watched here, and when they pass the limit the socket is made anew, with a count that fits the largest message.
"""

import asyncio
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import zmq
import zmq.auth
from zmq.auth.base import Authenticator

BACKLOG = 1000
"""The most messages kept for a subscriber that reads everything, before ZeroMQ drops the later ones."""
BACKLOG_BYTES = 32 << 20
# Smaller messages are copied, and their bytes not counted.
_SMALL = 2048
_LINGER_MS = 200
# By default a subscriber tries again within 0.2 s.
_RECONNECT_SECONDS = 0.4


class Publisher:
    """With `secret`, the link is CURVE, and only clients whose public keys lie beside that file get in.

    Unless `live`, it waits for subscribers to come back when the socket is made anew, so that they miss nothing.
    """

    _socket: zmq.Socket

    def __init__(self, endpoint: str, secret: Path | None, live: bool = False) -> None:
        self._endpoint = endpoint
        self._secret = secret
        self._live = live
        self._count = BACKLOG
        self._largest = 0
        self._held: list[tuple[zmq.MessageTracker, int]] = []
        self._listen()

    def send(self, record: dict[str, Any]) -> None:
        packed = msgpack.packb(record, unicode_errors="backslashreplace")
        if len(packed) < _SMALL:
            self._socket.send(packed)
            return
        self._make_room(len(packed))
        self._held.append((self._socket.send(packed, copy=False, track=True), len(packed)))

    def close(self, linger: int = _LINGER_MS) -> None:
        self._socket.close(linger)
        self._context.term()

    def _make_room(self, size: int) -> None:
        self._largest = max(self._largest, size)
        self._held = [(tracker, size) for tracker, size in self._held if not tracker.done]
        backlog = sum(size for _, size in self._held)
        fitting = _count_for(self._largest)
        if fitting < self._count and backlog and backlog + size > BACKLOG_BYTES:
            self.close(0 if self._live else _LINGER_MS)
            self._count = fitting
            self._held = []
            self._listen()
            time.sleep(0 if self._live else _RECONNECT_SECONDS)

    def _listen(self) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm = self._count
        self._socket.maxmsgsize = 1024
        self._socket.ipv6 = self._endpoint.startswith("tcp://[")
        self._socket.copy_threshold = _SMALL
        try:
            if self._secret:
                self._require_keys(self._secret)
            self._socket.bind(self._endpoint)
        except BaseException:
            self.close()
            raise

    def _require_keys(self, secret: Path) -> None:
        public, private = zmq.auth.load_certificate(secret)
        if private is None:
            raise ValueError("it holds no secret key")
        start_guard(self._context, secret.parent)
        self._socket.curve_publickey = public
        self._socket.curve_secretkey = private
        self._socket.curve_server = True


def _count_for(size: int) -> int:
    """How many such messages fit. The size is rounded up to a power of two, so that the count seldom changes."""
    return min(max(BACKLOG_BYTES >> size.bit_length(), 1), BACKLOG)


def start_guard(context: zmq.Context, keys: Path) -> None:
    """Check each CURVE client against the `.key` files in a folder, until the context ends.

    pyzmq's `ThreadAuthenticator` waits in the default event loop, which cannot watch a socket on Windows.
    """
    guard = Authenticator(context)
    guard.configure_curve("*", keys)
    guard.start()
    threading.Thread(target=_answer, args=[guard], name="publish guard", daemon=True).start()


def _answer(guard: Authenticator) -> None:
    with guard.zap_socket, suppress(zmq.ContextTerminated):
        while True:
            asyncio.run(guard.handle_zap_message(guard.zap_socket.recv_multipart()))
