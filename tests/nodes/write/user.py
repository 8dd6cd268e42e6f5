"""Stands in for the window and the person at it."""

from engine import Frame, Node
from nodes.messages import Box, Key, Select, Track


class User(Node):
    needs_screen = True

    tracker: str = "tracker"
    wait: bool = False

    def open(self) -> None:
        self._seen = 0

    def process(self, frame: Frame, tracks: tuple[Track, ...] | None) -> None:
        self._seen += 1
        if self._seen in (4, 26):
            self.context.send(self.tracker, Select(Box(150, 90, 40, 40), frame.index))
        elif self._seen == 12:
            self.context.send(self.tracker, Key("r"))
