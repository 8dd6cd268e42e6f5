"""The times of a live stream's frames, from the camera's timestamps as far as they can be believed."""

import math
import statistics
from collections import deque

MIN_STEP = 0.001
"""Seconds. Timestamps that are closer together, or that run backwards, are wrong."""
MAX_LEAD = 0.5
"""Seconds by which a frame may come sooner than its timestamp allows. More is a jump of the camera's clock."""
MAX_DELAY = 5.0
"""Seconds of frames that are taken to wait in the network at most."""
WINDOW = 1.0
"""Seconds over which the least delay is taken, as one measurement that is free of jitter."""
MIN_WINDOWS = 3
"""The fewest measurements whose median is not swayed by one stall."""
MAX_WINDOWS = 30
"""The measurements that are remembered, so a change of the clock's speed is followed in half as many seconds."""
DRIFT_TOLERANCE = 0.3
"""Divided by the number of measurements, the drift that may be noise: 10% at first, and 1% in the end."""
MAX_DRIFT = 0.99
"""Seconds lost per second. It keeps the correction finite for a clock that all but stands."""


class StreamClock:
    """Puts one connection's frames on this computer's monotonic clock, beginning at the first one's arrival.

    Frames are spaced by their timestamps, so the network's bursts and stalls do not show. Arrival decides only where
    a timestamp is missing or jumps, and how fast a clock runs that is plainly too fast or too slow.
    """

    def __init__(self, rate: float) -> None:
        """`rate` is the frames per second to assume if the second timestamp is already wrong."""
        self._time: float | None = None
        self._stamp: float | None = None
        self._arrival = 0.0
        self._good_step = 1 / rate
        self._delay = 0.0
        self._speed = _Speed()

    def time_of(self, stamp: float | None, arrival: float) -> float:
        """Both are in seconds. Give frames in the order in which they are shown; the result then never falls."""
        if self._time is None:
            self._time = arrival
        else:
            step = self._step(stamp, arrival - self._arrival)
            self._time += step * self._speed.factor
            self._speed.add(step, arrival)
        self._stamp = stamp
        self._arrival = arrival
        return self._time

    def _step(self, stamp: float | None, waited: float) -> float:
        """The seconds since the previous frame, on the camera's clock."""
        factor = self._speed.factor
        step = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        if step >= MIN_STEP and step * factor <= waited + self._delay + MAX_LEAD:
            self._good_step = step
        else:
            # Within a burst no time passes between arrivals, so a lone jump counts as one more frame interval.
            step = max(waited / factor, 0.0 if stamp is None else self._good_step)
            self._good_step = 0.0
        self._delay = min(max(self._delay + waited - step * factor, 0.0), MAX_DELAY)
        return step


class _Speed:
    """Measures a camera's clock against ours, by how the least delay of its frames changes."""

    def __init__(self) -> None:
        self.factor = 1.0
        """Our seconds for each of the camera's."""
        self._elapsed = 0.0
        self._window_start: float | None = None
        self._min_delay = math.inf
        self._previous_min_delay: float | None = None
        self._drifts: deque[float] = deque(maxlen=MAX_WINDOWS)

    def add(self, step: float, arrival: float) -> None:
        if self._window_start is None:
            self._window_start = arrival
        elif arrival - self._window_start >= WINDOW:
            self._close_window(arrival - self._window_start)
            self._window_start = arrival
        self._elapsed += step
        self._min_delay = min(self._min_delay, arrival - self._elapsed)

    def _close_window(self, seconds: float) -> None:
        if self._previous_min_delay is not None:
            self._drifts.append((self._min_delay - self._previous_min_delay) / seconds)
        self._previous_min_delay = self._min_delay
        self._min_delay = math.inf
        if len(self._drifts) >= MIN_WINDOWS:
            drift = min(statistics.median(self._drifts), MAX_DRIFT)
            is_noise = abs(drift) <= DRIFT_TOLERANCE / len(self._drifts)
            self.factor = 1.0 if is_noise else 1 / (1 - drift)
