"""Watching one hoop: the court network runs on a small crop around it, whenever something moves near the ring."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.detect.court import CROP_RING_WIDTH, BallPeak, CourtMaps, crop_of
from nodes.shots.hoop import Ring, TrackedHoop
from nodes.shots.passage import WINDOW
from nodes.shots.past import Moment
from nodes.shots.visit import WAKING_DEPTH, HoopSighting, Visit, Visits
from nodes.vision.lens import Lens, radii_between
from nodes.vision.pyramid import quarter

SIDE = 176
"""Pixels. The crop holds `passage.WINDOW`."""
RING_AT = -CROP_RING_WIDTH * WINDOW[0], -CROP_RING_WIDTH * WINDOW[1]
"""The ring's position in it."""
EARLIER_FRAMES = 2
"""The network sees the change since this many crops ago, by when a ball has moved clear of its place."""
CELL = 4
"""Pixels. Change is averaged over squares of this side, which evens out noise."""
MIN_CHANGE = 14
"""Levels. Where no cell changes by more, nothing moves."""
WAKING_ROWS = round((RING_AT[1] + WAKING_DEPTH * CROP_RING_WIDTH) / CELL)
POLLING_SECONDS = 0.06
"""The real time between two looks while no ball is there. A ball takes three times as long to reach the ring."""
STILL_PENALTY = 0.25
"""What a ball's score loses there, since a ring's bracket may look like a ball for good."""
VOTING_SECONDS = 1.0
"""The ring is measured at least this often."""
MIN_RING_SCORE = 0.15
MIN_BALL_SCORE = 0.3
"""A ball in the open scores over 0.6, and one in the net less. A bracket or a swinging net may reach 0.4."""
MAX_RING_ERROR = 1.5
"""Ring radii. A ring that is found further from its expected place is another one."""
MIN_VOTING_MARGIN = 1.5
"""Ring radii. Nearer to the picture's edge, a ring that is not found may only be cut off."""
MAX_OFF_CENTRE = 0.6
"""Ring radii. The crop stays fixed on the scene until the ring's estimate has moved this far, so that crops compare."""


class _Crop(NamedTuple):
    image: np.ndarray
    lens: Lens
    scale: float
    corner: tuple[float, float]
    """With `scale`, it converts a circle in the crop to one in the pixels of `lens`."""

    def circle(self, x: float, y: float, width: float) -> np.ndarray:
        left, top = self.corner
        return self.lens.circles((left + self.scale * x, top + self.scale * y, self.scale * width / 2))


class HoopWatch:
    """It corrects the hoop's position and votes, and follows the balls that come near it."""

    def __init__(self, hoop: TrackedHoop, ball_share: float) -> None:
        """`ball_share` is the ball's diameter over the ring's."""
        self.hoop = hoop
        self.visits = Visits(hoop)
        self._ball_share = ball_share
        self._centre = hoop.ring
        self._earlier: deque[np.ndarray] = deque(maxlen=EARLIER_FRAMES)
        self._measured_at = -math.inf
        self._cropped_at = -math.inf

    def see(
        self, moment: Moment, picture: Picture, lenses: tuple[Lens, Lens], playback: float, prior: float
    ) -> list[Visit]:
        """Process one frame, and return the visits that have ended.

        Args:
            picture: The frame at its full size.
            lenses: Those of the moment's small picture and of the full one.
            playback: The clip's expected speed.
            prior: How likely a ball is to come here, relative to the likeliest hoop. It sets how often this looks.
        """
        hoop = self.hoop
        is_active = hoop.is_new or self.visits.is_busy
        is_vote_due = abs(moment.time - self._measured_at) >= VOTING_SECONDS
        is_poll_due = hoop.probability > 0 and abs(moment.time - self._cropped_at) * playback * prior >= POLLING_SECONDS
        sightings = []
        if (is_active or is_vote_due or is_poll_due) and lenses[0].margin(hoop.ring.seen_from(moment.pose)) > 0:
            crop = self._crop(moment, picture, lenses)
            before = self._earlier[0 if is_active else -1] if self._earlier else None
            change = None if before is None else _change(crop.image, before)
            if is_active or is_vote_due or change is None or change[:WAKING_ROWS].max() >= MIN_CHANGE:
                self._measured_at = moment.time
                sightings = self._measure(moment, crop, CourtMaps(crop.image, before), change)
            self._cropped_at = moment.time
            self._earlier.append(crop.image)
        return self.visits.add(moment, sightings, playback)

    def _measure(self, moment: Moment, crop: _Crop, maps: CourtMaps, change: np.ndarray | None) -> list[HoopSighting]:
        hoop = self.hoop
        expected = hoop.ring.seen_from(moment.pose)
        for peak in maps.rings(MIN_RING_SCORE):
            circle = crop.circle(*peak[:3])
            if radii_between(circle, expected) < MAX_RING_ERROR:
                hoop.measure(Ring(circle, moment.pose), peak)
                break
        else:
            if crop.lens.margin(expected) > MIN_VOTING_MARGIN:
                hoop.miss()
        u, v, radius = hoop.ring.seen_from(moment.pose).tolist()
        sightings = []
        for ball in maps.balls(MIN_BALL_SCORE):
            circle = crop.circle(*ball[:3])
            x = (circle[0] - u) / (2 * radius)
            y = (circle[1] - v) / (2 * radius)
            size = circle[2] / (self._ball_share * radius)
            score = ball.score - STILL_PENALTY * (change is not None and _is_still(ball, change))
            if score >= MIN_BALL_SCORE:
                sightings.append(HoopSighting(moment, circle, complex(x, y), size, ball.covered, score))
        return sightings

    def _crop(self, moment: Moment, picture: Picture, lenses: tuple[Lens, Lens]) -> _Crop:
        centre = self._centre.seen_from(moment.pose)
        ring = self.hoop.ring.seen_from(moment.pose)
        if radii_between(centre, ring) + 4 * abs(math.log(centre[2] / ring[2])) > MAX_OFF_CENTRE:
            centre = ring
            self._centre = Ring(ring, moment.pose)
            self._earlier.clear()
        assert moment.picture is not None
        is_small_enough = 2 * centre[2] * lenses[0].focal >= CROP_RING_WIDTH
        lens, source = (lenses[0], Picture(moment.picture)) if is_small_enough else (lenses[1], picture)
        x, y, radius = lens.pixels(centre).tolist()
        step = 2 * radius / CROP_RING_WIDTH
        corner = x - step * RING_AT[0], y - step * RING_AT[1]
        return _Crop(crop_of(source, corner, step, SIDE), lens, step, corner)


def _change(image: np.ndarray, before: np.ndarray) -> np.ndarray:
    return quarter(cv2.absdiff(image, before))


def _is_still(ball: BallPeak, change: np.ndarray) -> bool:
    left, top = (max(int((centre - ball.width / 2) / CELL), 0) for centre in (ball.x, ball.y))
    side = math.ceil(ball.width / CELL) + 1
    return bool(change[top : top + side, left : left + side].max(initial=0) < MIN_CHANGE)
