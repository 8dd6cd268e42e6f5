"""Dense optical flow (DIS) between two patches. It carries the mask on, and shows which cells move with the
background.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from nodes.segment.video_patch import Patch

MIN_SIDE = 16
"""In cells. A smaller patch shows no motion of its own."""
_INLIER_SHARE = 0.3
"""The background's flow is the one that this share of the ring agrees on best, as in least-median fitting."""
_RING_SAMPLES = 120
"""The flow vectors from the ring that judge each hypothesis."""
_RING_HYPOTHESES = 40
"""The flow vectors from the ring that are tried as the background's."""
_MEMORY = 0.7
"""The earlier frames' share in the running averages."""
_MIN_RELATIVE_SPEED = 0.1
"""Cells per frame. Less motion between object and background is no evidence."""


class RelativeMotion(NamedTuple):
    """How the cells of a patch have lately moved."""

    objectness: np.ndarray
    """From -1 for a cell that moves with the background, to 1 for one that does not."""
    background_flow: np.ndarray
    """The background's motion against the box, in cells a frame."""


class PatchMotion:
    def __init__(self, old: Patch, new: Patch) -> None:
        self._new = new
        rows, columns = new.inside.shape
        # The box says roughly how far to look. Its size is too unsteady to stretch the picture by.
        moved = np.subtract(new.box.centre, old.box.centre)
        cell, old_cell = (np.divide((each.window.w, each.window.h), each.inside.shape[::-1]) for each in (new, old))
        start = ((new.window.x, new.window.y) + cell / 2 - moved - (old.window.x, old.window.y)) / old_cell - 0.5
        places = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=2)
        self._sources = (start + places * cell / old_cell).astype(np.float32)
        before = self.carry(cv2.cvtColor(old.image, cv2.COLOR_BGR2GRAY))
        self._flow = _flow_finder().calc(cv2.cvtColor(new.image, cv2.COLOR_BGR2GRAY), before, None)  # type: ignore[call-overload]
        self._sources += self._flow * (cell / old_cell).astype(np.float32)

    def carry(self, values: np.ndarray) -> np.ndarray:
        """A map over the old patch, as it lies over the new one."""
        across, down = cv2.split(self._sources)
        return cv2.remap(values, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def relative_motion(self, past: RelativeMotion | None) -> RelativeMotion | None:
        """An object that stays with its background, such as someone who only waves, gives zeros."""
        ring = self._flow[~self._new.inside]
        if len(ring) < _RING_HYPOTHESES:
            return None
        samples, hypotheses = (ring[:: math.ceil(len(ring) / count)] for count in (_RING_SAMPLES, _RING_HYPOTHESES))
        distances = np.hypot(*(samples - hypotheses[:, None]).transpose(2, 0, 1))
        rank = int(_INLIER_SHARE * len(samples))
        noise = np.partition(distances, rank)[:, rank]
        background = hypotheses[noise.argmin()]
        background_flow = background if past is None else _MEMORY * past.background_flow + (1 - _MEMORY) * background
        relative_speed = cv2.magnitude(*cv2.split(self._flow - background))
        typical = (
            min(float(np.percentile(relative_speed[self._new.inside], 75)), 1.2 * math.hypot(*background_flow)) + 1e-6
        )
        confidence = typical**2 / (typical**2 + (2 * float(noise.min())) ** 2 + _MIN_RELATIVE_SPEED**2)
        objectness = confidence * np.minimum(2 * relative_speed / typical - 1, 1)
        if past:
            objectness = cv2.addWeighted(self.carry(past.objectness), _MEMORY, objectness, 1 - _MEMORY, 0)
        return RelativeMotion(objectness, background_flow)


def _flow_finder() -> cv2.DISOpticalFlow:
    """It changes its own settings for a small picture, so each use gets them anew."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    return finder
