"""The similarity transform, in which every part of the project describes how the camera moved the scene."""

import cmath
from typing import NamedTuple

import numpy as np

from nodes.messages import Pan


class Similarity(NamedTuple):
    """A rotation, a zoom and a shift. With a point as the complex number z = x + iy, it maps z to `linear * z + shift`.

    Numba kernels can take it as an argument, and apply that formula. Both fields must be `complex`.
    """

    linear: complex = 1 + 0j
    """Its modulus is the zoom, and its argument the clockwise rotation in radians."""
    shift: complex = 0j

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> "Similarity":
        """From the 2x3 matrix that `cv2.estimateAffinePartial2D` returns."""
        (cosine, _, x), (sine, _, y) = matrix.tolist()
        return cls(complex(cosine, sine), complex(x, y))

    @classmethod
    def from_pan(cls, pan: Pan, size: tuple[int, int]) -> "Similarity":
        """From a message about a picture of this width and height."""
        linear = cmath.rect(pan.zoom, pan.turn)
        middle = complex(*size) / 2
        return cls(linear, middle * (1 - linear) + complex(pan.x, pan.y))

    def to_pan(self, size: tuple[int, int]) -> Pan:
        """As a message, which measures the same motion about the middle of a picture of this width and height."""
        middle = complex(*size) / 2
        moved = self.apply(middle) - middle
        return Pan(moved.real, moved.imag, cmath.phase(self.linear), abs(self.linear))

    @property
    def matrix(self) -> np.ndarray:
        """The 2x3 matrix, as `cv2.warpAffine` takes it."""
        linear, shift = self
        return np.array([[linear.real, -linear.imag, shift.real], [linear.imag, linear.real, shift.imag]])

    def apply(self, point: complex) -> complex:
        return self.linear * point + self.shift

    def then(self, later: "Similarity") -> "Similarity":
        """This transform followed by a later one."""
        return Similarity(later.linear * self.linear, later.apply(self.shift))

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.linear, -self.shift / self.linear)

    def scaled(self, factor: float) -> "Similarity":
        """The same motion in an image that is `factor` times as large."""
        return Similarity(self.linear, self.shift * factor)


IDENTITY = Similarity()
