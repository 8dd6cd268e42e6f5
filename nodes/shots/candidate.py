"""A flight that may be a shot, from when it is first seen until a visit to a hoop claims it or it is given up."""

import math

import numpy as np

from nodes.shots.attempt import FittedThrow, ShotPath, Still
from nodes.shots.flight import ShotFlight
from nodes.shots.hoop import Ring
from nodes.shots.launch import Launch
from nodes.shots.past import table_of
from nodes.shots.release import find_release, is_bounce

PATH_POINTS = 28
PREVIEW_RISE = 7.0
"""Radii. A flight is first tested for being a shot after rising this far."""


class Candidate:
    def __init__(self, flight: ShotFlight) -> None:
        self.flight = flight
        self.is_bounce = is_bounce(flight)
        """A bounce is followed only so that its sightings start no other flight."""
        self._next_look = PREVIEW_RISE
        self.launch: Launch | None = None
        self.still: Still | None = None
        """A picture from about the release."""
        self.ended_at: float | None = None
        """When it was found to be over."""

    @property
    def is_likely(self) -> bool:
        return bool(self.launch and self.launch.is_plain)

    def preview(self, expected_gravity: float) -> None:
        """Test whether it is a shot, so that its arc can be shown: now and then on the way up, and after the apex."""
        flight = self.flight
        if flight.risen > self._next_look:
            self._next_look = flight.risen + PREVIEW_RISE / 2
            self._find_launch(expected_gravity)
        elif self._next_look < math.inf and (flight.fixes[-1].time - flight.arc.apex_time) * flight.playback > 0.15:
            self._next_look = math.inf
            flight.settle()
            self._find_launch(expected_gravity)

    def end(self, time: float, expected_gravity: float) -> Launch:
        """Stop following it, and settle its arc and its release."""
        self.ended_at = time
        self.flight.settle()
        return self._find_launch(expected_gravity)

    def trace(self) -> ShotPath:
        """Its path so far."""
        assert self.launch
        start = self.launch.release.time
        times = np.linspace(start, max(self.flight.fixes[-1].time, start), PATH_POINTS)
        return ShotPath(times, self.flight.arc.circles(times), self.flight.pose)

    def throw(self, ring: Ring | None) -> FittedThrow:
        """What its figures are measured from. `ring` is the one that it was seen to fly to."""
        assert self.launch
        flight = self.flight
        free = [fix for fix in flight.fixes if fix.time >= self.launch.release.time]
        fixes = table_of(free if len(free) >= 5 else flight.fixes[-5:])
        circle = ring.seen_from(flight.pose) if ring and self.launch.passed_apex else None
        return FittedThrow(flight.arc, self.launch.release, fixes, circle)

    def _find_launch(self, expected_gravity: float) -> Launch:
        self.launch = Launch.of(self.flight, find_release(self.flight), expected_gravity)
        past = self.flight.past
        moment = past.picture_near(self.launch.release.time)
        if moment.picture is not None and (not self.still or moment is not past.pictured[0]):
            self.still = Still(moment.picture, moment.pose)
        return self.launch
