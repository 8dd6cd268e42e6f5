"""What travels with every value along every edge."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.frame import Stamp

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
    actions: Sequence[Any] = ()
    """In a replay: for each recorded action that precedes this frame, its node and its `Control`'s fields."""


class Packed(NamedTuple):
    """A value from another process, to be decoded on the thread of the node that takes it."""

    wire: Any
    buffers: Sequence[Any]
