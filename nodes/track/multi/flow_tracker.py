"""What the multi-object tracker takes from the pictures: the camera's motion, and each box's optical flow."""

import itertools

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.track.aligner import MAX_LATENESS
from nodes.track.history import MAX_KEPT
from nodes.track.multi.flow import moves_of
from nodes.track.multi.table import MISSES, UNSEEN, VX, VY, X, Y
from nodes.track.view import MIN_SIDE
from nodes.vision.boxes import Point
from nodes.vision.camera_motion import CameraMotion
from nodes.vision.pyramid import halve
from nodes.vision.recent import RecentFrames, in_hops
from nodes.vision.similarity import IDENTITY, Similarity

MAX_MISSED_FLOW_SECONDS = 0.5
"""A missed object is followed by optical flow for this long. After that, the flow is more likely its occluder's."""
MAX_HOPS = 8
"""The most steps in which a late detection is brought to the current picture."""


class FlowTracker:
    """For pictures of one size. With `expects_late`, it keeps those of the last seconds for late detections."""

    def __init__(self, size: int, expects_late: bool) -> None:
        self._size = size
        self._camera = CameraMotion()
        self._greys = RecentFrames[np.ndarray](MAX_LATENESS, MAX_KEPT if expects_late else 2)

    def update(
        self, picture: Picture, time: float, table: np.ndarray, step: float, jump: Point | None
    ) -> tuple[Similarity, np.ndarray]:
        """Take in a frame. Returns the camera's motion, and each track's displacement or NaN, in the picture's pixels.

        `jump` is a shift of the whole view that is too large for optical flow, if there was one.
        """
        image = picture.reduced(self._size)
        self._scale = scale = np.divide(image.shape[1::-1], picture.size)
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        self._greys.add(time, grey)
        halved_camera = self._camera.movement(halve(grey)) if min(grey.shape) >= MIN_SIDE else None
        camera = halved_camera.scaled(2 / float(scale[0])) if halved_camera else IDENTITY
        if jump:
            camera = Similarity(shift=complex(*jump))
        if len(self._greys) < 2:
            return camera, np.full((len(table), 2), np.nan)
        guesses = table[:, VX : VY + 1] * step + (camera.shift.real, camera.shift.imag)
        guesses[(table[:, MISSES] > 0) & (table[:, UNSEEN] + step > MAX_MISSED_FLOW_SECONDS)] = np.nan
        return camera, moves_of(table, guesses, self._greys[-2], grey, scale)

    def bring_forward(self, detections: np.ndarray, time: float) -> bool:
        """Move detections from the picture of this time to the newest, in place. False if that one is not kept."""
        times = self._greys.times
        if time < max(times[0], times[-1] - MAX_LATENESS) - 1e-6:
            return False
        hops = in_hops(self._greys.since(time - 1e-6), MAX_HOPS)
        last = np.zeros((len(detections), 2))
        for before, after in itertools.pairwise(hops):
            moves = moves_of(detections, last, before, after, self._scale)
            last = np.where(np.isnan(moves), last, moves)
            detections[:, X : Y + 1] += last
        return True
