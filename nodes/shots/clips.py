"""A video of each shot, with its arc and figures drawn in."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from engine.kit.picture import Picture
from engine.kit.timing import DEFAULT_RATE
from nodes.display.canvas import Canvas
from nodes.display.shots import draw_arc, draw_figures
from nodes.shots.scorer import Ended
from nodes.vision.lens import Lens
from nodes.vision.recent import RecentFrames
from nodes.write.formats.mp4 import Mp4File
from nodes.write.formats.sound import Sound, sound_of

if TYPE_CHECKING:
    from engine.context import SourceInfo

RUN_UP = 1.0
"""Seconds of real time. A clip begins this long before the release."""
MAX_SECONDS = 8.0
"""The longest clip, in real time."""
MIN_PLAYBACK = 1 / 8
"""Frames are kept for slow motion down to this speed."""
MAX_BYTES = 256 << 20
MAX_WAITING = 2
"""Clips. With more waiting to be encoded, the node waits too."""
JPEG_QUALITY = 92
CRF = 21
PRESET = "veryfast"


class Kept(NamedTuple):
    time: float
    pose: np.ndarray
    jpeg: np.ndarray


class ClipWriter:
    """Keeps the last frames as JPEG, and encodes a shot's on a thread of its own, so that no frame waits."""

    def __init__(self) -> None:
        self._frames = RecentFrames[Kept](MAX_SECONDS / MIN_PLAYBACK, max_bytes=MAX_BYTES)
        self._thread = ThreadPoolExecutor(1)
        self._writing = deque[Future[None]]()

    def add(self, time: float, pose: np.ndarray, picture: Picture) -> None:
        jpeg = cv2.imencode(".jpg", picture.image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
        self._frames.add(time, Kept(time, pose, jpeg), jpeg.size)

    def write(self, file: Path, ended: Ended, lens: Lens, source: "SourceInfo") -> None:
        shot = ended.judged.shot
        sound = sound_of(source)
        start = shot.release_time - RUN_UP / (shot.playback or 1)
        frames = [frame for frame in self._frames if start <= frame.time <= shot.end_time + 1e-3]
        while len(self._writing) >= MAX_WAITING:
            self._writing.popleft().result()
        self._writing.append(
            self._thread.submit(_encode, file, frames, ended, lens, source.rate or DEFAULT_RATE, sound)
        )

    def close(self) -> None:
        self._thread.shutdown()
        for writing in self._writing:
            writing.result()


def _encode(file: Path, frames: list[Kept], ended: Ended, lens: Lens, rate: float, sound: Sound | None) -> None:
    video = Mp4File(file, CRF, PRESET)
    shot = ended.judged.shot
    try:
        for time, pose, jpeg in frames:
            image = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
            assert image is not None
            canvas = Canvas(image)
            has_arrived = time >= ended.arrival
            if time > shot.release_time:
                draw_arc(canvas, ended.path(pose, lens, time), shot.outcome if has_arrived else None)
            draw_figures(canvas, shot, has_arrived, row=0)
            if not video.begun:
                video.begin(Picture(image), time, rate, sound)
            video.write(Picture(image), time)
    finally:
        video.close()
