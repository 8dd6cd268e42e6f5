"""The `video_writer` node."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from engine import Frame, Node
from engine.kit.timing import DEFAULT_RATE
from nodes.write.formats.series import Megabytes, Series

MAX_SEGMENT_SECONDS = 21_600


class VideoWriter(Node):
    """Write frames as an H.264 MP4 that plays in a browser, with the source's timing and sound."""

    only_writes_files = True
    read_at_start = ("crf", "preset", "sound", "segment", "keep")

    file: Annotated[str, Field(min_length=1)] = "annotated.mp4"
    """The file's name in the output folder."""
    crf: Annotated[int, Field(ge=1, le=51)] = 25
    """Quality, as x264's rate factor: lower is better, and 6 less about doubles the file."""
    preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] = "ultrafast"
    """Slower presets make smaller files; `veryfast` takes three times the CPU for a third of the size."""
    sound: bool = True
    """Carry the source file's sound over."""
    segment: Annotated[float, Field(ge=1, le=MAX_SEGMENT_SECONDS)] | None = None
    """Write numbered files of this many seconds each. A live run records only if this or `keep` is set."""
    keep: Megabytes | None = None
    """Write numbered files, and delete the oldest so that all take about this many megabytes at most."""

    def check(self) -> None:
        if Path(self.file).suffix.lower() not in (".mp4", ".m4v", ".mov"):
            raise ValueError(f"file '{self.file}' would hold an MP4, so its name should end in .mp4")

    def why_idle(self, name: str, live: bool) -> str | None:
        advice = f"A live run records no video unless asked: add --set {name}.segment=60"
        return advice if live and not (self.segment or self.keep) else None

    def needs_sound(self) -> bool:
        return self.sound

    def open(self) -> None:
        from nodes.write.formats.mp4 import Mp4File
        from nodes.write.formats.mp4_series import Mp4Series
        from nodes.write.formats.sound import sound_of

        def new_file(path: Path) -> Mp4File:
            return Mp4File(path, self.crf, self.preset, self.context.live)

        self._sound = sound_of(self.context.source) if self.sound else None
        self._video: Mp4File | Mp4Series | None = None
        if self.segment or self.keep:
            self._video = Mp4Series(
                Series(self.context, self.file, self.segment or MAX_SEGMENT_SECONDS, self.keep), new_file
            )
        elif not self.context.live:
            self._video = new_file(self.context.path(self.file))

    def process(self, frame: Frame) -> None:
        if self._video:
            if not self._video.begun:
                self._video.begin(frame.picture, frame.time, self.context.source.rate or DEFAULT_RATE, self._sound)
            self._video.write(frame.picture, frame.time)

    def close(self) -> None:
        if self._video:
            self._video.close()
