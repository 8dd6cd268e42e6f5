"""When to show each frame of a clip."""

from nodes.video.clip import played


class Pacer:
    """Spaces frames as their times are spaced. A late frame shifts all later ones, so nothing rushes to catch up."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None

    def due(self, frame_time: float, slow: float) -> float:
        """The clock time at which to show this frame."""
        if self._last is None:
            return 0.0
        last_frame_time, last_shown = self._last
        return last_shown + played(frame_time - last_frame_time) * slow

    def shown(self, frame_time: float, slow: float, now: float) -> None:
        """Note that the frame is being shown. The few milliseconds by which waits overshoot do not add up."""
        due = self.due(frame_time, slow)
        self._last = frame_time, due if 0 <= now - due < 0.02 else now
