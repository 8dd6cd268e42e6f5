"""The roundness cue: radial against tangential colour gradients along the circle, whatever the colours on
either side.
"""

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.circle_fit import ring

SPOKES = 20
"""The points at which the outline is sampled."""
_DIRECTIONS = ring(SPOKES)
BAND = 0.16
"""Radii. Colours are sampled this far inside and outside the circle."""
MIN_BAND = 1.1
"""The same in pixels, for a small circle."""
HALF_WEIGHT_CONTRAST = 0.25
"""An edge of this share of the picture's brightness counts half."""
WEIGHT = 16.0
"""Log odds for a perfect outline."""
OFFSET = -6.0
"""Log odds for no outline."""
SMALL_RADIUS = 5.2
"""Pixels. Any speck looks round, so a circle of this radius loses one unit of log odds, and smaller ones more."""


@fast_kernel
def add_roundness(scores: np.ndarray, circles: np.ndarray, image: np.ndarray, brightness: float) -> None:
    """Favour circles across which the colour changes, and along which it does not."""
    height, width = image.shape[:2]
    faint = HALF_WEIGHT_CONTRAST * brightness
    # Per side of the outline and spoke: green, red less green and blue less green.
    colours = np.zeros((2, 3, SPOKES + 1), np.float32)
    visible = np.zeros(SPOKES + 1, np.float32)
    for index in range(len(circles)):
        radius = circles[index, 2]
        band = max(BAND * radius, MIN_BAND)
        for spoke in range(SPOKES):
            visible[spoke] = 1
            for side in range(2):
                reach = radius + (2 * side - 1) * band
                x = circles[index, 0] + reach * _DIRECTIONS[spoke, 0] - 0.5
                y = circles[index, 1] + reach * _DIRECTIONS[spoke, 1] - 0.5
                if not (0 <= x < width - 1 and 0 <= y < height - 1):
                    visible[spoke] = 0
                    continue
                # Whole-number weights and unsigned indices make this loop twice as fast.
                left = np.uint32(x)
                top = np.uint32(y)
                right = np.uint32(x + 1)
                bottom = np.uint32(y + 1)
                across = int(16 * x) & 15
                down = int(16 * y) & 15
                for channel in range(3):
                    upper = (16 - across) * image[top, left, channel] + across * image[top, right, channel]
                    lower = (16 - across) * image[bottom, left, channel] + across * image[bottom, right, channel]
                    colours[side, channel, spoke] = (16 - down) * upper + down * lower
                colours[side, 0, spoke] -= colours[side, 1, spoke]
                colours[side, 2, spoke] -= colours[side, 1, spoke]
        visible[SPOKES] = visible[0]
        for side in range(2):
            for channel in range(3):
                colours[side, channel, SPOKES] = colours[side, channel, 0]
        total = count = np.float32(0)
        for spoke in range(SPOKES):
            radial = along = np.float32(0)
            for channel in range(3):
                rising = colours[1, channel, spoke + 1] - colours[0, channel, spoke]
                falling = colours[1, channel, spoke] - colours[0, channel, spoke + 1]
                radial += abs(rising + falling)
                along += abs(rising - falling)
            counted = visible[spoke] * visible[spoke + 1]
            total += counted * (radial - along) / (radial + along + np.float32(512 * faint))
            count += counted
        # A short arc at the picture's edge proves less than a whole outline.
        scores[index] += WEIGHT * total / max(float(count), 0.5 * SPOKES) + OFFSET - (SMALL_RADIUS / radius) ** 2
