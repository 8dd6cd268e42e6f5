"""Pictures of a node's output for the console, encoded on a thread of their own and only while asked for."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.frame import Frame, Stamp
from engine.kit.annotations import present

WATCH_SECONDS = 3.0
"""A request lapses unless it is repeated, so a viewer or a link that goes away leaves nothing running."""
_MOST_RATE, _LONGEST_SIDE, _QUALITY = 25, 1280, 80


@dataclass(frozen=True)
class Preview:
    """`width` and `height` are the source frame's, whatever the size of the JPEG."""

    node: str
    port: str
    jpeg: bytes
    frame: int
    width: int
    height: int


def is_viewable(annotation: Any) -> bool:
    """Frames, arrays, and messages with a method `preview(width, height)` that draws them at that size."""
    return any(kind in (Frame, np.ndarray) or hasattr(kind, "preview") for kind in present(annotation))


class Previewer:
    def __init__(self, send: Callable[[Preview], None]) -> None:
        self._send = send
        self.watched: dict[tuple[str, str], float] = {}
        self._newest: dict[tuple[str, str], tuple[Any, Stamp]] = {}
        self._lock = threading.Lock()
        self._is_running = False

    def watch(self, node: str, port: str) -> None:
        with self._lock:
            self.watched = self.watched | {(node, port): time.monotonic() + WATCH_SECONDS}
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._encode, name="previews", daemon=True).start()

    def offer(self, node: str, stamp: Stamp, values: dict[str, Any]) -> None:
        """Only keeps a reference, so the node is not slowed."""
        for port, value in values.items():
            if value is not None and (node, port) in self.watched:
                self._newest[node, port] = value, stamp

    def _encode(self) -> None:
        while True:
            time.sleep(1 / _MOST_RATE)
            for view in list(self._newest):
                value, stamp = self._newest.pop(view)
                if jpeg := _as_jpeg(value, stamp):
                    self._send(Preview(*view, jpeg, stamp.frame, stamp.width, stamp.height))
            with self._lock:
                self.watched = {view: until for view, until in self.watched.items() if until > time.monotonic()}
                if not self.watched:
                    self._is_running = False
                    self._newest.clear()
                    return


def _as_jpeg(value: Any, stamp: Stamp) -> bytes | None:
    import cv2

    image = value.preview(stamp.width, stamp.height) if hasattr(value, "preview") else getattr(value, "image", value)
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "biuf" or not image.size:
        return None
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        return None
    if image.dtype != np.uint8:
        image = cv2.normalize(np.nan_to_num(image.astype(np.float32)), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if (scale := _LONGEST_SIDE / max(image.shape[:2])) < 1:
        image = cv2.resize(image, [max(round(side * scale), 1) for side in image.shape[1::-1]])
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
