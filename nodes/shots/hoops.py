"""Finding the hoops in view. A search of the whole picture proposes them, and the crops around each then vote."""

import math

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.detect.court import CourtMaps
from nodes.shots.anchor import Dimensions
from nodes.shots.hoop import Ring, TrackedHoop
from nodes.shots.past import Moment
from nodes.shots.visit import Visit
from nodes.shots.watch import HoopWatch
from nodes.vision.lens import Lens, radii_between

MIN_SEARCH_SECONDS = 0.3
"""The time between searches at the start, and while the camera turns."""
MAX_SEARCH_SECONDS = 5.0
"""With a still camera that time doubles after each search, up to this."""
MIN_TURN = 0.08
"""Focal lengths. A camera that has turned this far since the last search may show another hoop."""
REDUCTIONS = (1, 3, 9)
"""The network knows rings of 11 to 80 pixels. At these reductions it so covers any up to the picture's own width."""
MIN_PROPOSAL_SCORE = 0.25
SAME_HOOP_RADII = 3.0
"""Ring radii. A proposal this near to a known hoop is that one."""
MAX_HOOPS = 4
"""A gym may show more, but each costs time whenever something moves near it."""
MIN_POLLING_PRIOR = 0.4
"""A hoop that is not in use is still looked at often enough to notice a ball."""


class Hoops:
    """A hoop that the user has marked is the only one."""

    def __init__(self, dimensions: Dimensions) -> None:
        self._ball_share = dimensions.ball_radius / dimensions.ring_radius
        self.watches: list[HoopWatch] = []
        self._max_attempts = 0
        self._searched_at = -math.inf
        self._search_seconds = 0.0
        self._searched_centre = Ring(np.array([0.0, 0.0, 1.0]), np.eye(3))

    @property
    def marked(self) -> TrackedHoop | None:
        return next((watch.hoop for watch in self.watches if watch.hoop.is_marked), None)

    @property
    def confirmed(self) -> list[TrackedHoop]:
        return [watch.hoop for watch in self.watches if watch.hoop.is_confirmed]

    @property
    def in_play(self) -> list[TrackedHoop]:
        """The confirmed hoops that a good share of the attempts so far went to."""
        return [hoop for hoop in self.confirmed if self.prior(hoop) > 0.5]

    def prior(self, hoop: TrackedHoop) -> float:
        """How likely the next attempt is to go to this hoop, relative to the one that most have gone to."""
        return (hoop.attempts + 0.5) / (self._max_attempts + 0.5)

    def count_attempt(self, hoop: TrackedHoop) -> None:
        hoop.attempts += 1
        self._max_attempts = max(self._max_attempts, hoop.attempts)

    @property
    def in_use(self) -> TrackedHoop | None:
        """The hoop that most balls have been put to, or else the surest."""
        return max(self.confirmed, key=lambda hoop: (hoop.attempts, hoop.score), default=None)

    @property
    def has_attempts(self) -> bool:
        """Whether a ball has been put to any hoop."""
        return self._max_attempts > 0

    def mark(self, hoop: TrackedHoop | None) -> None:
        """Watch only this hoop from now on. With `None`, search again."""
        if hoop or self.marked:
            self.watches = [HoopWatch(hoop, self._ball_share)] if hoop else []

    def see(self, moment: Moment, picture: Picture, lenses: tuple[Lens, Lens], playback: float) -> list[Visit]:
        """Process one frame, and return the visits that have ended. The arguments are those of `HoopWatch.see`."""
        if not self.marked:
            self._search_if_due(moment, lenses[0])
        ended = [
            visit
            for watch in self.watches
            for visit in watch.see(moment, picture, lenses, playback, max(self.prior(watch.hoop), MIN_POLLING_PRIOR))
        ]
        kept: list[HoopWatch] = []
        for watch in self.watches:
            # Two proposals may have converged on one ring.
            if not watch.hoop.is_refuted and not any(_is_same(watch.hoop.ring, other.hoop.ring, 1.0) for other in kept):
                kept.append(watch)
            else:
                ended += watch.visits.finish()
        self.watches = kept
        return ended

    def finish(self) -> list[Visit]:
        """End the visits that are under way, and return them."""
        return [visit for watch in self.watches for visit in watch.visits.finish()]

    def _search_if_due(self, moment: Moment, lens: Lens) -> None:
        waited = abs(moment.time - self._searched_at)
        if waited < MIN_SEARCH_SECONDS:
            return
        has_turned = math.hypot(*self._searched_centre.seen_from(moment.pose)[:2]) > MIN_TURN
        if has_turned or waited >= self._search_seconds:
            doubled = max(2 * self._search_seconds, MIN_SEARCH_SECONDS)
            self._search_seconds = MIN_SEARCH_SECONDS if has_turned else min(doubled, MAX_SEARCH_SECONDS)
            self._search(moment, lens)

    def _search(self, moment: Moment, lens: Lens) -> None:
        assert moment.picture is not None
        self._searched_at = moment.time
        self._searched_centre = self._searched_centre._replace(pose=moment.pose)
        proposals = []
        for reduction in REDUCTIONS:
            if min(lens.size) >= 4 * reduction:
                image = cv2.resize(
                    moment.picture, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA
                )
                for peak in CourtMaps(image).rings(MIN_PROPOSAL_SCORE):
                    circle = lens.circles(reduction * np.array([peak.x, peak.y, peak.width / 2]))
                    proposals.append(
                        (peak.score * (1 + peak.has_net), TrackedHoop(Ring(circle, moment.pose), peak.openness))
                    )
        for score, hoop in sorted(proposals, key=lambda proposal: -proposal[0]):
            if any(_is_same(hoop.ring, watch.hoop.ring, SAME_HOOP_RADII) for watch in self.watches):
                continue
            if len(self.watches) == MAX_HOOPS:
                weakest = min(self.watches, key=lambda watch: _rank(watch, moment, lens))
                if _rank(weakest, moment, lens) >= score:
                    return
                self.watches.remove(weakest)
            self.watches.append(HoopWatch(hoop, self._ball_share))


def _rank(watch: HoopWatch, moment: Moment, lens: Lens) -> float:
    """How much a hoop is worth watching. A net counts, since most false rings are ellipses with nothing below.

    A hoop that has been shot at, or has a ball near it, is always kept. So is one that has not yet had its votes.
    Any other that is out of view gives way to a new one.
    """
    hoop = watch.hoop
    if hoop.is_new or hoop.attempts or any(visit.is_ball for visit in watch.visits.open):
        return math.inf
    is_in_view = lens.margin(hoop.ring.seen_from(moment.pose)) > 0
    return hoop.score * (1 + hoop.has_net) * is_in_view


def _is_same(ring: Ring, other: Ring, max_radii: float) -> bool:
    circle = other.seen_from(ring.pose)
    return radii_between(ring.circle, circle) < max_radii and 0.5 < ring.circle[2] / circle[2] < 2
