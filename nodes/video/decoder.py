"""One pass over a container's video: frames in order, numbered, on a clock that only rises."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import av
from av.codec.context import Flags as CodecFlags
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

from engine.kit.timing import DEFAULT_RATE
from nodes.video.clip import MAX_SIDE
from nodes.video.incomplete import UNCONCEALED_CODECS, IncompleteFrames

_MAX_THREADS = 8
# Nodes mostly work on reduced pictures, so beyond about 720p decoding is more than half of the work.
_LARGE_PIXELS = 1_500_000
# Matroska states its duration truly but has no table of packets; this much may be missing from a whole file.
_DURATION_SLACK = 0.25


class Decoded(NamedTuple):
    frame: av.VideoFrame
    number: int
    time: float
    """Seconds on the container's clock."""


def rate_of(stream: VideoStream) -> float:
    average = stream.average_rate if is_timed(stream) else None
    if average and average < 1:
        # One jump of the clock is enough to drag the average this low.
        average = None
    return float(average or stream.guessed_rate or DEFAULT_RATE)


def seconds(packet: av.Packet) -> float | None:
    """When the packet is shown, on the container's clock."""
    return None if packet.pts is None else _in_seconds(packet.pts, packet.time_base)


def duration(packet: av.Packet) -> float:
    """How many seconds the packet lasts; 0 if the container does not say."""
    return _in_seconds(packet.duration or 0, packet.time_base)


def _in_seconds(ticks: int, tick: Fraction | None) -> float:
    """The same float as through a `Fraction`, which is slow."""
    return ticks * tick.numerator / tick.denominator if tick else 0.0


