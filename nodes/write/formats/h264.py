"""The H.264 encoder's settings, which files, event clips and live streams share."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from nodes.write.formats.yuv import YuvFormat

TICKS = 90_000
"""Timestamps per second."""
TIME_BASE = Fraction(1, TICKS)
# The bytes depend on the number of threads, so it must not follow the machine.
_THREADS = 2


@dataclass(frozen=True)
class H264Settings:
    crf: int
    preset: str
    is_immediate: bool = False
    """Whether each picture gives its packet at once. Otherwise the encoder holds some back, and is quicker."""
    key_frame_seconds: float = 2.0

    def add_stream(self, output: OutputContainer, picture_format: YuvFormat, rate: float) -> av.VideoStream:
        attributes = self._attributes(picture_format, rate)
        return output.add_stream("libx264", attributes.pop("framerate"), **attributes)

    def new_encoder(self, picture_format: YuvFormat, rate: float) -> av.VideoCodecContext:
        """One that belongs to no file. Each of its key frames carries the headers that a decoder needs."""
        encoder = av.CodecContext.create("libx264", "w")
        for name, value in self._attributes(picture_format, rate).items():
            setattr(encoder, name, value)
        return encoder

    def _attributes(self, picture_format: YuvFormat, rate: float) -> dict[str, Any]:
        tuning = {"tune": "zerolatency"} if self.is_immediate else {}
        return {
            "options": {"crf": str(self.crf), "preset": self.preset} | tuning,
            "framerate": Fraction(rate).limit_denominator(1001),
            "width": picture_format.size[0],
            "height": picture_format.size[1],
            "pix_fmt": "yuv420p",
            "time_base": TIME_BASE,
            "gop_size": max(round(self.key_frame_seconds * rate), 1),
            "thread_type": "SLICE" if self.is_immediate else "FRAME",
            "thread_count": _THREADS,
            **picture_format.tags,
        }


class FrameClock:
    """Timestamps for the frames of one encoder. They start at 0, and always rise."""

    def __init__(self, rate: float) -> None:
        self.interval = max(round(TICKS / rate), 1)
        self.tick = 0
        self._last: int | None = None

    def stamp(self, frame: av.VideoFrame, time: float) -> av.VideoFrame:
        """A frame from before the last one follows on, after one interval."""
        now = round(time * TICKS)
        if self._last is not None:
            self.tick += now - self._last if now > self._last else self.interval
        self._last = now
        frame.pts = self.tick
        frame.time_base = TIME_BASE
        return frame
