"""Things that stand in the gym. Each is placed by the middle of its foot."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from nodes.video.demo.ball import Sprite, shadow_sprite


class Prop(Protocol):
    @property
    def in_front(self) -> bool:
        """Whether balls pass behind it."""

    def shadow(self) -> Sprite: ...
    def sprite(self) -> Sprite: ...


@dataclass(frozen=True)
class Post:
    """A padded column from the floor to the top of the picture."""

    x: int
    ground: int
    width: int = 60
    in_front: bool = True

    def shadow(self) -> Sprite:
        return shadow_sprite((self.x, self.ground), self.width * 0.7, self.ground - self.width * 0.08)

    def sprite(self) -> Sprite:
        across = (np.arange(self.width, dtype=np.float32) + 0.5) / self.width * 2 - 1
        # Seen from above, a ring round the column dips towards the viewer.
        rows = np.arange(self.ground, dtype=np.float32)[:, None] + self.width * 0.1 * (1 - np.sqrt(1 - across**2))
        along = rows / self.ground
        colour = np.empty((*rows.shape, 3), np.float32)
        colour[:] = (168, 96, 34)
        for top, bottom in (0.2, 0.225), (0.235, 0.243), (0.9, 0.925):
            white = np.clip(np.minimum(along - top, bottom - along) * self.ground + 0.5, 0, 1)
            colour += (232 - colour) * white[..., None]
        crease = 1 - 0.3 * np.exp(-(((along % 0.28 - 0.14) * self.ground / 2) ** 2))
        colour *= (crease * _round_shading(across))[..., None]
        return _standing(colour, np.clip(self.ground - rows, 0, 1), self.x, self.ground)


@dataclass(frozen=True)
class Cone:
    """A marker cone, by default the colour of the ball."""

    x: int
    ground: int
    height: int = 90
    colour: tuple[int, int, int] = (28, 88, 226)
    in_front: bool = False

    def shadow(self) -> Sprite:
        return shadow_sprite((self.x, self.ground), self.height * 0.45, self.ground - self.height * 0.06)

    def sprite(self) -> Sprite:
        # Drawn large and shrunk, for smooth edges.
        x, y = np.meshgrid(np.linspace(-0.4, 0.4, 192, dtype=np.float32), np.linspace(0, 1, 240, dtype=np.float32))
        across = x / (0.04 + 0.21 * y)
        body = (abs(across) < 1) & (y < 0.87 + 0.05 * np.sqrt(np.clip(1 - across**2, 0, 1)))
        base = (y > 0.83) & (abs(x) < np.minimum(0.3 + (y - 0.83) * 0.7, 0.39))
        shading = np.where(body, _round_shading(np.clip(across, -1, 1)), np.where(y < 0.96, 0.86 - x * 0.4, 0.55))
        size = (round(self.height * 0.8), self.height)
        shading = cv2.resize(shading.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        alpha = cv2.resize((body | base).astype(np.float32), size, interpolation=cv2.INTER_AREA)
        return _standing(shading[..., None] * np.array(self.colour, np.float32), alpha, self.x, self.ground)


def _round_shading(across: np.ndarray) -> np.ndarray:
    """Brightness across an upright cylinder, from -1 to 1, lit from the left."""
    return 0.5 + 0.54 * np.clip(0.85 * np.sqrt(1 - across**2) - 0.53 * across, 0, 1)


def _standing(colour: np.ndarray, alpha: np.ndarray, x: int, ground: int) -> Sprite:
    height, width = alpha.shape
    return Sprite(np.dstack([colour * alpha[..., None], alpha]), x - width // 2, ground - height)
