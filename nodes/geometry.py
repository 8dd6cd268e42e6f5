"""Boxes and sizes. The overlap of two boxes is `Box.iou`."""

import math
from collections.abc import Iterable, Sequence

from nodes.messages import Box

Point = tuple[float, float]
Size = tuple[int, int]
"""Width and height in pixels."""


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
