"""H.264 or MJPEG on standard input."""

import itertools
import os
import time
from collections.abc import Generator, Iterator
from typing import cast

import av
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from engine.kit.timing import DEFAULT_RATE
from nodes.video.clip import VideoError
from nodes.video.hardware import note_fallback
from nodes.video.live import jpeg
from nodes.video.live.decoder import LowLatencyDecoder
from nodes.video.live.device import Capture
from nodes.video.upright import Upright

_STDIN = 0
_CHUNK = 1 << 20
_REMEDY = "Pipe bare H.264 or MJPEG in, as from: rpicam-vid -t 0 -n --codec mjpeg --flush -o -"
_H264_START = b"\0\0\1"
_CONTAINER_MARKS = (b"ftyp", b"\x1a\x45\xdf\xa3", b"RIFF", b"\x47\x40")


class Pipe:
    name = "standard input"

    def __init__(self, rate: float | None, scale: float, live: bool, hardware: HWAccel | None = None) -> None:
        self.rate = rate
        self.format = ""
        self._scale = scale
        self._live = live
        self._hardware = hardware

    def captures(self) -> Generator[Capture]:
        if os.isatty(_STDIN):
            raise VideoError(f"standard input is a terminal. {_REMEDY}")
        # Unlike sys.stdin, this holds no lock that would stop the interpreter from exiting.
        chunks = iter(lambda: os.read(_STDIN, _CHUNK), b"")
        self.format, head = _recognise(chunks)
        codec = cast(VideoCodecContext, av.CodecContext.create(self.format, "r", hwaccel=self._hardware))
        note_fallback(self._hardware, codec)
        decoder = LowLatencyDecoder(self.name, codec)
        upright = None
        count = 0
        for packet in _packets(codec, itertools.chain([head], chunks)):
            moment = time.monotonic()
            for frame in decoder.frames(packet):
                upright = upright or Upright(decoder.pixel_shape, self._scale, self.name)
                yield Capture(upright(frame), moment, None if self._live else count / (self.rate or DEFAULT_RATE))
                count += 1
        if not count:
            raise VideoError(f"standard input ended with no readable frame. {_REMEDY}")


def _recognise(chunks: Iterator[bytes]) -> tuple[str, bytes]:
    """The codec, and the bytes read to tell. The input may begin inside a frame, as after a restart."""
    head = b""
    for chunk in chunks:
        head += chunk
        if head.startswith(_CONTAINER_MARKS) or head[4:].startswith(b"ftyp") or len(head) > 16 * _CHUNK:
            raise VideoError(f"standard input is not a bare stream. {_REMEDY}")
        if head.startswith((_H264_START, b"\0" + _H264_START)):
            return "h264", head
        if head.startswith(jpeg.START) or b"\xff\xd9" + jpeg.START in head:
            return "mjpeg", head
        if any(_H264_START + parameter_set in head for parameter_set in (b"\x67", b"\x27")):
            return "h264", head
    raise VideoError(f"standard input ended with no video. {_REMEDY}")


def _packets(codec: VideoCodecContext, chunks: Iterator[bytes]) -> Iterator[av.Packet | None]:
    if codec.name == "mjpeg":
        yield from map(av.Packet, jpeg.split(chunks))
        return
    for chunk in itertools.chain(chunks, [None]):
        yield from codec.parse(chunk)
    yield None
