"""One datagram for each envelope."""

import errno
import os
import socket

from engine.kit.delivery import NoListener, Undeliverable
from nodes.write.transports.address import Address
from nodes.write.transports.base import Transport


class Udp(Transport):
    """UDP has no acknowledgement. But a connected socket learns of a closed port, on this machine at once."""

    is_instant = True

    def __init__(self, address: Address) -> None:
        self._address = address
        self._socket: socket.socket | None = None

    def send(self, payload: bytes, is_event: bool) -> None:
        try:
            self._socket = self._socket or self._connect()
            self._socket.send(payload)
            if code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise OSError(code, os.strerror(code))
        except (ConnectionRefusedError, ConnectionResetError):
            raise NoListener(f"nothing listens at {self._address}.") from None
        except OSError as error:
            if error.errno == errno.EMSGSIZE:
                raise Undeliverable(f"its {len(payload):,} bytes do not fit into a datagram.") from None
            self.close()
            raise

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _connect(self) -> socket.socket:
        found = socket.getaddrinfo(self._address.host, self._address.port, type=socket.SOCK_DGRAM)
        # Most receivers listen on IPv4 alone.
        family, kind, _, _, target = min(found, key=lambda each: each[0] != socket.AF_INET)
        sender = self._socket = socket.socket(family, kind)
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)
        sender.setblocking(False)
        sender.connect(target)
        return sender
