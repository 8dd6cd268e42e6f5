"""The live virtual camera: a critically damped follower with a dead zone, which slides along one axis.

Positions are those of the window's centre, in pixels.
"""

import math
from typing import Literal, Protocol

import numpy as np

from nodes.crop.camera_subject import SubjectFilter, SubjectPosition

PositionScores = tuple[np.ndarray, np.ndarray]
"""Positions of the window, and their composition scores."""

_CHASE_FREQUENCY = 12.0
"""Per second. The natural frequency while the camera follows a moving subject."""
_EASE_FREQUENCY = 2.5
"""Per second. The same while it recomposes a subject at rest, or returns home."""
_STEP_SECONDS = 1 / 240
"""The integration step. It is short, so that the motion is the same at any frame rate."""
MAX_STEP = 0.5
"""Seconds. A longer gap between frames counts as this long."""
_JITTER = 0.06
"""Window lengths. A subject that moves less is still, and only its box jitters."""
_REST_SECONDS = 0.7
"""A subject that is still for this long is recomposed."""
_COMPOSING_SHARE = 0.6
"""The share of the slack within which a subject is composed, so that it has room to move."""
_GONE_SECONDS = 0.5
"""The camera may jump only to a subject that was gone for this long."""
_MIN_JUMP_INTERVAL = 2.0
"""Seconds. Jumps that are closer together would flicker."""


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
        self._subject = SubjectFilter(window)
        self._time: float | None = None
        self._position = self._goal = picture / 2
        self._speed = 0.0
        self._moved_at = 0.0
        self._seen_at = -math.inf
        self._jumped_at = -math.inf
        self._anchor = math.inf
        self._frequency = _EASE_FREQUENCY
        self._is_composed = True

    def follow(
        self, time: float, sighting: SubjectPosition | None, position_scores: PositionScores | None
    ) -> tuple[float, bool]:
        """Where the window begins in the frame at this time, and whether it jumped there."""
        confirmed = self._subject.update(time, sighting)
        if self._time is None:
            seen = sighting if sighting and sighting.seen else None
            self._position = self._goal = self._composed(seen, position_scores)
            self._time = time
            if seen:
                self._anchor = seen.centre
                self._seen_at = time
        drift = 0.0
        jumped = False
        if confirmed:
            if jumped := self._should_jump(time, confirmed[0]):
                self._position = self._goal = self._composed(confirmed[0], position_scores)
                self._speed = 0.0
                self._anchor = confirmed[0].centre
                self._is_composed = True
                self._jumped_at = time
            self._seen_at = time
            drift = self._aim(time, *confirmed, position_scores)
        elif time - self._seen_at > self._settings.patience and self._anchor != math.inf:
            self._goal = self._composed(None, position_scores)
            self._frequency = _EASE_FREQUENCY
            self._anchor = math.inf
        self._move(min(max(time - self._time, 0), MAX_STEP), drift)
        self._time = time
        return self._position - self._low, jumped

    def _should_jump(self, time: float, subject: SubjectPosition) -> bool:
        """A pan to a subject that turns up out of view would be a blur, and would miss what it does meanwhile."""
        return (
            self._settings.rejoin == "jump"
            and time - self._seen_at > _GONE_SECONDS
            and time - self._jumped_at > _MIN_JUMP_INTERVAL
            and abs(self._clamp(subject.centre) - self._position) > self._window / 4
            and abs(subject.centre - self._position) > self._window / 2
        )

    def _aim(
        self, time: float, subject: SubjectPosition, speed: float, position_scores: PositionScores | None
    ) -> float:
        """Set the goal, and return how fast the subject pushes it along."""
        if abs(subject.centre - self._anchor) > _JITTER * self._window:
            self._anchor = subject.centre
            self._moved_at = time
            self._is_composed = False
        elif self._is_composed:
            return 0.0
        if time - self._moved_at > _REST_SECONDS:
            # Once for each rest: scores waver, and a camera that obeyed them all would never hold still.
            self._is_composed = True
            goal = self._composed(subject, position_scores)
            if abs(goal - self._goal) > 2 * _JITTER * self._window:
                self._goal = goal
                self._frequency = _EASE_FREQUENCY
            return 0.0
        slack = self._slack(subject)
        # Leading must not push the subject out at the back.
        max_lead = max(self._window / 2 - subject.radius, 0) * 0.8
        ahead = subject.centre + min(max(speed * self._settings.lead, -max_lead), max_lead)
        if abs(ahead - self._goal) <= slack:
            return 0.0
        side = math.copysign(1, ahead - self._goal)
        self._goal = self._clamp(ahead - side * slack)
        self._frequency = _CHASE_FREQUENCY
        return speed if speed * side > 0 and self._low < self._goal < self._high else 0.0

    def _slack(self, subject: SubjectPosition) -> float:
        return self._settings.slack * max(self._window / 2 - subject.radius, _JITTER * self._window)

    def _composed(self, subject: SubjectPosition | None, position_scores: PositionScores | None) -> float:
        """The best-scored position that holds the subject well inside, or else the centred one."""
        centre, reach = (
            (subject.centre, _COMPOSING_SHARE * self._slack(subject)) if subject else (self._picture / 2, math.inf)
        )
        if position_scores is not None:
            positions, scores = position_scores
            near = (abs(positions - centre) <= reach) & np.isfinite(scores)
            if near.any():
                centre = float(positions[near][scores[near].argmax()])
        return self._clamp(centre)

    def _clamp(self, position: float) -> float:
        """The nearest position within the picture and on a whole pixel, so that a camera at rest does not blur it."""
        return self._low + round(min(max(position, self._low), self._high) - self._low)

    def _move(self, seconds: float, drift: float) -> None:
        limit = self._settings.acceleration * self._picture
        steps = math.ceil(seconds / _STEP_SECONDS)
        for _ in range(steps):
            step = seconds / steps
            error = self._goal - self._position
            # No faster than it can brake from, before the goal and before the picture's edges.
            closing = min(self._frequency / 2 * abs(error), math.sqrt(1.6 * limit * abs(error)))
            acceleration = 2 * self._frequency * (drift + math.copysign(closing, error) - self._speed)
            back, forth = (
                math.sqrt(1.6 * limit * room) for room in (self._position - self._low, self._high - self._position)
            )
            wanted = min(max(self._speed + acceleration * step, -back), forth)
            self._speed += min(max(wanted - self._speed, -limit * step), limit * step)
            self._position = min(max(self._position + self._speed * step, self._low), self._high)
        if abs(self._goal - self._position) < 0.05 and abs(self._speed) < 1:
            self._position = self._goal
            self._speed = 0.0
