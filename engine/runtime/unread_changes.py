"""Finding the parameter changes that a running node does not read, and that therefore do nothing.

The node is watched while it opens, and from a change until it reads the new value. Frames cost nothing otherwise.
"""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from engine.runtime.attribute_watch import unwatch, watch

MAX_UNREAD_SECONDS = 2.0
"""How long a change to a parameter that was read at the start may stay unread. Some nodes skip frames."""
MIN_FRAMES_BEGUN = 2
"""Frames since the change. The second shows that the first was finished, however slow the node is."""
_EVERY_ATTRIBUTE = "__dict__"
"""What `vars(node)` reads."""


class _Change(NamedTuple):
    moment: float
    frames_in: int


class UnreadChanges:
    """For one instance of a node. `take_overdue` and `take_all` are safe on any thread."""

    def __init__(self, node: object, is_source: bool) -> None:
        self._node = node
        # A source's start also lies in `produce`, before its loop, so any parameter may have been read there.
        self._read_at_start = {_EVERY_ATTRIBUTE} if is_source else set()
        self._unread: dict[str, _Change] = {}

    @contextlib.contextmanager
    def opening(self) -> Iterator[None]:
        watch(self._node, self._read_at_start.add)
        try:
            yield
        finally:
            unwatch(self._node)

    def add(self, name: str, frames_in: int) -> None:
        """Note that the parameter has a new value, after the node has been given so many frames."""
        self._unread.setdefault(name, _Change(time.monotonic(), frames_in))
        watch(self._node, self._on_read)

    def take_overdue(self, frames_in: int) -> list[str]:
        """The parameters that the node read at its start, and has not read for a while since their change.

        Any other may be needed only now and then, so it is judged at the end.
        """
        now = time.monotonic()
        overdue = [
            name
            for name, change in self._unread.copy().items()
            if {name, _EVERY_ATTRIBUTE} & self._read_at_start
            and now - change.moment >= MAX_UNREAD_SECONDS
            and frames_in - change.frames_in >= MIN_FRAMES_BEGUN
        ]
        return [name for name in overdue if self._unread.pop(name, None)]

    def take_all(self, frames_in: int) -> list[str]:
        """Once the node has closed: the parameters that it did not read, although frames followed their change."""
        unwatch(self._node)
        unread = self._unread
        self._unread = {}
        return [name for name, change in unread.items() if frames_in > change.frames_in]

    def _on_read(self, name: str) -> None:
        if name == _EVERY_ATTRIBUTE:
            self._unread.clear()
        self._unread.pop(name, None)
        if not self._unread:
            unwatch(self._node)
