"""Which call each of a process's nodes is in. It is shared memory, so it can be read while the process hangs."""

import mmap
import threading
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from engine.observe.counters import Counters

_FIELDS = _SINCE, _PHASE, _FRAME, _THREAD, _FRAMES_IN, _FRAMES_OUT = range(6)


class NodePhase(IntEnum):
    OPENING = 0
    PRODUCING = 1
    PROCESSING = 2
    CLOSING = 3


class Call(NamedTuple):
    node: str
    phase: NodePhase
    frame: int
    since: float
    """On the host's monotonic clock."""

    def __str__(self) -> str:
        doing = {NodePhase.OPENING: "opening", NodePhase.CLOSING: "closing"}.get(self.phase, f"on frame {self.frame}")
        return f"'{self.node}' was {doing}"


class Activity:
    """One node's entry. Only its own thread writes it."""

    def __init__(self, node: str, fields: "memoryview[float]") -> None:
        self._node = node
        self._fields = fields

    def enter(self, phase: NodePhase, frame: int, now: float) -> None:
        fields = self._fields
        fields[_PHASE] = phase
        fields[_FRAME] = frame
        fields[_THREAD] = threading.get_ident()
        fields[_SINCE] = now

    def leave(self, counters: Counters) -> None:
        fields = self._fields
        fields[_SINCE] = 0
        fields[_FRAMES_IN] = counters.frames_in
        fields[_FRAMES_OUT] = counters.frames_out

    @property
    def call(self) -> Call | None:
        since, phase, frame, *_ = self._fields.tolist()
        return Call(self._node, NodePhase(int(phase)), int(frame), since) if since else None

    @property
    def frame(self) -> int:
        """The frame of its latest call."""
        return int(self._fields[_FRAME])

    @property
    def thread(self) -> int:
        return int(self._fields[_THREAD])

    @property
    def frames(self) -> tuple[int, int]:
        """The numbers of frames in and out."""
        return int(self._fields[_FRAMES_IN]), int(self._fields[_FRAMES_OUT])


def activities(nodes: Sequence[str], file: Path | None) -> dict[str, Activity]:
    """Each node's entry in a memory-mapped file, which the first caller creates. With no file, the memory
    is private.
    """
    size = 8 * len(_FIELDS)
    if file is None:
        memory = mmap.mmap(-1, size * len(nodes))
    else:
        if not file.exists():
            file.write_bytes(bytes(size * len(nodes)))
        with file.open("r+b") as opened:
            memory = mmap.mmap(opened.fileno(), 0)
    view = memoryview(memory)
    return {node: Activity(node, view[size * at : size * (at + 1)].cast("d")) for at, node in enumerate(nodes)}
