"""Which of a tracker's reports the camera should believe."""

import math
from typing import NamedTuple

# Sightings in a row before a new subject is believed.
_CONFIRMATIONS = 2
# How far a sighting may be from where it was expected, in window lengths.
_REACH = 0.4
_SMOOTHING_SECONDS = 0.06


class SubjectPlace(NamedTuple):
    """The subject along the camera's axis, in pixels. It is not `seen` while the tracker only predicts it."""

    centre: float
    radius: float
    seen: bool = True


class _Trail:
    def __init__(self, time: float, sighting: SubjectPlace) -> None:
        self.time = time
        self.sighting = sighting
        self.speed = 0.0
        self.count = 1

    def extend(self, time: float, sighting: SubjectPlace, reach: float) -> bool:
        elapsed = max(time - self.time, 1e-3)
        moved = sighting.centre - self.sighting.centre
        if min(abs(moved), abs(moved - self.speed * elapsed)) > reach:
            return False
        self.speed += (moved / elapsed - self.speed) * -math.expm1(-elapsed / _SMOOTHING_SECONDS)
        self.time = time
        self.sighting = sighting
        self.count = self.count + 1
        return True


class Subject:
    """Passes on sightings that continue a path, with their speed; one that leaps must be repeated first."""

    def __init__(self, window: float) -> None:
        self._reach = _REACH * window
        self._known: _Trail | None = None
        self._rival: _Trail | None = None

    def update(self, time: float, sighting: SubjectPlace | None) -> tuple[SubjectPlace, float] | None:
        rival = self._rival
        self._rival = None
        if sighting is None:
            self._known = None
            return None
        if not (self._known and self._known.extend(time, sighting, self._reach)):
            if not sighting.seen:
                return None
            trail = rival if rival and rival.extend(time, sighting, 2 * self._reach) else _Trail(time, sighting)
            if trail.count < _CONFIRMATIONS:
                self._rival = trail
                return None
            self._known = trail
        return sighting, self._known.speed
