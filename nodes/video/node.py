"""The `video` source and the `video_writer`."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from engine import EngineError, Frame, Node, Source, SourceInfo, Uri
from nodes.video.clip import USUAL_RATE, Span, VideoError, repeated
from nodes.video.pace import paced


class Video(Source):
    """Read a video file or a demo scene, upright and with its own timestamps."""

    uri: Uri = "demo:basketball"
    """A video file, or `demo:basketball`."""
    scale: Annotated[float, Field(gt=0, le=8)] = 1.0
    """Resize each picture by this factor."""
    start: Annotated[float, Field(ge=0)] = 0.0
    """Begin this many seconds after the first frame."""
    end: Annotated[float, Field(gt=0)] | None = None
    """Stop this many seconds after the first frame."""
    loop: bool = False
    """Play again and again; frame numbers and times keep rising."""

    def check(self) -> None:
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g}) must be later than start ({self.start:g})")

    def open(self) -> None:
        from nodes.video.inputs import open_clip

        with _as_engine_errors():
            self._clip = open_clip(self.uri, Span(self.start, self.end or math.inf), self.scale)
            self._period = self._clip.measure() if self.loop else None

    def describe(self) -> SourceInfo:
        clip = self._clip
        return SourceInfo(clip.rate, None if self.loop else clip.frames, clip.path, clip.start, self._period)

    def produce(self) -> Iterator[Frame]:
        pictures = repeated(self._clip, self._period) if self._period else self._clip.pictures()
        with _as_engine_errors(), closing(pictures):
            if self.context.live:
                yield from (Frame(*picture, due) for picture, due in paced(pictures, self.context.stopping))
            else:
                yield from (Frame(*picture) for picture in pictures)


class VideoWriter(Node):
    """Write frames as an H.264 MP4 that plays in a browser, with the source's timing and sound."""

    file: Annotated[str, Field(min_length=1)] = "annotated.mp4"
    """The file's name in the output folder."""
    crf: Annotated[int, Field(ge=1, le=51)] = 25
    """Quality, as x264's rate factor: lower is better, and 6 less about doubles the file."""
    preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] = "ultrafast"
    """Slower presets make smaller files; `veryfast` takes three times the CPU for a third of the size."""
    sound: bool = True
    """Carry the source file's sound over."""

    def check(self) -> None:
        if Path(self.file).suffix.lower() not in (".mp4", ".m4v", ".mov"):
            raise ValueError(f"file '{self.file}' would hold an MP4, so its name should end in .mp4")

    def open(self) -> None:
        from nodes.video.recording import Recording

        self._recording = Recording(self.context.path(self.file), self.crf, self.preset)

    def process(self, frame: Frame) -> None:
        with _as_engine_errors():
            if not self._recording.begun:
                self._begin(frame)
            self._recording.write(frame.image, frame.time)

    def close(self) -> None:
        with _as_engine_errors():
            self._recording.close()

    def _begin(self, frame: Frame) -> None:
        from nodes.video.sound import Sound

        source, sound = self.context.source, None
        if self.sound and source.path and Path(source.path).is_file():
            sound = Sound(Path(source.path), source.start, source.period)
        self._recording.begin(frame.image, frame.time, source.rate or USUAL_RATE, sound)


@contextmanager
def _as_engine_errors() -> Iterator[None]:
    try:
        yield
    except VideoError as error:
        raise EngineError(str(error)) from error
