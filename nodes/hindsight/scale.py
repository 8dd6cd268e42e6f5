"""From pixels to metres, by a known length in the picture or by the ball's own size."""

import math
from dataclasses import replace

from nodes.keepsakes import Keepsake
from nodes.messages import Hit, Motion, Rivals, Track

Ruler = tuple[float, float, float, float, float]
"""Two points in pixels, and the metres between them."""
ASPECT_TOLERANCE = 0.02
"""A picture whose proportions change by more is cropped or stretched, and nothing says which."""


def length_of(ruler: Ruler) -> float:
    return math.dist(ruler[:2], ruler[2:4])


class Magnification:
    """How many times as long the ruler is now as in the first frame. `value` is `None` in another view."""

    def __init__(self, keepsake: Keepsake) -> None:
        self._keepsake = keepsake
        self._first_size: list[int] | None = keepsake.load()
        self._zoom = 1.0
        self.value: float | None = 1.0

    def update(self, size: tuple[int, int], rivals: Rivals | None) -> None:
        if self._first_size is None:
            self._first_size = list(size)
            self._keepsake.save(size)
        across = size[0] / self._first_size[0]
        down = size[1] / self._first_size[1]
        if (rivals and not rivals.is_first_view) or not math.isclose(across, down, rel_tol=ASPECT_TOLERANCE):
            self.value = None
            return
        if rivals and rivals.pan:
            self._zoom *= rivals.pan.zoom
        self.value = across * self._zoom


def metres_per_pixel(
    ruler: Ruler | None, magnification: float | None, diameter: float | None, width: float
) -> float | None:
    """By the ruler where that holds, and else by the ball's diameter and its `width` in pixels."""
    if ruler and magnification:
        return ruler[4] / (length_of(ruler) * magnification)
    return diameter / width if diameter and width else None


def motion_of(track: Track, scale: float, size: tuple[int, int]) -> Motion:
    assert track.box
    assert track.id
    x, y = track.box.centre
    vx = (track.vx or 0) * scale
    vy = 0 - (track.vy or 0) * scale
    x = (x - size[0] / 2) * scale
    y = (size[1] / 2 - y) * scale
    return Motion(track.frame, track.time, track.id, x, y, vx, vy, math.hypot(vx, vy))


def in_metres(hit: Hit, scale: float | None) -> Hit:
    if scale is None:
        return hit
    return replace(hit, metres_before=hit.speed_before * scale, metres_after=hit.speed_after * scale)
