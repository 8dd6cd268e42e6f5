"""Pixels as video codecs hold them: 8-bit YUV 4:2:0, with a luma plane and two chroma planes of half the width and
height.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

Allocate = Callable[[tuple[int, ...]], np.ndarray | None]
"""Gives a writable `uint8` array of a shape, or `None` to have an ordinary one made."""


Matrix = Literal["bt601", "bt709", "bt2020"]
_LUMA_WEIGHTS = {
    "bt601": (0.114, 0.587, 0.299),
    "bt709": (0.0722, 0.7152, 0.2126),
    "bt2020": (0.0593, 0.6780, 0.2627),
}


class Coding(NamedTuple):
    """The colour matrix and range of YUV planes."""

    matrix: Matrix = "bt601"
    is_full_range: bool = False

    @classmethod
    def checked(cls, matrix: Any, is_full_range: Any) -> "Coding":
        """From values that another process has sent."""
        if matrix not in _LUMA_WEIGHTS:
            raise ValueError(f"{matrix!r} is no colour matrix")
        return cls(matrix, bool(is_full_range))

    @property
    def luma_weights(self) -> tuple[float, float, float]:
        """The weights of blue, green and red in the luma."""
        return _LUMA_WEIGHTS[self.matrix]

    @property
    def levels(self) -> tuple[int, int, int]:
        """The luma of black, the luma range from black to white, and the chroma range."""
        return (0, 255, 255) if self.is_full_range else (16, 219, 224)

    @property
    def from_bgr(self) -> np.ndarray:
        """Rows for Y, U and V: the factors of blue, green and red, and an offset."""
        black, span, chroma_span = self.levels
        luma_weights = np.array(self.luma_weights)
        u, v = ((np.eye(3)[at] - luma_weights) / (2 * (1 - luma_weights[at])) for at in (0, 2))
        return np.column_stack(
            [np.array([span * luma_weights, chroma_span * u, chroma_span * v]) / 255, (black, 128, 128)]
        )


@dataclass(frozen=True, eq=False)
class Planes:
    """YUV 4:2:0 planes, with an even width and height. Rows may be padded beyond `width`, as a decoder's are."""

    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    width: int
    coding: Coding
    whole: Any = None
    """The owner of all three planes' memory, if there is one: an I420 array, or the decoder's frame."""

    @classmethod
    def in_array(cls, i420: np.ndarray, coding: Coding) -> "Planes":
        """Views of an I420 array, whose rows are the luma plane followed by both chroma planes."""
        if i420.dtype != np.uint8 or i420.ndim != 2 or i420.shape[0] % 3 or i420.shape[1] % 2 or not i420.size:
            raise ValueError(f"{i420.dtype} of shape {i420.shape} is no I420 picture")
        height = i420.shape[0] // 3 * 2
        width = i420.shape[1]
        chroma = i420[height:].reshape(2, height // 2, width // 2)
        return cls(i420[:height], chroma[0], chroma[1], width, coding, i420)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, len(self.y)

    @property
    def visible(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.y[:, : self.width], self.u[:, : self.width // 2], self.v[:, : self.width // 2]

    def copy(self, allocate: Allocate = lambda _: None) -> "Planes":
        """Writable planes in one array."""
        shape = len(self.y) * 3 // 2, self.width
        i420 = allocate(shape)
        copied = Planes.in_array(np.empty(shape, np.uint8) if i420 is None else i420, self.coding)
        for target, source in zip(copied.visible, self.visible, strict=True):
            target[:] = source
        return copied
