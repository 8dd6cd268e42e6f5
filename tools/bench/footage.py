"""The clips that the sections run on."""

import itertools
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from engine import Frame
from engine.testing import run_source
from nodes.video import demo
from nodes.video.node import Video
from tools.bench import graphs

SECONDS, RATE, OPENING = 4, 30, 40


class Footage:
    def __init__(self, video: Path | None, folder: Path) -> None:
        self._video, self._folder = video, folder
        self._is_warm = False

    @cached_property
    def file(self) -> Path:
        """The user's clip, or the demo scene encoded."""
        if self._video:
            return self._video.resolve()
        return self._encode("demo", map(demo.basketball().render, range(SECONDS * RATE)), "veryfast")

    @cached_property
    def opening(self) -> list[Frame]:
        return run_source(Video, OPENING, uri=str(self.file))

    def resized(self, pixels: int, laps: int = 1) -> Path:
        """The opening with about this many pixels in a frame, played `laps` times."""
        width, height = self.opening[0].size
        scale = (pixels / (width * height)) ** 0.5
        size = round(width * scale), round(height * scale)
        images = [cv2.resize(frame.image, size) for frame in self.opening]
        return self._encode(f"{pixels}x{laps}", images * laps, "ultrafast")

    def warm_up(self) -> None:
        """Make one untimed run, since the first after an install compiles the kernels."""
        if not self._is_warm:
            graphs.basketball(self.file, "--set", "source.end=1")
            self._is_warm = True

    def _encode(self, name: str, images: Iterable[np.ndarray], preset: str) -> Path:
        path, rest = self._folder / f"{name}.mp4", iter(images)
        first = next(rest)
        # 4:2:0 needs even sides.
        height, width = (side // 2 * 2 for side in first.shape[:2])
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", RATE, {"preset": preset}, width=width, height=height)
            stream.pix_fmt = "yuv420p"
            for image in itertools.chain([first], rest):
                planes = cv2.cvtColor(image[:height, :width], cv2.COLOR_BGR2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            container.mux(stream.encode())
        return path
