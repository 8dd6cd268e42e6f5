"""A shipped scene, played as a file would be."""

from collections.abc import Generator

from engine.context import SourceInfo
from engine.frame import Frame
from nodes.video.clip import Clip, Span, VideoError
from nodes.video.demo.shipped import SCENES
from nodes.video.images import scaled


class DemoClip(Clip):
    def __init__(self, name: str, span: Span, scale: float) -> None:
        if name not in SCENES:
            raise VideoError(f"there is no 'demo:{name}'. Choose from: {', '.join(f'demo:{n}' for n in SCENES)}.")
        self._scene = scene = SCENES[name]()
        self._scale = scale
        self.rate = scene.rate
        self._numbers = span.numbers(scene.frames, scene.rate, f"demo:{name}")
        self.info = SourceInfo(scene.rate, len(self._numbers), None, self._numbers[0] / scene.rate)
        # The first frame builds the backdrop, which would make it late in a live run.
        scene.render(0)

    def frames(self) -> Generator[Frame]:
        for count, number in enumerate(self._numbers):
            yield Frame(scaled(self._scene.render(number), self._scale, "The demo"), number, count / self.rate)

    def measure(self) -> float:
        return len(self._numbers) / self.rate
