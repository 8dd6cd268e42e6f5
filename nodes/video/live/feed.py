"""Reading a device all the time on a thread, so that no buffer fills, and reopening it when it drops."""

import logging
import math
import threading
import time
from collections.abc import Generator
from contextlib import closing

from nodes.video.clip import Picture
from nodes.video.live.device import Denied, Device, Shot, Unreachable
from nodes.video.pace import Playhead

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE, _ASKING_PAUSE, _DENIED_PAUSE = 0.1, 0.5, 2.0, 5.0
_POLL, _CLOSING = 0.05, 0.5


class Feed:
    """Keeps a device's newest picture. With `persist`, even a device that has never answered is tried for ever.

    Otherwise it is tried for `asking` seconds, in which the system may be asking the user for access.
    """

    def __init__(
        self, device: Device, stopping: threading.Event, *, live: bool, persist: bool, asking: float = 0
    ) -> None:
        self.device, self._asking = device, asking
        self._stopping, self._live, self._persist = stopping, live, persist
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._newest: Shot | None = None
        self._count = 0
        self._is_over = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="live input", daemon=True)

    def open(self) -> None:
        """Start reading. Unless persisting, wait for a picture or raise the reason that there is none."""
        self._thread.start()
        if not self._persist and not self._wait() and self._error:
            raise self._error

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(_CLOSING)

    def pictures(self) -> Generator[tuple[Picture, float]]:
        """Each picture with its wall-clock capture time. Numbers skip those that were not fetched in time."""
        origin, previous, playhead = None, -math.inf, Playhead()
        while self._wait():
            with self._changed:
                shot, count, self._newest = self._newest, self._count, None
                self._changed.notify_all()
            assert shot is not None
            second = shot.moment if shot.time is None else shot.time
            origin = origin or (count, second, time.monotonic())
            previous = max(second - origin[1], previous + 1e-6)
            moment = shot.moment
            if shot.time is not None and self._live:
                moment = origin[2] + playhead.advance(previous)
                if self._stopping.wait(max(moment - time.monotonic(), 0)):
                    return
            yield Picture(shot.image, count - origin[0], previous), time.time() - (time.monotonic() - moment)
        if self._error and not self._stopping.is_set():
            raise self._error

    def _wait(self) -> bool:
        """Whether a picture came before the end."""
        with self._changed:
            while not (self._newest or self._is_over or self._stopping.is_set()):
                self._changed.wait(_POLL)
            return self._newest is not None and not self._stopping.is_set()

    def _run(self) -> None:
        try:
            with closing(self._reconnecting()) as shots:
                for shot in shots:
                    self._offer(shot)
                    if self._closed.is_set() or self._stopping.is_set():
                        break
        except Exception as error:
            self._error = error
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def _offer(self, shot: Shot) -> None:
        with self._changed:
            if shot.time is not None:
                self._changed.wait_for(lambda: self._newest is None or self._closed.is_set())
            self._newest, self._count = shot, self._count + 1
            self._changed.notify_all()

    def _reconnecting(self) -> Generator[Shot]:
        last, is_lost, pause = None, False, _FIRST_PAUSE
        answered_by = time.monotonic() + self._asking
        while True:
            try:
                with closing(self.device.shots()) as shots:
                    for shot in shots:
                        if last is None:
                            log.info("%s gives %s.", self.device.name, granted(self.device, shot))
                        elif is_lost:
                            log.info("%s is back.", self.device.name)
                        last, is_lost, pause = shot, False, _FIRST_PAUSE
                        yield shot
                return
            except Unreachable as error:
                is_asking = last is None and time.monotonic() < answered_by
                # Reopening a recording would play it again.
                if (last.time is not None) if last else not (self._persist or is_asking):
                    raise
                if is_asking:
                    pause = _ASKING_PAUSE
                    if not is_lost:
                        log.info("Waiting up to %g s for %s. Allow access if asked.", self._asking, self.device.name)
                elif not is_lost:
                    log.warning("%s Trying again until it is back.", error)
                if self._closed.wait(_DENIED_PAUSE if isinstance(error, Denied) else pause):
                    return
                is_lost, pause = True, min(2 * pause, _LONGEST_PAUSE)


def granted(device: Device, shot: Shot) -> str:
    """Such as "1280x720 MJPG at 30 frames/s"."""
    height, width = shot.image.shape[:2]
    rate = f"at {device.rate:.4g} frames/s" if device.rate else ""
    return " ".join(filter(None, (f"{width}x{height}", device.format, rate)))
