"""A picture with its place in its source."""

import time as clock
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine.kit.errors import Refused
from engine.kit.ownership import sealed

USUAL_RATE = 30.0
"""Frames per second, where nothing says."""


class Stamp(NamedTuple):
    """The source frame that a message belongs to, without its pixels."""

    frame: int
    time: float
    captured: float
    width: int
    height: int


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """A read-only BGR `uint8` image, its number in its source and the seconds since the first frame.

    The frame takes the array over: the array becomes read-only, since other nodes may be reading it.
    A view of an array that can still be written is copied.
    """

    image: np.ndarray
    index: int
    time: float
    captured: float = field(default_factory=clock.time)

    def __post_init__(self) -> None:
        image = self.image
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
            found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            raise TypeError(f"a frame's image is a uint8 array of shape (height, width, 3), not {found}")
        object.__setattr__(self, "image", sealed(image))

    def with_image(self, image: np.ndarray) -> "Frame":
        """The same moment with other pixels."""
        return Frame(image, self.index, self.time, self.captured)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.image.shape[1], self.image.shape[0]

    @property
    def stamp(self) -> Stamp:
        return Stamp(int(self.index), float(self.time), float(self.captured), *self.size)


def frame_of(image: object, index: int, time: float, subject: str) -> Frame:
    """A frame with a copy of a user's array, which stays theirs."""
    try:
        return Frame(np.array(image, order="C") if isinstance(image, np.ndarray) else image, index, time)  # type: ignore[arg-type]
    except TypeError as error:
        raise Refused(f"{subject}: {error}. Give BGR pictures, as OpenCV reads them.") from None
