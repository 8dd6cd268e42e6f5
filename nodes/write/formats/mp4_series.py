"""A long recording as a row of numbered files, each of which plays alone."""

import itertools
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from engine.kit.picture import Picture
from nodes.video.clip import Span
from nodes.write.formats.mp4 import Mp4File
from nodes.write.formats.sound import Sound


def numbered_names(folder: Path, name: str) -> Iterator[str]:
    """`a.mp4` as `a-0001.mp4` and so on, from after the highest number that the folder holds."""
    file = Path(name)
    pattern = re.compile(rf"{re.escape(file.stem)}-(\d+){re.escape(file.suffix)}")
    taken = [int(match[1]) for path in (folder / file).parent.glob("*") if (match := pattern.fullmatch(path.name))]
    for number in itertools.count(max(taken, default=0) + 1):
        yield str(file.with_stem(f"{file.stem}-{number:04}"))


class Mp4Series:
    """Used like a `Mp4File`. It takes another from `recordings` after `length` seconds, or when the size changes."""

    def __init__(self, recordings: Iterator[Mp4File], length: float) -> None:
        self.begun = False
        self._recordings, self._length = recordings, length
        self._current = next(self._recordings)
        # Draining an encoder and writing an index take many frames' time.
        self._closer = ThreadPoolExecutor(1, "segment-closer")
        self._closing: Future[None] | None = None

    def begin(self, first: Picture, origin: float, rate: float, sound: Sound | None = None) -> None:
        self._rate, self._sound = rate, sound
        self._span, self._size = Span(origin, origin + self._length), first.size
        self._current.begin(first, origin, rate, sound)
        self.begun = True

    def write(self, picture: Picture, time: float) -> None:
        if self._closing and self._closing.done():
            self._await_closing()
        if self._span.is_over(time) or picture.size != self._size:
            self._await_closing()
            finished, self._current = self._current, next(self._recordings)
            self._closing = self._closer.submit(finished.close)
            self.begin(picture, time, self._rate, self._sound)
        self._current.write(picture, time)

    def close(self) -> None:
        with self._closer:
            self._current.close()
        self._await_closing()

    def _await_closing(self) -> None:
        """Raises whatever went wrong in finishing the segment before."""
        closing, self._closing = self._closing, None
        if closing:
            closing.result()
