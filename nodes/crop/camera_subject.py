"""Outlier rejection for the camera: which of a tracker's reports it follows."""

import math
from typing import NamedTuple

_CONFIRMATIONS = 2
"""The sightings in a row that a new subject needs."""
_REACH = 0.4
"""Window lengths. A sighting that is further from the prediction is a jump."""
_SMOOTHING_SECONDS = 0.06
"""The time constant of the speed estimate."""


class SubjectPosition(NamedTuple):
    """The subject along the camera's axis, in pixels. It is not `seen` while the tracker only predicts it."""

    centre: float
    radius: float
    seen: bool = True


class _Path:
    def __init__(self, time: float, sighting: SubjectPosition) -> None:
        self.time = time
        self.sighting = sighting
        self.speed = 0.0
        self.count = 1

    def extend(self, time: float, sighting: SubjectPosition, reach: float) -> bool:
        elapsed = max(time - self.time, 1e-3)
        moved = sighting.centre - self.sighting.centre
        if min(abs(moved), abs(moved - self.speed * elapsed)) > reach:
            return False
        self.speed += (moved / elapsed - self.speed) * -math.expm1(-elapsed / _SMOOTHING_SECONDS)
        self.time = time
        self.sighting = sighting
        self.count += 1
        return True


class SubjectFilter:
    """Passes on sightings that continue a path, with their speed. After a jump, a second sighting must confirm the
    first.
    """

    def __init__(self, window: float) -> None:
        self._reach = _REACH * window
        self._confirmed: _Path | None = None
        self._tentative: _Path | None = None

    def update(self, time: float, sighting: SubjectPosition | None) -> tuple[SubjectPosition, float] | None:
        tentative = self._tentative
        self._tentative = None
        if sighting is None:
            self._confirmed = None
            return None
        if not (self._confirmed and self._confirmed.extend(time, sighting, self._reach)):
            if not sighting.seen:
                return None
            path = (
                tentative if tentative and tentative.extend(time, sighting, 2 * self._reach) else _Path(time, sighting)
            )
            if path.count < _CONFIRMATIONS:
                self._tentative = path
                return None
            self._confirmed = path
        return sighting, self._confirmed.speed
