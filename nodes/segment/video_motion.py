"""The image's own motion between two patches: it carries the mask, and tells the background by how that slides past."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from nodes.segment.video_patch import Patch

MIN_SIDE = 16
"""In cells. A smaller patch shows no motion of its own."""
# The background's motion is the one that this share of the ring agrees on best.
_AGREEING = 0.3
_RING_SAMPLES = 120
_RING_GUESSES = 40
# The earlier frames' share in what is known.
_MEMORY = 0.7
# In cells a frame: less than this between object and background says nothing.
_MIN_PARTING = 0.1


class Parting(NamedTuple):
    """How the cells of a patch have lately moved."""

    sides: np.ndarray
    """From -1, with the background, to 1, against it."""
    sliding: np.ndarray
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

    def parting(self, past: Parting | None) -> Parting | None:
        """An object that stays with its background, such as someone who only waves, gives zeros."""
        ring = self._flow[~self._new.inside]
        if len(ring) < _RING_GUESSES:
            return None
        samples, guesses = (ring[:: math.ceil(len(ring) / count)] for count in (_RING_SAMPLES, _RING_GUESSES))
        apart = np.hypot(*(samples - guesses[:, None]).transpose(2, 0, 1))
        rank = int(_AGREEING * len(samples))
        noise = np.partition(apart, rank)[:, rank]
        background = guesses[noise.argmin()]
        sliding = background if past is None else _MEMORY * past.sliding + (1 - _MEMORY) * background
        away = cv2.magnitude(*cv2.split(self._flow - background))
        usual = min(float(np.percentile(away[self._new.inside], 75)), 1.2 * math.hypot(*sliding)) + 1e-6
        sureness = usual**2 / (usual**2 + (2 * float(noise.min())) ** 2 + _MIN_PARTING**2)
        sides = sureness * np.minimum(2 * away / usual - 1, 1)
        if past:
            sides = cv2.addWeighted(self.carry(past.sides), _MEMORY, sides, 1 - _MEMORY, 0)
        return Parting(sides, sliding)


def _flow_finder() -> cv2.DISOpticalFlow:
    """It changes its own settings for a small picture, so each use gets them anew."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    return finder
