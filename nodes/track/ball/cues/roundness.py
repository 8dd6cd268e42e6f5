"""The roundness cue: radial against tangential colour gradients along the circle, whatever the colours on
either side.
"""

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.circle_fit import ring

SPOKES = 20
"""The points at which the outline is sampled."""
_COSINES, _SINES = np.ascontiguousarray(ring(SPOKES).T, np.float32)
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
_BLOCK = 128
"""Circles. Each loop runs across a block of them, so that it vectorises and its arrays stay in the cache."""


@fast_kernel
def add_roundness(scores: np.ndarray, circles: np.ndarray, image: np.ndarray, brightness: float) -> None:
    """Favour circles across which the colour changes, and along which it does not."""
    float32 = np.float32
    faint = float32(512 * HALF_WEIGHT_CONTRAST * brightness)
    for first in range(0, len(circles), _BLOCK):
        block = circles[first : first + _BLOCK]
        inner, is_inner_visible = _outline_colours(image, block, -1)
        outer, is_outer_visible = _outline_colours(image, block, 1)
        totals = np.zeros(len(block), float32)
        counts = np.zeros(len(block), float32)
        for spoke in range(SPOKES):
            after = (spoke + 1) % SPOKES
            for index in range(len(block)):
                radial = along = float32(0)
                for channel in range(3):
                    rising = outer[after, channel, index] - inner[spoke, channel, index]
                    falling = outer[spoke, channel, index] - inner[after, channel, index]
                    radial += abs(rising + falling)
                    along += abs(rising - falling)
                is_visible = is_inner_visible[spoke, index] & is_outer_visible[spoke, index]
                is_visible &= is_inner_visible[after, index] & is_outer_visible[after, index]
                totals[index] += float32(is_visible) * (radial - along) / (radial + along + faint)
                counts[index] += float32(is_visible)
        for index in range(len(block)):
            # A short arc at the picture's edge proves less than a whole outline.
            roundness = totals[index] / max(counts[index], 0.5 * SPOKES)
            scores[first + index] += WEIGHT * roundness + OFFSET - (SMALL_RADIUS / block[index, 2]) ** 2


@fast_kernel
def _outline_colours(image: np.ndarray, circles: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Bilinear samples just inside (`side` -1) or outside (1) each circle, and whether each lies in the picture.

    The samples' axes are spoke, channel and circle. Their channels are blue less green, green, and red less green, in
    256ths of a level.
    """
    float32 = np.float32
    int32 = np.int32
    height, width = image.shape[:2]
    pixels = image.reshape(-1)
    count = len(circles)
    colours = np.empty((SPOKES, 3, count), float32)
    is_visible = np.empty((SPOKES, count), np.uint8)
    polar = np.empty((3, count), float32)
    places = np.empty((3, count), int32)
    corners = np.empty((4, count), np.uint32)
    for index in range(count):
        polar[0, index] = circles[index, 0] - 0.5
        polar[1, index] = circles[index, 1] - 0.5
        polar[2, index] = circles[index, 2] + side * max(BAND * circles[index, 2], MIN_BAND)
    for spoke in range(SPOKES):
        for index in range(count):
            x = polar[0, index] + polar[2, index] * _COSINES[spoke]
            y = polar[1, index] + polar[2, index] * _SINES[spoke]
            is_inside = (x >= 0) & (x < float32(width - 1)) & (y >= 0) & (y < float32(height - 1))
            column = int32(float32(16) * x) if is_inside else int32(0)
            row = int32(float32(16) * y) if is_inside else int32(0)
            is_visible[spoke, index] = is_inside
            places[0, index] = 3 * ((row >> 4) * width + (column >> 4))
            places[1, index] = column & 15
            places[2, index] = row & 15
        for index in range(count):
            above = np.uint64(places[0, index])
            below = np.uint64(places[0, index] + 3 * width)
            corners[0, index], corners[1, index] = _pixel_pair(pixels, above)
            corners[2, index], corners[3, index] = _pixel_pair(pixels, below)
        for index in range(count):
            across = float32(places[1, index])
            down = float32(places[2, index])
            square = corners[0, index], corners[1, index], corners[2, index], corners[3, index]
            green = _blended(square, 8, across, down)
            colours[spoke, 0, index] = _blended(square, 0, across, down) - green
            colours[spoke, 1, index] = green
            colours[spoke, 2, index] = _blended(square, 16, across, down) - green
    return colours, is_visible


@fast_kernel
def _pixel_pair(pixels: np.ndarray, at: np.uint64) -> tuple[np.uint32, np.uint32]:
    """Two neighbouring BGR pixels, each in the low three bytes of a word. This compiles to one load for each."""
    return _word(pixels, at), np.uint32(_word(pixels, at + np.uint64(2)) >> 8)


@fast_kernel
def _word(data: np.ndarray, at: np.uint64) -> np.uint32:
    word = np.uint32(0)
    for byte in range(4):
        word = np.uint32(word | np.uint32(data[at + np.uint64(byte)]) << 8 * byte)
    return word


@fast_kernel
def _blended(square: tuple, shift: int, across: np.float32, down: np.float32) -> np.float32:
    """One channel of four pixels, interpolated at a place that is given in sixteenths of a pixel."""
    float32 = np.float32
    upper_left = float32(np.int32(square[0] >> shift & 255))
    upper_right = float32(np.int32(square[1] >> shift & 255))
    lower_left = float32(np.int32(square[2] >> shift & 255))
    lower_right = float32(np.int32(square[3] >> shift & 255))
    upper = (float32(16) - across) * upper_left + across * upper_right
    lower = (float32(16) - across) * lower_left + across * lower_right
    return (float32(16) - down) * upper + down * lower
