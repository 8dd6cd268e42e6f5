"""A span of a local video file."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel

from engine.context import SourceInfo
from engine.frame import Frame
from engine.kit.words import counted
from nodes.video.clip import Clip, Span, VideoError
from nodes.video.container import open_local, video_stream
from nodes.video.decoder import Decoded, Decoder, duration, rate_of, seconds
from nodes.video.deinterlace import stated_parity
from nodes.video.hardware import note_fallback
from nodes.video.upright import Upright


class FileClip(Clip):
    def __init__(self, file: Path, span: Span, scale: float, hardware: HWAccel | None = None, cores: int = 1) -> None:
        self._file = file
        self._span = span
        self._hardware = hardware
        self._cores = cores
        with open_local(file, hardware) as container:
            stream = video_stream(container, file)
            note_fallback(hardware, stream.codec_context)
            first = next(Decoder(container, stream).frames(), None)
            if first is None:
                raise VideoError(f"'{file}' holds no readable frame. Copy or record it again.")
            self.rate = rate_of(stream)
            self._upright = Upright(stream.sample_aspect_ratio, scale, f"'{file}'", stated_parity(stream.codec_context))
            self._upright.size_of(first.frame)
            self._origin = first.time
            has_sound = bool(container.streams.audio)
            # A header's duration is right more often than its frame count.
            ticks = (stream.duration or 0) * (stream.time_base or 0)
            length = float(ticks or (container.duration or 0) / av.time_base)
        if span.start:
            with self._decoder() as decoder:
                first = next(self._in_span(decoder), None)
        if first is None or span.is_over(first.time - self._origin):
            lasts = f"; it lasts {length:.4g} s" if length else ""
            raise VideoError(f"'{file}' has no frames {span}{lasts}. Change start or end.")
        frames = max(round((min(length, span.end) - span.start) * self.rate), 1) if length else None
        self.info = SourceInfo(self.rate, frames, str(file.absolute()), first.time, has_sound=has_sound)

    def frames(self) -> Generator[Frame]:
        """Every readable frame of the span; then `VideoError`, if there was damage."""
        count = 0
        first = 0
        latest = None
        is_damaged = False
        for cores in self._cores, 1:
            with self._decoder(cores) as decoder:
                for frame, number, time in self._in_span(decoder, after=latest):
                    first = first if count else number
                    latest = time
                    yield Frame.of(self._upright(frame), first + count, round(time - self.info.start, 9))
                    count += 1
            is_damaged |= decoder.damaged
            if not decoder.gave_up:
                break
        if is_damaged or not count:
            read = counted(count, "frame")
            raise VideoError(f"'{self._file}' is cut off or damaged; {read} could be read. Copy or record it again.")

    def measure(self) -> float:
        """From the packets' own times, since a header may be wrong."""
        end = self._origin
        with self._decoder() as decoder:
            for packet in decoder.packets():
                time = seconds(packet)
                time = end if time is None else time
                if not packet.is_discard and not self._span.is_over(time - self._origin):
                    end = max(end, time + (duration(packet) or 1 / self.rate))
                elif packet.is_keyframe and self._span.is_over(time - self._origin - 1):
                    break
        return max(end - self.info.start, 1 / self.rate)

    @contextmanager
    def _decoder(self, cores: int = 1) -> Iterator[Decoder]:
        with open_local(self._file, self._hardware) as container:
            yield Decoder(container, video_stream(container, self._file), cores)

    def _in_span(self, decoder: Decoder, after: float | None = None) -> Iterator[Decoded]:
        """From the span's start, or those that follow the frame at the time `after`."""
        start = self._origin + self._span.start if self._span.start else None
        for decoded in decoder.frames(start if after is None else after):
            if self._span.is_over(decoded.time - self._origin):
                return
            if self._span.has_begun(decoded.time - self._origin) and (after is None or decoded.time > after):
                yield decoded
