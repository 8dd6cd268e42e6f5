"""What every kind of input has in common."""

import itertools
import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from engine.context import SourceInfo
from engine.frame import Frame
from engine.kit.addresses import looks_like_url
from engine.kit.errors import EngineError
from engine.kit.timing import ROUNDING

MAX_SIDE = 16_384
"""The most pixels on a side of a frame or an image."""
MAX_PAUSE = 600.0
"""Seconds. A longer time between two frames is taken for a jump of the clock."""


class VideoError(EngineError):
    """A video cannot be read or written. The text names the file, the cause and the remedy."""


@dataclass(frozen=True)
class Span:
    """The part to play, in seconds after the input's first frame. `end` is left out."""

    start: float = 0.0
    end: float = math.inf

    def has_begun(self, time: float) -> bool:
        return time >= self.start - ROUNDING

    def is_over(self, time: float) -> bool:
        return time >= self.end - ROUNDING

    def numbers(self, count: int, rate: float, subject: str) -> list[int]:
        """The numbers of the frames that lie in the span, out of `count` evenly spaced ones. There must be at least
        one.
        """
        if numbers := [n for n in range(count) if self.has_begun(n / rate) and not self.is_over(n / rate)]:
            return numbers
        raise VideoError(f"'{subject}' has no frames {self}; it lasts {count / rate:.4g} s. Change start or end.")

    def __str__(self) -> str:
        return f"from {self.start:g} s " + ("on" if self.end == math.inf else f"to {self.end:g} s")


class Reader(Protocol):
    """An opened input. A frame has its number in the input, and the seconds since the first frame delivered."""

    info: SourceInfo
    keeps_pace: bool = False
    """Whether it gives each frame when that is due by itself, although it is no live source."""

    def frames(self) -> Generator[Frame | None]:
        """`None` says that the next frame depends on a control message."""

    def put(self, jpeg: bytes) -> None:
        """Take a picture from the console, if that is the input."""
        return

    def close(self) -> None:
        return None


class Clip(Reader, Protocol):
    """A span of an input that can be played again. It holds nothing open between passes."""

    rate: float

    def frames(self) -> Generator[Frame]: ...

    def measure(self) -> float:
        """The seconds that one pass lasts."""


class Looped(Reader):
    """A clip over and over, with numbers and times that keep rising."""

    def __init__(self, clip: Clip) -> None:
        self._clip = clip
        self._period = clip.measure()
        self.info = replace(clip.info, frames=None, period=self._period)

    def frames(self) -> Generator[Frame]:
        numbers = None
        offset = 0.0
        while True:
            time = 0.0
            for frame in self._clip.frames():
                numbers = numbers or itertools.count(frame.index)
                time = frame.time
                yield Frame.of(frame.picture, next(numbers), offset + time)
            offset += self._period if self._period > time else time + 1 / self._clip.rate


def played(pause: float) -> float:
    """The seconds that the pause between two frames lasts when they are played or recorded."""
    return pause if pause <= MAX_PAUSE else 1.0


def missing(path: Path, remedy: str = "Check the name.") -> VideoError:
    """The error for a file or folder that is not there."""
    if looks_like_url(str(path)):
        return VideoError("the input looks like a URL, but only local files are read here. Download it first.")
    return VideoError(f"'{path}' does not exist. {remedy}")


def check_size(size: tuple[int, int], subject: str) -> None:
    """Refuse a width or height over `MAX_SIDE`."""
    if max(size) > MAX_SIDE:
        raise VideoError(
            f"{subject} is {size[0]}x{size[1]}, over the limit of {MAX_SIDE:,} px on a side. Make it smaller."
        )
