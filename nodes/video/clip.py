"""What every kind of input has in common: a clip is a run of numbered, timed pictures."""

import itertools
import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from engine.kit.addresses import looks_like_url

USUAL_RATE = 30.0
"""Frames per second, where an input does not say."""
MAX_SIDE = 16_384
"""The most pixels on a side of a frame or an image."""
LONGEST_PAUSE = 600.0
"""More seconds than this between two frames are a jump of the clock, which nobody would sit through."""

# Containers round timestamps to as little as a millisecond; a frame that close to a bound is on it.
_ROUNDING = 0.0006


class VideoError(Exception):
    """A video cannot be read or written. The text names the file, the cause and the remedy."""


class Picture(NamedTuple):
    """A BGR image, its number in its source and the seconds since the first picture delivered."""

    image: np.ndarray
    number: int
    time: float


@dataclass(frozen=True)
class Span:
    """The part to play, in seconds after the input's first frame. `end` is left out."""

    start: float = 0.0
    end: float = math.inf

    def has_begun(self, time: float) -> bool:
        return time >= self.start - _ROUNDING

    def is_over(self, time: float) -> bool:
        return time >= self.end - _ROUNDING

    def __str__(self) -> str:
        return f"from {self.start:g} s " + ("on" if self.end == math.inf else f"to {self.end:g} s")


class Clip(Protocol):
    """A span of an input. It holds nothing open between passes."""

    rate: float
    frames: int | None
    """About how many pictures a pass gives."""
    path: str | None
    start: float
    """The first picture's time on the input's own clock."""

    def pictures(self) -> Generator[Picture]:
        """One pass."""

    def measure(self) -> float:
        """The seconds that one pass lasts."""


def repeated(clip: Clip, period: float) -> Generator[Picture]:
    """The clip over and over, with numbers and times that keep rising."""
    numbers, offset = None, 0.0
    while True:
        time = 0.0
        for image, number, time in clip.pictures():
            numbers = numbers or itertools.count(number)
            yield Picture(image, next(numbers), offset + time)
        offset += period if period > time else time + 1 / clip.rate


def played(pause: float) -> float:
    """The seconds that the pause between two frames lasts when they are played or recorded."""
    return pause if pause <= LONGEST_PAUSE else 1.0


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


def scaled_size(size: Iterable[float], scale: float) -> tuple[int, int]:
    width, height = (max(round(side * scale), 1) for side in size)
    return width, height
