"""From tracks to attempts: flights are seeded and grown, and those that may be shots are followed to their end."""

from collections import deque

from nodes.shots.attempt import Attempt
from nodes.shots.candidate import Candidate
from nodes.shots.flight import ShotFlight
from nodes.shots.hoop import MarkedHoop
from nodes.shots.landing import Landing
from nodes.shots.launch import Launch
from nodes.shots.lookout import Lookout
from nodes.shots.past import Moment, Past
from nodes.shots.seeds import Seed, Seeds

MAX_FLIGHTS = 8
MAX_GRAVITY_STD = 0.1
"""A flight whose gravity has a smaller relative error sets the expected playback speed."""
PUT_BACK_SECONDS = 0.4
"""The real time that it takes to catch a rebound and shoot again."""


class ShotFinder:
    """`real_gravity` is in the ball's radii per real second squared, and `playback` is the clip's expected speed."""

    def __init__(self, past: Past, real_gravity: float, playback: float) -> None:
        self.past = past
        self._real_gravity = real_gravity
        self.playback = playback
        self.hoop: MarkedHoop | None = None
        self.candidates: list[Candidate] = []
        self._seeds = Seeds()
        self._lookout = Lookout(past)
        self._ended: deque[Candidate] = deque(maxlen=2)

    @property
    def pace(self) -> float:
        """The playback speed by which to space the pictures: that of slow motion, as soon as a flight shows it."""
        slow = (each.flight for each in self.candidates if each.flight.playback < 0.4 * self.playback)
        return min(
            [self.playback, *(each.playback for each in slow if each.arc.gravity_relative_std < MAX_GRAVITY_STD)]
        )

    def add(self, moment: Moment) -> list[Candidate]:
        """Process one frame. Returns the candidates that end with it."""
        self._seeds.add(moment)
        for candidate in self.candidates:
            candidate.follow(moment)
        for number, circle in moment.balls.items():
            if not any(each.flight.ends_at(moment, circle) for each in self.candidates):
                self._start(self._seeds.seed(number, self._gravity))
        if not any(each.is_likely for each in self.candidates):
            self._start(self._lookout.seed(moment, self._seeds.lowest, self.playback, self._gravity))
        return self._review(is_last=False)

    def finish(self) -> list[Candidate]:
        """What is still under way, as far as it got."""
        return self._review(is_last=True)

    def attempt(self, candidate: Candidate) -> Attempt:
        return candidate.attempt(self.hoop.ring if self.hoop else None)

    @property
    def _gravity(self) -> float:
        return self._real_gravity * self.playback**2

    def _start(self, seed: Seed | None) -> None:
        if not seed:
            return
        flight = ShotFlight(self.past, *seed, self._real_gravity)
        # Just before a fast rise come the hands, which would bend an arc of so few fixes.
        if not flight.is_rising:
            flight.reach_back()
        for other in [each for each in self.candidates if not each.landing]:
            # Hands that lift the ball can pass for a flight, until the real one takes over.
            is_lesser = other.flight.is_rising or len(other.flight.fixes) < len(flight.fixes)
            if is_lesser and flight.shared_with(other.sightings()) > 1:
                self.candidates.remove(other)
        if len(self.candidates) < MAX_FLIGHTS:
            self.candidates.append(Candidate(flight))

    def _review(self, is_last: bool) -> list[Candidate]:
        ended = []
        for candidate in list(self.candidates):
            if not candidate.landing and (candidate.flight.is_over or is_last) and not self._land(candidate):
                self.candidates.remove(candidate)
            elif candidate.landing and (candidate.landing.is_over or is_last):
                self.candidates.remove(candidate)
                self._ended.append(candidate)
                ended.append(candidate)
            elif not (candidate.is_likely or candidate.is_bounce):
                candidate.preview(self._gravity)
        return ended

    def _land(self, candidate: Candidate) -> bool:
        """Settle a flight that is over, and begin to follow the ball on if it may be a shot."""
        flight = candidate.flight
        if candidate.is_bounce or (flight.is_rising and flight.is_over and not flight.is_out_of_view):
            return False
        flight.settle()
        launch = candidate.find_launch(self._gravity)
        end = flight.fixes[-1]
        is_high = launch.is_high or bool(self.hoop and self.hoop.is_near(end.circle, flight.pose))
        if not (launch.is_plain or (launch.is_possible and is_high)) or self._is_explained(flight, launch):
            return False
        if launch.passed_apex and flight.arc.gravity_relative_std < MAX_GRAVITY_STD:
            self.playback = flight.playback
        if self.hoop:
            self.hoop.find(self.past.picture_near(end.time - 0.3 / flight.playback))
        candidate.landing = Landing(flight, is_over=launch.is_low)
        return True

    def _is_explained(self, flight: ShotFlight, launch: Launch) -> bool:
        """Whether it is part of a shot that is known, or of what followed one."""
        for known in (*self._ended, *(each for each in self.candidates if each.landing)):
            is_later = (launch.release.time - known.flight.fixes[-1].time) * flight.playback > PUT_BACK_SECONDS
            shared = 0 if launch.is_plain and is_later else flight.shared_with(known.sightings())
            if shared >= min(len(flight.fixes) / 2, 6):
                return True
        return False
