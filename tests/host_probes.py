"""Nodes for runs across test hosts. The hosts share `time.monotonic`, so it is the true clock."""

import itertools
import json
import os
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from engine import Frame, Node, Source
from nodes.messages import Position3d
from nodes.video.demo import basketball

FIRST_FRAME = 15
"""The ball is in view from here."""


class Replay(Source):
    """A piece of the 720p demo scene from memory, back and forth, so that making frames costs nothing."""

    count: int = 600
    uri: str = ""
    """Unused; for standing in for a `video` node."""

    def open(self) -> None:
        self._images = [basketball().render(index) for index in range(FIRST_FRAME, FIRST_FRAME + 20)]
        self._images += self._images[-2:0:-1]

    def produce(self) -> Iterator[Frame]:
        start = time.monotonic()
        for index, image in zip(range(self.count), itertools.cycle(self._images)):
            if self.context.live:
                time.sleep(max(0, start + index / 30 - time.monotonic()))
            yield Frame(image.view(), index, index / 30)


class Flaky(Node):
    """Raises for as long as there is a file of its input's name in `flags`."""

    flags: str

    def process(self, frame: Frame) -> Frame:
        if Path(self.flags, self.context.input_name).exists():
            raise ValueError("deliberate")
        return frame


class Arrivals(Node):
    """Adds a line to NAME.jsonl for each frame. `whole` says that it, and those kept before it, are one colour."""

    inspect: bool = True

    def open(self) -> None:
        self._file = self.context.path(f"{self.context.name}.jsonl", append=True).open("a", buffering=1)
        self._kept: deque[tuple[Frame, int]] = deque(maxlen=3)

    def process(self, frame: Frame, after: object | None = None) -> None:
        now = time.time()
        at = time.monotonic()
        if self.inspect:
            self._kept.append((frame, int(frame.image[0, 0, 0])))
        whole = all(kept.image.min() == kept.image.max() == pixel for kept, pixel in self._kept)
        record = {"frame": frame.index, "at": at, "age": now - frame.captured, "whole": whole, "pid": os.getpid()}
        print(json.dumps(record), file=self._file)

    def close(self) -> None:
        self._file.close()


class Positions(Node):
    """Adds a line to NAME.jsonl for each position, with its moment on the wall clock."""

    def open(self) -> None:
        self._file = self.context.path(f"{self.context.name}.jsonl", append=True).open("a", buffering=1)

    def process(self, position: Position3d) -> None:
        captured = self.context.stamp.captured
        record = {"point": [position.x, position.y, position.z], "cameras": position.cameras, "captured": captured}
        print(json.dumps(record | {"age": time.time() - captured}), file=self._file)

    def close(self) -> None:
        self._file.close()
