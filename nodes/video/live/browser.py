"""The camera of whoever has the web console open."""

import logging
import time
from collections.abc import Generator

import numpy as np

from engine.context import SourceInfo
from engine.frame import Frame
from nodes.video.clip import Reader, Span
from nodes.video.images import scaled
from nodes.video.live import jpeg

_log = logging.getLogger(__name__)

# A few kilobytes of JPEG can ask for a gigabyte, and no webcam is larger than this.
MAX_UPLOAD_SIDE = 4096


class Browser(Reader):
    """Keeps the newest picture that was `put`. Numbers skip those that were not fetched in time."""

    def __init__(self, span: Span, scale: float, rate: float | None) -> None:
        self.info = SourceInfo(rate)
        self._span = span
        self._scale = scale
        self._newest: tuple[bytes, float, float] | None = None
        self._number = -1
        self._has_warned = False

    def put(self, jpeg: bytes) -> None:
        self._newest = (jpeg, time.monotonic(), time.time())
        self._number += 1

    def frames(self) -> Generator[Frame | None]:
        _log.info("Waiting for a camera: open the console and share one.")
        first = None
        begun = None
        while True:
            newest = self._newest
            self._newest = None
            if newest and (image := self._decoded(newest[0])) is not None:
                if not first:
                    _log.info("The browser's camera gives %dx%d.", *image.shape[1::-1])
                first = first or newest[1]
                if self._span.is_over(newest[1] - first):
                    return
                if self._span.has_begun(newest[1] - first):
                    begun = begun or newest[1]
                    yield Frame(image, self._number, newest[1] - begun, newest[2])
            else:
                yield None

    def _decoded(self, data: bytes) -> np.ndarray | None:
        size = jpeg.stated_size(data)
        try:
            if not (data.startswith(jpeg.START) and data.endswith(jpeg.END) and min(size)):
                raise ValueError("it is not a whole JPEG")
            if max(size) > MAX_UPLOAD_SIDE:
                raise ValueError(f"it is {size[0]}x{size[1]}, over the limit of {MAX_UPLOAD_SIDE:,} px on a side")
            return scaled(jpeg.decode(data), self._scale, "A frame from the browser")
        except ValueError as error:
            if not self._has_warned:
                _log.warning("A picture from the browser is dropped, as any like it will be: %s.", error)
            self._has_warned = True
            return None
