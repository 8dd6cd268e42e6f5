"""Whether a ball is in play. A tracker may take a shoe or a face for one, so it must be seen to fly or roll free."""

import math
from collections.abc import Sequence

from nodes.detect.subjects import BALL, coco_name
from nodes.messages import Box, Track
from nodes.vision.boxes import Point, holds, widened

# In its own widths: the way that a ball must make clear of everyone, at so many a second or more.
_FREE_WAY = 3.0
_MIN_SPEED = 3.0
_MIN_CONFIDENCE = 0.5
# Seconds for which play goes on while the ball is held or hidden.
_PAUSE = 2.0
MIN_FREE_SECONDS = 0.15
"""A ball must make its way for this long. A spark or a glint is gone sooner."""
MIN_SHIFT = 0.5
"""In its own widths: how far a ball must move in the picture. A graphic only seems to move while the camera pans."""
MAX_STILL_SECONDS = 0.5
"""A ball that has not moved so far within this time makes no way."""
_Key = tuple[bool, int | None]


class BallInPlay:
    """For one shot."""

    def __init__(self) -> None:
        self._ways: dict[_Key, tuple[float, float, float]] = {}
        """For each ball, its way and its seconds while free, and when it was last seen."""
        self._free_at: dict[_Key, float] = {}
        self._anchors: dict[_Key, tuple[Point, float]] = {}
        """For each ball, the place in the picture that it has last moved to, and when."""
        self._key: _Key | None = None
        self.seen_at = -math.inf

    def see(self, time: float, things: Sequence[Track], found: Track | None) -> None:
        """Each frame once, as early as can be. `found` is a ball tracker's."""
        bodies = [
            widened(each.box, 0.1)
            for each in things
            if each.box and coco_name(each.label) != BALL and each.confidence > 0.2
        ]
        for key, ball in _balls(things, found).items():
            assert ball.box
            way, seconds, then = self._ways.get(key, (0.0, 0.0, time))
            speed = math.hypot(ball.vx or 0, ball.vy or 0) / max(ball.box.w, 1)
            is_sure = ball.state == "tracking" and (coco_name(ball.label) == BALL or ball.confidence >= _MIN_CONFIDENCE)
            is_moving = self._moves_in_picture(key, time, ball.box) and speed >= _MIN_SPEED
            if is_sure and is_moving and not any(holds(body, ball.box.centre) for body in bodies):
                step = min(time - then, 0.1)
                way += speed * step
                seconds += step
                if way >= _FREE_WAY and seconds >= MIN_FREE_SECONDS:
                    self._free_at[key] = time
            self._ways[key] = way, seconds, time

    def _moves_in_picture(self, key: _Key, time: float, box: Box) -> bool:
        """A track's own velocity is measured against the scene, which slides past a scoreboard or a logo."""
        anchor, moved_at = self._anchors.setdefault(key, (box.centre, -math.inf))
        if math.dist(anchor, box.centre) >= MIN_SHIFT * box.w:
            self._anchors[key] = box.centre, time
            return True
        return time - moved_at < MAX_STILL_SECONDS

    def ball(self, time: float, things: Sequence[Track], found: Track | None) -> Track | None:
        self._ways = {key: way for key, way in self._ways.items() if time - way[2] < _PAUSE}
        self._anchors = {key: anchor for key, anchor in self._anchors.items() if key in self._ways}
        self._free_at = {key: then for key, then in self._free_at.items() if time - then < _PAUSE}
        balls = {key: ball for key, ball in _balls(things, found).items() if key in self._free_at}
        self.seen_at = time if balls else self.seen_at
        # A ball that is seen comes before one that is only predicted.
        balls = {key: ball for key, ball in balls.items() if ball.state == "tracking"} or balls
        self._key = self._key if self._key in balls else max(balls, key=self._free_at.__getitem__, default=None)
        return balls[self._key] if self._key else None

    def returns(self, time: float, things: Sequence[Track], found: Track | None) -> bool:
        """Whether play goes on in this later frame."""
        return time - self.seen_at < _PAUSE and not self._free_at.keys().isdisjoint(_balls(things, found))


def _balls(things: Sequence[Track], found: Track | None) -> dict[_Key, Track]:
    own = {(True, found.id): found} if found and found.box else {}
    return own | {(False, each.id): each for each in things if each.box and coco_name(each.label) == BALL}
