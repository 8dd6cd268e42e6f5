"""The nodes that join a run to the program that started it."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from pydantic import Field

from engine.context import SourceInfo
from engine.frame import Frame, Stamp, frame_of
from engine.kit.timing import DEFAULT_RATE
from engine.node import Node, Source


class ArraySource(Source):
    """The calling program's own pictures. Arrays are copied. A `Frame` keeps its index and time, as long as these
    increase.
    """

    images: Callable[[], Iterable[Any]]
    rate: Annotated[float, Field(gt=0)] | None = None
    """Frames per second. Unset, it is 30, and in live mode each picture's time is when it came."""

    def describe(self) -> SourceInfo:
        return SourceInfo(self.rate or (None if self.context.live else DEFAULT_RATE))

    def produce(self) -> Iterator[Frame]:
        rate = self.describe().rate
        began = None
        for index, image in enumerate(self.images()):
            began = began or time.monotonic()
            second = index / rate if rate else time.monotonic() - began
            yield image if isinstance(image, Frame) else frame_of(image, index, second, f"item {index} of the input")


class Outlet(Node):
    """Hands each frame's results to the program, and holds the pipeline until the program asks for the next."""

    hand_over: Callable[[tuple[Any, ...], Stamp], None]

    def process(self, **values: object) -> None:
        if any(value is not None for value in values.values()):
            self.hand_over(tuple(values[str(place)] for place in range(len(values))), self.context.stamp)
