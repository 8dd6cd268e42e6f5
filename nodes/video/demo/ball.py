"""A shaded, spinning basketball and its shadow, as small sprites."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from nodes.video.demo.paths import Path
from nodes.vision.boxes import Point

_LIGHT = np.array([-0.42, -0.66, 0.62], np.float32)
_HALFWAY = np.array([-0.23, -0.37, 0.90], np.float32)
_SEAM_COLOUR = np.array([16, 20, 34], np.float32)
_SEAM_WIDTH = 0.035


@dataclass(frozen=True)
class Ball:
    """A ball whose centre follows `path`. Its shadow falls on the row `ground`, if one is given."""

    path: Path
    radius: float | Callable[[float], float] = 32
    colour: tuple[int, int, int] = (28, 88, 226)
    spin: float = 5.0
    """Radians per second."""
    ground: float | None = None

    def radius_at(self, time: float) -> float:
        return self.radius(time) if callable(self.radius) else self.radius


class Sprite(NamedTuple):
    """Float BGRA pixels, with colour premultiplied by an alpha of 0 to 1, and their top left corner."""

    pixels: np.ndarray
    left: int
    top: int


def ball_sprite(ball: Ball, time: float, centre: Point, streak: Point) -> Sprite:
    """The ball at `centre`, smeared over the `streak` that it covers while the shutter is open."""
    sharp = _shaded(ball, time)
    reach = len(sharp) / 2
    left, top = (math.floor(middle - reach - abs(length) / 2) for middle, length in zip(centre, streak, strict=True))
    width, height = (len(sharp) + math.ceil(abs(length)) + 2 for length in streak)
    steps = min(1 + int(math.hypot(*streak) / 2), 12)
    total = np.zeros((height, width, 4), np.float32)
    for share in (np.arange(steps) + 0.5) / steps - 0.5:
        x = centre[0] + share * streak[0] - reach - left
        y = centre[1] + share * streak[1] - reach - top
        total += cv2.warpAffine(sharp, np.array([[1, 0, x], [0, 1, y]]), (width, height))
    return Sprite(total / steps, left, top)


def shadow_sprite(centre: Point, radius: float, ground: float) -> Sprite:
    """A dark patch under the ball, wider and fainter the higher the ball is."""
    lift = max(ground - centre[1] - radius, 0) / radius
    spread = radius * (0.85 + 0.06 * lift)
    x = centre[0] + radius * (0.25 + 0.1 * lift)
    left = math.floor(x - 2 * spread)
    top = math.floor(ground - 0.6 * spread)
    across = (np.arange(4 * spread + 1, dtype=np.float32) + left - x) / spread
    down = (np.arange(1.2 * spread + 1, dtype=np.float32) + top - ground) / (0.27 * spread)
    pixels = np.zeros((len(down), len(across), 4), np.float32)
    pixels[..., 3] = np.outer(np.exp(-(down**2)), np.exp(-(across**2))) * 0.6 / (1 + 0.22 * lift)
    return Sprite(pixels, left, top)


def _shaded(ball: Ball, time: float) -> np.ndarray:
    radius = ball.radius_at(time)
    normals, alpha, diffuse, gloss = _sphere(radius)
    axis = np.array([0.35, 0.3, 0.89])
    turn = cv2.Rodrigues(axis * ball.spin * time)[0] @ cv2.Rodrigues(np.array([0.5, 0.7, 0.1]))[0]
    x, y, _ = cv2.split(cv2.transform(normals, turn.T))
    # Two great circles, and a ring on either side.
    to_seam = np.minimum(np.minimum(abs(x), abs(y)), abs(abs(x) - 0.72) * 1.4)
    seam = np.clip((_SEAM_WIDTH - to_seam) * radius + 0.5, 0, 1)[..., None] * min(radius / 20, 0.9)
    leather = np.array(ball.colour, np.float32) * diffuse + gloss
    return np.dstack([(leather + (_SEAM_COLOUR - leather) * seam) * alpha, alpha])


@lru_cache(maxsize=16)
def _sphere(radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """What spin does not change: normals, coverage, diffuse light and highlight."""
    reach = math.ceil(radius) + 1
    steps = (np.arange(-reach, reach, dtype=np.float32) + 0.5) / radius
    x, y = np.meshgrid(steps, steps)
    distance = np.hypot(x, y)
    normals = np.dstack([x, y, np.sqrt(np.clip(1 - distance**2, 0, 1))])
    alpha = np.clip((1 - distance) * radius + 0.5, 0, 1)
    from_floor = 0.12 * np.clip(y, 0, 1)
    diffuse = 0.42 + 0.62 * np.clip(normals @ _LIGHT, 0, 1) + from_floor
    gloss = 34 * np.clip(normals @ _HALFWAY, 0, 1) ** 22
    return normals, alpha[..., None], diffuse[..., None], gloss[..., None]
