"""Pausing, stepping and pacing a file for someone who watches. No frame is left out, so the results are the same."""

import math
from dataclasses import dataclass

from engine.frame import Stamp
from engine.kit.timing import ROUNDING
from engine.runtime.horizon import Lag

_MAX_GAP_SECONDS = 2.0
"""A longer gap between two frames' times is a jump, and is not waited out."""


@dataclass(frozen=True)
class Playing:
    """An order from the console about how to play a file."""

    is_paused: bool = False
    is_paced: bool = False
    """Whether to play at the file's own speed instead of as fast as possible."""
    steps: int = 0
    """The number of frames to advance, even while paused."""
    skip_to: float | None = None
    """A frame time to run to at full speed."""
    behind: tuple[float, ...] = ()
    """The look-aheads between the source and the watched node. Steps and times refer to frames that have
    passed them.
    """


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
        if playing.skip_to is not None:
            self.delay -= max(playing.skip_to - max(self._time, self._goal, 0.0), 0.0)
            self._goal = playing.skip_to - ROUNDING

    def wait(self, now: float) -> float:
        """The seconds to wait before reading the next frame. It is infinite while paused."""
        is_skipping = self._time < self._goal or self._time == -math.inf
        if self._playing.is_paused and not (self._steps or is_skipping):
            self._paused_at = self._paused_at or now
            return math.inf
        self.delay = self.delay + now - (self._paused_at or now)
        self._paused_at = None
        return max(self._due - now, 0.0) if self._playing.is_paced and not (self._live or is_skipping) else 0.0

    def admitted(self, stamp: Stamp, now: float) -> None:
        for ripe in self._lag.add(stamp):
            self.passed(ripe.time, now)

    def passed(self, time: float, now: float) -> None:
        """Note that the frame at `time` can be shown. The next frame is assumed to follow after the same interval."""
        step = min(max(time - self._time, 0.0), _MAX_GAP_SECONDS)
        self._time = time
        self._steps = max(self._steps - 1, 0)
        is_on_time = self._due - step < now < self._due + step
        self._due = (self._due if is_on_time else now) + (step if step < _MAX_GAP_SECONDS else 0.0)
