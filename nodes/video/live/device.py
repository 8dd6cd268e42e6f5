"""What cameras, streams and standard input have in common."""

from collections.abc import Generator
from typing import NamedTuple, Protocol

from engine.kit.picture import Picture
from nodes.video.clip import VideoError


class Unreachable(VideoError):
    """The input gives no pictures now, but may later."""


class Denied(Unreachable):
    """The server refused the password. Cameras lock out a client that insists."""


class NoMedia(Unreachable):
    """A server is there but gives no video, which it may over another transport."""


class Capture(NamedTuple):
    picture: Picture
    moment: float
    """When it was captured or received, on the monotonic clock."""
    time: float | None = None
    """Its second in a recording, which waits to be read; `None` if it is happening now."""
    stream_time: float | None = None
    """When it was captured by a live stream's timestamps, counting on from the connection's first `moment`."""


class Device(Protocol):
    name: str
    """Safe to show: it holds no password."""

    @property
    def rate(self) -> float | None: ...

    @property
    def format(self) -> str: ...

    def captures(self) -> Generator[Capture]:
        """Connect and read. Returns at the input's true end, and raises `Unreachable` if it drops."""
