"""From tracks to attempts: flights are seeded and grown, and those that may be shots are followed to their end."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodes.shots.attempt import Attempt, Launch
from nodes.shots.flight import Flight
from nodes.shots.lens import radii_between
from nodes.shots.hoop import Hoop
from nodes.shots.landing import Landing
from nodes.shots.lens import carry
from nodes.shots.lookout import Lookout
from nodes.shots.outcome import kind_of
from nodes.shots.past import Moment, Past
from nodes.shots.release import find_release, is_bounce
from nodes.shots.seeds import Seed, Seeds

MOST_FLIGHTS = 6
# In radii: how far a flight has risen when it is first asked whether it is a shot.
PREVIEW_RISE = 6.0
# In radii, how far below the ring a ball usually leaves the hands.
USUAL_RELEASE = 5.0
# A flight that shows its gravity this closely sets the playback speed to expect.
SURE_GRAVITY = 0.1


class Still(NamedTuple):
    picture: np.ndarray
    pose: np.ndarray


@dataclass(eq=False)
class Candidate:
    """A flight on its way to a verdict."""

    flight: Flight
    is_bounce: bool
    """If so, it is followed only so that its sightings seed no other."""
    launch: Launch | None = None
    still: Still | None = None
    """A picture from about the release."""
    landing: Landing | None = None

    def sightings(self) -> dict[Moment, np.ndarray]:
        """The ball in each picture, in flight and after."""
        after = self.landing.trail.fixes if self.landing else ()
        return self.flight.sightings() | {at: carry(circle, self.flight.pose, at.pose) for at, circle, _ in after}

    def path(self, pose: np.ndarray) -> np.ndarray:
        """Circles along the flight so far."""
        assert self.launch
        times = np.linspace(self.launch.release.time, self.flight.fixes[-1].time, 32)
        return carry(self.flight.arc.circles(times), self.flight.pose, pose)


class Found(NamedTuple):
    attempt: Attempt
    candidate: Candidate


class ShotFinder:
    """`life_gravity` is in the ball's radii per second squared."""

    def __init__(self, past: Past, life_gravity: float, playback: float) -> None:
        self.past, self._life_gravity, self.playback = past, life_gravity, playback
        self.hoop: Hoop | None = None
        self.candidates: list[Candidate] = []
        self._seeds, self._lookout = Seeds(), Lookout(past)
        self._ended: deque[Candidate] = deque(maxlen=2)

    @property
    def pace(self) -> float:
        """The playback speed by which pictures are to be spaced: that of slow motion, as soon as a flight shows it."""
        slow = (each.flight for each in self.candidates if each.flight.arc.gravity_doubt < SURE_GRAVITY)
        return min([self.playback, *(each.playback for each in slow if each.playback < 0.4 * self.playback)])

    @property
    def _gravity(self) -> float:
        return self._life_gravity * self.playback**2

    def add(self, moment: Moment) -> list[Found]:
        self._seeds.add(moment)
        for candidate in self.candidates:
            if candidate.landing:
                candidate.landing.follow(moment)
            else:
                candidate.flight.extend(moment)
        for number, circle in moment.balls.items():
            if not any(self._follows(each, moment, circle) for each in self.candidates):
                self._start(self._seeds.seed(number, self._gravity))
        if not any(each.launch and (each.landing or each.launch.is_plain) for each in self.candidates):
            self._start(self._lookout.seed(moment, self._seeds.lowest, self.playback, self._gravity))
        return self._review(is_last=False)

    def finish(self) -> list[Found]:
        """What is still under way, as far as it got."""
        return self._review(is_last=True)

    @staticmethod
    def _follows(candidate: Candidate, moment: Moment, circle: np.ndarray) -> bool:
        flight, last = candidate.flight, candidate.flight.fixes[-1]
        return last.moment is moment and radii_between(carry(circle, moment.pose, flight.pose), last.circle) < 1

    def _start(self, seed: Seed | None) -> None:
        if not seed:
            return
        flight = Flight(self.past, *seed, self._life_gravity)
        # Just before a fast rise come the hands, which would bend an arc of so few fixes.
        if not flight.is_rising:
            flight.reach_back()
        for other in [each for each in self.candidates if not each.landing and flight.shared_with(each.sightings()) > 1]:
            # Hands that lift the ball can pass for a flight, until the real one takes over.
            if other.flight.fixes[-1].time < other.flight.arc.apex_time or len(other.flight.fixes) < len(flight.fixes):
                self.candidates.remove(other)
        if len(self.candidates) < MOST_FLIGHTS:
            self.candidates.append(Candidate(flight, is_bounce(flight)))

    def _review(self, is_last: bool) -> list[Found]:
        found = []
        for candidate in list(self.candidates):
            flight = candidate.flight
            if not candidate.landing and (flight.is_over or is_last) and not self._land(candidate):
                self.candidates.remove(candidate)
            elif candidate.landing and (candidate.landing.is_over or is_last):
                self.candidates.remove(candidate)
                found.append(Found(self._attempt(candidate), candidate))
                self._ended.append(candidate)
            elif not (candidate.launch or candidate.is_bounce) and _risen(flight) > PREVIEW_RISE:
                self._launch(candidate)
        return found

    def _launch(self, candidate: Candidate) -> Launch:
        flight = candidate.flight
        is_cut_short = flight.is_out_of_view or not flight.is_over
        candidate.launch = launch = Launch.of(flight, find_release(flight), is_cut_short, self._gravity)
        moment = self.past.picture_near(launch.release.time)
        if moment.picture is not None and (not candidate.still or moment is not self.past.pictured[0]):
            candidate.still = Still(moment.picture, moment.pose)
        return launch

    def _land(self, candidate: Candidate) -> bool:
        """Settle a flight that is over, and begin to follow the ball on if it may be a shot."""
        flight = candidate.flight
        if candidate.is_bounce or (flight.is_rising and flight.is_over and not flight.is_out_of_view):
            return False
        flight.settle()
        launch = self._launch(candidate)
        is_high = launch.is_high or bool(self.hoop and self.hoop.is_near(flight.fixes[-1].circle, flight.pose))
        if not (launch.is_plain or (launch.is_possible and is_high)) or self._is_explained(flight, launch):
            return False
        if launch.passed_apex and flight.arc.gravity_doubt < SURE_GRAVITY:
            self.playback = flight.playback
        if self.hoop:
            self.hoop.find(self.past.picture_near(flight.fixes[-1].time - 0.3 / flight.playback))
        candidate.landing = Landing(flight)
        return True

    def _is_explained(self, flight: Flight, launch: Launch) -> bool:
        """Whether it is part of a shot that is known, or of what followed one; a catch may be followed by a shot."""
        return any(
            flight.shared_with(known.sightings()) >= min(len(flight.fixes) / 2, 6)
            and not (launch.is_plain and (launch.release.time - known.flight.fixes[-1].time) * flight.playback > 0.4)
            for known in (*self._ended, *self.candidates)
            if known.landing
        )

    def _attempt(self, candidate: Candidate) -> Attempt:
        flight, launch, landing = candidate.flight, candidate.launch, candidate.landing
        assert launch and landing
        arc, ending, last = flight.arc, landing.ending(), flight.fixes[-1].time
        kind, time = kind_of(ending, launch.is_low), launch.release.time
        if launch.release.doubt is None and self.past.lens.room(flight.fixes[0].circle) > 3:
            # It came out of hiding, so it left the hands earlier: about where the arc is at the usual height.
            drop = arc.height(arc.apex_time) - arc.height(last) + USUAL_RELEASE
            time = min(time, arc.apex_time - (2 * drop / arc.gravity) ** 0.5)
        release = min(self.past.moments, key=lambda moment: abs(moment.time - time))
        return Attempt(
            launch=launch,
            arc=arc,
            playback=flight.playback,
            ending=ending,
            kind=kind,
            ring=self.hoop.ring if self.hoop else None,
            release_frame=release.frame,
            release_time=release.time,
            contact_time=last,
            end_frame=landing.moment.frame,
            end_time=landing.moment.time,
        )


def _risen(flight: Flight) -> float:
    first, last = flight.fixes[0].circle, flight.fixes[-1].circle
    return float((first[1] - last[1]) / last[2])
