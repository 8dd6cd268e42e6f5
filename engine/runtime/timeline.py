"""Keeping a source's frame numbers and times rising, through a restart and from one chained clip to the next."""

from engine.frame import Frame, Stamp
from engine.kit.timing import DEFAULT_RATE

MAX_JITTER = 1.0
"""Seconds. If the time falls by more than this while the numbers rise, another clip has begun all the same."""
MIN_STEP = 0.001
"""Seconds."""


class Timeline:
    """Shifts frames where the source's own numbering starts again. Otherwise they pass unchanged."""

    def __init__(self) -> None:
        self._last: Stamp | None = None
        self._is_resuming = False
        self._interval = 0.0
        self._index_shift = 0
        self._time_shift = 0.0

    def resume_after(self, last: Stamp) -> None:
        """The source has been opened anew, and this is the last frame that any node saw."""
        self._last = last
        self._is_resuming = True

    def continued(self, frame: Frame, rate: float | None) -> Frame:
        """`rate` is the source's, if it states one."""
        stamp = self.shifted(frame.stamp, rate)
        is_shifted = self._index_shift or self._time_shift
        return Frame.of(frame.picture, stamp.frame, stamp.time, stamp.captured) if is_shifted else frame

    def shifted(self, stamp: Stamp, rate: float | None) -> Stamp:
        """As `continued`, for a stream that has no pictures."""
        last = self._last
        if last and self._is_resuming:
            self._bridge_pause(last, stamp, rate)
        elif last:
            self._follow_on(last, stamp, rate)
        self._last = stamp._replace(frame=stamp.frame + self._index_shift, time=stamp.time + self._time_shift)
        self._is_resuming = False
        return self._last

    def _bridge_pause(self, last: Stamp, stamp: Stamp, rate: float | None) -> None:
        pause = max(stamp.captured - last.captured, MIN_STEP)
        # The last report may be a little behind, so the numbers move on by as many frames as the pause holds.
        missed = 1 + int(pause * (rate or (last.frame + 1) / max(last.time, MIN_STEP)))
        self._index_shift = max(0, last.frame + missed - stamp.frame)
        self._time_shift = max(0.0, last.time + pause - stamp.time)

    def _follow_on(self, last: Stamp, stamp: Stamp, rate: float | None) -> None:
        step = stamp.time + self._time_shift - last.time
        is_renumbered = stamp.frame + self._index_shift <= last.frame
        if is_renumbered:
            self._index_shift = last.frame + 1 - stamp.frame
        if step < -MAX_JITTER or (is_renumbered and step < MIN_STEP):
            self._time_shift = last.time + (self._interval or 1 / (rate or DEFAULT_RATE)) - stamp.time
        elif step > 0:
            self._interval = step
