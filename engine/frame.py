"""A picture with its place in its source."""

import time as clock
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine.kit.errors import Refused
from engine.kit.ownership import read_only
from engine.kit.picture import Picture, Planes

_NOTEBOOK_SIDE = 960
"""Pixels. Larger pictures are reduced, which keeps a notebook's file small."""


class Stamp(NamedTuple):
    """The source frame that a message belongs to, without its pixels."""

    frame: int
    time: float
    captured: float
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Frame:
    """A read-only BGR `uint8` image, its number in its source and the seconds since the first frame.

    The frame takes the array over: the array becomes read-only, since other nodes may be reading it.
    A view of an array that can still be written is copied. A decoded frame makes its `image` on first use.
    """

    image: np.ndarray
    index: int
    time: float
    captured: float = field(default_factory=clock.time)

    def __own_arrays__(self) -> list[np.ndarray]:
        """For `snapshot`: the arrays that it holds, without converting a decoder's planes to BGR."""
        return [] if self.picture.planes else [self.image]

    def __repr__(self) -> str:
        width, height = self.size
        return f"Frame(index={self.index}, time={self.time:.3f}, size={width}x{height})"

    def _repr_png_(self) -> bytes:
        """The image, as a notebook shows it."""
        import cv2

        return cv2.imencode(".png", self.reduced(_NOTEBOOK_SIDE))[1].tobytes()

    @classmethod
    def of(cls, picture: Picture, index: int, time: float, captured: float | None = None) -> "Frame":
        """A frame that shares an existing picture, and the forms that have been made of it."""
        return cls(picture, index, time, clock.time() if captured is None else captured)  # type: ignore[arg-type]

    @property
    def picture(self) -> Picture:
        return self._picture  # type: ignore[attr-defined]

    @property
    def grey(self) -> np.ndarray:
        """The image in grey, made once for all nodes."""
        return self.picture.grey

    def reduced(self, longest: int) -> np.ndarray:
        """The image with its longer side at most `longest`, made once for all nodes."""
        return self.picture.reduced(longest)

    def with_image(self, image: np.ndarray | Planes) -> "Frame":
        """A frame with the same index and times, and other pixels."""
        return Frame(image, self.index, self.time, self.captured)  # type: ignore[arg-type]

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.picture.size

    @property
    def stamp(self) -> Stamp:
        return Stamp(int(self.index), float(self.time), float(self.captured), *self.size)


def _set_image(frame: Frame, image: object) -> None:
    if isinstance(image, Planes):
        image = Picture(image)
    elif not isinstance(image, Picture):
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
            found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            raise TypeError(f"a frame's image is a uint8 array of shape (height, width, 3), not {found}")
        image = Picture(read_only(image))
    object.__setattr__(frame, "_picture", image)


# Set here, so that to `dataclasses`, to tables and to type checkers `image` stays a plain field.
Frame.image = property(lambda frame: frame.picture.image, _set_image)  # type: ignore[assignment]


def frame_of(image: object, index: int, time: float, subject: str) -> Frame:
    """A frame with a copy of a user's array. `subject` names the array in the error, if it is no BGR image."""
    try:
        return Frame(np.array(image, order="C") if isinstance(image, np.ndarray) else image, index, time)  # type: ignore[arg-type]
    except TypeError as error:
        raise Refused(f"{subject}: {error}. Give BGR pictures, as OpenCV reads them.") from None
