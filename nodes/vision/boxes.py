"""Boxes and sizes. The overlap of two boxes is `Box.iou`."""

import math
from collections.abc import Iterable, Sequence

from nodes.messages import Box, Click

Point = tuple[float, float]
Size = tuple[int, int]
"""Width and height in pixels."""
MAX_BOX_SCALE = 4
"""A box's side, in sides of the picture. An object may overhang the picture, but trackers sample its whole box."""


def box_around(x: float, y: float, width: float, height: float) -> Box:
    return Box(x - width / 2, y - height / 2, width, height)


def has_area(box: Box) -> bool:
    return all(map(math.isfinite, box)) and box.w > 0 and box.h > 0


def holds(box: Box, point: Point) -> bool:
    return box.x <= point[0] <= box.x + box.w and box.y <= point[1] <= box.y + box.h


def union(boxes: Sequence[Box]) -> Box:
    left = min(box.x for box in boxes)
    top = min(box.y for box in boxes)
    return Box(left, top, max(box.x + box.w for box in boxes) - left, max(box.y + box.h for box in boxes) - top)


def widened(box: Box, margin: float) -> Box:
    """The box with a share of its width and height added on each side."""
    return Box(box.x - margin * box.w, box.y - margin * box.h, (1 + 2 * margin) * box.w, (1 + 2 * margin) * box.h)


def moved_into(box: Box, room: Box) -> Box:
    """The nearest box that lies within `room`, shrunk where it does not fit."""
    x, y, w, h = box_around(*box.centre, min(box.w, room.w), min(box.h, room.h))
    return Box(min(max(x, room.x), room.x + room.w - w), min(max(y, room.y), room.y + room.h - h), w, h)


def scaled_size(size: Iterable[float], scale: float) -> Size:
    width, height = (max(round(side * scale), 1) for side in size)
    return width, height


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
    if size and is_too_large(box, size):
        return (
            f"{name} is over {MAX_BOX_SCALE} times as wide or as tall as the {picture}. "
            "Give x, y, width and height in its pixels."
        )
    return None


def is_too_large(box: Box, size: tuple[int, int]) -> bool:
    return box.w > MAX_BOX_SCALE * size[0] or box.h > MAX_BOX_SCALE * size[1]
