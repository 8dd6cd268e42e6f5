"""A flight that may be a shot, while it is still being followed."""

import math
from typing import NamedTuple

import numpy as np

from nodes.shots.attempt import Attempt
from nodes.shots.ending import Ring
from nodes.shots.flight import ShotFlight
from nodes.shots.landing import Landing
from nodes.shots.launch import Launch
from nodes.shots.outcome import kind_of
from nodes.shots.past import Moment
from nodes.shots.release import find_release, is_bounce
from nodes.vision.lens import reproject

DEFAULT_RELEASE = 5.0
"""Radii. A ball usually leaves the hands this far below the ring."""
PATH_POINTS = 28
PREVIEW_RISE = 7.0
"""Radii. A flight is first tested for being a shot after rising this far."""


class Still(NamedTuple):
    picture: np.ndarray
    pose: np.ndarray


class Candidate:
    def __init__(self, flight: ShotFlight) -> None:
        self.flight = flight
        self.is_bounce = is_bounce(flight)
        """A bounce is followed only so that its sightings start no other flight."""
        self._next_look = PREVIEW_RISE
        self.launch: Launch | None = None
        self.landing: Landing | None = None
        self.still: Still | None = None
        """A picture from about the release."""

    @property
    def is_likely(self) -> bool:
        return bool(self.landing or (self.launch and self.launch.is_plain))

    def follow(self, moment: Moment) -> None:
        if self.landing:
            self.landing.follow(moment)
        else:
            self.flight.extend(moment)

    def preview(self, expected_gravity: float) -> None:
        """Test now and then whether it is a shot, so that its arc can be shown: on the way up, and just
        after the apex.
        """
        flight = self.flight
        if flight.risen > self._next_look:
            self._next_look = flight.risen + PREVIEW_RISE / 2
            self.find_launch(expected_gravity)
        elif self._next_look < math.inf and (flight.fixes[-1].time - flight.arc.apex_time) * flight.playback > 0.15:
            self._next_look = math.inf
            flight.settle()
            self.find_launch(expected_gravity)

    def find_launch(self, expected_gravity: float) -> Launch:
        self.launch = Launch.of(self.flight, find_release(self.flight), expected_gravity)
        past = self.flight.past
        moment = past.picture_near(self.launch.release.time)
        if moment.picture is not None and (not self.still or moment is not past.pictured[0]):
            self.still = Still(moment.picture, moment.pose)
        return self.launch

    def sightings(self) -> dict[Moment, np.ndarray]:
        """The ball in each picture, in flight and after."""
        after = self.landing.trail.fixes if self.landing else ()
        return self.flight.sightings() | {at: reproject(circle, self.flight.pose, at.pose) for at, circle, _ in after}

    def path(self, until: float = math.inf) -> np.ndarray:
        """Circles along the flight, in its own pose."""
        assert self.launch
        start = self.launch.release.time
        return self.flight.arc.circles(
            np.linspace(start, max(min(until, self.flight.fixes[-1].time), start), PATH_POINTS)
        )

    def attempt(self, ring: Ring | None) -> Attempt:
        """All that is known so far, once the flight is over."""
        flight = self.flight
        launch = self.launch
        landing = self.landing
        assert launch and landing
        arc = flight.arc
        ending = landing.ending()
        last = flight.fixes[-1].time
        time = launch.release.time
        if launch.release.time_std is None and flight.past.lens.margin(flight.fixes[0].circle) > 3:
            # It came out of hiding, so it left the hands earlier: about where the arc is at the usual height.
            drop = arc.height(arc.apex_time) - arc.height(last) + DEFAULT_RELEASE
            time = min(time, arc.apex_time - math.sqrt(2 * max(drop, 0) / arc.gravity))
        release = min(flight.past.moments, key=lambda moment: abs(moment.time - time))
        return Attempt(
            launch=launch,
            arc=arc,
            playback=flight.playback,
            ending=ending,
            kind=kind_of(ending, launch.is_low),
            ring=ring,
            release_frame=release.frame,
            release_time=release.time,
            contact_time=last,
            end_frame=landing.moment.frame,
            end_time=landing.moment.time,
        )
