"""The `video_writer` node."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from engine import Frame, Node
from engine.kit.addresses import is_address
from engine.kit.timing import DEFAULT_RATE
from engine.kit.variables import VARIABLE
from nodes.write.formats.retention import Megabytes
from nodes.write.formats.series import Series

if TYPE_CHECKING:
    from nodes.write.formats.mp4 import Mp4File
    from nodes.write.formats.mp4_series import Mp4Series
    from nodes.write.streaming.push import StreamPush

MAX_SEGMENT_SECONDS = 21_600


class VideoWriter(Node):
    """Write frames as an H.264 MP4 that plays in a browser, with the source's timing and sound, or as a live stream."""

    only_writes_files = True
    read_at_start = ("crf", "preset", "sound", "segment", "keep", "certificate")

    file: Annotated[str, Field(min_length=1)] = "annotated.mp4"
    """The file's name in the output folder, or a server's address: `rtsp(s)://`, `rtmp(s)://` or `srt://`."""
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

    certificate: Path | None = None
    """For `rtsps` and `rtmps`: a PEM file to trust in place of the public authorities."""

    def check(self) -> None:
        if self.sends_results():
            self._check_stream()
        elif Path(self.file).suffix.lower() not in (".mp4", ".m4v", ".mov"):
            raise ValueError(f"file '{self.file}' would hold an MP4, so its name should end in .mp4")

    def why_idle(self, name: str, live: bool) -> str | None:
        advice = f"A live run records no video unless asked: add --set {name}.segment=60"
        return advice if live and not (self.segment or self.keep or self.sends_results()) else None

    def sends_results(self) -> bool:
        return is_address(self.file)

    def needs_sound(self) -> bool:
        return self.sound and not self.sends_results()

    def open(self) -> None:
        self._video: Mp4File | Mp4Series | None = None
        self._push: StreamPush | None = None
        if self.sends_results():
            self._open_stream()
        else:
            self._open_files()

    def process(self, frame: Frame) -> None:
        if self._push:
            self._push.write(frame.picture, frame.time)
        if self._video:
            if not self._video.begun:
                self._video.begin(frame.picture, frame.time, self.context.source.rate or DEFAULT_RATE, self._sound)
            self._video.write(frame.picture, frame.time)

    def close(self) -> None:
        if output := self._video or self._push:
            output.close()

    def _check_stream(self) -> None:
        from nodes.write.streaming.target import read_stream_url

        if self.segment or self.keep:
            raise ValueError("segment and keep are for files. To record as well, add a second video_writer")
        if not VARIABLE.search(self.file):  # A variable may be set only on the node's own host.
            read_stream_url(self.file)

    def _open_stream(self) -> None:
        from nodes.write.formats.h264 import H264Settings
        from nodes.write.streaming.push import StreamPush
        from nodes.write.streaming.target import StreamTarget

        context = self.context
        target = StreamTarget(self.file, context.input_name, context.copies > 1, self.certificate)
        settings = H264Settings(self.crf, self.preset, is_immediate=True, key_frame_seconds=1.0)
        self._push = StreamPush(target, settings, context)

    def _open_files(self) -> None:
        from nodes.write.formats.mp4 import Mp4File
        from nodes.write.formats.mp4_series import Mp4Series
        from nodes.write.formats.sound import sound_of

        def new_file(path: Path) -> Mp4File:
            return Mp4File(path, self.crf, self.preset, self.context.live)

        self._sound = sound_of(self.context.source) if self.sound else None
        if self.segment or self.keep:
            self._video = Mp4Series(
                Series(self.context, self.file, self.segment or MAX_SEGMENT_SECONDS, self.keep), new_file
            )
        elif not self.context.live:
            self._video = new_file(self.context.path(self.file))
