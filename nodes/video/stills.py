"""One image or a folder of them, played as a file would be."""

from collections.abc import Generator
from pathlib import Path

from engine.context import SourceInfo
from engine.frame import Frame
from nodes.video.clip import Clip, Span, VideoError
from nodes.video.images import list_images, read_image, scaled

_MAX_NAMED = 10


class StillsClip(Clip):
    def __init__(self, source: Path, span: Span, scale: float, rate: float) -> None:
        self._scale = scale
        self.rate = rate
        files = list_images(source) if source.is_dir() else [source]
        if not files:
            raise VideoError(f"'{source}' holds no images. Name a folder of JPEG or PNG files, or one video.")
        self._files = {number: files[number] for number in span.numbers(len(files), rate, str(source))}
        self._first = next(self._readable()).index
        self.info = SourceInfo(rate, len(self._files), str(source.absolute()), self._first / rate)

    def frames(self) -> Generator[Frame]:
        """Every readable image, numbered by its place in the folder; then `VideoError`, if any was not."""
        for frame in self._readable():
            yield Frame(frame.image, frame.index, (frame.index - self._first) / self.rate)

    def measure(self) -> float:
        return len(self._files) / self.rate

    def _readable(self) -> Generator[Frame]:
        problems: dict[str, str] = {}
        for number, file in self._files.items():
            try:
                image = scaled(read_image(file), self._scale, f"'{file}'")
            except VideoError as error:
                problems[file.name] = str(error)
            else:
                yield Frame(image, number, number / self.rate)
        if problems:
            raise VideoError(_summary(problems))


def _summary(problems: dict[str, str]) -> str:
    """The first problem in full, and the other files by name."""
    first, *others = problems
    if not others:
        return problems[first]
    more = f" and {len(others) - _MAX_NAMED} more" if len(others) > _MAX_NAMED else ""
    return f"{problems[first]} Also unreadable: {', '.join(others[:_MAX_NAMED])}{more}."
