"""The small picture around a box on which a frame is cut, and how a map moves from one such patch to the next."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box

_RING = 0.06
"""The background around the box, as a share of its mean side."""
_MIN_RING = 3
"""Pixels."""


class Patch(NamedTuple):
    """`image` shows the picture's `window`, and `inside` marks the cells of `box`."""

    image: np.ndarray
    inside: np.ndarray
    window: Box
    box: Box


def cut_patch(picture: Picture, box: Box, cells: int) -> Patch | None:
    """The box and a ring around it in about `cells` pixels at most, or `None` if the box misses the picture."""
    width, height = picture.size
    x, y, w, h = box
    if not (math.isfinite(x + y + w + h) and max(x, 0) < min(x + w, width) and max(y, 0) < min(y + h, height)):
        return None
    ring = max(_RING * (w + h) / 2, _MIN_RING)
    left = max(math.floor(x - ring), 0)
    top = max(math.floor(y - ring), 0)
    right = min(math.ceil(x + w + ring), width)
    bottom = min(math.ceil(y + h + ring), height)
    window = Box(left, top, right - left, bottom - top)
    scale = min(math.sqrt(cells / (window.w * window.h)), 1.0)
    columns = math.ceil(window.w * scale)
    rows = math.ceil(window.h * scale)
    pixels = picture.part(left, top, right, bottom)
    if scale < 0.5:
        # Averaging 16 pixels for each cell is smooth enough, and costs the same for any window.
        pixels = cv2.resize(pixels, (2 * columns, 2 * rows))
    inside = np.zeros((rows, columns), bool)
    inside[_span(y - top, h, rows / window.h), _span(x - left, w, columns / window.w)] = True
    return Patch(cv2.resize(pixels, (columns, rows)), inside, window, box) if inside.any() else None


def carry(belief: np.ndarray, old: Patch, new: Patch) -> np.ndarray:
    """A map over `old`, moved and stretched as the box was."""
    (wide, left), (tall, top) = (
        (before / now, start - before / now * shift)
        for (before, start), (now, shift) in zip(_cells_from_box(old), _cells_from_box(new), strict=True)
    )
    matrix = np.array([[wide, 0, left], [0, tall, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(belief, matrix, new.inside.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _span(start: float, length: float, scale: float) -> slice:
    first = max(round(start * scale), 0)
    return slice(first, max(round((start + length) * scale), first + 1))


def _cells_from_box(patch: Patch) -> list[tuple[float, float]]:
    """Across and down, the factor and offset from positions in the box, 0 to 1, to cell numbers."""
    rows, columns = patch.inside.shape
    window = patch.window
    box = patch.box
    across = columns / window.w
    down = rows / window.h
    return [(box.w * across, (box.x - window.x) * across - 0.5), (box.h * down, (box.y - window.y) * down - 0.5)]
