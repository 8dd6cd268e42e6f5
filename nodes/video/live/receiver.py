"""The pictures of a network stream that is open, each with its time."""

import logging
import time
from collections.abc import Generator, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Discard
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from engine.kit.picture import Picture
from engine.kit.timing import DEFAULT_RATE
from nodes.video.clip import VideoError
from nodes.video.decoder import is_timed
from nodes.video.deinterlace import stated_parity
from nodes.video.hardware import note_fallback
from nodes.video.live.clock import StreamClock
from nodes.video.live.decoder import LowLatencyDecoder
from nodes.video.live.device import Capture, NoMedia, Unreachable
from nodes.video.live.playlist import LivePlaylist
from nodes.video.upright import Upright

_log = logging.getLogger(__name__)

MAX_KEY_FRAME_WAIT = 20.0
"""Seconds for which packets may come without giving a frame."""
MAX_MISSING = 1.0
"""Seconds by which the video of a finished playlist may fall short of its stated length."""


class _Received(NamedTuple):
    picture: Picture
    moment: float
    """When it arrived, on the monotonic clock."""
    stamp: float | None
    """Seconds on the stream's own clock, if it has one."""


class Receiver:
    """Reads one connection after another to the same stream. Only a file or a finished playlist has a true end."""

    def __init__(self, name: str, rate: float | None, scale: float, hardware: HWAccel | None) -> None:
        self.name = name
        self.rate = rate
        self.format = ""
        self._scale = scale
        self._hardware = hardware
        self._playlist: LivePlaylist | None = None

    def read_jpegs(self, packets: Iterator[av.Packet]) -> Generator[Capture]:
        codec = av.CodecContext.create("mjpeg", "r", hwaccel=self._hardware)
        yield from self._live(self._decoded(codec, packets))

    def read_container(self, container: InputContainer) -> Generator[Capture]:
        stream = next(iter(container.streams.video), None)
        if stream is None or stream.codec_context is None:
            raise Unreachable(f"{self.name} offers no video that can be decoded. Set the camera to H.264 or MJPEG.")
        for other in container.streams:
            if other is not stream:
                other.discard = Discard.all
        if stream.average_rate:
            self.rate = float(stream.average_rate)
        pictures = self._decoded(stream.codec_context, _packets(container, stream), stream.sample_aspect_ratio)
        is_playlist = container.format.name == "hls"
        if not _has_end(container, stream):
            yield from self._live(self._paced(pictures) if is_playlist else pictures)
        elif self._playlist:
            _log.info("%s has ended its broadcast.", self.name)
        else:
            yield from self._recorded(pictures, (container.duration or 0) / av.time_base if is_playlist else 0)

    def _decoded(
        self, codec: VideoCodecContext, packets: Iterator[av.Packet], pixel_shape: Fraction | None = None
    ) -> Iterator[_Received]:
        if not self.format:
            note_fallback(self._hardware, codec)
        self.format = codec.name
        decoder = LowLatencyDecoder(self.name, codec)
        upright = None
        waiting_since = time.monotonic()
        for packet in packets:
            moment = time.monotonic()
            for frame in decoder.frames(packet):
                if upright is None:
                    upright = Upright(pixel_shape or decoder.pixel_shape, self._scale, self.name, stated_parity(codec))
                yield _Received(upright(frame), moment, frame.time)
                waiting_since = time.monotonic()
            if moment - waiting_since > MAX_KEY_FRAME_WAIT:
                raise Unreachable(f"{self.name} sends no readable frame. Lower its key frame interval or its size.")

    def _paced(self, pictures: Iterator[_Received]) -> Iterator[_Received]:
        self._playlist = self._playlist or LivePlaylist()
        self._playlist.reopen()
        for received in pictures:
            if not self._playlist.is_repeated(received.stamp):
                self._playlist.wait_for(received.stamp)
                yield received._replace(moment=time.monotonic())

    def _live(self, pictures: Iterator[_Received]) -> Generator[Capture]:
        clock = StreamClock(self.rate or DEFAULT_RATE)
        for picture, moment, stamp in pictures:
            yield Capture(picture, moment, stream_time=clock.time_of(stamp, moment))
        raise NoMedia(f"{self.name} ended its stream. Check that the camera is sending.")

    def _recorded(self, pictures: Iterator[_Received], stated_length: float) -> Generator[Capture]:
        """FFmpeg passes over the segments that it cannot fetch, so a playlist is held to its `stated_length`."""
        interval = 1 / (self.rate or DEFAULT_RATE)
        second = None
        previous = None
        for picture, moment, stamp in pictures:
            # Where the clock starts again, as between joined recordings, the last interval is repeated.
            if stamp is not None and previous is not None and stamp > previous:
                interval = stamp - previous
            second = 0.0 if second is None else second + interval
            previous = stamp
            yield Capture(picture, moment, second)
        if second is None:
            raise VideoError(f"{self.name} gives a file with no readable frame. Download it, and name the file.")
        if second + interval < stated_length - MAX_MISSING:
            raise VideoError(
                f"{self.name} gave only {second + interval:.1f} s of a playlist of {stated_length:.1f} s. "
                "Check that the server has every segment."
            )


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """The stream's whole packets, with only true timestamps."""
    has_stamps = is_timed(stream)
    kind = container.format.name
    for number, packet in enumerate(container.demux(stream)):
        if not has_stamps:
            packet.pts = None  # FFmpeg makes them up for a bare stream.
        elif kind == "rtsp" and number == 0 and packet.pts is None:
            packet.pts = 0  # FFmpeg counts from the first packet, and its parser loses that one's stamp.
        # Where each segment starts its counters again, the whole packet before it is marked as corrupt.
        if kind == "hls" or not packet.is_corrupt:
            yield packet


def _has_end(container: InputContainer, stream: VideoStream) -> bool:
    if container.format.name == "rtsp":
        return False
    if container.format.name == "hls":
        # The size is that of the playlist's text. Only a finished playlist has a duration.
        return bool(container.duration)
    # A live MP4 has no index of frames, and its duration is that of its first fragment.
    is_fragmented = "mp4" in container.format.name and not stream.frames
    return bool(container.size or (container.duration and not is_fragmented))
