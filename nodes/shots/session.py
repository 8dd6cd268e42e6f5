"""A clip's shots, each judged with the help of those around it: where the hoop is, and how fast the clip plays."""

from typing import NamedTuple

import numpy as np

from nodes.messages import Shot
from nodes.shots.attempt import Attempt
from nodes.shots.ending import Ring
from nodes.shots.measures import DEFAULT_PLAYBACKS, Figure, Scale, measure, playback_of, side_view
from nodes.shots.outcome import SEEN_DEPTH, outcome_of, ring_of

NEIGHBOURS = 8
"""On each side. Over more, the camera may have been moved."""
MARKED_RING_STD = 0.5
"""Radii. The error in the height of a ring that the user marked."""
UNMARKED_RING_STD = 1.5
"""The same for a ring that is known only from the ball's path."""


class JudgedShot(NamedTuple):
    shot: Shot
    side_view: np.ndarray
    arrival: float
    """When its free flight reached the hoop, or ended."""


class ShotSession:
    """`radius` is the ball's in metres, and `playback` the clip's speed if the user gave it.

    Shots are numbered from `first_number`.
    """

    def __init__(self, radius: float, playback: float | None, first_number: int = 1) -> None:
        self._first_number = first_number
        self._radius = radius
        self._playback = playback
        self._attempts: list[Attempt] = []
        self.wide = 0
        """How many throws were no shots only because they stayed far from the marked hoop."""

    def preview(self, attempt: Attempt) -> JudgedShot | None:
        """As the next shot, going by those before; `None` if it is no shot."""
        number = self._first_number + len(self._attempts)
        return self._judge(attempt, number, self._attempts[: -NEIGHBOURS - 1 : -1], attempt.ring)

    def add(self, attempt: Attempt) -> JudgedShot | None:
        if judged := self.preview(attempt):
            self._attempts.append(attempt)
        elif attempt.ring and attempt.is_shot([]):
            self.wide += 1
        return judged

    def review(self) -> list[JudgedShot]:
        """Every shot again, now with those after it too. Each keeps its number."""
        attempts = self._attempts
        judged = []
        ring = None
        for index, attempt in reversed(list(enumerate(attempts))):
            around = range(max(index - NEIGHBOURS, 0), min(index + NEIGHBOURS + 1, len(attempts)))
            near = [attempts[at] for at in sorted(around, key=lambda at: abs(at - index))[1:]]
            # A hoop that was marked late serves the shots before.
            ring = attempt.ring or ring
            judged.append(self._judge(attempt, self._first_number + index, near, ring))
        return list(filter(None, reversed(judged)))

    def _judge(self, attempt: Attempt, number: int, near: list[Attempt], marked: Ring | None) -> JudgedShot | None:
        at_hoop = [(ring_of(each.ending), each.kind) for each in near if each.kind.is_at_hoop]
        made = [ring for ring, kind in at_hoop if kind.is_made]
        # One shot at a hoop does not yet say where all the others go.
        learned = [ring for ring, _ in at_hoop] if len(at_hoop) > 1 else []
        if not attempt.is_shot([marked] if marked else learned):
            return None
        ring = marked or min(made, key=attempt.ending.nearest, default=None)
        outcome = outcome_of(attempt.ending, attempt.kind, ring, has_net=bool(made))
        playback = self._playback or playback_of([attempt, *near])
        scale = Scale(self._radius, playback or 1.0, bool(self._playback) or playback in (None, *DEFAULT_PLAYBACKS))
        arrival = _arrival(attempt, ring)
        figures = measure(attempt, scale, arrival)
        shot = Shot(
            shot=number,
            release_frame=attempt.release_frame,
            release_time=round(attempt.release_time, 4),
            outcome=outcome.verdict,
            playback=playback,
            end_frame=attempt.end_frame,
            end_time=round(attempt.end_time, 4),
            reason=outcome.reason,
            **{name: figure.value for name, figure in figures._asdict().items()},
            **{f"{name}_error": figure.error for name, figure in figures._asdict().items()},
        )
        return JudgedShot(shot, side_view(attempt, scale, arrival), arrival.value or attempt.contact_time)


def _arrival(attempt: Attempt, ring: Ring | None) -> Figure:
    """When the free flight came down to the ring, or met the hoop above it."""
    ending = attempt.ending
    kind = attempt.kind
    is_marked = ring is not None and not ring.is_learned
    if not attempt.launch.passed_apex or not (ring or kind.is_at_hoop):
        return Figure()
    level = -SEEN_DEPTH if kind.is_made else 0.0
    if ring and (is_marked or not kind.is_at_hoop):
        level = float(ending.place_of(ring)[1])
    crossing = ending.crossing(level, first=True)
    if not crossing and not kind.is_at_hoop:
        return Figure()
    seconds = crossing[0] if crossing else 0.0
    time = attempt.contact_time + (min(seconds, 0.0) if kind.is_at_hoop else seconds) / attempt.playback
    speed = max(-float(attempt.arc.velocity(time) @ attempt.arc.up), 10 * attempt.playback)
    return Figure(time, (MARKED_RING_STD if is_marked else UNMARKED_RING_STD) / speed)
