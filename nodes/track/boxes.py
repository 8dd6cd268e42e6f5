"""Boxes that come from outside: a user's selection, or a detector's results."""

import math

from nodes.geometry import has_area
from nodes.messages import Box, Click, Detection, Mask

Detections = Box | Detection | Mask | tuple[Box | Detection, ...] | list[Box | Detection]
MAX_DETECTIONS = 32
MAX_BOX_SCALE = 4
"""A box's side, in sides of the picture. An object may overhang the picture, but trackers sample its whole box."""


def fault_of(box: Box | Click, size: tuple[int, int] | None = None) -> str | None:
    """Why nothing can be followed in this box, or at this click, in a picture of this width and height, if so."""
    width, height = size or (math.inf, math.inf)
    picture = f"{width}x{height} picture" if size else "picture"
    if isinstance(box, Click):
        inside = 0 <= box.x <= width and 0 <= box.y <= height
        return None if inside else f"the click at {box.x:g}, {box.y:g} lies outside the {picture}."
    name = f"box [{', '.join(f'{value:g}' for value in box)}]"
    if not all(map(math.isfinite, box)):
        return f"{name} is not four finite numbers. Give x, y, width and height in pixels."
    if not has_area(box):
        return f"{name} has no area. Give x, y, width and height, with the last two above 0."
    if box.x >= width or box.y >= height or box.x + box.w <= 0 or box.y + box.h <= 0:
        return f"{name} lies outside the {picture}. Give x, y, width and height in its pixels."
    if size and _is_too_large(box, size):
        return (
            f"{name} is over {MAX_BOX_SCALE} times as wide or as tall as the {picture}. "
            "Give x, y, width and height in its pixels."
        )
    return None


def _is_too_large(box: Box, size: tuple[int, int]) -> bool:
    return box.w > MAX_BOX_SCALE * size[0] or box.h > MAX_BOX_SCALE * size[1]


def as_detections(message: Detections | None, size: tuple[int, int]) -> tuple[Detection, ...]:
    """The best usable boxes of an upstream message, best first, with scores from 0 to 1."""
    if message is None:
        return ()
    items: list[Box | Detection]
    if isinstance(message, Mask):
        items = [blob.box for blob in message.blobs]
    else:
        items = list(message) if isinstance(message, tuple | list) else [message]
    found = (Detection(item) if isinstance(item, Box) else Detection(item.box, min(item.score, 1.0)) for item in items)
    usable = [each for each in found if has_area(each.box) and not _is_too_large(each.box, size) and each.score > 0]
    return tuple(sorted(usable, key=lambda detection: -detection.score)[:MAX_DETECTIONS])
