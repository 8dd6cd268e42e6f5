"""The geometry of points and steps against a polyline, which is given as (n, 2) corners."""

import math

import numpy as np

from engine.kit.compiled import kernel


@kernel
def distance(corners: np.ndarray, x: float, y: float) -> float:
    """The distance from a point to the polyline."""
    nearest = math.inf
    for at in range(len(corners) - 1):
        right = corners[at + 1, 0] - corners[at, 0]
        down = corners[at + 1, 1] - corners[at, 1]
        across = x - corners[at, 0]
        along = y - corners[at, 1]
        share = min(max((across * right + along * down) / max(right**2 + down**2, 1e-12), 0.0), 1.0)
        nearest = min(nearest, math.hypot(across - share * right, along - share * down))
    return nearest


@kernel
def _intersect(corners: np.ndarray, at: int, x0: float, y0: float, x1: float, y1: float) -> tuple[int, float]:
    """Whether a step crosses one segment to its right (1), to its left (-1) or not (0), and at what share of the step.

    Ties are broken by symbolic perturbation: the step is shifted infinitesimally right and then down, so it never only
    touches.
    """
    ax = corners[at, 0]
    ay = corners[at, 1]
    bx = corners[at + 1, 0]
    by = corners[at + 1, 1]
    before = (bx - ax) * (y0 - ay) - (by - ay) * (x0 - ax)
    after = (bx - ax) * (y1 - ay) - (by - ay) * (x1 - ax)
    one = (x1 - x0) * (ay - y0) - (y1 - y0) * (ax - x0)
    other = (x1 - x0) * (by - y0) - (y1 - y0) * (bx - x0)
    segment_tie = ay - by if ay != by else bx - ax
    step_tie = y1 - y0 if y0 != y1 else x0 - x1
    if _is_positive(before, segment_tie) == _is_positive(after, segment_tie):
        return 0, 0.0
    if _is_positive(one, step_tie) == _is_positive(other, step_tie):
        return 0, 0.0
    return 1 if after > before else -1, before / (before - after)


@kernel
def _is_positive(value: float, tie: float) -> bool:
    return value > 0 if value else tie > 0


@kernel
def crossings(corners: np.ndarray, x0: float, y0: float, x1: float, y1: float) -> int:
    """The net crossings of the step from (x0, y0) to (x1, y1): positive to the polyline's right, as the picture shows
    it.
    """
    net = 0
    for at in range(len(corners) - 1):
        net += _intersect(corners, at, x0, y0, x1, y1)[0]
    return net


@kernel
def depth(corners: np.ndarray, x: float, y: float) -> float:
    """The signed distance from a closed polygon's edge, positive inside: `cv2.pointPolygonTest` for kernels."""
    is_inside = False
    for at in range(len(corners) - 1):
        ax, ay = corners[at]
        bx, by = corners[at + 1]
        is_inside ^= (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay)
    return distance(corners, x, y) if is_inside else -distance(corners, x, y)


@kernel
def passage(corners: np.ndarray, x0: float, y0: float, x1: float, y1: float, margin: float) -> float:
    """The share of a step that runs through a closed polygon, deeper than `margin`. Both its ends lie outside."""
    shares = np.empty(len(corners))
    count = 0
    for at in range(len(corners) - 1):
        way, shares[count] = _intersect(corners, at, x0, y0, x1, y1)
        count += way != 0
    shares = np.sort(shares[:count])
    inside = 0.0
    for at in range(count - 1):
        middle = (shares[at] + shares[at + 1]) / 2
        if depth(corners, x0 + middle * (x1 - x0), y0 + middle * (y1 - y0)) > margin:
            inside += shares[at + 1] - shares[at]
    return inside
