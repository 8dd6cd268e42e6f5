"""A node that `touchdesigner.yaml` uses, since an OSC In CHOP takes only numbers."""

from dataclasses import dataclass

from engine import Node
from nodes.messages import Track


@dataclass(frozen=True)
class Channels:
    """As texture coordinates, u and v run from 0 to 1, and v points up."""

    u: float
    v: float
    visible: int


class ToChannels(Node):
    """Turn a track into channels. While the object is lost, they stay at its last place."""

    def open(self) -> None:
        self._place = 0.5, 0.5

    def process(self, track: Track) -> Channels:
        if track.box:
            width, height = self.context.picture_size()
            x, y = track.box.centre
            self._place = x / width, 1 - y / height
        return Channels(*self._place, visible=int(track.state == "tracking"))
