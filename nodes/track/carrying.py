"""Following a late detector's boxes to the current picture, by template matching.

The multi-object tracker uses optical flow for this. A ball is too small and fast for that.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from nodes.messages import Box, Detection
from nodes.track.history import Observation
from nodes.vision.recent import in_hops

MAX_CARRIED = 16
"""Detections. Only the best are followed, which bounds the cost."""
MAX_HOPS = 4
"""The most pictures in which a box is matched on its way."""
CELLS = 12
"""The template's side, in cells."""
SEARCH_SIDES = 1.0
"""The search radius around the expected place, in sides of the box."""
SEARCH_SIDES_PER_SECOND = 40.0
"""Its growth with the time since the box was last matched."""
MAX_SEARCH_SIDES = 8.0
MAX_COST = 0.35
"""A match's squared difference, as a share of the median over the search window."""
DISTANCE_COST = 0.3
"""What the window's edge adds to that share, so that the nearest of two look-alikes wins."""
NOISE_VARIANCE = 12.0
"""Squared levels that are added to every difference, so that nothing matches in a blank picture."""


def carry(
    detections: Sequence[Detection], observations: Sequence[Observation], size: tuple[int, int]
) -> tuple[Detection, ...]:
    """The first observation's detections, moved to where they are in the last. Those that are not found there are left
    out.

    Boxes are in pixels of a picture of `size`. The observations may be reduced copies of that.
    """
    hops = in_hops(observations, MAX_HOPS)
    carried = (_follow(detection, hops, size) for detection in detections[:MAX_CARRIED])
    return tuple(detection for detection in carried if detection)


def _follow(detection: Detection, hops: Sequence[Observation], size: tuple[int, int]) -> Detection | None:
    box = detection.box
    cell = np.array([box.w, box.h]) / CELLS
    corner = np.array([box.x, box.y], float)
    velocity = np.zeros(2)
    seen = hops[0].time
    cost = 1.0
    template = _cells(hops[0], size, corner, cell, CELLS)
    for observation in hops[1:]:
        elapsed = max(observation.time - seen, 1e-3)
        reach = round(CELLS * min(SEARCH_SIDES + SEARCH_SIDES_PER_SECOND * elapsed, MAX_SEARCH_SIDES))
        start = corner + velocity * elapsed - reach * cell
        offset, cost = _match(_cells(observation, size, start, cell, CELLS + 2 * reach), template)
        if cost < MAX_COST:
            found = start + offset * cell
            velocity = (found - corner) / elapsed
            corner = found
            seen = observation.time
    x, y = corner.tolist()
    return Detection(Box(x, y, box.w, box.h), detection.score * (1 - cost)) if cost < MAX_COST else None


def _cells(
    observation: Observation, size: tuple[int, int], corner: np.ndarray, cell: np.ndarray, count: int
) -> np.ndarray:
    """A square of `count` cells from `corner` on, each the mean of four samples."""
    scale = np.divide(observation.size, size)
    transform = np.column_stack([np.diag(cell * scale / 2), (corner + cell / 4) * scale - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(
        observation.picture.image, transform, (2 * count, 2 * count), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(samples, (count, count), interpolation=cv2.INTER_AREA)


def _match(window: np.ndarray, template: np.ndarray) -> tuple[np.ndarray, float]:
    """The template's position in the window, to a fraction of a cell, and the cost of that match."""
    errors = cv2.matchTemplate(window, template, cv2.TM_SQDIFF) / template.size + NOISE_VARIANCE
    costs = errors / np.median(errors[::3, ::3])
    far = np.linspace(-1, 1, len(errors))[1:-1] ** 2
    row, column = np.add(divmod(int((costs[1:-1, 1:-1] + DISTANCE_COST * (far + far[:, None])).argmin()), len(far)), 1)
    place = (
        column + _subcell_offset(*costs[row, column - 1 : column + 2]),
        row + _subcell_offset(*costs[row - 1 : row + 2, column]),
    )
    return np.array(place), float(costs[row, column])


def _subcell_offset(before: float, middle: float, after: float) -> float:
    """The offset of the minimum of the parabola through three neighbouring costs."""
    return min(max((before - after) / max(2 * (before - 2 * middle + after), 1e-6), -1), 1)
