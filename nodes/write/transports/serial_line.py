"""One line of JSON for each envelope, on a serial port."""

import contextlib
import sys
import time
from collections.abc import Iterator

import serial

from nodes.write.transports.address import Address
from nodes.write.transports.base import TIMEOUT_SECONDS, Transport

DEFAULT_BAUD = 115_200
BOOT_SECONDS = 2.0
"""Opening its port resets an Arduino, which reads nothing until it has started again."""


class SerialLine(Transport):
    def __init__(self, address: Address) -> None:
        self._device = address.path
        self._baud = int(address.options.get("baud", DEFAULT_BAUD))
        self._port: serial.Serial | None = None
        self._unfinished = b""
        """A line break, if a write may have been cut short."""

    def send(self, payload: bytes, is_event: bool) -> None:
        with self._opened() as port, _exclusive(port):
            line = self._unfinished + payload + b"\n"
            self._unfinished = b"\n"
            port.write(line)
            port.flush()  # Otherwise old states would queue in the driver.
            self._unfinished = b""

    def maintain(self) -> None:
        """Nobody reads what the device prints. This also notices that it was unplugged."""
        with self._opened() as port:
            port.reset_input_buffer()

    def close(self) -> None:
        if self._port:
            self._port.close()
            self._port = None

    @contextlib.contextmanager
    def _opened(self) -> Iterator[serial.Serial]:
        try:
            if not self._port:
                self._port = serial.Serial(self._device, self._baud, write_timeout=TIMEOUT_SECONDS)
                time.sleep(BOOT_SECONDS)
            yield self._port
        except Exception as error:  # pyserial also lets the errors of termios through.
            self.close()
            raise ConnectionError(*(error.args or ["it failed"])) from None


@contextlib.contextmanager
def _exclusive(port: serial.Serial) -> Iterator[None]:
    """Several inputs may share the port, and their lines must not mix. Windows lets only one of them open it."""
    if sys.platform == "win32":
        yield
    else:
        import fcntl

        fcntl.flock(port, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(port, fcntl.LOCK_UN)
