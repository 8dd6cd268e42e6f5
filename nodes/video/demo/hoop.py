"""A hoop seen from the side, in two props: a ball goes in front of the stand, and behind the ring and the net."""

from dataclasses import dataclass

import cv2
import numpy as np

from nodes.video.demo.ball import Sprite, shadow_sprite

RING_HEIGHT = 3.05
"""Metres."""
RING_RADIUS = 0.23
"""Metres."""
NET_DEPTH = 0.42
"""Metres."""
_STEEL = (70, 66, 62, 255)
_BOARD = (246, 246, 244, 255)
_RING = (50, 46, 150, 255)
_CORD = (250, 250, 250, 255)


@dataclass(frozen=True)
class Hoop:
    """Its ring's middle is above `x` on the row `ground`, and the board is to the right. `metre` is in pixels."""

    x: int
    ground: int
    metre: float
    in_front: bool = False

    @property
    def parts(self) -> "list[Hoop]":
        return [Hoop(self.x, self.ground, self.metre, in_front) for in_front in (False, True)]

    def shadow(self) -> Sprite:
        return shadow_sprite((self.x + 0.8 * self.metre, self.ground), 0.2 * self.metre, self.ground)

    def sprite(self) -> Sprite:
        left = self.x - round(0.4 * self.metre)
        top = self.ground - round(4.1 * self.metre)
        pixels = np.zeros((self.ground - top, round(1.5 * self.metre), 4), np.uint8)

        def stroke(colour: tuple[int, ...], width: float, *points: tuple[float, float]) -> None:
            corners = np.array(points) * (self.metre, -self.metre) + (self.x - left, self.ground - top)
            line = [np.rint(corners * 16).astype(np.int32)]
            cv2.polylines(pixels, line, False, colour, max(round(width * self.metre), 1), cv2.LINE_AA, 4)

        if self.in_front:
            for share in np.linspace(-1, 1, 5).tolist():
                stroke(_CORD, 0.008, (share * RING_RADIUS, RING_HEIGHT), (share * 0.13, RING_HEIGHT - NET_DEPTH))
            for half, depth in (0.19, 0.16), (0.15, 0.33):
                stroke(_CORD, 0.008, (-half, RING_HEIGHT - depth), (half, RING_HEIGHT - depth))
            stroke(_RING, 0.025, (-RING_RADIUS, RING_HEIGHT), (0.38, RING_HEIGHT))
        else:
            stroke(_STEEL, 0.09, (0.85, 0), (0.85, 2.9), (0.44, 3.3))
            stroke(_STEEL, 0.075, (0.41, 2.9), (0.41, 3.95))
            stroke(_BOARD, 0.04, (0.41, 2.91), (0.41, 3.94))
        return Sprite(pixels / np.array([1, 1, 1, 255], np.float32), left, top)
