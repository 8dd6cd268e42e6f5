"""A source file's sound, carried into a recording in step with its pictures."""

import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.stream import Discard

from nodes.video.container import open_local
from nodes.video.decoder import duration, seconds

_SAMPLE_RATE, _BIT_RATE = 48_000, 128_000
# A decoder needs the packets before the first one that is heard.
_RUN_UP = 0.1
# Timestamps are rounded; a smaller gap or overlap than this many samples is not real.
_JITTER = _SAMPLE_RATE // 50
# The muxer writes nothing until every track has begun, so sound that starts later than this gets silence first.
_LATEST_COPY = 0.5


@dataclass(frozen=True)
class Sound:
    """Where a recording's sound comes from: frame time 0 is `start` on the file's clock, and recurs each `period`."""

    file: Path
    start: float = 0.0
    period: float | None = None


class SoundTrack:
    """The sound stream of `output`, from frame time `origin` on. It adds none if there is nothing to hear."""

    def __init__(self, output: OutputContainer, sound: Sound, origin: float) -> None:
        self._output = output
        self._packets = _track(output, sound, origin)
        self._next = next(self._packets, None)

    def write_until(self, time: float) -> None:
        """Write what begins before this second of the recording."""
        while self._next is not None and (seconds(self._next) or 0) < time:
            self._output.mux(self._next)
            self._next = next(self._packets, None)

    def close(self) -> None:
        self._packets.close()


def _track(output: OutputContainer, sound: Sound, origin: float) -> Generator[av.Packet]:
    begin = sound.start if sound.period else sound.start + origin
    with closing(_read(sound.file, begin)) as packets:
        first = next(packets, None)
        if first is None or not isinstance(source := first.stream, AudioStream):
            return
        prompt = (seconds(first) or 0) < begin + _LATEST_COPY
        # Packets cannot be cut at a loop's seam, so copying them would drift.
        if _can_copy(source) and prompt and not sound.period:
            yield from _copied(itertools.chain([first], packets), output.add_stream_from_template(source), begin)
            return
        layout = "mono" if source.channels == 1 else "stereo"
    stream = output.add_stream("aac", _SAMPLE_RATE, layout=layout, bit_rate=_BIT_RATE)
    yield from _encoded(_laps(sound, origin, layout), stream)


def _can_copy(stream: AudioStream) -> bool:
    """MP4 holds more codecs, but not all browsers play them. AAC with no header is framed for broadcast."""
    codec = stream.codec_context
    return codec.codec.canonical_name == "mp3" or (codec.codec.canonical_name == "aac" and bool(codec.extradata))


def _read(file: Path, begin: float) -> Generator[av.Packet]:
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
            if packet.size and not packet.is_corrupt and time is not None and time + duration(packet) > begin - _RUN_UP:
                yield packet


def _approach(container: InputContainer, time: float) -> None:
    """Seek to somewhat before `time`, since streams are interleaved only roughly."""
    target = round((time - 2) * av.time_base)
    if target > (container.start_time or 0):
        container.seek(target)


def _copied(packets: Iterator[av.Packet], stream: AudioStream, begin: float) -> Iterator[av.Packet]:
    """The run-up gets negative times, which the MP4's edit list keeps silent."""
    previous = -math.inf
    for packet in packets:
        stamp = (packet.pts or 0) - round(begin / packet.time_base)
        if stamp > previous:
            packet.pts = packet.dts = previous = stamp
            packet.stream = stream
            yield packet


def _encoded(blocks: Iterator[np.ndarray], stream: AudioStream) -> Iterator[av.Packet]:
    position = 0
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", stream.layout.name)
        frame.sample_rate, frame.time_base, frame.pts = _SAMPLE_RATE, Fraction(1, _SAMPLE_RATE), position
        position += block.shape[1]
        yield from stream.encode(frame)


def _laps(sound: Sound, origin: float, layout: str) -> Iterator[np.ndarray]:
    """Endless (channels, samples) blocks from frame time `origin`, silent where the file is."""
    if not sound.period:
        yield from _stretch(sound.file, sound.start + origin, math.inf, layout)
        return
    into, done = origin % sound.period, 0
    for lap in itertools.count(1):
        end = round((lap * sound.period - into) * _SAMPLE_RATE)
        yield from _stretch(sound.file, sound.start + (into if lap == 1 else 0), end - done, layout)
        done = end


def _stretch(file: Path, begin: float, samples: float, layout: str) -> Iterator[np.ndarray]:
    """Exactly this many samples from `begin`."""
    done = 0
    for time, block in _decoded(file, begin, layout):
        gap = round((time - begin) * _SAMPLE_RATE) - done
        if gap > (_JITTER if done else 0):
            yield from _silence(min(gap, samples - done), layout)
            done += gap
        elif gap < (-_JITTER if done else 0):
            block = block[:, -gap:]
        if done >= samples:
            return
        block = block[:, : int(min(samples - done, block.shape[1]))]
        if block.size:
            yield block
            done += block.shape[1]
    yield from _silence(samples - done, layout)


def _decoded(file: Path, begin: float, layout: str) -> Iterator[tuple[float, np.ndarray]]:
    kind, resampler = None, None
    for packet in _read(file, begin):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            continue
        for frame in frames:
            # Broadcasts switch between stereo and surround, and a resampler takes one kind only.
            arrived = (frame.format.name, frame.layout.name, frame.sample_rate)
            if resampler is None or arrived != kind:
                kind, resampler = arrived, av.AudioResampler("fltp", layout, _SAMPLE_RATE)
            for block in resampler.resample(frame):
                if block.time is not None:
                    yield block.time, block.to_ndarray()


def _silence(samples: float, layout: str) -> Iterator[np.ndarray]:
    while samples > 0:
        count = int(min(samples, 4096))
        yield np.zeros((av.AudioLayout(layout).nb_channels, count), np.float32)
        samples -= count
