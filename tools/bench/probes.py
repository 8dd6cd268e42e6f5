"""The nodes that the measured graphs are made of."""

from collections.abc import Iterator
from pathlib import Path

from engine import Frame, Node, Source
from tools.bench.meter import Meter, fresh_images


class Fresh(Source):
    width: int
    height: int
    count: int

    def produce(self) -> Iterator[Frame]:
        for index, image in enumerate(fresh_images(self.width, self.height, self.count)):
            yield Frame(image, index, index / 30)


class Relay(Node):
    def process(self, frame: Frame) -> Frame:
        return frame


class Sink(Node):
    """Time each frame, whose pixels it touches, or each message."""

    result: Path

    def open(self) -> None:
        self._meter = Meter(self.result)

    def process(self, frame: Frame | None, message: object | None) -> None:
        if frame is None:
            self._meter.tick()
        else:
            self._meter.take(frame.image)

    def close(self) -> None:
        self._meter.save()
