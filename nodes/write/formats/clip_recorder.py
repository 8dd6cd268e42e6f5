"""MP4 clips that begin before the moment that asks for them.

Every picture is encoded as it comes, and the last seconds are kept as packets, which take a hundredth of the memory
of pictures. A clip copies packets, from a key frame on, so it begins up to a second earlier than asked.
"""

import math
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av
from av.video.frame import PictureType

from engine.kit.picture import Picture
from engine.kit.timing import ROUNDING
from nodes.write.formats.h264 import TICKS, TIME_BASE, FrameClock, H264Settings
from nodes.write.formats.mp4 import explained, open_mp4
from nodes.write.formats.retention import Retention
from nodes.write.formats.yuv import YuvFormat

KEY_FRAME_SECONDS = 1.0
MAX_BUFFER_BYTES = 128 << 20
"""Beyond this, a clip begins later than asked."""
MAX_CLIP_SECONDS = 600.0
"""Where events never pause, the recording goes on in another file."""


class _Packet(NamedTuple):
    number: int
    tick: int
    data: bytes
    is_key: bool


class ClipRecorder:
    """`new_path` names each clip as it begins. Clips that would overlap become one."""

    def __init__(
        self, first: Picture, rate: float, crf: int, retention: Retention, new_path: Callable[[], Path]
    ) -> None:
        self._format = YuvFormat(first)
        self._clock = FrameClock(rate)
        self._retention = retention
        self._new_path = new_path
        settings = H264Settings(crf, "ultrafast", is_immediate=True, key_frame_seconds=KEY_FRAME_SECONDS)
        self._encoder = settings.new_encoder(self._format, rate)
        self._groups = deque[list[_Packet]]()
        """The buffer. Each group begins with a key frame."""
        self._bytes = 0
        self._count = 0
        self._end = -math.inf
        """The tick up to which clips are wanted."""
        self._clip: _ClipFile | None = None

    def write(self, picture: Picture, time: float, before: float, after: float | None) -> None:
        """With `after`, this picture has an event, and the clip goes on for that many seconds."""
        self._buffer(picture, time)
        now = self._clock.tick
        self._trim(now - before * TICKS)
        # A clip stays open for as long as a new event's clip would overlap it.
        oldest = self._groups[0][0]
        if self._clip and (oldest.number > self._clip.next or oldest.tick > self._end + self._clock.interval):
            self.close()
        if after is not None:
            self._end = now + (after + ROUNDING) * TICKS
        if now <= self._end:
            self._copy_packets()

    def close(self) -> None:
        """Finish the clip, if one is open."""
        clip = self._clip
        self._clip = None
        if clip:
            clip.close()
            self._retention.add(clip.path)

    def _buffer(self, picture: Picture, time: float) -> None:
        frame = self._clock.stamp(self._format.frame(picture), time)
        now = self._clock.tick
        if self._groups and now - self._groups[-1][0].tick >= KEY_FRAME_SECONDS * TICKS:
            frame.pict_type = PictureType.I  # The source gives fewer frames than it said.
        for packet in self._encoder.encode(frame):
            if packet.is_keyframe:
                self._groups.append([])
            self._groups[-1].append(_Packet(self._count, now, bytes(packet), packet.is_keyframe))
            self._count += 1
            self._bytes += packet.size

    def _trim(self, start: float) -> None:
        groups = self._groups
        while len(groups) > 1 and (
            groups[0][-1].tick + self._clock.interval <= start or self._bytes > MAX_BUFFER_BYTES
        ):
            self._bytes -= sum(len(packet.data) for packet in groups.popleft())

    def _copy_packets(self) -> None:
        first = self._clip.next if self._clip else 0
        groups = [group for group in self._groups if group[-1].number >= first]
        for packet in (packet for group in groups for packet in group if packet.number >= first):
            if self._clip and packet.is_key and self._is_full(self._clip, packet):
                self.close()
            self._clip = self._clip or _ClipFile(self._new_path(), self._format.size, packet.tick, self._clock.interval)
            self._clip.write(packet)

    def _is_full(self, clip: "_ClipFile", packet: _Packet) -> bool:
        return packet.tick - clip.origin >= MAX_CLIP_SECONDS * TICKS or self._retention.is_full(clip.path)


class _ClipFile:
    def __init__(self, path: Path, size: tuple[int, int], origin: int, interval: int) -> None:
        self.path = path
        self.origin = origin
        self.next = 0
        """The number of the packet that follows its last."""
        self._interval = interval
        with explained(path):
            self._output = open_mp4(path)
            self._stream = self._output.add_mux_stream("h264", width=size[0], height=size[1], time_base=TIME_BASE)

    def write(self, kept: _Packet) -> None:
        packet = av.Packet(kept.data)
        packet.stream = self._stream
        packet.time_base = TIME_BASE
        packet.pts = packet.dts = kept.tick - self.origin
        packet.duration = self._interval
        packet.is_keyframe = kept.is_key
        with explained(self.path):
            self._output.mux(packet)
        self.next = kept.number + 1

    def close(self) -> None:
        with explained(self.path):
            self._output.close()
