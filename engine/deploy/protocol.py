"""What a run's leader and its members say to each other. Frames and credits go directly between members.

    member   Hello        Described        Ready        Synced        Report ... Drained         Closed
    leader          Plan             Open         Sync          Go                        Close

A restart is the same exchange with the new member, followed by Sync and Go for all.
"""

from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pydantic

from engine.context import SourceInfo
from engine.frame import Stamp
from engine.graph.model import Graph
from engine.observe.counters import Counters
from engine.observe.preview import Preview
from engine.runtime.control import Control
from engine.transport import codec
from engine.transport.post import Post

LEADER = "<leader>"


@dataclass(frozen=True)
class Hello:
    address: str


@dataclass(frozen=True)
class Plan:
    """Open your sources."""

    graph: Graph
    process: str
    folder: str
    restarted: bool
    import_path: list[str]


@dataclass(frozen=True)
class Described:
    sources: dict[str, SourceInfo]


@dataclass(frozen=True)
class Open:
    """Open your other nodes."""

    sources: dict[str, SourceInfo]


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Sync:
    """Drop the frames under way, and write to these addresses from now on."""

    epoch: int
    addresses: dict[str, str]


@dataclass(frozen=True)
class Report:
    counters: dict[str, Counters]
    slices: dict[str, np.ndarray]


@dataclass(frozen=True)
class Synced:
    epoch: int


@dataclass(frozen=True)
class Go:
    epoch: int
    last: dict[str, Stamp]
    """Each source's last frame that any node saw."""


@dataclass(frozen=True)
class Stop:
    """To the leader: end the run. To a member: admit no more frames."""


@dataclass(frozen=True)
class Drained:
    source: str
    epoch: int


@dataclass(frozen=True)
class Close:
    pass


@dataclass(frozen=True)
class Abandon:
    """Wait no longer for this node."""

    node: str


@dataclass(frozen=True)
class Closed:
    pass


@dataclass(frozen=True)
class Failure:
    message: str
    frame: int = -1
    traceback: str = ""


@dataclass(frozen=True)
class Claim:
    node: str
    file: str


@dataclass(frozen=True)
class Finding:
    node: str
    text: str


@dataclass(frozen=True)
class Deliver:
    node: str
    control: Control


@dataclass(frozen=True)
class Controlled:
    node: str
    control: Control
    stamp: Stamp


@dataclass(frozen=True)
class Watch:
    node: str
    port: str


@dataclass(frozen=True)
class Feed:
    node: str
    jpeg: bytes


@dataclass(frozen=True)
class Log:
    level: int
    text: str


@dataclass(frozen=True)
class HostState:
    """What each host's leader tells all the others, at every change and a few times a second."""

    epoch: int = 1
    synced: int = 0
    """The epoch that all its processes are ready for."""
    sources: dict[str, SourceInfo] = field(default_factory=dict)
    drained: tuple[str, ...] = ()
    stopping: bool = False
    closed: bool = False
    failures: tuple[Failure, ...] = ()
    counters: dict[str, Counters] = field(default_factory=dict)


_BETWEEN_HOSTS = (HostState, Deliver, Watch, Feed, Preview)
_KINDS = (
    *(Hello, Plan, Described, Open, Ready, Sync, Report, Synced, Go, Stop, Drained, Close, Closed),
    *(Failure, Claim, Deliver, Controlled, Log, HostState, Watch, Feed, Preview, Finding, Abandon),
)
FIRST_TAG = 16
"""Lower tags belong to the router."""


def pack(sender: str, message: object) -> tuple[list[Any], list[np.ndarray]]:
    arrays: list[np.ndarray] = []
    wire = codec.encode(message, arrays)
    return [FIRST_TAG + _KINDS.index(type(message)), sender, wire], codec.flat(arrays)


def tell(post: Post, peer: str, sender: str, message: object) -> None:
    post.send(peer, *pack(sender, message))


def read(header: list[Any], buffers: list[Any]) -> tuple[str, Any]:
    """The sender and the message."""
    return header[1], codec.decode(header[2], _KINDS[header[0] - FIRST_TAG], buffers)


def read_checked(header: list[Any], buffers: list[Any]) -> tuple[str, Any]:
    """As `read`, for what another host sent: every field has its type, or `ValueError` is raised."""
    sender, message = read(header, buffers)
    if not isinstance(message, _BETWEEN_HOSTS):
        raise ValueError("not for another host")
    return sender, _validator(type(message)).validate_python(asdict(message))


_validator: Any = cache(pydantic.TypeAdapter)
