"""Read a map inside and around many circles."""

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.circle_fit import ring

_DISC = np.vstack([ring(4, 0.3), ring(10, 0.7)])
_POINTS = np.vstack([_DISC, ring(12, 1.45)]).astype(np.float32)
_INSIDE = len(_DISC)


@fast_kernel
def contrast(coarse_map: np.ndarray, circles: np.ndarray, inside: float, around: float, offset: float) -> np.ndarray:
    """A centre-surround score for each circle. Points outside the picture are left out.

    Args:
        coarse_map: A float32 map of the size of `View.coarse`.
        circles: Rows of (x, y, radius), in pixels of `View.fine`.
        inside: The weight on the map's mean inside the circle.
        around: The weight on its mean just outside.
        offset: A constant that is added.
    """
    float32 = np.float32
    height, width = coarse_map.shape
    values = coarse_map.reshape(-1)
    count = len(circles)
    coarse = np.empty((3, count), float32)
    for index in range(count):
        coarse[0, index] = circles[index, 0] / 2 - 0.5
        coarse[1, index] = circles[index, 1] / 2 - 0.5
        coarse[2, index] = circles[index, 2] / 2
    # The sums and numbers of the samples inside and around. The loops run across the circles, so that they vectorise.
    sums = np.zeros((2, count), float32)
    counts = np.zeros((2, count), float32)
    places = np.empty(count, np.uint32)
    shares = np.empty((3, count), float32)
    corners = np.empty((4, count), float32)
    for point in range(len(_POINTS)):
        for index in range(count):
            x = coarse[0, index] + coarse[2, index] * _POINTS[point, 0]
            y = coarse[1, index] + coarse[2, index] * _POINTS[point, 1]
            is_visible = (x >= 0) & (x < float32(width - 1)) & (y >= 0) & (y < float32(height - 1))
            left = np.int32(x) if is_visible else np.int32(0)
            top = np.int32(y) if is_visible else np.int32(0)
            places[index] = top * width + left
            shares[0, index] = x - float32(left) if is_visible else float32(0)
            shares[1, index] = y - float32(top) if is_visible else float32(0)
            shares[2, index] = is_visible
        for index in range(count):
            corners[0, index] = values[places[index]]
            corners[1, index] = values[np.uint32(places[index] + 1)]
            corners[2, index] = values[np.uint32(places[index] + width)]
            corners[3, index] = values[np.uint32(places[index] + width + 1)]
        side = int(point >= _INSIDE)
        for index in range(count):
            upper = corners[0, index] + shares[0, index] * (corners[1, index] - corners[0, index])
            lower = corners[2, index] + shares[0, index] * (corners[3, index] - corners[2, index])
            sums[side, index] += shares[2, index] * (upper + shares[1, index] * (lower - upper))
            counts[side, index] += shares[2, index]
    scores = np.empty(count)
    for index in range(count):
        inner = sums[0, index] / max(counts[0, index], 4.0)
        outer = sums[1, index] / max(counts[1, index], 1.0)
        scores[index] = inside * inner + around * outer + offset
    return scores
