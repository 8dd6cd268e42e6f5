"""The court network's balls, which it knows by their shape and motion whatever their colour.

It searches the whole picture now and then while no ball is tracked. It then follows a moving ball that the mask does
not mark in a small crop, since the other cues would lose that one. So it costs nothing while they see the ball.
A marked ball gets a little more evidence until the next search, since the other cues confuse a held ball with a face.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.colour.ranges import BASKETBALL
from nodes.colour.threshold import threshold
from nodes.detect.court import BallPeak, CourtMaps, ball_near
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.view import COARSE_SCALE, View

SEARCH_SECONDS = 0.3
"""The time between searches."""
RARE_SEARCH_SECONDS = 3.0
"""The same once the other cues have proven a ball unaided, since that is most likely the ball in play."""
MIN_FOUND_SCORE = 0.75
"""The score that a ball needs in a search. Heads often reach 0.7."""
MIN_CHANGE = 15
"""Levels. It must also have changed its pixels by this much on average, which a ball on a rack has not."""
MAX_MARKED_SHARE = 0.5
"""A ball of which the mask marks more is left to the other cues."""
REACH = 2.5
"""Radii. A followed ball is expected this near to its prediction."""
MAX_UNSEEN_SECONDS = 0.2
"""A followed ball is given up once it has been unseen for this long."""
MAX_STILL_SECONDS = 1.0
"""The same for one that lies still."""
WEIGHT = 22.0
"""Log odds for a certain ball. They outweigh the wrong colour."""
MARKED_WEIGHT = 2.0
"""Log odds for a marked ball. They decide between still objects, and do not outweigh a moving one."""
POSITION_STD = 0.35
"""Radii: the standard deviation of a circle around the network's."""


class NetworkCue(Cue):
    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        self._ball: BallPeak | None = None
        """The one in this frame."""
        self._followed: BallPeak | None = None
        self._marked: BallPeak | None = None
        """The best one of the last search that the mask marks."""
        self._favoured: BallPeak | None = None
        self._velocity = 0j
        self._unsearched = math.inf
        self._unseen = 0.0
        self._still = 0.0
        self._is_needed = True
        self._search_seconds = SEARCH_SECONDS

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        before = self._before
        self._before = view.fine
        self._unsearched += view.step
        self._ball = self._follow(self._followed, view, camera) if self._followed else None
        may_search = self._is_needed and not (self._followed or view.has_chosen_colours)
        if may_search and before is not None and self._unsearched >= self._search_seconds:
            self._unsearched = 0.0
            self._followed, self._marked = _search(view, before, camera)
            self._ball = self._followed
            self._velocity = 0j
            self._unseen = self._still = 0.0
        elif not may_search:
            self._marked = None
        self._favoured = self._ball or self._marked
        self.seeds = np.array([[ball.x, ball.y, ball.width / 2]]) if (ball := self._favoured) else None

    def score(self, circles: np.ndarray) -> np.ndarray:
        ball = self._favoured
        if ball is None or self.seeds is None:
            return np.zeros(len(circles))
        weight = WEIGHT if self._ball else MARKED_WEIGHT
        distances_sq = ((circles - self.seeds) ** 2).sum(axis=1) / (POSITION_STD * ball.width / 2) ** 2
        return np.asarray(weight * ball.score * np.exp(-distances_sq / 2))

    def learn_all(self, sightings: Sequence[Sighting]) -> None:
        self._is_needed = not any(each.proven for each in sightings)
        if not self._is_needed:
            self._search_seconds = SEARCH_SECONDS if self._followed else RARE_SEARCH_SECONDS

    def _follow(self, last: BallPeak, view: View, camera: np.ndarray | None) -> BallPeak | None:
        if camera is not None:
            x, y = COARSE_SCALE * camera @ (last.x / COARSE_SCALE, last.y / COARSE_SCALE, 1)
            last = self._followed = last._replace(x=x, y=y)
        self._unseen += view.step
        travel = self._velocity * self._unseen
        reach = REACH + (abs(travel) / last.width if self._velocity else REACH)
        ball = ball_near(Picture(view.fine), (last.x + travel.real, last.y + travel.imag, last.width / 2), reach)
        if ball and self._unseen:
            self._velocity = complex(ball.x - last.x, ball.y - last.y) / self._unseen
            self._still = self._still + self._unseen if abs(self._velocity) < ball.width else 0.0
            self._unseen = 0.0
            self._followed = ball
        if self._unseen > MAX_UNSEEN_SECONDS or self._still > MAX_STILL_SECONDS:
            self._followed = None
        return ball


def _search(view: View, before: np.ndarray, camera: np.ndarray | None) -> tuple[BallPeak | None, BallPeak | None]:
    """The best moving ball that the mask does not mark, and the best ball that it marks."""
    if camera is not None:
        matrix = camera * (1, 1, COARSE_SCALE)
        before = cv2.warpAffine(before, matrix, before.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    moving = marked = None
    for ball in CourtMaps(view.fine, before).balls(MIN_FOUND_SCORE):
        now, then = (_inner_part(image, ball) for image in (view.fine, before))
        if _is_marked(view, ball, now):
            marked = marked or ball
        elif cv2.absdiff(now, then).max(axis=2).mean() >= MIN_CHANGE:
            moving = moving or ball
    return moving, marked


def _is_marked(view: View, ball: BallPeak, pixels: np.ndarray) -> bool:
    if view.mask is None:
        marks = threshold(pixels, [BASKETBALL])
    else:
        marks = _inner_part(view.mask, BallPeak(*(value / COARSE_SCALE for value in ball)))
    return bool(marks.mean() > 255 * MAX_MARKED_SHARE)


def _inner_part(image: np.ndarray, ball: BallPeak) -> np.ndarray:
    side = max(round(0.7 * ball.width), 1)
    return cv2.getRectSubPix(image, (side, side), (ball.x - 0.5, ball.y - 0.5))
