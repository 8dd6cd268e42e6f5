"""One image or a folder of them, played as a file would be."""

from collections.abc import Generator
from pathlib import Path

import cv2
import numpy as np

from nodes.video.clip import Picture, Span, VideoError, check_size, scaled_size
from nodes.video.images import list_images, read_image

_MOST_NAMED = 10


class StillsClip:
    path: str | None
    frames: int | None

    def __init__(self, source: Path, span: Span, scale: float, rate: float) -> None:
        self._source, self._scale, self.rate = source, scale, rate
        self.path = str(source.absolute())
        files = list_images(source) if source.is_dir() else [source]
        if not files:
            raise VideoError(f"'{source}' holds no images. Name a folder of JPEG or PNG files, or one video.")
        self._files = {
            n: file for n, file in enumerate(files) if span.has_begun(n / rate) and not span.is_over(n / rate)
        }
        if not self._files:
            raise VideoError(
                f"'{source}' has no frames {span}; it lasts {len(files) / rate:.4g} s. Change start or end."
            )
        self._first = next(self._readable()).number
        self.frames, self.start = len(self._files), self._first / rate

    def pictures(self) -> Generator[Picture]:
        """Every readable image, numbered by its place in the folder; then `VideoError`, if any was not."""
        for image, number, _ in self._readable():
            yield Picture(image, number, (number - self._first) / self.rate)

    def measure(self) -> float:
        return len(self._files) / self.rate

    def _readable(self) -> Generator[Picture]:
        problems: dict[str, str] = {}
        for number, file in self._files.items():
            try:
                image = self._read(file)
            except VideoError as error:
                problems[file.name] = str(error)
            else:
                yield Picture(image, number, number / self.rate)
        if problems:
            raise VideoError(_summary(problems))

    def _read(self, file: Path) -> np.ndarray:
        image = read_image(file)
        if self._scale == 1:
            return image
        size = scaled_size(image.shape[1::-1], self._scale)
        check_size(size, f"'{file}' at scale {self._scale:g}")
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA if self._scale < 1 else cv2.INTER_LINEAR)


def _summary(problems: dict[str, str]) -> str:
    """The first problem in full, and the other files by name."""
    first, *others = problems
    if not others:
        return problems[first]
    more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
    return f"{problems[first]} Also unreadable: {', '.join(others[:_MOST_NAMED])}{more}."
