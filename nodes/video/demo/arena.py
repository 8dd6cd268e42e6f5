"""An open-field arena from above, with three mice that roam, rest and meet. The light dims part way through."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from nodes.vision.boxes import Point

FLOOR_POINTS = ((0.15, 0.1, 0.0, 0.0), (0.85, 0.1, 0.7, 0.0), (0.85, 0.9, 0.7, 0.6), (0.15, 0.9, 0.0, 0.6))
"""The floor's corners, as `world.points`. A pixel is 1.25 mm."""
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Mouse:
    """It runs round an ellipse, in pixels, and stops for one rest."""

    centre: Point
    radii: Point
    phase: float
    turns_per_second: float
    rest: tuple[float, float]
    """The seconds at which that begins and ends."""
    level: int
    """The grey of its coat."""

    def position(self, time: float) -> Point:
        angle = self._angle(time)
        return self.centre[0] + self.radii[0] * math.cos(angle), self.centre[1] + self.radii[1] * math.sin(angle)

    def draw(self, image: np.ndarray, time: float) -> None:
        angle = self._angle(time)
        heading = complex(-self.radii[0] * math.sin(angle), self.radii[1] * math.cos(angle)) * self.turns_per_second
        heading /= abs(heading)
        middle = complex(*self.position(time))

        def at(offset: complex) -> tuple[int, int]:
            point = (middle + heading * offset - (0.5 + 0.5j)) * 2**_SUBPIXEL_BITS
            return round(point.real), round(point.imag)

        coat = (self.level, self.level + 3, self.level + 8)
        tail = [at(complex(-24 - 8 * joint, joint * 1.5 * math.sin(14 * angle + joint))) for joint in range(6)]
        cv2.polylines(image, [np.array(tail)], False, (130, 135, 165), 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        degrees = math.degrees(math.atan2(heading.imag, heading.real))
        for offset, length, width in (-3, 24, 13), (20, 12, 7), (16 + 8j, 4, 4), (16 - 8j, 4, 4):
            axes = length << _SUBPIXEL_BITS, width << _SUBPIXEL_BITS
            cv2.ellipse(image, at(offset), axes, degrees, 0, 360, coat, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _angle(self, time: float) -> float:
        running = time - min(max(time - self.rest[0], 0), self.rest[1] - self.rest[0])
        return self.phase + math.tau * self.turns_per_second * running


@dataclass(frozen=True)
class Arena:
    """A clip in which every frame depends on its number alone."""

    mice: tuple[Mouse, ...] = (
        Mouse((400, 300), (240, 200), 0.3, 0.09, rest=(6, 9), level=35),
        Mouse((310, 300), (125, 150), 2.5, -0.13, rest=(11, 12), level=50),
        Mouse((500, 320), (118, 95), 4.0, 0.16, rest=(3, 5), level=28),
    )
    frames: int = 480
    rate: float = 30
    dims_at: float = 10.0
    """The second at which the light falls by a third."""

    def render(self, index: int) -> np.ndarray:
        """Frame `index`, as a new BGR array."""
        time = index / self.rate
        image = self._empty.copy()
        for mouse in self.mice:
            mouse.draw(image, time)
        noise = self._noise[index * 7 % 64 :, index * 13 % 64 :][:600, :800]
        return cv2.addWeighted(image, 1.0 if time < self.dims_at else 0.67, noise, 1.0, -3.0)

    @cached_property
    def _empty(self) -> np.ndarray:
        image = np.full((600, 800, 3), (70, 66, 62), np.float32)
        cv2.rectangle(image, (104, 44), (695, 555), (150, 150, 148), cv2.FILLED)
        grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 18, (480, 560)), (0, 0), 2)
        image[60:540, 120:680] = grain[..., None] + (196, 210, 216)
        rows, columns = np.mgrid[-300:300, -400:400]
        return cv2.convertScaleAbs(image * (1 - (rows**2 + columns**2) / 900_000)[..., None])

    @cached_property
    def _noise(self) -> np.ndarray:
        return np.random.default_rng(1).integers(0, 7, (664, 864, 3), np.uint8)
