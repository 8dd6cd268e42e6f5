"""A hoop that the user marked in one picture, found again after the camera has moved."""

import cv2
import numpy as np

from nodes.messages import Box
from nodes.shots.ending import Ring
from nodes.shots.past import Moment, Past
from nodes.vision.boxes import box_around
from nodes.vision.lens import Lens, reproject

TEMPLATE_RADII = 2.5
"""The template reaches this many ring radii from the middle, so that it holds the board and the net."""
SEARCH_RADII = 2.0
"""It is searched for this many ring radii from its expected place."""
MIN_CORRELATION = 0.6
MAX_ASPECT = 0.4
"""A ring's height over its width. A taller box includes the net."""


class MarkedHoop:
    """`box` is in the pixels of `lens`, in a recent picture with this `pose`."""

    def __init__(self, box: Box, lens: Lens, pose: np.ndarray, past: Past) -> None:
        self._lens = past.lens
        self._shape = min(box.h / box.w, MAX_ASPECT)
        self.ring = Ring(lens.circles((box.centre[0], box.y + self._shape * box.w / 2, box.w / 2)), pose)
        self._half = max(round(TEMPLATE_RADII * self.ring.circle[2] * past.lens.focal), 4)
        self._template = self._around(past.pictured[-1], self._half)

    def box(self, pose: np.ndarray, lens: Lens) -> Box:
        x, y, radius = lens.pixels(reproject(self.ring.circle, self.ring.pose, pose)).tolist()
        return box_around(x, y, 2 * radius, 2 * self._shape * radius)

    def is_near(self, circle: np.ndarray, pose: np.ndarray) -> bool:
        ring = reproject(self.ring.circle, self.ring.pose, pose)
        return bool(np.hypot(*(circle - ring)[:2]) < TEMPLATE_RADII * ring[2])

    def find(self, moment: Moment) -> None:
        """Correct the drift of the accumulated camera motion, by template matching."""
        circle = reproject(self.ring.circle, self.ring.pose, moment.pose)
        if moment.pose is self.ring.pose or self._lens.margin(circle) < 0:
            return
        reach = round(self._half * SEARCH_RADII / TEMPLATE_RADII)
        correlation = cv2.matchTemplate(self._around(moment, self._half + reach), self._template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (left, top) = cv2.minMaxLoc(correlation)
        if best > MIN_CORRELATION:
            self.ring = Ring(circle + np.array([left - reach, top - reach, 0]) / self._lens.focal, moment.pose)

    def _around(self, moment: Moment, half: int) -> np.ndarray:
        assert moment.picture is not None
        x, y, _ = self._lens.pixels(reproject(self.ring.circle, self.ring.pose, moment.pose))
        return cv2.cvtColor(cv2.getRectSubPix(moment.picture, (2 * half + 1,) * 2, (x, y)), cv2.COLOR_BGR2GRAY)
