"""Turning interlaced frames into progressive ones."""

import av
from av.filter import Graph
from av.video.codeccontext import VideoCodecContext

MIN_SIDE = 16
"""Pixels. The filter refuses a colour plane of only a few rows or columns."""

# By FFmpeg's `AVFieldOrder`: whether the top or the bottom field is the earlier.
_PARITIES = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
_FLAG_EACH_FRAME = frozenset({"h264", "mpeg2video"})


def stated_parity(codec: VideoCodecContext) -> str | None:
    """The field order that the container states, for a codec that may not flag its own frames."""
    return None if codec.name in _FLAG_EACH_FRAME else _PARITIES.get(codec.field_order)


def deinterlacer_for(frame: av.VideoFrame, stated: str | None) -> "Deinterlacer | None":
    """`None` if frames like this one are progressive. `stated` is the stream's `stated_parity`."""
    parity = "auto" if frame.interlaced_frame else stated
    return Deinterlacer(frame, parity) if parity and min(frame.width, frame.height) >= MIN_SIDE else None


class Deinterlacer:
    """FFmpeg's motion-adaptive `bwdif`, for frames of one size and format. Each frame gives its earlier field's moment.

    The filter holds a frame back until it has seen the next, which would make a live frame late. So each frame goes
    in twice, as its own successor, and the second copy passes through unfiltered and is discarded.
    """

    def __init__(self, like: av.VideoFrame, parity: str) -> None:
        self._graph = Graph()
        self._graph.threads = 1
        source = self._graph.add(
            "buffer",
            video_size=f"{like.width}x{like.height}",
            pix_fmt=like.format.name,
            colorspace=str(like.colorspace),
            range=str(like.color_range),
            time_base="1/1",
        )
        bwdif = self._graph.add("bwdif", mode="send_frame", parity=parity, enable="mod(n,2)")
        self._graph.link_nodes(source, bwdif, self._graph.add("buffersink")).configure()
        self._holds_copy = False

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        self._graph.vpush(frame)
        if self._holds_copy:
            self._graph.vpull()
        self._graph.vpush(frame)
        self._holds_copy = True
        return self._graph.vpull()
