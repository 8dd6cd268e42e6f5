"""Carry a detector's boxes from the picture that they were found in to a later one."""

from collections.abc import Sequence

import cv2
import numpy as np

from nodes.messages import Box, Detection
from nodes.track.history import Observation
from nodes.vision.recent import in_hops

MAX_CARRIED = 16
MAX_HOPS = 4
# A box is matched as this many cells each way.
CELLS = 12
# How far from its expected place a thing is sought, in box sides: at any rate, per second, and at most.
REACH = 1.0
REACH_PER_SECOND = 40.0
MAX_REACH = 8.0
# Misfits are shares of the surroundings' usual one. The most that is still a match, and what the furthest place adds.
MAX_MISFIT = 0.35
FAR_MISFIT = 0.3
# A squared difference per cell that noise explains, so that nothing matches in a blank picture.
NOISE = 12.0


def carry(
    detections: Sequence[Detection], observations: Sequence[Observation], size: tuple[int, int]
) -> tuple[Detection, ...]:
    """Where the first observation's detections are in the last. Those that it does not show are left out.

    Boxes are in pixels of a picture of `size`, of which the observations may be reduced copies.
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
    misfit = 1.0
    template = _cells(hops[0], size, corner, cell, CELLS)
    for observation in hops[1:]:
        elapsed = max(observation.time - seen, 1e-3)
        reach = round(CELLS * min(REACH + REACH_PER_SECOND * elapsed, MAX_REACH))
        start = corner + velocity * elapsed - reach * cell
        offset, misfit = _match(_cells(observation, size, start, cell, CELLS + 2 * reach), template)
        if misfit < MAX_MISFIT:
            found = start + offset * cell
            velocity = (found - corner) / elapsed
            corner = found
            seen = observation.time
    x, y = corner.tolist()
    return Detection(Box(x, y, box.w, box.h), detection.score * (1 - misfit)) if misfit < MAX_MISFIT else None


def _cells(
    observation: Observation, size: tuple[int, int], corner: np.ndarray, cell: np.ndarray, count: int
) -> np.ndarray:
    """A square of `count` cells from `corner` on, each the mean of four samples."""
    scale = np.divide(observation.size, size)
    placing = np.column_stack([np.diag(cell * scale / 2), (corner + cell / 4) * scale - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    samples = cv2.warpAffine(
        observation.picture.image, placing, (2 * count, 2 * count), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(samples, (count, count), interpolation=cv2.INTER_AREA)


def _match(window: np.ndarray, template: np.ndarray) -> tuple[np.ndarray, float]:
    """The template's place in the window, to a fraction of a cell, and its misfit. Of look-alikes, the middle one."""
    errors = cv2.matchTemplate(window, template, cv2.TM_SQDIFF) / template.size + NOISE
    misfits = errors / np.median(errors[::3, ::3])
    far = np.linspace(-1, 1, len(errors))[1:-1] ** 2
    row, column = np.add(divmod(int((misfits[1:-1, 1:-1] + FAR_MISFIT * (far + far[:, None])).argmin()), len(far)), 1)
    place = column + _dip(*misfits[row, column - 1 : column + 2]), row + _dip(*misfits[row - 1 : row + 2, column])
    return np.array(place), float(misfits[row, column])


def _dip(before: float, middle: float, after: float) -> float:
    """Where a parabola through three neighbours is lowest, from the middle one."""
    return min(max((before - after) / max(2 * (before - 2 * middle + after), 1e-6), -1), 1)
