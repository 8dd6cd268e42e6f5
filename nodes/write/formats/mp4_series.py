"""A long recording as a row of numbered files, each of which plays alone."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from engine.kit.picture import Picture
from nodes.write.formats.mp4 import Mp4File
from nodes.write.formats.series import Series
from nodes.write.formats.sound import Sound


class Mp4Series:
    """Used like a `Mp4File`. It begins another when the series says so, or when the picture's size changes."""

    def __init__(self, series: Series, new_file: Callable[[Path], Mp4File]) -> None:
        self.begun = False
        self._series = series
        self._new_file = new_file
        self._current = new_file(series.next_path())
        # Draining an encoder and writing an index take many frames' time.
        self._closer = ThreadPoolExecutor(1, "segment-closer")
        self._closing: Future[None] | None = None

    def begin(self, first: Picture, origin: float, rate: float, sound: Sound | None = None) -> None:
        self._rate = rate
        self._sound = sound
        self._size = first.size
        self._current.begin(first, origin, rate, sound)
        self.begun = True

    def write(self, picture: Picture, time: float) -> None:
        if self._closing and self._closing.done():
            self._await_closing()
        if self._series.is_over(time) or picture.size != self._size:
            self._await_closing()
            finished = self._current
            self._current = self._new_file(self._series.next_path(time))
            self._closing = self._closer.submit(finished.close)
            self.begin(picture, time, self._rate, self._sound)
        self._current.write(picture, time)

    def close(self) -> None:
        with self._closer:
            self._current.close()
        self._await_closing()

    def _await_closing(self) -> None:
        """Raises whatever went wrong in finishing the segment before."""
        closing = self._closing
        self._closing = None
        if closing:
            closing.result()
