"""A video file's sound, as it lies in the file."""

from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard

from nodes.video.container import local_url, open_local
from nodes.video.decoder import duration, seconds

COPY_LEAD = 10
"""The seconds by which a copy's clock is ahead of the file's, since it cannot hold negative times."""
_PRE_ROLL = 0.1
"""Seconds. A decoder needs the packets before the first one that is heard."""


def copy_sound(file: Path, begin: float, end: float, copy: Path) -> None:
    """Write this span of the sound alone. There is no copy if there is nothing to hear."""
    with ExitStack() as opened:
        stream = None
        for packet in opened.enter_context(closing(sound_packets(file, begin))):
            if (seconds(packet) or 0) > end + 1:
                break
            if stream is None:
                output = opened.enter_context(av.open(local_url(copy), "w", "nut"))
                stream = output.add_stream_from_template(packet.stream)
            packet.pts = packet.dts = (packet.pts or 0) + round(COPY_LEAD / packet.time_base)
            packet.stream = stream
            output.mux(packet)


def sound_packets(file: Path, begin: float) -> Generator[av.Packet]:
    """The packets of the file's main sound stream, from just before `begin` until the end or any damage."""
    with open_local(file) as container, suppress(av.FFmpegError):
        stream = container.streams.best("audio")
        if stream is None or stream.codec_context is None:
            return
        _approach(container, begin)
        for other in container.streams:
            if other is not stream:
                other.discard = Discard.all
        for packet in container.demux(stream):
            time = seconds(packet)
            if (
                packet.size
                and not packet.is_corrupt
                and time is not None
                and time + duration(packet) > begin - _PRE_ROLL
            ):
                yield packet


def _approach(container: InputContainer, time: float) -> None:
    """Seek to somewhat before `time`, since streams are interleaved only roughly."""
    target = round((time - 2) * av.time_base)
    if target > (container.start_time or 0):
        container.seek(target)
