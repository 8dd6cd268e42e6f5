"""Reading a device all the time on a thread, so that no buffer fills, and reopening it when it drops."""

import contextvars
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Self

from engine.context import SourceInfo
from engine.frame import Frame
from nodes.video.clip import Reader, Span
from nodes.video.live.device import Capture, Denied, Device, Unreachable
from nodes.video.pace import Playhead

log = logging.getLogger(__name__)

_MIN_BACKOFF = 0.1
"""Seconds before the first attempt to reconnect."""
_MAX_BACKOFF = 0.5
"""Seconds between later attempts. It is short, so that a camera that returns is soon noticed."""
_PERMISSION_BACKOFF = 2.0
"""Seconds between attempts while the system may be asking the user for access."""
_DENIED_BACKOFF = 5.0
"""Seconds after a refused password. Cameras lock out a client that insists."""
_POLL_SECONDS = 0.05
"""How often a waiting reader checks whether the run is stopping."""
_JOIN_SECONDS = 0.5
"""How long `close` waits for the thread, which a device may block for good."""
_MAX_BUFFERED = 5
"""A network delivers frames in bursts. This many are kept, so that the live run chooses which to drop."""


class Feed(Reader):
    """Keeps a device's newest pictures. With `persist`, even a device that has never answered is tried for ever.

    Otherwise it is tried for `asking` seconds, in which the system may be asking the user for access.
    """

    def __init__(
        self, device: Device, span: Span, stopping: threading.Event, *, live: bool, persist: bool, asking: float = 0
    ) -> None:
        self.device = device
        self._span = span
        self._asking = asking
        self._stopping = stopping
        self._live = live
        self._persist = persist
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._newest: deque[tuple[Capture, int]] = deque(maxlen=_MAX_BUFFERED if live else 1)
        self._count = 0
        self._is_over = False
        self._error: Exception | None = None
        # The context says which input a log message is about.
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=[self._run], name="live input", daemon=True
        )

    def open(self) -> Self:
        """Start reading. Unless persisting, wait for a picture or raise the reason that there is none."""
        self._thread.start()
        if not self._persist and not self._wait() and self._error:
            raise self._error
        self.info = SourceInfo(self.device.rate)
        return self

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(_JOIN_SECONDS)

    def frames(self) -> Generator[Frame]:
        """Numbers skip those that were not fetched in time."""
        origin = None
        begun = None
        previous = -math.inf
        playhead = Playhead()
        while self._wait():
            with self._changed:
                capture, count = self._newest.popleft()
                self._changed.notify_all()
            second = next(each for each in (capture.time, capture.stream_time, capture.moment) if each is not None)
            origin = origin or (count, second, time.monotonic())
            previous = max(second - origin[1], previous + 1e-6)
            moment = capture.moment
            if capture.time is not None and self._live:
                moment = origin[2] + playhead.advance(previous)
                if self._stopping.wait(max(moment - time.monotonic(), 0)):
                    return
            if self._span.is_over(previous):
                return
            if self._span.has_begun(previous):
                begun = previous if begun is None else begun
                captured = time.time() - time.monotonic() + moment
                yield Frame.of(capture.picture, count - origin[0], previous - begun, captured)
        if self._error and not self._stopping.is_set():
            raise self._error

    def _wait(self) -> bool:
        """Whether a picture came before the end."""
        with self._changed:
            while not (self._newest or self._is_over or self._stopping.is_set()):
                self._changed.wait(_POLL_SECONDS)
            return bool(self._newest) and not self._stopping.is_set()

    def _run(self) -> None:
        try:
            with closing(self._reconnecting()) as captures:
                for capture in captures:
                    self._offer(capture)
                    if self._closed.is_set() or self._stopping.is_set():
                        break
        except Exception as error:
            self._error = error
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def _offer(self, capture: Capture) -> None:
        with self._changed:
            if capture.time is not None:
                self._changed.wait_for(lambda: not self._newest or self._closed.is_set())
            self._count += 1
            self._newest.append((capture, self._count))
            self._changed.notify_all()

    def _reconnecting(self) -> Generator[Capture]:
        last = None
        is_lost = False
        pause = _MIN_BACKOFF
        answered_by = time.monotonic() + self._asking
        while True:
            try:
                with closing(self.device.captures()) as captures:
                    for capture in _continued(captures, last):
                        if last is None:
                            log.info("%s gives %s.", self.device.name, granted(self.device, capture))
                        elif is_lost:
                            log.info("%s is back.", self.device.name)
                        last = capture
                        is_lost = False
                        pause = _MIN_BACKOFF
                        yield capture
                return
            except Unreachable as error:
                is_asking = last is None and time.monotonic() < answered_by
                # Reopening a recording would play it again.
                if (last.time is not None) if last else not (self._persist or is_asking):
                    raise
                if is_asking:
                    pause = _PERMISSION_BACKOFF
                    if not is_lost:
                        log.info("Waiting up to %g s for %s. Allow access if asked.", self._asking, self.device.name)
                elif not is_lost:
                    log.warning("%s Trying again until it is back.", error)
                if self._closed.wait(_DENIED_BACKOFF if isinstance(error, Denied) else pause):
                    return
                is_lost = True
                pause = min(2 * pause, _MAX_BACKOFF)


def _continued(captures: Iterator[Capture], last: Capture | None) -> Iterator[Capture]:
    """A new connection's captures, whose stream time goes on from the last one's by as long as the outage lasted."""
    if last is None or last.stream_time is None:
        yield from captures
        return
    lead = last.stream_time - last.moment
    for capture in captures:
        yield capture if capture.stream_time is None else capture._replace(stream_time=capture.stream_time + lead)


def granted(device: Device, capture: Capture) -> str:
    """Such as "1280x720 MJPG at 30 frames/s"."""
    width, height = capture.picture.size
    rate = f"at {device.rate:.4g} frames/s" if device.rate else ""
    return " ".join(filter(None, (f"{width}x{height}", device.format, rate)))