class Decoder:
    """Reads past damage, and says afterwards whether there was any.

    On several threads FFmpeg often conceals damage without saying so, and may lose the last frames after it. So such a
    decoder stops at the first sign of damage, with `gave_up` set, and one with a single thread must read the rest.
    """

    def __init__(self, container: InputContainer, stream: VideoStream, cores: int = 1) -> None:
        self.damaged = False
        self.gave_up = False
        self._container = container
        self._stream = stream
        self._step = 1 / rate_of(stream)
        self._timed = is_timed(stream)
        self._count = 0
        self._is_matroska = "matroska" in container.format.name
        self._reached = 0.0
        codec = stream.codec_context
        # A stream may change its size after the header was checked.
        codec.options["max_pixels"] = str(MAX_SIDE**2)
        # Threads cost a tenth more CPU, which pays only if the rest of the pipeline leaves cores free.
        min_threads = 2 if codec.width * codec.height > _LARGE_PIXELS else 1
        codec.thread_type = "AUTO"
        codec.thread_count = min(max(cores // 2, min_threads), cores, _MAX_THREADS)
        self._is_threaded = codec.thread_count > 1
        if self._is_threaded and codec.name == "h264":
            codec.options["err_detect"] = "explode"
        if codec.name == "hevc":
            # Otherwise the frames that refer to a lost one are left out in silence.
            codec.flags |= CodecFlags.output_corrupt
        is_unconcealed = codec.name in UNCONCEALED_CODECS and not codec.is_hwaccel
        self._incomplete = IncompleteFrames(codec) if is_unconcealed else None
        self._serials = itertools.count()
        self._has_key_frame = False

    def frames(self, skip_to: float | None = None) -> Iterator[Decoded]:
        """Every readable frame, or those from the last key frame before `skip_to`."""
        packets = self.packets() if skip_to is None else self._from_key_frame(self.packets(), skip_to)
        previous = None
        shift = 0.0
        tick = self._stream.time_base
        for frame in self._decode_until_error(packets) if self._is_threaded else self._decode(packets):
            expected = 0.0 if previous is None else previous + self._step
            stamp = frame.best_effort_timestamp if self._timed else None
            time = expected if stamp is None else _in_seconds(stamp, tick) + shift
            if previous is not None and time < previous - 2 * self._step:
                # The clock started again, as where two recordings were joined.
                shift = shift + expected - time
                time = expected
            elif previous is not None and time <= previous:
                time = previous + self._step / 10
            yield Decoded(frame, self._count, time)
            previous = time
            self._count += 1

    def packets(self) -> Iterator[av.Packet]:
        """The video's packets, less a last one that was cut in two."""
        suspect = None
        index = self._stream.index
        try:
            for packet in self._container.demux():
                if self._is_matroska and (time := seconds(packet)) is not None:
                    self._reached = max(self._reached, time + duration(packet))
                if packet.stream_index != index or not packet.size:
                    continue
                if not self._timed:
                    packet.pts = None
                    packet.dts = None
                    packet.duration = 0
                # A transport stream also marks whole packets, wherever its counters jump.
                if suspect is not None:
                    yield suspect
                suspect = packet if packet.is_corrupt else None
                if suspect is None:
                    yield packet
        except av.FFmpegError:
            self.damaged = True
        self.damaged |= suspect is not None or self._ends_early()

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        begun = False
        patched = False
        for packet in itertools.chain(packets, [None]):
            try:
                frames = self._decode_packet(packet)
            except av.FFmpegError:
                # A recording may well begin between key frames.
                self.damaged |= begun
                continue
            for frame in frames:
                begun = True
                patched = patched or frame.is_corrupt
                yield frame
        self.damaged |= patched

    def _decode_until_error(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        owed = 0
        for packet in itertools.chain(packets, [None]):
            try:
                frames = self._decode_packet(packet)
                self.gave_up = any(frame.is_corrupt for frame in frames)
            except av.FFmpegError:
                self.gave_up = True
            if self.gave_up:
                return
            owed += (packet is not None and not packet.is_discard) - len(frames)
            yield from frames
        # PyAV passes over an error among the last frames, and over those that follow it.
        self.gave_up = owed > 0

    def _decode_packet(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        if self._incomplete is None:
            return self._stream.codec_context.decode(packet)
        if packet is not None:
            if not self._timed:
                packet.pts = next(self._serials)  # Only to match each frame with its packet.
            self._incomplete.add_packet(packet)
        frames = self._stream.codec_context.decode(packet)
        self.damaged = self.damaged or any(map(self._incomplete.is_incomplete, frames))
        if not self._has_key_frame:
            # A recording may well begin between key frames, and what comes before the first is no damage.
            frames = list(itertools.dropwhile(lambda frame: frame.is_corrupt and not frame.key_frame, frames))
            self._has_key_frame = bool(frames)
        return frames

    def _from_key_frame(self, packets: Iterator[av.Packet], target: float) -> Iterator[av.Packet]:
        """Pass over packets undecoded. Unlike a seek this counts the frames, and needs no index."""
        held: list[av.Packet] = []
        for packet in packets:
            time = seconds(packet)
            restarted = bool(held) and _clock_restarts(held[-1], packet)
            if packet.is_keyframe and time is not None and time <= target and not restarted:
                self._count += _shown(held)
                held.clear()
            elif held and not restarted and _leads(packet, held[0]):
                # It refers to frames before the key frame, so it is readable only if those were there.
                self._count += self._count > 0 and not packet.is_discard
                continue
            held.append(packet)
            if time is None or time > target or restarted:
                break
        yield from held
        yield from packets

    def _ends_early(self) -> bool:
        """Whether the container promises data that the file lacks. Frame counts are too often wrong to tell."""
        container = self._container
        entries = self._stream.index_entries
        if self._is_matroska:
            return (container.duration or 0) / av.time_base > self._reached + self._step + _DURATION_SLACK
        if "mp4" in container.format.name and len(entries) and container.size:
            last = entries[len(entries) - 1]
            return last.pos + last.size > container.size
        return False


def is_timed(stream: VideoStream) -> bool:
    """A bare stream has no times, and AVI none for reordered frames; FFmpeg's guesses for them are wrong."""
    kind = stream.container.format
    bare = kind.flags & Flags.no_timestamps.value  # type: ignore[operator]
    return not (bare or (kind.name == "avi" and stream.codec_context.has_b_frames))


def _shown(group: list[av.Packet]) -> int:
    """How many frames a run of packets would give."""
    return sum(not packet.is_discard for packet in group) if group and group[0].is_keyframe else 0


def _leads(packet: av.Packet, key: av.Packet) -> bool:
    return key.is_keyframe and packet.pts is not None and key.pts is not None and packet.pts < key.pts


def _clock_restarts(before: av.Packet, packet: av.Packet) -> bool:
    return packet.dts is not None and before.dts is not None and packet.dts < before.dts
