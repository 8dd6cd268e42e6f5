"""An H.264 MP4 that is being written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import av
from av.container import OutputContainer

from engine.kit.picture import Picture
from nodes.video.clip import MAX_PAUSE, VideoError, played
from nodes.video.container import local_url
from nodes.write.formats.h264 import TICKS, TIME_BASE, H264Settings
from nodes.write.formats.sound import Sound, SoundTrack
from nodes.write.formats.yuv import YuvFormat

_MAX_PAUSE_WITH_SOUND = 3600
"""Seconds. An MP4 cannot hold a frame for 2**31 ticks, or 6.6 hours, and reordering adds pauses up."""
_MUXER = {
    # Fragments keep the file playable after a kill; closing turns it into an ordinary MP4.
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "500000",
    "flush_packets": "1",
    "max_interleave_delta": "1000000",
    "fflags": "+bitexact",
}


def open_mp4(file: Path) -> OutputContainer:
    return av.open(local_url(file), "w", "mp4", container_options=_MUXER)


@contextmanager
def explained(file: Path) -> Iterator[None]:
    """Turns FFmpeg's errors in writing the file into ones that name a remedy."""
    try:
        yield
    except av.FFmpegError as error:
        remedy = "Free some space, or choose another folder." if isinstance(error, OSError) else "Try a smaller scale."
        raise VideoError(f"'{file}' cannot be written: {error.strerror}. {remedy}") from error


class Mp4File:
    """Call `begin`, then `write` for each picture, then `close`. There is no file until it has begun.

    A `live` one holds no frames back in the encoder, where a kill would lose them.
    """

    def __init__(self, file: Path, crf: int, preset: str, live: bool = False) -> None:
        self.begun = False
        self._file = file
        self._settings = H264Settings(crf, preset, is_immediate=live)
        self._tick = -1
        self._writing = False
        self._cleanup = ExitStack()

    def begin(self, first: Picture, origin: float, rate: float, sound: Sound | None = None) -> None:
        """Take the size from the first picture, and start the file's clock at its frame time, `origin`."""
        self._origin = origin
        self._format = YuvFormat(first)
        rate = max(rate, 1 / MAX_PAUSE)
        self._interval = max(round(TICKS / rate), 1)
        with self._explained():
            self._output = self._cleanup.enter_context(open_mp4(self._file))
            self._stream = self._settings.add_stream(self._output, self._format, rate)
            self._sound = SoundTrack(self._output, sound, origin) if sound else None
            if self._sound:
                self._cleanup.callback(self._sound.close)
        self.begun = True
        self._writing = True

    def write(self, picture: Picture, time: float) -> None:
        frame = self._format.frame(picture)
        with self._explained():
            self._cut_pause(time)
            frame.pts = self._tick = max(round((time - self._origin) * TICKS), self._tick + 1)
            frame.time_base = TIME_BASE
            self._mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finish the file. After a failed write, only let go of it."""
        if not self._writing:
            with suppress(av.FFmpegError):
                self._cleanup.close()
            return
        with self._explained(), self._cleanup:
            self._mux(self._stream.encode(None))
            if self._sound:
                self._sound.write_until((self._tick + self._interval) / TICKS)

    def _cut_pause(self, time: float) -> None:
        """Move the file's clock on past a long wait for this frame, unless there is something to hear in it.

        A frame from before the last one begins another clip, which follows on.
        """
        last = self._tick / TICKS
        pause = time - self._origin - last
        if pause < -self._interval / TICKS:
            self._origin += pause - self._interval / TICKS
            return
        kept = played(pause)
        if kept == pause:
            return
        if pause <= _MAX_PAUSE_WITH_SOUND and self._sound and self._sound.is_heard(last + pause / 2):
            return
        self._origin += pause - kept
        if self._sound:
            self._sound.cut(last + kept, self._origin)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            if self._sound:
                self._sound.write_until((packet.dts or 0) / TICKS)
            # Only the last frame's duration is used; the others last until the next.
            packet.duration = self._interval
            self._output.mux(packet)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with explained(self._file):
                yield
        except VideoError:
            self._writing = False
            raise
