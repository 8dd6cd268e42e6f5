"""What a supervisor and its workers say to each other. Frames and credits go directly between workers.

    worker      Hello          Described        Ready        Synced       Report ... Drained         Closed
    supervisor         Assign             Open         Sync          Go                       Close

A restart is the same exchange with the new worker, followed by Sync and Go for all.
"""

from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, dataclass_transform

import numpy as np
import pydantic

from engine.context import SourceInfo
from engine.frame import Stamp
from engine.graph.plan import Plan, Traits
from engine.graph.schedule import Schedule
from engine.observe.counters import Counters
from engine.observe.film import FilmPacket
from engine.observe.preview import Preview
from engine.transport import codec
from engine.transport.control import Control
from engine.transport.packets import Note

SUPERVISOR = "<supervisor>"
_KINDS: dict[str, type] = {"Preview": Preview, "FilmPacket": FilmPacket}


@dataclass_transform(frozen_default=True)
class Message:
    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = dataclass(frozen=True)(cls)


class Hello(Message):
    address: str


class Assign(Message):
    """Open your sources."""

    plan: Plan
    schedule: Schedule
    process: str
    folder: str
    restarted: bool
    changes: dict[str, dict[str, Any]]
    """By node, the parameters that were set while the run went on."""
    import_path: list[str]
    keepsakes: str | None = None
    """The folder for the nodes' keepsakes, if it is not the run's scratch folder."""
    is_resumed: bool = False
    """Whether the output folder holds an earlier run's results, which this run continues."""


class Described(Message):
    sources: dict[str, SourceInfo]


class Open(Message):
    """Open your other nodes."""

    sources: dict[str, SourceInfo]
    traits: Traits


class Ready(Message):
    """All of the worker's nodes are open."""

    modules: tuple[str, ...] = ()
    """The modules that it has loaded, for a spare process to preload."""


class Synced(Message):
    epoch: int


class Sync(Message):
    """Drop the frames under way, and write to these addresses from now on."""

    epoch: int
    addresses: dict[str, str]


class Go(Message):
    """Admit frames."""

    epoch: int
    last: dict[str, Stamp]
    """Each source's last frame that any node saw."""


class Report(Message):
    counters: dict[str, Counters]
    slices: dict[str, np.ndarray]


class Stop(Message):
    """To the supervisor: end the run. To a worker: admit no more frames."""


class Close(Message): ...


class Closed(Message):
    stuck: tuple[str, ...] = ()
    """The nodes that were left behind, still blocked."""


class Failure(Message):
    message: str
    frame: int = -1
    traceback: str = ""


class Log(Message):
    level: int
    text: str
    is_own: bool = True
    """False if the message may be about any of the inputs that share the process."""


class AboutNode(Message):
    node: str


class Drained(AboutNode):
    """A source's last frame has gone through."""

    epoch: int


class Abandon(AboutNode):
    """Wait no longer for this node."""


class Claim(AboutNode):
    file: str


class Finding(AboutNode):
    """The sentence that a node passed to `context.conclude`."""

    text: str


class Deliver(AboutNode):
    control: Control


class Controlled(AboutNode):
    """A control took effect before this frame."""

    control: Control
    stamp: Stamp


class Unread(AboutNode):
    """It has not read these parameters since they were changed."""

    params: tuple[str, ...]


class Adopted(AboutNode):
    values: dict[str, Any]


class Watch(AboutNode):
    port: str
    is_small: bool = False


class Announced(AboutNode):
    """A line for the console's events."""

    text: str
    time: float | None
    """The frame time that it is about, if any."""


class Warned(Message):
    """A warning on one host, for the console on another."""

    host: str
    text: str


class CopySound(AboutNode):
    """Asks a source to copy its sound for another host."""

    host: str


class SoundCopy(AboutNode):
    """A source's sound for another host. `data` is empty if it could not be copied."""

    host: str
    data: np.ndarray


class HostState(Message):
    """What each host's supervisor tells all the others, at every change and a few times a second."""

    traits: Traits = field(default_factory=Traits)
    epoch: int = 1
    synced: int = 0
    """The epoch that all its processes are ready for."""
    sources: dict[str, SourceInfo] = field(default_factory=dict)
    lacks_sound: tuple[str, ...] = ()
    """The sources whose sound it waits for."""
    drained: tuple[str, ...] = ()
    stopping: bool = False
    closed: bool = False
    failures: tuple[Failure, ...] = ()
    counters: dict[str, Counters] = field(default_factory=dict)


_BETWEEN_HOSTS = HostState, Deliver, Controlled, Unread, Watch, Preview, FilmPacket, Announced, Warned, SoundCopy


def write(to: str, sender: str, message: object) -> tuple[Note, list[np.ndarray]]:
    arrays: list[np.ndarray] = []
    wire = codec.encode(message, arrays)
    return Note(to, sender, type(message).__name__, wire), codec.flat(arrays)


def read(note: Note, buffers: list[Any]) -> Any:
    return codec.decode(note.wire, _KINDS[note.kind], buffers)


def read_checked(note: Note, buffers: list[Any]) -> Any:
    """As `read`, for what another host sent: every field has its type, or `ValueError` is raised."""
    message = read(note, buffers)
    if not isinstance(message, _BETWEEN_HOSTS):
        raise ValueError("not for another host")
    if isinstance(message, SoundCopy):
        return SoundCopy(str(message.node), str(message.host), np.frombuffer(message.data, np.uint8))
    return _validator(type(message)).validate_python(asdict(message))


_validator: Any = cache(pydantic.TypeAdapter)
