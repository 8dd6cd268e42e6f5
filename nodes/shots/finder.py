"""From frames to attempts. A ball that visits a hoop is judged there, and then joined with the flight that brought it.

A plain throw that visits no hoop is an attempt too, unless it was seen to come down far from a hoop that is in view.
"""

from collections import deque

import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Verdict
from nodes.shots.attempt import Attempt, Found, Instant, Still
from nodes.shots.candidate import Candidate
from nodes.shots.flights import Flights
from nodes.shots.hoop import TrackedHoop
from nodes.shots.hoops import Hoops
from nodes.shots.lookback import MAX_SECONDS, TYPICAL_RELEASE, drawn_path, look_back, trace_back
from nodes.shots.past import Moment, Past
from nodes.shots.visit import Visit
from nodes.vision.lens import Lens, radii_between

MIN_CERTAINTY = 0.67
"""An outcome whose probability is lower is reported as unknown."""
ATTEMPT_ODDS = 3.0
"""A ball at the hoop in use is this much likelier to be an attempt than in the model's training."""
WAITING_SECONDS = 0.3
"""The real time for which a flight that has ended waits for a visit to begin."""
UNSEEN_WAITING_SECONDS = 1.2
"""The same for one that was last seen leaving the picture, whose end is only predicted."""
WIDE_RADII = 8.0
"""Ring radii. A throw that comes down further from every hoop in view is no shot."""
NEAR_RADII = 1.0
"""Ring radii. One that stays further from the ring's centre has missed."""
MAX_SHARED = 6
"""A path that shares this many sightings with a recent attempt, or half of its own, is part of that one."""
REMEMBERED_ATTEMPTS = 3


