"""Every picture of a file's run, compressed, so that the console can show any frame afterwards.

MPEG-4 Part 2 is used because every FFmpeg build has it, it is quick, and each picture gives its packet at once.
"""

import logging
import queue
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from engine.contract.hooks import flags_of
from engine.frame import Frame, Stamp
from engine.graph.plan import Vertex
from engine.kit.errors import describe
from engine.observe.preview import MAX_SIDE, drawn

KEY_INTERVAL = 12
"""Frames. Showing a frame takes decoding this many at most."""
_QUANTISER = "3"
"""From 1 to 31. At this one, colours stay true enough to tune a mask on."""
_DRAWING_SIDE = 640
"""Pixels, for masks and other outputs that are no frames."""
_MAX_WAITING = 8
"""Pictures. Beyond this the nodes wait for the encoder, so memory stays bounded."""

_log = logging.getLogger(__name__)

OutputKey = tuple[str, str]
"""A node and its port."""


class FilmFlags(NamedTuple):
    is_stateless: bool = False
    """Its output depends only on its input and its parameters, so the console may call it again for any frame."""


@dataclass(frozen=True)
class FilmPacket:
    """One encoded picture of a node's output."""

    node: str
    port: str
    stamp: Stamp
    has_source_size: bool
    """Whether the picture had the source's size, before it was reduced."""
    is_key: bool
    data: bytes


def is_redrawn(vertex: Vertex, kind: type) -> bool:
    """Whether the console draws this node's pictures from the source's, so that they need not be kept."""
    inputs = [(edge.producer, edge.take) for edge in vertex.edges]
    return flags_of(kind, FilmFlags).is_stateless and inputs == [(vertex.source, "aligned")]


class FilmRecorder:
    """Encodes the given outputs on a thread of its own. `offer` is safe on any thread."""

    def __init__(self, outputs: Collection[OutputKey], send: Callable[[FilmPacket], None]) -> None:
        self._outputs = set(outputs)
        self._send = send
        self._encoders: dict[OutputKey, Any] = {}
        self._waiting: queue.Queue[tuple[OutputKey, Any, Stamp] | None] = queue.Queue(_MAX_WAITING)
        self._thread = threading.Thread(target=self._work, name="film", daemon=True)
        self._thread.start()

    def offer(self, node: str, stamp: Stamp, values: dict[str, Any]) -> None:
        for port, value in values.items():
            if value is not None and (node, port) in self._outputs:
                self._waiting.put(((node, port), value, stamp))

    def close(self) -> None:
        """Waits until every picture has been sent."""
        self._waiting.put(None)
        self._thread.join()

    def _work(self) -> None:
        while job := self._waiting.get():
            try:
                if job[0] in self._outputs:
                    self._record(*job)
            except Exception as error:  # A message's own `preview` may raise, and that must not cost the results.
                self._outputs.discard(job[0])
                _log.warning(
                    "The console cannot show '%s' from frame %d on: %s", job[0][0], job[2].frame, describe(error)
                )

    def _record(self, output: OutputKey, value: Any, stamp: Stamp) -> None:
        picture = drawn(value, stamp, MAX_SIDE if isinstance(value, Frame) else _DRAWING_SIDE)
        if picture is None:
            return
        import av  # OpenCV has been imported by now. In the other order, its windows hang.

        frame = av.VideoFrame.from_ndarray(_as_i420(picture.image), "yuv420p")
        encoder: Any = self._encoders.get(output)
        if encoder is None or (encoder.width, encoder.height) != (frame.width, frame.height):
            encoder = self._encoders[output] = av.CodecContext.create("mpeg4", "w")
            encoder.width = frame.width
            encoder.height = frame.height
            encoder.pix_fmt = "yuv420p"
            encoder.time_base = Fraction(1, 30)
            encoder.gop_size = KEY_INTERVAL
            encoder.thread_count = 1
            encoder.options = {"qmin": _QUANTISER, "qmax": _QUANTISER}
        (packet,) = encoder.encode(frame)
        self._send(FilmPacket(*output, stamp, picture.has_source_size, packet.is_keyframe, bytes(packet)))


def _as_i420(image: np.ndarray) -> np.ndarray:
    import cv2

    height, width = image.shape[:2]
    if width % 2 or height % 2:
        image = cv2.resize(image, (width + width % 2, height + height % 2))
    if image.shape[2:] in ((), (1,)):
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
