"""A plain figure that walks, and reaches for a ball."""

from dataclasses import dataclass

import cv2
import numpy as np

from nodes.video.demo.ball import Sprite
from nodes.video.demo.paths import Path

_KIT = (235, 232, 228, 255)
_SHORTS = (60, 48, 40, 255)
_LIMBS = (92, 100, 112, 255)
_SIDE = 2.8
"""The sprite's side in metres."""
_ARM = 0.68
"""An arm's length in metres."""
_STRIDE = 1.3
"""A stride's length in metres."""


@dataclass(frozen=True)
class Player:
    """`feet` is where the figure stands, and `reach` what its hands go for. `metre` is in pixels."""

    feet: Path
    reach: Path
    metre: float

    def sprite(self, time: float) -> Sprite | None:
        feet = self.feet(time)
        reach = self.reach(time)
        metre = self.metre
        side = round(_SIDE * metre)
        if feet is None or reach is None or feet[0] < -side / 2:
            return None
        left = round(feet[0]) - side // 2
        top = round(feet[1]) - side + 8
        pixels = np.zeros((side, side, 4), np.uint8)

        def limb(start: np.ndarray, end: np.ndarray, width: float, colour: tuple[int, ...]) -> None:
            ends = (np.rint((point * (1, -1) * metre + feet - (left, top)) * 16).astype(int) for point in (start, end))
            cv2.line(pixels, next(ends), next(ends), colour, round(width * metre), cv2.LINE_AA, 4)

        hip, shoulder, head = np.array([(0, 0.95), (0.02, 1.42), (0.03, 1.7)])
        swing = 0.1 + 0.16 * np.sin(2 * np.pi * feet[0] / metre / _STRIDE)
        for foot in np.array([(swing, 0.04), (-swing, 0.04)]):
            limb(hip, foot, 0.11, _LIMBS)
            limb(hip, (2 * hip + foot) / 3, 0.2, _SHORTS)
        limb(np.add(hip, (0, 0.12)), shoulder - (0, 0.04), 0.28, _KIT)
        limb(head, head, 0.22, _LIMBS)
        way = np.subtract(reach, feet) * (1, -1) / metre - shoulder
        length = float(np.hypot(*way))
        hand = shoulder + way * min(_ARM / length, 1 - 0.1 / length)
        bend = np.sqrt(max(_ARM**2 - length**2, 0)) / 2 * np.array([way[1], -way[0]]) / length
        for joint in shoulder, hand:
            limb((shoulder + hand) / 2 + bend, joint, 0.08, _LIMBS)
        return Sprite(pixels / np.array([1, 1, 1, 255], np.float32), left, top)