class ShotFinder:
    def __init__(self, past: Past, flights: Flights, hoops: Hoops) -> None:
        self.past = past
        self.flights = flights
        self.hoops = hoops
        self._judged: deque[dict[Moment, np.ndarray]] = deque(maxlen=2 * REMEMBERED_ATTEMPTS)
        """The sightings of the last attempts, on their way and at the hoop. No other attempt may be made of them."""

    def add(self, moment: Moment, picture: Picture, lens: Lens) -> list[Found]:
        """Process one frame, whose full `picture` has this `lens`. Returns the attempts that end with it."""
        visits = []
        if moment.picture is not None:
            visits = self.hoops.see(moment, picture, (self.past.lens, lens), self.flights.playback)
            self._share_sightings(moment, moment.picture)
        self.flights.add(moment)
        found = [each for visit in visits if (each := self._from_visit(visit))]
        overdue = [each for each in self.flights.candidates if self._is_overdue(each, moment.time)]
        return found + [each for candidate in overdue if (each := self._from_flight(candidate))]

    def finish(self) -> list[Found]:
        """What is still under way, as far as it got."""
        found = [each for visit in self.hoops.finish() if (each := self._from_visit(visit))]
        self._end(self.flights.candidates)
        return found + [each for candidate in list(self.flights.candidates) if (each := self._from_flight(candidate))]

    def preview(self, candidate: Candidate) -> Attempt:
        """A flight that has ended, as an attempt whose outcome is not yet known."""
        return self._attempt(candidate, None, "unknown", "")

    @property
    def _open_visits(self) -> list[Visit]:
        return [visit for watch in self.hoops.watches for visit in watch.visits.open]

    def _share_sightings(self, moment: Moment, picture: np.ndarray) -> None:
        """Let the flights use the balls above the rings too, where the tracker follows something else.

        Further down, the network takes too many heads for balls.
        """
        for visit in self._open_visits:
            last = visit.sightings[-1]
            if last.moment is not moment or last.position.imag > 0 or not visit.is_ball:
                continue
            if not any(radii_between(circle, last.circle) < 1 for circle in moment.balls.values()):
                moment.balls[-visit.number] = self.past.refined(picture, self.past.lens.pixels(last.circle))
            if not visit.is_traced:
                visit.is_traced = True
                trace_back(visit, self.past, self.flights.playback)

    def _end(self, candidates: list[Candidate]) -> None:
        for candidate in [each for each in candidates if each.ended_at is None]:
            self.flights.end(candidate, self.past.moments[-1].time)

    def _is_overdue(self, candidate: Candidate, time: float) -> bool:
        if candidate.ended_at is None:
            return False
        waiting = UNSEEN_WAITING_SECONDS if candidate.flight.is_out_of_view else WAITING_SECONDS
        is_awaited = any(visit.is_moving and _may_belong(candidate, visit) for visit in self._open_visits)
        return (time - candidate.ended_at) * self.flights.playback > waiting and not is_awaited

    def _from_visit(self, visit: Visit) -> Found | None:
        if not visit.is_ball:
            return None
        probabilities = visit.judge()
        sightings = {each.moment: each.circle for each in visit.sightings}
        prior_odds = ATTEMPT_ODDS * self.hoops.prior(visit.hoop) * visit.hoop_probability
        is_attempt = prior_odds * (1 - probabilities.passing) > probabilities.passing
        if not is_attempt or self._is_judged(sightings):
            return None
        self._end([each for each in self.flights.candidates if _may_belong(each, visit)])
        related = [each for each in self.flights.candidates if _may_belong(each, visit)]
        self.flights.candidates = [each for each in self.flights.candidates if each not in related]
        self.hoops.count_attempt(visit.hoop)
        arrival = visit.arrival.moment
        earlier = [each for each in related if each.flight.fixes[0].time < arrival.time]
        best = max(earlier, key=lambda each: (each.is_likely, len(each.flight.fixes)), default=None)
        path = look_back(visit, self.past, self.flights.playback)
        self._judged += [sightings, best.flight.sightings() if best else {}]
        outcome, reason = _verdict(probabilities.made / (probabilities.made + probabilities.missed))
        end = _instant(visit.sightings[-1].moment)
        first = visit.sightings[0]
        is_from_below = first.position.imag > 0 and first.moment is not arrival
        throw = best.throw(visit.hoop.ring if _shared(best, visit) else None) if best else None
        if best and best.still and (best.is_likely or best.flight.fixes[0].time <= path[0].time):
            return Found(
                Attempt(self._release_of(best), end, outcome, reason, throw, is_from_below), best.trace(), best.still
            )
        if throw:  # The flight is only the last part of the way, so where it began is no release.
            throw = throw._replace(release=throw.release._replace(time_std=None))
        pictured = self.past.picture_near(path[0].time)
        assert pictured.picture is not None
        attempt = Attempt(_instant(path[0].moment), end, outcome, reason, throw, is_from_below)
        return Found(attempt, drawn_path(path), Still(pictured.picture, pictured.pose))

    def _is_judged(self, sightings: dict[Moment, np.ndarray]) -> bool:
        """Whether these sightings are of a recent attempt's ball, on its way or after its rebound."""
        shared = (
            sum(at in known and radii_between(circle, known[at]) < 1 for at, circle in sightings.items())
            for known in self._judged
        )
        return sum(shared) >= min(len(sightings) / 2, MAX_SHARED)

    def _from_flight(self, candidate: Candidate) -> Found | None:
        self.flights.candidates.remove(candidate)
        flight = candidate.flight
        if not (candidate.is_likely and candidate.still) or self._is_judged(flight.sightings()):
            return None
        descent = [fix.circle for fix in flight.fixes if fix.time > flight.arc.apex_time] or [flight.fixes[-1].circle]
        distances = {
            hoop: min(radii_between(each, hoop.ring.seen_from(flight.pose)) for each in descent)
            for hoop in self.hoops.in_play
        }
        hoop = min(distances, key=distances.__getitem__, default=None)
        if not flight.is_over or flight.is_out_of_view:
            attempt = self._attempt(candidate, None, "unknown", "its end is not in view")
        elif hoop is None and self.hoops.has_attempts:
            return None
        elif hoop is None:
            attempt = self._attempt(candidate, None, "unknown", "no hoop was found")
        elif distances[hoop] < NEAR_RADII:
            attempt = self._attempt(candidate, hoop, "unknown", "it was lost at the ring")
        elif distances[hoop] < WIDE_RADII:
            attempt = self._attempt(candidate, hoop, "missed", "it came down wide of the ring")
        else:
            hoop.wide_throws += 1
            return None
        self._judged.append(flight.sightings())
        return Found(attempt, candidate.trace(), candidate.still)

    def _attempt(self, candidate: Candidate, hoop: TrackedHoop | None, outcome: Verdict, reason: str) -> Attempt:
        end = _instant(candidate.flight.fixes[-1].moment)
        return Attempt(self._release_of(candidate), end, outcome, reason, candidate.throw(hoop.ring if hoop else None))

    def _release_of(self, candidate: Candidate) -> Instant:
        assert candidate.launch
        flight = candidate.flight
        arc = flight.arc
        time = candidate.launch.release.time
        if candidate.launch.release.time_std is None and self.past.lens.margin(flight.fixes[0].circle) > 3:
            # It came out of hiding, so it left the hands earlier: about where the arc is at the usual height.
            drop = arc.height(arc.apex_time) - arc.height(flight.fixes[-1].time) + TYPICAL_RELEASE
            time = min(time, arc.apex_time - (2 * max(drop, 0) / arc.gravity) ** 0.5)
        return _instant(min(self.past.moments, key=lambda moment: abs(moment.time - time)))


def _instant(moment: Moment) -> Instant:
    return Instant(moment.frame, moment.time)


def _shared(candidate: Candidate, visit: Visit) -> int:
    return candidate.flight.shared_with({each.moment: each.circle for each in visit.sightings})


def _may_belong(candidate: Candidate, visit: Visit) -> bool:
    """Whether they share a sighting, or the flight left the picture shortly before the visit began."""
    flight = candidate.flight
    gap = (visit.sightings[0].moment.time - flight.fixes[-1].time) * flight.playback
    return (flight.is_out_of_view and 0 < gap < MAX_SECONDS) or _shared(candidate, visit) > 0


def _verdict(made_probability: float) -> tuple[Verdict, str]:
    certainty = max(made_probability, 1 - made_probability)
    if certainty < MIN_CERTAINTY:
        return "unknown", "its path at the ring fits a make as well as a miss"
    sure = f"{min(certainty, 0.99):.0%} sure"
    return (
        ("made", f"it went through the ring ({sure})")
        if made_probability > 0.5
        else ("missed", f"it stayed out ({sure})")
    )
