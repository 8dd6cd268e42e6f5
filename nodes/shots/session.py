"""A clip's attempts, each judged with the help of those around it: where the hoop is, and how fast the clip plays."""

from typing import NamedTuple

import numpy as np

from nodes.messages import Shot
from nodes.shots.attempt import Attempt
from nodes.shots.ending import Ring
from nodes.shots.measures import USUAL_PLAYBACKS, Figure, Scale, measure, playback_of, side_view
from nodes.shots.outcome import SEEN_DEPTH, Kind, outcome_of, ring_of

NEIGHBOURS = 8
"""On each side. Over more, the camera may have been moved."""
# In radii: the error of the ring's level where it is marked, and where it is only known from the ball.
MARKED_DOUBT, UNMARKED_DOUBT = 0.5, 1.5


class Judged(NamedTuple):
    shot: Shot
    side_view: np.ndarray


class Session:
    """`radius` is the ball's in metres, and `playback` the clip's speed if the user gave it."""

    def __init__(self, radius: float, playback: float | None) -> None:
        self._radius, self._playback = radius, playback
        self.attempts: list[Attempt] = []

    def judge(self, index: int, number: int, marked: Ring | None = None) -> Judged | None:
        """The attempt as shot `number`, or `None` if it is no shot. `marked` serves one that had no marked ring."""
        attempt = self.attempts[index]
        around = range(max(index - NEIGHBOURS, 0), min(index + NEIGHBOURS + 1, len(self.attempts)))
        near = [self.attempts[at] for at in sorted(around, key=lambda at: abs(at - index))]
        at_hoop = [each for each in near[1:] if each.kind.is_at_hoop and each.is_shot([])]
        made = [ring_of(each.ending) for each in at_hoop if each.kind in (Kind.THROUGH, Kind.LODGED)]
        marked = attempt.ring or marked
        # One shot at a hoop does not yet say where all the others go.
        hoops = [marked] if marked else [ring_of(each.ending) for each in at_hoop] * (len(at_hoop) > 1)
        if not attempt.is_shot(hoops):
            return None
        ring = marked or min(made, key=attempt.ending.nearest, default=None)
        outcome = outcome_of(attempt.ending, attempt.kind, ring, has_net=bool(made))
        playback = self._playback or playback_of(near)
        scale = Scale(self._radius, playback or 1.0, bool(self._playback) or playback in (None, *USUAL_PLAYBACKS))
        arrival = _arrival(attempt, ring)
        figures = measure(attempt, scale, arrival)._asdict()
        shot = Shot(
            shot=number,
            release_frame=attempt.release_frame,
            release_time=round(attempt.release_time, 4),
            outcome=outcome.verdict,
            playback=playback,
            end_frame=attempt.end_frame,
            end_time=round(attempt.end_time, 4),
            reason=outcome.reason,
            **{name: figure.value for name, figure in figures.items()},
            **{f"{name}_error": figure.error for name, figure in figures.items()},
        )
        return Judged(shot, side_view(attempt, scale, arrival))


def _arrival(attempt: Attempt, ring: Ring | None) -> Figure:
    """When the free flight came down to the ring, or met the hoop above it."""
    ending, is_marked = attempt.ending, ring is not None and not ring.is_learned
    if not attempt.launch.passed_apex or not (ring or attempt.kind.is_at_hoop):
        return Figure()
    level = -SEEN_DEPTH * (attempt.kind in (Kind.THROUGH, Kind.LODGED))
    if ring and (is_marked or not attempt.kind.is_at_hoop):
        level = float(ending.place_of(ring)[1])
    crossing = ending.crossing(level, first=True)
    if not crossing and not attempt.kind.is_at_hoop:
        return Figure()
    seconds = crossing[0] if crossing else 0.0
    time = attempt.contact_time + (min(seconds, 0.0) if attempt.kind.is_at_hoop else seconds) / attempt.playback
    pace = max(-float(attempt.arc.velocity(time) @ attempt.arc.up), 10 * attempt.playback)
    return Figure(time, (MARKED_DOUBT if is_marked else UNMARKED_DOUBT) / pace)
