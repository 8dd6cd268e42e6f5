"""From a soft map to a segment's mask, outline, area and box."""

import math

import cv2
import numpy as np

from nodes.messages import Box, Mask, Segment

_MASK_PIXELS = 80_000
"""A larger window gets a coarser mask, which bounds the cost."""
_OUTLINE_TOLERANCE = 0.8
"""Mask pixels. It is enough to straighten their staircase."""


def describe(target: int | None, belief: np.ndarray, window: Box) -> Segment | None:
    """The segment where `belief`, stretched over `window`, is positive; `None` if that is nowhere."""
    scale = min(math.sqrt(_MASK_PIXELS / (window.w * window.h)), 1.0)
    columns = math.ceil(window.w * scale)
    rows = math.ceil(window.h * scale)
    pixels = (cv2.resize(belief, (columns, rows)) > 0).view(np.uint8) * np.uint8(255)
    x, y, w, h = cv2.boundingRect(pixels)
    if not w:
        return None
    pixels = pixels[y : y + h, x : x + w].copy()
    across = window.w / columns
    down = window.h / rows
    box = Box(window.x + x * across, window.y + y * down, w * across, h * down)
    contours = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = tuple(
        (cv2.approxPolyDP(contour, _OUTLINE_TOLERANCE, True)[:, 0] + 0.5) * (across, down) + (box.x, box.y)
        for contour in sorted(contours, key=cv2.contourArea, reverse=True)
    )
    return Segment(target, Mask(pixels, box), outline, cv2.countNonZero(pixels) * across * down, box)
