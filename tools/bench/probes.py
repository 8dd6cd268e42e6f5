"""The nodes that the measured graphs are made of."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from engine import Frame, Node, Source
from nodes.messages import Track
from tools.bench.meter import Meter, empty_image, fresh_images


class Fresh(Source):
    width: int
    height: int
    count: int
    in_place: bool = False
    """Write each frame straight into shared memory."""

    def produce(self) -> Iterator[Frame]:
        make = self.context.new_image if self.in_place else empty_image
        for index, image in enumerate(fresh_images(self.width, self.height, self.count, make)):
            yield Frame(image, index, index / 30)


class Relay(Node):
    def process(self, frame: Frame) -> Frame:
        return frame


class Sink(Node):
    """Time each frame, whose pixels it touches, or each message."""

    result: Path
    frames: int | None = None
    """End the run after this many."""

    def open(self) -> None:
        self._meter = Meter(self.result)

    def process(self, frame: Frame | None, message: object | None) -> None:
        if frame is None:
            self._meter.tick()
        else:
            self._meter.take(frame.image)
        if len(self._meter.times) == self.frames:
            self.context.stop()

    def close(self) -> None:
        self._meter.save()


class QuickSink(Sink):
    """Adds no thread to a pipeline of shipped nodes."""

    is_quick = True


class Turns(NamedTuple):
    tcp: dict[str, object] | None = None
    udp: dict[str, object] | None = None
    osc: dict[str, object] | None = None


class Dealer(Node):
    """Gives each track to one output in turn. Its moments go with it as text, since OSC's floats are too coarse."""

    is_quick = True

    def process(self, track: Track) -> Turns:
        stamp = self.context.stamp
        fields = vars(track) | {"captured": repr(stamp.captured), "known": repr(time.time())}
        return Turns(**{Turns._fields[stamp.frame % len(Turns._fields)]: fields})
