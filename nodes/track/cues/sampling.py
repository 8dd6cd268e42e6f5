"""Read a map inside and around many circles."""

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.circle_fit import ring

_DISC = np.vstack([ring(4, 0.3), ring(10, 0.7)])
_POINTS = np.vstack([_DISC, ring(12, 1.45)])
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
    height, width = coarse_map.shape
    scores = np.empty(len(circles))
    for index in range(len(circles)):
        inner = 0.0
        outer = 0.0
        inner_count = 0.0
        outer_count = 0.0
        for point in range(len(_POINTS)):
            x = (circles[index, 0] + circles[index, 2] * _POINTS[point, 0]) / 2 - 0.5
            y = (circles[index, 1] + circles[index, 2] * _POINTS[point, 1]) / 2 - 0.5
            if not (0 <= x < width - 1 and 0 <= y < height - 1):
                continue
            left = int(x)
            top = int(y)
            upper = coarse_map[top, left] + (x - left) * (coarse_map[top, left + 1] - coarse_map[top, left])
            lower = coarse_map[top + 1, left] + (x - left) * (coarse_map[top + 1, left + 1] - coarse_map[top + 1, left])
            value = upper + (y - top) * (lower - upper)
            if point < _INSIDE:
                inner += value
                inner_count += 1
            else:
                outer += value
                outer_count += 1
        scores[index] = inside * inner / max(inner_count, 4.0) + around * outer / max(outer_count, 1.0) + offset
    return scores
