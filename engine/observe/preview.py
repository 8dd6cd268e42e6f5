"""Pictures of a node's output for the console, encoded on a thread of their own and only while asked for."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.frame import Frame, Stamp
from engine.kit.annotations import non_null

WATCH_SECONDS = 3.0
"""A request lapses unless it is repeated, so a viewer or a link that goes away leaves nothing running."""
_MAX_RATE = 25
"""Previews a second."""
MAX_SIDE = 1280
"""Pixels."""
_JPEG_QUALITY = 80
_SMALL_RATE = 4
"""Previews a second, for a tile in a grid of cameras."""
SMALL_SIDE = 400
"""Pixels."""

ViewKey = tuple[str, str, bool]
"""A node, its port, and whether the picture is a small one, as for a grid of cameras."""


@dataclass(frozen=True)
class Preview:
    """`width` and `height` are the source frame's, whatever the size of the JPEG."""

    node: str
    port: str
    is_small: bool
    jpeg: bytes
    frame: int
    time: float
    width: int
    height: int
    has_source_size: bool
    """Whether the node's picture had the source's size, before it was reduced for the page."""


def is_viewable(annotation: Any) -> bool:
    """Frames, arrays, and messages with a method `preview(width, height)` that draws them at that size."""
    return any(kind in (Frame, np.ndarray) or hasattr(kind, "preview") for kind in non_null(annotation))


class Previewer:
    def __init__(self, send: Callable[[Preview], None]) -> None:
        self._send = send
        self.watched: dict[ViewKey, float] = {}
        self._newest: dict[tuple[str, str], tuple[Any, Stamp]] = {}
        self._lock = threading.Lock()

    def watch(self, node: str, port: str, is_small: bool) -> None:
        with self._lock:
            if not self.watched:
                threading.Thread(target=self._encode, name="previews", daemon=True).start()
            self.watched = self.watched | {(node, port, is_small): time.monotonic() + WATCH_SECONDS}

    def offer(self, node: str, stamp: Stamp, values: dict[str, Any]) -> None:
        """Keep a reference to a node's newest outputs. That does not slow the node, and lets a stalled run be shown."""
        for port, value in values.items():
            if value is not None:
                self._newest[node, port] = value, stamp

    def _encode(self) -> None:
        sent: dict[ViewKey, tuple[Stamp, float]] = {}
        while True:
            time.sleep(1 / (_SMALL_RATE if all(is_small for *_, is_small in self.watched) else _MAX_RATE))
            for view in self.watched:
                last, moment = sent.get(view, (None, -math.inf))
                is_due = not view[2] or time.monotonic() - moment >= 1 / _SMALL_RATE
                if is_due and (newest := self._newest.get(view[:2])) and newest[1] != last:
                    sent[view] = newest[1], time.monotonic()
                    if picture := drawn(*newest, SMALL_SIDE if view[2] else MAX_SIDE):
                        self._send(preview_of(view, picture, newest[1]))
            with self._lock:
                self.watched = {view: until for view, until in self.watched.items() if until > time.monotonic()}
                sent = {view: sent[view] for view in sent.keys() & self.watched.keys()}
                if not self.watched:
                    return


class DrawnOutput(NamedTuple):
    image: np.ndarray
    """Grey, BGR or BGRA, as `uint8`."""
    has_source_size: bool


def drawn(value: Any, stamp: Stamp, longest: int) -> DrawnOutput | None:
    """A node's output as a picture whose longer side is `longest` at most, if it makes one."""
    import cv2

    size = (stamp.width, stamp.height)
    if isinstance(value, Frame):
        image = value.picture.part(0, 0, *value.size)  # Unlike `image`, this does not stay in memory with the frame.
    else:
        image = value.preview(*size) if hasattr(value, "preview") else value
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "biuf" or not image.size:
        return None
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        return None
    has_source_size = image.shape[1::-1] == size
    if image.dtype != np.uint8:
        image = cv2.normalize(np.nan_to_num(image.astype(np.float32)), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    scale = longest / max(image.shape[:2])
    if scale < 1:
        image = cv2.resize(image, [max(round(side * scale), 1) for side in image.shape[1::-1]])
    return DrawnOutput(image, has_source_size)


def preview_of(view: ViewKey, picture: DrawnOutput, stamp: Stamp) -> Preview:
    import cv2

    jpeg = cv2.imencode(".jpg", picture.image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
    return Preview(*view, jpeg, stamp.frame, stamp.time, stamp.width, stamp.height, picture.has_source_size)
