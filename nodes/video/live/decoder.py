"""Decoding packets with nothing held back."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.codec.context import Flags
from av.video.codeccontext import VideoCodecContext

from nodes.video.clip import MAX_SIDE, check_size
from nodes.video.live.jpeg import stated_size


class LowLatencyDecoder:
    def __init__(self, name: str, codec: VideoCodecContext) -> None:
        self._subject = f"A frame of {name}"
        self._codec = codec
        check_size((codec.width, codec.height), self._subject)
        # Each frame thread would hold one frame back.
        codec.thread_type = "SLICE"
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MAX_SIDE**2)}
        if codec.name == "h264":
            # H.264 states when it reorders frames; older codecs would play out of order with this.
            codec.flags |= Flags.low_delay

    @property
    def pixel_shape(self) -> Fraction | None:
        return self._codec.sample_aspect_ratio

    def frames(self, packet: av.Packet | None) -> Iterator[av.VideoFrame]:
        """What the packet completes. A damaged one, or one before the first key frame, gives nothing."""
        if packet is not None and packet.size and self._codec.name == "mjpeg":
            check_size(stated_size(memoryview(packet)), self._subject)
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            return
        yield from frames
