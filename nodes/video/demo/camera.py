"""A view of the rendered room in a live run, as a camera would give it."""

import itertools
import math
import threading
import time
from collections.abc import Generator

from engine.context import SourceInfo
from engine.frame import Frame
from nodes.video.clip import Reader, Span
from nodes.video.demo.room import PERIOD, RoomView
from nodes.video.images import scaled


class DemoCamera(Reader):
    """The ball moves by the wall clock, so cameras that start at different moments, on any host, see one scene."""

    keeps_pace = True

    def __init__(self, view: RoomView, span: Span, loops: bool, scale: float, stopping: threading.Event) -> None:
        self.info = SourceInfo(view.rate)
        self._view = view
        self._seconds = math.inf if loops else min(span.end, PERIOD) - span.start
        self._scale = scale
        self._stopping = stopping
        view.render(0)  # The first frame builds the backdrop, and would be late.

    def frames(self) -> Generator[Frame]:
        rate = self._view.rate
        first = math.ceil(time.time() * rate)
        for tick in itertools.count(first):
            second = (tick - first) / rate
            wait = tick / rate - time.time()
            if second >= self._seconds or self._stopping.wait(max(wait, 0)):
                return
            if wait > -1 / rate:  # Like a camera, it has nothing of the moments that it was not asked for.
                image = scaled(self._view.render(tick), self._scale, "The demo")
                yield Frame(image, tick - first, second, tick / rate)
