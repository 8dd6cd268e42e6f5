"""Pausing, stepping and pacing a file for someone who watches. No frame is left out, so the results are the same."""

import math
from dataclasses import dataclass

from engine.frame import Stamp
from engine.kit.timing import ROUNDING
from engine.runtime.horizon import Lag

_LONGEST_GAP = 2.0


@dataclass(frozen=True)
class Playing:
    is_paused: bool = False
    is_paced: bool = False
    """At the file's own speed, rather than as fast as can be."""
    steps: int = 0
    """The frames to pass first, even if paused."""
    hurry_to: float | None = None
    """The frame time to go on to first, at full speed."""
    behind: tuple[float, ...] = ()
    """The look-aheads before what is watched. Steps and times are those of the frames that have passed them."""


class Playback:
    """Says how long a source is to wait before it reads its next frame. Live, the source paces itself, by `delay`."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._playing = Playing()
        self._steps = 0
        self._goal = -math.inf
        self._time = -math.inf
        self._due = 0.0
        self._paused_at: float | None = None
        self.delay = 0.0
        self._lag = Lag(())

    def order(self, playing: Playing) -> None:
        if playing.behind != self._playing.behind:
            self._lag = Lag(playing.behind)
            self._time = -math.inf
        self._playing = playing
        self._steps = self._steps * playing.is_paused + playing.steps
        if playing.hurry_to is not None:
            self.delay -= max(playing.hurry_to - max(self._time, self._goal, 0.0), 0.0)
            self._goal = playing.hurry_to - ROUNDING

    def wait(self, now: float) -> float:
        """Seconds; infinite until another order comes."""
        is_hurried = self._time < self._goal or self._time == -math.inf
        if self._playing.is_paused and not (self._steps or is_hurried):
            self._paused_at = self._paused_at or now
            return math.inf
        self.delay = self.delay + now - (self._paused_at or now)
        self._paused_at = None
        return max(self._due - now, 0.0) if self._playing.is_paced and not (self._live or is_hurried) else 0.0

    def admitted(self, stamp: Stamp, now: float) -> None:
        for ripe in self._lag.add(stamp):
            self.passed(ripe.time, now)

    def passed(self, time: float, now: float) -> None:
        """A frame can be shown. The next is taken to follow it as closely as it followed the last."""
        step = min(max(time - self._time, 0.0), _LONGEST_GAP)
        self._time = time
        self._steps = max(self._steps - 1, 0)
        is_on_time = self._due - step < now < self._due + step
        self._due = (self._due if is_on_time else now) + (step if step < _LONGEST_GAP else 0.0)
