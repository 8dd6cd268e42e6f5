"""A virtual camera that slides along one axis. Places are those of the window's centre, in pixels."""

import math
from typing import Literal, Protocol

import numpy as np

from nodes.crop.camera_subject import Subject, SubjectPlace

Advice = tuple[np.ndarray, np.ndarray]
"""Places, and their scores for composition."""

# Natural frequencies of the critically damped approach, per second.
_CHASING = 12.0
_EASING = 2.5
# Short steps make the motion the same at any frame rate.
_STEP_SECONDS = 1 / 240
LONGEST_GAP = 0.5
# In window lengths: a subject that stays this near is still, however its box trembles.
_TREMOR = 0.06
_REST_SECONDS = 0.7
# The share of the slack in which a subject is composed, so that it has room to stir.
_COMPOSED = 0.6
# A subject that was gone for less is still followed, and jumps closer together would flicker.
_GONE_SECONDS = 0.5
_BETWEEN_JUMPS = 2.0


class CameraSettings(Protocol):
    slack: float
    lead: float
    acceleration: float
    patience: float
    rejoin: Literal["jump", "pan"]


class VirtualCamera:
    """The camera for one shot. It starts on the subject, and never shows anything beyond the picture."""

    def __init__(self, settings: CameraSettings, picture: int, window: int) -> None:
        self._settings = settings
        self._picture = picture
        self._window = window
        self._low = window / 2
        self._high = picture - window / 2
        self._subject = Subject(window)
        self._time: float | None = None
        self._place = self._goal = picture / 2
        self._speed = 0.0
        self._stirred_at = 0.0
        self._seen_at = -math.inf
        self._jumped_at = -math.inf
        self._anchor = math.inf
        self._frequency = _EASING
        self._is_composed = True

    def follow(self, time: float, sighting: SubjectPlace | None, advice: Advice | None) -> tuple[float, bool]:
        """Where the window begins in the frame at this time, and whether it jumped there."""
        believed = self._subject.update(time, sighting)
        if self._time is None:
            seen = sighting if sighting and sighting.seen else None
            self._place = self._goal = self._composed(seen, advice)
            self._time = time
            if seen:
                self._anchor = seen.centre
                self._seen_at = time
        drift = 0.0
        jumped = False
        if believed:
            if jumped := self._should_jump(time, believed[0]):
                self._place = self._goal = self._composed(believed[0], advice)
                self._speed = 0.0
                self._anchor = believed[0].centre
                self._is_composed = True
                self._jumped_at = time
            self._seen_at = time
            drift = self._aim(time, *believed, advice)
        elif time - self._seen_at > self._settings.patience and self._anchor != math.inf:
            self._goal = self._composed(None, advice)
            self._frequency = _EASING
            self._anchor = math.inf
        self._move(min(max(time - self._time, 0), LONGEST_GAP), drift)
        self._time = time
        return self._place - self._low, jumped

    def _should_jump(self, time: float, subject: SubjectPlace) -> bool:
        """A pan to a subject that turns up out of view would be a blur, and would miss what it does meanwhile."""
        return (
            self._settings.rejoin == "jump"
            and time - self._seen_at > _GONE_SECONDS
            and time - self._jumped_at > _BETWEEN_JUMPS
            and abs(self._allowed(subject.centre) - self._place) > self._window / 4
            and abs(subject.centre - self._place) > self._window / 2
        )

    def _aim(self, time: float, subject: SubjectPlace, speed: float, advice: Advice | None) -> float:
        """Set the goal, and return how fast the subject pushes it along."""
        if abs(subject.centre - self._anchor) > _TREMOR * self._window:
            self._anchor = subject.centre
            self._stirred_at = time
            self._is_composed = False
        elif self._is_composed:
            return 0.0
        if time - self._stirred_at > _REST_SECONDS:
            # Once for each rest: scores waver, and a camera that obeyed them all would never hold still.
            self._is_composed = True
            goal = self._composed(subject, advice)
            if abs(goal - self._goal) > 2 * _TREMOR * self._window:
                self._goal = goal
                self._frequency = _EASING
            return 0.0
        slack = self._slack(subject)
        # Leading must not push the subject out at the back.
        most = max(self._window / 2 - subject.radius, 0) * 0.8
        ahead = subject.centre + min(max(speed * self._settings.lead, -most), most)
        if abs(ahead - self._goal) <= slack:
            return 0.0
        side = math.copysign(1, ahead - self._goal)
        self._goal = self._allowed(ahead - side * slack)
        self._frequency = _CHASING
        return speed if speed * side > 0 and self._low < self._goal < self._high else 0.0

    def _slack(self, subject: SubjectPlace) -> float:
        return self._settings.slack * max(self._window / 2 - subject.radius, _TREMOR * self._window)

    def _composed(self, subject: SubjectPlace | None, advice: Advice | None) -> float:
        """The best-scored place that holds the subject well inside, or else the centred one."""
        centre, reach = (subject.centre, _COMPOSED * self._slack(subject)) if subject else (self._picture / 2, math.inf)
        if advice is not None:
            places, scores = advice
            near = (abs(places - centre) <= reach) & np.isfinite(scores)
            if near.any():
                centre = float(places[near][scores[near].argmax()])
        return self._allowed(centre)

    def _allowed(self, place: float) -> float:
        """On a whole pixel, so that a camera at rest does not soften the picture."""
        return self._low + round(min(max(place, self._low), self._high) - self._low)

    def _move(self, seconds: float, drift: float) -> None:
        limit = self._settings.acceleration * self._picture
        steps = math.ceil(seconds / _STEP_SECONDS)
        for _ in range(steps):
            step = seconds / steps
            error = self._goal - self._place
            # No faster than it can brake from, before the goal and before the picture's edges.
            closing = min(self._frequency / 2 * abs(error), math.sqrt(1.6 * limit * abs(error)))
            pull = 2 * self._frequency * (drift + math.copysign(closing, error) - self._speed)
            back, forth = (
                math.sqrt(1.6 * limit * room) for room in (self._place - self._low, self._high - self._place)
            )
            wanted = min(max(self._speed + pull * step, -back), forth)
            self._speed += min(max(wanted - self._speed, -limit * step), limit * step)
            self._place = min(max(self._place + self._speed * step, self._low), self._high)
        if abs(self._goal - self._place) < 0.05 and abs(self._speed) < 1:
            self._place = self._goal
            self._speed = 0.0
