"""A PUB socket on which each message is one part of msgpack, so that a subscriber can conflate."""

from pathlib import Path
from typing import Any

import msgpack
import zmq
import zmq.auth
from zmq.auth.thread import ThreadAuthenticator

from engine.kit.addresses import endpoint

BACKLOG = 1000
"""Messages kept for a subscriber that reads everything, before ZeroMQ drops the later ones."""
BACKLOG_BYTES = 32 << 20
_LINGER_MS = 200


class Publisher:
    """With `secret`, the link is CURVE, and only clients whose public keys lie beside that file get in."""

    def __init__(self, host: str, port: int, secret: Path | None) -> None:
        self._context = zmq.Context()
        self._guard: ThreadAuthenticator | None = None
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm, self._socket.maxmsgsize, self._socket.ipv6 = BACKLOG, 1024, ":" in host
        self._largest = BACKLOG_BYTES // BACKLOG
        try:
            if secret:
                self._require_keys(secret)
            self._socket.bind(endpoint(host, port))
        except BaseException:
            self.close()
            raise

    def send(self, record: dict[str, Any]) -> None:
        packed = msgpack.packb(record, unicode_errors="backslashreplace")
        if len(packed) > 2 * self._largest:
            self._largest = len(packed)
            self._socket.sndhwm = max(2, BACKLOG_BYTES // len(packed))
        self._socket.send(packed)

    def close(self) -> None:
        self._socket.close(_LINGER_MS)
        if self._guard:
            self._guard.stop()
        self._context.term()

    def _require_keys(self, secret: Path) -> None:
        public, private = zmq.auth.load_certificate(secret)
        if private is None:
            raise ValueError("it holds no secret key")
        self._guard = ThreadAuthenticator(self._context)
        self._guard.start()
        self._guard.configure_curve("*", secret.parent)
        self._socket.curve_publickey, self._socket.curve_secretkey, self._socket.curve_server = public, private, True
