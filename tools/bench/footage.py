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
from tests.nodes.detect.models import red_finder
from tools.bench import graphs

SECONDS = 4
RATE = 30
OPENING = 40


class Footage:
    def __init__(self, video: Path | None, model: Path | None, folder: Path) -> None:
        self._video = video
        self._model = model
        self._folder = folder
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

    @cached_property
    def model(self) -> Path:
        """The user's detector, or a small stand-in that finds what is red."""
        return self._model.resolve() if self._model else Path(red_finder(self._folder / "red.onnx", 416))

    def as_camera(self, size: tuple[int, int], rate: int, seconds: int) -> Path:
        """The clip's first seconds, back and forth, as a camera would encode them."""
        images = []
        for frame in Video(uri=str(self.file), end=10):
            if frame.time * rate >= len(images):
                images.append(cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA))
        endless = itertools.cycle(images + images[-2:0:-1])
        return self._encode("camera", itertools.islice(endless, rate * seconds), "veryfast", rate, tune="zerolatency")

    def warm_up(self) -> None:
        """Make one untimed run, since the first after an install compiles the kernels."""
        if not self._is_warm:
            graphs.basketball(self.file, "--set", "source.end=1")
            self._is_warm = True

    def _encode(self, name: str, images: Iterable[np.ndarray], preset: str, rate: int = RATE, **options: str) -> Path:
        path = self._folder / f"{name}.mp4"
        rest = iter(images)
        first = next(rest)
        # 4:2:0 needs even sides.
        height, width = (side // 2 * 2 for side in first.shape[:2])
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate, {"preset": preset} | options, width=width, height=height)
            stream.pix_fmt = "yuv420p"
            for image in itertools.chain([first], rest):
                planes = cv2.cvtColor(image[:height, :width], cv2.COLOR_BGR2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            container.mux(stream.encode())
        return path
