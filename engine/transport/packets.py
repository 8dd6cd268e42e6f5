"""What passes between processes. On the wire each is a msgpack list: its kind's number, and then its fields."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import msgpack
import pydantic

from engine.frame import Stamp
from engine.transport.control import Control

END = Stamp(-1, math.inf, 0.0, 0, 0)
"""The stamp of the ticket that follows a source's last frame."""

ALL_LANES = -1


class Ticket(NamedTuple):
    """One admitted frame's passage through the graph. Every node passes it on, with a value or without."""

    epoch: int
    """Rises at each restart. Tickets of an earlier epoch are dropped wherever they are."""
    serial: int
    stamp: Stamp
    lanes: int
    """A bit for each lane that admitted the frame."""
    void: bool = False
    """No node runs on it: it marks the end, or a node upstream has failed."""
    actions: Sequence[tuple[str, Control]] = ()
    """In a replay: each recorded action that precedes this frame, and its node."""


class Packet(NamedTuple):
    """What one node gave for one frame, for the process or host `to`."""

    to: str
    producer: str
    ticket: Ticket
    wires: dict[str, Any]
    """The encoded values, by their edges' labels."""
    placement: list[Any]
    """Within a host, each buffer's slot, or `None` if it follows. Between hosts, the buffers that are JPEG."""


class Credit(NamedTuple):
    """Tells a source's gate that a frame has passed `creditor`."""

    to: str
    source: str
    creditor: str
    epoch: int
    serial: int
    seconds: float
    waited: float


class Note(NamedTuple):
    """One of the supervisors' and workers' own messages."""

    to: str
    sender: str
    kind: str
    wire: Any


class Packed(NamedTuple):
    """A value from another process, to be decoded on the thread of the node that takes it."""

    wire: Any
    buffers: Sequence[Any]


Header = Packet | Credit | Note
_KINDS: tuple[Any, ...] = (Packet, Credit, Note)
_checker: Any = cache(pydantic.TypeAdapter)


def pack(header: Header) -> bytes:
    return bytes(msgpack.packb([_KINDS.index(type(header)), *header], unicode_errors="surrogateescape"))


def unpack(data: Any, is_trusted: bool = True) -> Header:
    """For what another host sent, every field's type is checked, and a wrong one raises `ValueError`."""
    number, *fields = msgpack.unpackb(data, unicode_errors="surrogateescape")
    if not is_trusted:
        return _checker(_KINDS[number]).validate_python(fields)
    if _KINDS[number] is Packet:
        epoch, serial, stamp, lanes, void, actions = fields[2]
        actions = [(node, Control(*rest)) for node, rest in actions]
        fields[2] = Ticket(epoch, serial, Stamp(*stamp), lanes, void, actions)
    return _KINDS[number](*fields)
