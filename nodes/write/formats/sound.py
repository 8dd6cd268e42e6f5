"""A source file's sound, carried into a recording in step with its pictures."""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer

from engine.context import SourceInfo
from nodes.video.decoder import seconds
from nodes.video.listing import is_image_name
from nodes.video.sound import COPY_LEAD, sound_packets

_SAMPLE_RATE = 48_000
_BIT_RATE = 128_000
# Timestamps are rounded; a smaller gap or overlap than this many samples is not real.
_JITTER = _SAMPLE_RATE // 50
_MAX_COPY_DELAY = 0.5
"""Seconds. The muxer writes nothing until every track has begun, so sound that starts later gets silence first."""
# FFmpeg cannot mix most layouts with more channels than this, so of those the first two are taken.
_MAX_MIXED = 8


@dataclass(frozen=True)
class Sound:
    """Where a recording's sound comes from: frame time 0 is `start` on the file's clock, and recurs each `period`."""

    file: Path
    start: float = 0.0
    period: float | None = None


def sound_of(source: SourceInfo) -> Sound | None:
    """`None` if it cannot have any."""
    if source.sound_copy:
        return Sound(Path(source.sound_copy), source.start + COPY_LEAD, source.period)
    file = Path(source.path or "")
    return Sound(file, source.start, source.period) if file.is_file() and not is_image_name(file) else None


class SoundTrack:
    """The sound stream of `output`, from frame time `origin` on. It adds none if there is nothing to hear."""

    def __init__(self, output: OutputContainer, sound: Sound, origin: float) -> None:
        self._output = output
        self._sound = sound
        self._origin = origin
        self._packets = _packets_for(output, sound, origin)

    def write_until(self, time: float) -> None:
        """Write what begins before this second of the recording."""
        if self._packets:
            for packet in self._packets.until(time):
                self._output.mux(packet)

    def is_heard(self, time: float) -> bool:
        """Whether the file has sound at this second of the recording."""
        into = self._origin + time
        moment = self._sound.start + (into % self._sound.period if self._sound.period else into)
        with closing(sound_packets(self._sound.file, moment)) as packets:
            first = next(packets, None)
            return first is not None and abs((seconds(first) or 0) - moment) < 1

    def cut(self, time: float, origin: float) -> None:
        """From this second of the recording on, go on as if the recording had begun at frame time `origin`."""
        self.write_until(time)
        self._origin = origin
        if self._packets:
            self._packets.move(origin, time)

    def close(self) -> None:
        if self._packets:
            self._packets.close()


class _Copied:
    """The file's own packets. The run-up gets negative times, which the MP4's edit list keeps silent."""

    _next: av.Packet | None

    def __init__(self, stream: AudioStream, sound: Sound, origin: float) -> None:
        self._stream = stream
        self._sound = sound
        self._written = -math.inf
        self._open(origin, 0)

    def until(self, time: float) -> Iterator[av.Packet]:
        while (packet := self._next) is not None:
            tick = float(packet.time_base)
            stamp = (packet.pts or 0) - round(self._begin / tick)
            if stamp * tick >= time:
                return
            if stamp > self._written:
                packet.pts = packet.dts = self._written = stamp
                packet.stream = self._stream
                yield packet
            self._next = next(self._source, None)

    def move(self, origin: float, time: float) -> None:
        self.close()
        self._open(origin, time)

    def close(self) -> None:
        self._source.close()

    def _open(self, origin: float, time: float) -> None:
        self._begin = self._sound.start + origin
        self._source = sound_packets(self._sound.file, self._begin + time)
        self._next = next(self._source, None)


