"""The camera of whoever has the web console open."""

import logging
import queue
import threading
import time
from collections.abc import Generator

import cv2
import numpy as np

from nodes.video.clip import check_size, scaled_size
from nodes.video.live import jpeg
from nodes.video.live.device import Shot

_log = logging.getLogger(__name__)

# A few kilobytes of JPEG can ask for a gigabyte, and no webcam is larger than this.
MAX_UPLOAD_SIDE = 4096
_POLL = 0.05


class Browser:
    name, format = "The browser", "JPEG"

    def __init__(
        self, uploads: "queue.Queue[tuple[bytes, float]]", stopping: threading.Event, rate: float | None, scale: float
    ) -> None:
        self.rate = rate
        self._uploads, self._stopping, self._scale = uploads, stopping, scale

    def shots(self) -> Generator[Shot]:
        _log.info("Waiting for a camera: open the console and share one.")
        has_warned = False
        while not self._stopping.is_set():
            try:
                data, captured = self._uploads.get(timeout=_POLL)
                moment = time.monotonic() - max(time.time() - captured, 0)
                image = self._decoded(data)
            except queue.Empty:
                continue
            except ValueError as error:
                if not has_warned:
                    _log.warning("A picture from the browser is dropped, as any like it will be: %s.", error)
                has_warned = True
                continue
            yield Shot(image, moment)

    def _decoded(self, data: bytes) -> np.ndarray:
        size = jpeg.stated_size(data)
        if not (data.startswith(jpeg.START) and data.endswith(jpeg.END) and min(size)):
            raise ValueError("it is not a whole JPEG")
        if max(size) > MAX_UPLOAD_SIDE:
            raise ValueError(f"it is {size[0]}x{size[1]}, over the limit of {MAX_UPLOAD_SIDE:,} px on a side")
        image, scaled = jpeg.decode(data), scaled_size(size, self._scale)
        check_size(scaled, f"A frame from the browser at scale {self._scale:g}")
        return image if scaled == size else cv2.resize(image, scaled, interpolation=cv2.INTER_AREA)
