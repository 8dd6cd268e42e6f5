"""Finding the first frame of each shot."""

import cv2
import numpy as np

from engine.kit.picture import Picture

_THUMBNAIL = 32, 18
_SAMPLES = 144
# A change is 1 minus the correlation of two thumbnails, which a flash or a fade leaves alone.
_LEAST_CHANGE = 0.35
# A whip pan changes much too, but in every frame.
_TIMES_USUAL = 3
# Grey levels of contrast below which a picture is flat, and its noise says nothing.
_FLAT = 4


class CutFinder:
    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._last = np.empty(0)
        self._usual = 0.0

    def is_cut(self, picture: Picture) -> bool:
        """Whether this frame is the first, has a new size, or is suddenly unlike the one before."""
        step = max(1, min(picture.size) // _SAMPLES)
        sampled = picture.at(*(np.arange(0, side, step) for side in picture.size))
        now = cv2.resize(sampled, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(float)
        now -= now.mean(axis=(0, 1))
        last, self._last = self._last, now
        if picture.size != self._shape:
            self._shape, self._usual = picture.size, 0.0
            return True
        contrast = np.hypot(now.std(), _FLAT) * np.hypot(last.std(), _FLAT)
        change = 1 - float(((now * last).mean() + _FLAT**2) / contrast)
        usual, self._usual = self._usual, (self._usual + change) / 2
        return change > max(_LEAST_CHANGE, _TIMES_USUAL * usual)
