"""Whether a ball is in play. A tracker may take a shoe or a face for one, so it must be seen to fly or roll free."""

import math
from collections.abc import Sequence

from nodes.detect.subjects import BALL, coco_name
from nodes.messages import Box, Track
from nodes.vision.boxes import Point, holds, widened

_MIN_FREE_DISTANCE = 3.0
"""Ball widths. A ball is in play once it has travelled this far clear of everyone."""
_MIN_SPEED = 3.0
"""Ball widths per second. Slower travel does not count."""
_MIN_CONFIDENCE = 0.5
"""The ball tracker's confidence from which travel counts."""
_PAUSE_SECONDS = 2.0
"""Play goes on for this long while the ball is held or hidden."""
MIN_FREE_SECONDS = 0.15
"""The travel must last this long. A spark or a glint is gone sooner."""
MIN_SHIFT = 0.5
"""In its own widths: how far a ball must move in the picture. A graphic only seems to move while the camera pans."""
MAX_STILL_SECONDS = 0.5
"""A ball that has not moved so far within this time is still."""
_Key = tuple[bool, int | None]


class BallInPlay:
    """For one shot."""

    def __init__(self) -> None:
        self._travel: dict[_Key, tuple[float, float, float]] = {}
        """For each ball: its distance and its seconds clear of everyone, and when it was last seen."""
        self._free_at: dict[_Key, float] = {}
        self._anchors: dict[_Key, tuple[Point, float]] = {}
        """For each ball, the place in the picture that it has last moved to, and when."""
        self._key: _Key | None = None
        self.seen_at = -math.inf

    def see(self, time: float, things: Sequence[Track], found: Track | None) -> None:
        """Take in a frame, once and as early as possible. `found` is the ball tracker's track."""
        bodies = [
            widened(each.box, 0.1)
            for each in things
            if each.box and coco_name(each.label) != BALL and each.confidence > 0.2
        ]
        for key, ball in _balls(things, found).items():
            assert ball.box
            distance, seconds, then = self._travel.get(key, (0.0, 0.0, time))
            speed = math.hypot(ball.vx or 0, ball.vy or 0) / max(ball.box.w, 1)
            is_sure = ball.state == "tracking" and (coco_name(ball.label) == BALL or ball.confidence >= _MIN_CONFIDENCE)
            is_moving = self._moves_in_picture(key, time, ball.box) and speed >= _MIN_SPEED
            if is_sure and is_moving and not any(holds(body, ball.box.centre) for body in bodies):
                step = min(time - then, 0.1)
                distance += speed * step
                seconds += step
                if distance >= _MIN_FREE_DISTANCE and seconds >= MIN_FREE_SECONDS:
                    self._free_at[key] = time
            self._travel[key] = distance, seconds, time

    def _moves_in_picture(self, key: _Key, time: float, box: Box) -> bool:
        """A track's own velocity is measured against the scene, which slides past a scoreboard or a logo."""
        anchor, moved_at = self._anchors.setdefault(key, (box.centre, -math.inf))
        if math.dist(anchor, box.centre) >= MIN_SHIFT * box.w:
            self._anchors[key] = box.centre, time
            return True
        return time - moved_at < MAX_STILL_SECONDS

    def ball(self, time: float, things: Sequence[Track], found: Track | None) -> Track | None:
        self._travel = {key: distance for key, distance in self._travel.items() if time - distance[2] < _PAUSE_SECONDS}
        self._anchors = {key: anchor for key, anchor in self._anchors.items() if key in self._travel}
        self._free_at = {key: then for key, then in self._free_at.items() if time - then < _PAUSE_SECONDS}
        balls = {key: ball for key, ball in _balls(things, found).items() if key in self._free_at}
        self.seen_at = time if balls else self.seen_at
        # A ball that is seen comes before one that is only predicted.
        balls = {key: ball for key, ball in balls.items() if ball.state == "tracking"} or balls
        self._key = self._key if self._key in balls else max(balls, key=self._free_at.__getitem__, default=None)
        return balls[self._key] if self._key else None

    def returns(self, time: float, things: Sequence[Track], found: Track | None) -> bool:
        """Whether play goes on in this later frame."""
        return time - self.seen_at < _PAUSE_SECONDS and not self._free_at.keys().isdisjoint(_balls(things, found))


def _balls(things: Sequence[Track], found: Track | None) -> dict[_Key, Track]:
    own = {(True, found.id): found} if found and found.box else {}
    return own | {(False, each.id): each for each in things if each.box and coco_name(each.label) == BALL}
