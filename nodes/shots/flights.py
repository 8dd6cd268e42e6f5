"""The flights that are under way, or have just ended. They are seeded from the sightings, and grown frame by frame."""

from nodes.shots.candidate import Candidate
from nodes.shots.flight import ShotFlight
from nodes.shots.past import Moment, Past
from nodes.shots.seeds import Seed, Seeds

MAX_FLIGHTS = 8
"""Under way at once."""
MAX_GRAVITY_STD = 0.1
"""A flight whose gravity has a smaller relative error sets the expected playback speed."""


class Flights:
    """`real_gravity` is in the ball's radii per real second squared, and `playback` is the clip's expected speed."""

    def __init__(self, past: Past, real_gravity: float, playback: float) -> None:
        self._past = past
        self._real_gravity = real_gravity
        self.playback = playback
        self.candidates: list[Candidate] = []
        """One that has ended stays until the caller removes it."""
        self._seeds = Seeds()

    @property
    def pace(self) -> float:
        """The playback speed by which to space the pictures: that of slow motion, as soon as a flight shows it."""
        slow = (each.flight for each in self._flying if each.flight.playback < 0.4 * self.playback)
        return min(
            [self.playback, *(each.playback for each in slow if each.arc.gravity_relative_std < MAX_GRAVITY_STD)]
        )

    def add(self, moment: Moment) -> None:
        """Process one frame."""
        self._seeds.add(moment)
        for candidate in self._flying:
            candidate.flight.extend(moment)
        for number, circle in moment.balls.items():
            if not any(each.flight.ends_at(moment, circle) for each in self.candidates):
                self._start(self._seeds.seed(number, self._gravity))
        for candidate in self._flying:
            if candidate.flight.is_over:
                self.end(candidate, moment.time)
            elif not (candidate.is_likely or candidate.is_bounce):
                candidate.preview(self._gravity)

    def end(self, candidate: Candidate, time: float) -> None:
        """Stop following a flight. It is removed unless it may have been thrown."""
        flight = candidate.flight
        if candidate.is_bounce or (flight.is_rising and flight.is_over and not flight.is_out_of_view):
            self.candidates.remove(candidate)
            return
        launch = candidate.end(time, self._gravity)
        if not launch.is_flight:
            self.candidates.remove(candidate)
        elif launch.passed_apex and flight.arc.gravity_relative_std < MAX_GRAVITY_STD:
            self.playback = flight.playback

    @property
    def _flying(self) -> list[Candidate]:
        return [each for each in self.candidates if each.ended_at is None]

    @property
    def _gravity(self) -> float:
        return self._real_gravity * self.playback**2

    def _start(self, seed: Seed | None) -> None:
        if not seed:
            return
        flight = ShotFlight(self._past, *seed, self._real_gravity)
        # Just before a fast rise come the hands, which would bend an arc of so few fixes.
        if not flight.is_rising:
            flight.reach_back()
        for other in self._flying:
            # Hands that lift the ball can pass for a flight, until the real one takes over.
            is_lesser = other.flight.is_rising or len(other.flight.fixes) < len(flight.fixes)
            if is_lesser and flight.shared_with(other.flight.sightings()) > 1:
                self.candidates.remove(other)
        if len(self._flying) < MAX_FLIGHTS:
            self.candidates.append(Candidate(flight))