class _Encoded:
    """AAC with no end, silent where the file is."""

    def __init__(self, stream: AudioStream, sound: Sound, origin: float) -> None:
        self._stream = stream
        self._sound = sound
        self._blocks = _laps(sound, origin, stream.codec_context.layout.name)
        self._position = 0
        self._ready: deque[av.Packet] = deque()

    def until(self, time: float) -> Iterator[av.Packet]:
        while True:
            while not self._ready:
                self._encode(next(self._blocks))
            if (seconds(self._ready[0]) or 0) >= time:
                return
            yield self._ready.popleft()

    def move(self, origin: float, time: float) -> None:
        self.close()
        # The encoder has taken a little more than `time`.
        self._blocks = _laps(self._sound, origin + self._position / _SAMPLE_RATE, self._stream.layout.name)

    def close(self) -> None:
        self._blocks.close()

    def _encode(self, block: np.ndarray) -> None:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", self._stream.layout.name)
        frame.sample_rate = _SAMPLE_RATE
        frame.time_base = Fraction(1, _SAMPLE_RATE)
        frame.pts = self._position
        self._position += block.shape[1]
        self._ready.extend(self._stream.encode(frame))


def _packets_for(output: OutputContainer, sound: Sound, origin: float) -> _Copied | _Encoded | None:
    begin = sound.start if sound.period else sound.start + origin
    with closing(sound_packets(sound.file, begin)) as packets:
        first = next(packets, None)
        if first is None or not isinstance(source := first.stream, AudioStream):
            return None
        prompt = (seconds(first) or 0) < begin + _MAX_COPY_DELAY
        # Packets cannot be cut at a loop's seam, so copying them would drift.
        if _can_copy(source) and prompt and not sound.period:
            return _Copied(output.add_stream_from_template(source), sound, origin)
        layout = "mono" if source.codec_context.channels == 1 else "stereo"
    return _Encoded(output.add_stream("aac", _SAMPLE_RATE, layout=layout, bit_rate=_BIT_RATE), sound, origin)


def _can_copy(stream: AudioStream) -> bool:
    """MP4 holds more codecs, but only AAC plays everywhere. AAC with no header is framed for broadcast."""
    codec = stream.codec_context
    return codec.codec.canonical_name == "aac" and bool(codec.extradata)


def _laps(sound: Sound, origin: float, layout: str) -> Generator[np.ndarray]:
    """Endless (channels, samples) blocks from frame time `origin`, silent where the file is."""
    if not sound.period:
        yield from _stretch(sound.file, sound.start + origin, math.inf, layout)
        return
    into = origin % sound.period
    done = 0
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
    kind = None
    mixer = None
    for packet in sound_packets(file, begin):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            continue
        for frame in frames:
            # Broadcasts switch between stereo and surround, and a mixer takes one kind only.
            arrived = (frame.format.name, frame.layout.name, frame.sample_rate)
            if mixer is None or arrived != kind:
                kind = arrived
                mixer = _mixer(frame, layout)
            mixer.push(frame)
            with suppress(av.BlockingIOError):
                while isinstance(block := mixer.pull(), av.AudioFrame):
                    if block.time is not None:
                        yield block.time, block.to_ndarray()


def _mixer(like: av.AudioFrame, layout: str) -> av.filter.Graph:
    graph = av.filter.Graph()
    kind = f"sample_rate={like.sample_rate}:sample_fmt={like.format.name}:channel_layout={like.layout.name}"
    steps = [graph.add("abuffer", f"{kind}:time_base={like.time_base or Fraction(1, like.sample_rate)}")]
    if like.layout.nb_channels > _MAX_MIXED:
        steps.append(graph.add("pan", "stereo|c0=c0|c1=c1"))
    steps.append(graph.add("aformat", f"sample_fmts=fltp:sample_rates={_SAMPLE_RATE}:channel_layouts={layout}"))
    graph.link_nodes(*steps, graph.add("abuffersink")).configure()
    return graph


def _silence(samples: float, layout: str) -> Iterator[np.ndarray]:
    while samples > 0:
        count = int(min(samples, 4096))
        yield np.zeros((av.AudioLayout(layout).nb_channels, count), np.float32)
        samples -= count
