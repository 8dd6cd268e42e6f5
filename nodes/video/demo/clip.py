"""A shipped scene, played as a file would be."""

from collections.abc import Generator

import cv2

from nodes.video.clip import Picture, Span, VideoError, scaled_size
from nodes.video.demo.shipped import SCENES


class DemoClip:
    path: str | None = None
    frames: int | None

    def __init__(self, name: str, span: Span, scale: float) -> None:
        if name not in SCENES:
            raise VideoError(f"There is no 'demo:{name}'. Choose from: {', '.join(f'demo:{n}' for n in SCENES)}.")
        self._scene = scene = SCENES[name]()
        self._size = scaled_size(scene.size, scale)
        self.rate = rate = scene.rate
        self._numbers = [n for n in range(scene.frames) if span.has_begun(n / rate) and not span.is_over(n / rate)]
        if not self._numbers:
            raise VideoError(
                f"'demo:{name}' has no frames {span}; it lasts {scene.frames / rate:g} s. Change start or end."
            )
        self.frames, self.start = len(self._numbers), self._numbers[0] / rate
        # The first frame builds the backdrop, which would make it late in a live run.
        scene.render(0)

    def pictures(self) -> Generator[Picture]:
        for count, number in enumerate(self._numbers):
            image = self._scene.render(number)
            if self._size != self._scene.size:
                image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
            yield Picture(image, number, count / self.rate)

    def measure(self) -> float:
        return len(self._numbers) / self.rate
