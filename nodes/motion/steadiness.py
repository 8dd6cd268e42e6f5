"""Noticing that a camera which should be fixed is moving."""

import math
from collections import deque

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.vision.camera_motion import CameraMotion

SIZE = 400
"""The longer side, in pixels, of the picture in which the motion is measured."""
MIN_SIDE = 32
"""Pixels. A narrower picture has no room for the grid of points."""
INTERVAL = 0.2
"""Seconds between two measurements."""
MIN_SHIFT = 1.0
"""Pixels by which the middle of that picture must move. Flicker on a plain floor passes for smaller shifts."""
WINDOW = 8
"""The number of measurements that are remembered."""
MIN_MOVES = 4
"""The camera must have moved in this many of them, so that a single knock does not count."""


class SteadinessCheck:
    """Show it the frames in order. It measures the camera's motion a few times a second."""

    def __init__(self) -> None:
        self._camera = CameraMotion()
        self._moves = deque[bool](maxlen=WINDOW)
        self._size = (0, 0)
        self._measured_at = -math.inf

    @staticmethod
    def warm_up() -> None:
        camera = CameraMotion()
        for _ in range(2):
            camera.movement(np.zeros((MIN_SIDE, MIN_SIDE), np.uint8))

    def keeps_moving(self, picture: Picture, time: float) -> bool:
        if abs(time - self._measured_at) >= INTERVAL:
            self._measured_at = time
            self._moves.append(self._has_moved(picture))
        return sum(self._moves) >= MIN_MOVES

    def _has_moved(self, picture: Picture) -> bool:
        if picture.size != self._size:
            self._size = picture.size
            self._camera = CameraMotion()
        grey = cv2.cvtColor(picture.reduced(SIZE), cv2.COLOR_BGR2GRAY)
        movement = self._camera.movement(grey) if min(grey.shape) >= MIN_SIDE else None
        if movement is None:
            return False
        height, width = grey.shape
        pan = movement.to_pan((width, height))
        return math.hypot(pan.x, pan.y) >= MIN_SHIFT
