"""Finding the frames that a decoder left unfinished without saying so.

Where the data of an HEVC or JPEG picture is damaged, FFmpeg often stops part way, and neither conceals nor reports it.
The rest of the picture then shows what its recycled buffer last held, which differs from run to run.
"""

from contextlib import suppress
from typing import cast

import av
import numpy as np
from av.codec.context import Flags2
from av.video.codeccontext import VideoCodecContext

from nodes.video.clip import MAX_SIDE

UNCONCEALED_CODECS = frozenset({"hevc", "mjpeg"})

ROW_STEP = 16
"""Pixels between the rows that are compared. It is the height of HEVC's smallest coding tree unit."""
MIN_STALE_WORDS = 8
"""Words of 8 bytes. Fewer go back to an earlier frame's values too often in sound video."""
MAX_REORDERED_PACKETS = 64
"""A frame comes out no later than this after its packet, which covers B-frames and decoding threads."""
MAX_KEPT_BYTES = 256 << 20
"""The most packet data to keep. Beyond it, frames go unchecked until the next key frame."""


class IncompleteFrames:
    """Sees a decoder's packets and frames, which it matches by their timestamps.

    A cheap test picks the suspects: frames whose end is what their buffer held before, and not what the previous
    frame showed. A suspect's packet is then decoded alone into a new buffer, where anything unwritten is zero.
    """

    def __init__(self, codec: VideoCodecContext) -> None:
        self._codec = codec
        self._packets: list[av.Packet] = []
        self._kept_bytes = 0
        self._previous = np.empty(0, np.uint64)
        self._rows_by_buffer: dict[int, np.ndarray] = {}

    def add_packet(self, packet: av.Packet) -> None:
        if packet.is_keyframe:
            del self._packets[: _last_key_frame(self._packets[:-MAX_REORDERED_PACKETS]) or 0]
            self._kept_bytes = sum(kept.size for kept in self._packets)
        self._kept_bytes += packet.size
        self._packets.append(packet)
        if self._kept_bytes > MAX_KEPT_BYTES:
            self._packets.clear()

    def is_incomplete(self, frame: av.VideoFrame) -> bool:
        """Call it for every frame, in order."""
        # A few old capture cards store JPEG upside down, and such a frame's rows run backwards in memory.
        return frame.planes[0].line_size > 0 and self._looks_stale(frame) and self._decodes_in_part(frame)

    def _looks_stale(self, frame: av.VideoFrame) -> bool:
        rows = _sampled_rows(frame)
        if rows.size != self._previous.size:
            # A new size gets new buffers. With no previous frame, any unwritten end counts.
            self._previous = ~rows
            self._rows_by_buffer.clear()
        buffer = frame.planes[0].buffer_ptr
        is_rewritten = rows != self._rows_by_buffer.get(buffer, 0)
        stale_from = len(is_rewritten.tobytes().rstrip(b"\0"))
        stale_words = np.count_nonzero(rows[stale_from:] != self._previous[stale_from:])
        self._previous = self._rows_by_buffer[buffer] = rows
        return bool(stale_words >= MIN_STALE_WORDS)

    def _decodes_in_part(self, frame: av.VideoFrame) -> bool:
        stamps = [packet.pts for packet in self._packets]
        if frame.pts is None or stamps.count(frame.pts) != 1:
            return False
        packets = self._packets[: stamps.index(frame.pts) + 1]
        first = _last_key_frame(packets)
        if first is None:
            return False
        codec = cast(VideoCodecContext, av.CodecContext.create(self._codec.name, "r"))
        codec.extradata = self._codec.extradata
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MAX_SIDE**2)}
        # How far a picture's data reaches does not depend on its reference frames, so grey ones may stand in.
        codec.flags2 |= Flags2.show_all
        with suppress(av.FFmpegError):
            # The earlier packets are read only for their parameter sets.
            codec.skip_frame = "ALL"
            for packet in packets[first:-1]:
                codec.decode(packet)
            codec.skip_frame = "DEFAULT"
            return any(map(_ends_unwritten, codec.decode(packets[-1]) + codec.decode(None)))
        return False


def _last_key_frame(packets: list[av.Packet]) -> int | None:
    return next((place for place in reversed(range(len(packets))) if packets[place].is_keyframe), None)


def _sampled_rows(frame: av.VideoFrame) -> np.ndarray:
    """A copy of some rows of the brightness plane, the last among them, as one run of 8-byte words."""
    rows = _visible_bytes(frame, 0)[(frame.height - 1) % ROW_STEP :: ROW_STEP]
    return rows[:, rows.shape[1] % 8 :].flatten().view(np.uint64)


def _ends_unwritten(frame: av.VideoFrame) -> bool:
    """Whether the last pixel has Y, U and V all at zero, which is no real colour."""
    if frame.format.is_rgb or len(frame.planes) < 3:
        return False
    return not any(_visible_bytes(frame, plane)[-1, -2:].any() for plane in range(3))


def _visible_bytes(frame: av.VideoFrame, index: int) -> np.ndarray:
    plane = frame.planes[index]
    sample_bytes = 2 if frame.format.components[0].bits > 8 else 1
    return np.ndarray((plane.height, plane.width * sample_bytes), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
