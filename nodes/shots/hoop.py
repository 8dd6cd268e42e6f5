"""A hoop that the user marked in one picture, found again after the camera has moved."""

import cv2
import numpy as np

from nodes.messages import Box
from nodes.shots.ending import Ring
from nodes.shots.past import Moment, Past
from nodes.vision.boxes import box_around
from nodes.vision.lens import Lens, carry

# In ring radii: how much of the board and the net round it is remembered, and how far from its place it is sought.
SURROUND = 2.5
REACH = 2.0
MIN_LIKENESS = 0.6
# A ring looks at most this tall for its width. A taller box holds the net too.
TALLEST = 0.4


class MarkedHoop:
    """`box` is in the pixels of `lens`, in a recent picture with this `pose`."""

    def __init__(self, box: Box, lens: Lens, pose: np.ndarray, past: Past) -> None:
        self._lens = past.lens
        self._shape = min(box.h / box.w, TALLEST)
        self.ring = Ring(lens.circles((box.centre[0], box.y + self._shape * box.w / 2, box.w / 2)), pose)
        self._half = max(round(SURROUND * self.ring.circle[2] * past.lens.focal), 4)
        self._looks = self._around(past.pictured[-1], self._half)

    def box(self, pose: np.ndarray, lens: Lens) -> Box:
        x, y, radius = lens.pixels(carry(self.ring.circle, self.ring.pose, pose)).tolist()
        return box_around(x, y, 2 * radius, 2 * self._shape * radius)

    def is_near(self, circle: np.ndarray, pose: np.ndarray) -> bool:
        ring = carry(self.ring.circle, self.ring.pose, pose)
        return bool(np.hypot(*(circle - ring)[:2]) < SURROUND * ring[2])

    def find(self, moment: Moment) -> None:
        """Take out the error that the camera's movements have added up to."""
        circle = carry(self.ring.circle, self.ring.pose, moment.pose)
        if moment.pose is self.ring.pose or self._lens.room(circle) < 0:
            return
        reach = round(self._half * REACH / SURROUND)
        likeness = cv2.matchTemplate(self._around(moment, self._half + reach), self._looks, cv2.TM_CCOEFF_NORMED)
        _, best, _, (left, top) = cv2.minMaxLoc(likeness)
        if best > MIN_LIKENESS:
            self.ring = Ring(circle + np.array([left - reach, top - reach, 0]) / self._lens.focal, moment.pose)

    def _around(self, moment: Moment, half: int) -> np.ndarray:
        assert moment.picture is not None
        x, y, _ = self._lens.pixels(carry(self.ring.circle, self.ring.pose, moment.pose))
        return cv2.cvtColor(cv2.getRectSubPix(moment.picture, (2 * half + 1,) * 2, (x, y)), cv2.COLOR_BGR2GRAY)
