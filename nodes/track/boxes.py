"""Boxes that come from outside: a user's selection, or a detector's results."""

import math

from nodes.geometry import has_area
from nodes.messages import Box, Click, Detection, Mask

Detections = Box | Detection | Mask | tuple[Box | Detection, ...] | list[Box | Detection]
MOST_DETECTIONS = 32


def fault_of(box: Box | Click, size: tuple[int, int] | None = None) -> str | None:
    """Why nothing can be followed in this box, or at this click, in a picture of this width and height, if so."""
    width, height = size or (math.inf, math.inf)
    picture = f"{width}x{height} picture" if size else "picture"
    if isinstance(box, Click):
        inside = 0 <= box.x <= width and 0 <= box.y <= height
        return None if inside else f"the click at {box.x:g}, {box.y:g} lies outside the {picture}."
    name = f"box [{', '.join(f'{value:g}' for value in box)}]"
    if not has_area(box):
        return f"{name} has no area. Give x, y, width and height, with the last two above 0."
    if box.x >= width or box.y >= height or box.x + box.w <= 0 or box.y + box.h <= 0:
        return f"{name} lies outside the {picture}. Give x, y, width and height in its pixels."
    return None


def as_detections(message: Detections | None) -> tuple[Detection, ...]:
    """The best usable boxes of an upstream message, best first, with scores from 0 to 1."""
    if message is None:
        return ()
    items: list[Box | Detection]
    if isinstance(message, Mask):
        items = [blob.box for blob in message.blobs]
    else:
        items = list(message) if isinstance(message, tuple | list) else [message]
    found = (Detection(item) if isinstance(item, Box) else Detection(item.box, min(item.score, 1.0)) for item in items)
    usable = [detection for detection in found if has_area(detection.box) and detection.score > 0]
    return tuple(sorted(usable, key=lambda detection: -detection.score)[:MOST_DETECTIONS])
