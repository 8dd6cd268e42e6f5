"""From pixels to metres, by a known length in the picture or by the ball's own size."""

import math
from dataclasses import replace

from nodes.messages import Hit, Motion, Track

Ruler = tuple[float, float, float, float, float]
"""Two points in pixels, and the metres between them."""


def length_of(ruler: Ruler) -> float:
    return math.dist(ruler[:2], ruler[2:4])


def metres_per_pixel(ruler: Ruler | None, diameter: float | None, width: float) -> float | None:
    if ruler:
        return ruler[4] / length_of(ruler)
    return diameter / width if diameter and width else None


def motion_of(track: Track, scale: float, size: tuple[int, int]) -> Motion:
    assert track.box
    assert track.id
    (x, y), vx, vy = track.box.centre, (track.vx or 0) * scale, 0 - (track.vy or 0) * scale
    x, y = (x - size[0] / 2) * scale, (size[1] / 2 - y) * scale
    return Motion(track.frame, track.time, track.id, x, y, vx, vy, math.hypot(vx, vy))


def in_metres(hit: Hit, scale: float | None) -> Hit:
    if scale is None:
        return hit
    return replace(hit, metres_before=hit.speed_before * scale, metres_after=hit.speed_after * scale)
