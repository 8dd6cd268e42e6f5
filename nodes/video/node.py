"""The `video` source."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from engine import Frame, Source, SourceInfo, Upload, Uri
from nodes.keepsakes import Keepsake
from nodes.video.clip import MAX_SIDE, Span
from nodes.video.listing import clips_in
from nodes.video.live.address import check_supported, live_kind
from nodes.video.pace import paced
from nodes.video.recordings.layout import is_recording_name

_Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class Video(Source):
    """Read a camera, a stream, a video file, images, a recording or a demo scene, upright and with true times."""

    read_at_start = ("scale", "rotate", "mirror", "start", "end", "loop", "size", "rate", "certificate", "hardware")

    uri: Uri = "demo:basketball"
    """A file, an image folder, a camera's number or path, an RTSP or HTTP URL, `-`, `browser:` or `demo:basketball`."""
    scale: Annotated[float, Field(gt=0, le=8)] = 1.0
    """Resize each picture by this factor."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Turn each picture clockwise by this many degrees, as for a camera that is mounted sideways or upside down."""
    mirror: bool = False
    """Swap left and right, after `rotate`."""
    start: Annotated[float, Field(ge=0)] = 0.0
    """Begin this many seconds after the first frame."""
    end: Annotated[float, Field(gt=0)] | None = None
    """Stop this many seconds after the first frame."""
    loop: bool = False
    """Play a file again and again; frame numbers and times keep rising."""
    size: tuple[_Side, _Side] | None = None
    """The width and height to ask a camera for."""
    rate: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Frames per second: asked of a camera, and assumed for images and for streams that state none."""
    format: Annotated[str, Field(pattern=r"^[A-Za-z0-9 ]{4}$")] | None = "MJPG"
    """The four-letter pixel format to ask a camera for; most reach their full rate only with MJPG."""
    channel: Annotated[str, Field(min_length=1)] | None = None
    """Which frames of an `.mcap` recording to replay, if it holds several channels of them."""
    certificate: Path | None = None
    """A PEM file to trust for `https://` and `rtsps://`: the camera's own certificate, or its authority's."""
    hardware: Annotated[str, Field(min_length=1)] | None = None
    """Decode files and streams on a GPU or media engine: `auto`, or a kind of device such as `cuda` or `cuda:1`."""

    def check(self) -> None:
        check_supported(self.uri)
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g}) must be later than start ({self.start:g})")
        if self.loop and self.is_live():
            raise ValueError("a camera or stream cannot be played again, so leave loop out")
        if self.loop and is_recording_name(self.uri):
            raise ValueError("a recording keeps its frame numbers and plays once, so leave loop out")

    def is_live(self) -> bool:
        return live_kind(self.uri) is not None

    def takes_uploads(self) -> bool:
        return live_kind(self.uri) == "browser"

    @classmethod
    def inputs_in(cls, uri: str) -> list[str]:
        return [str(clip) for clip in clips_in(Path(uri))]

    def open(self) -> None:
        from nodes.video.readers import adjustments_of, open_reader
        from nodes.video.turn import Turn

        # A file that is played live goes on from where it was after a restart, or all in it would be counted again.
        plays_once = not (self.is_live() or self.loop or is_recording_name(self.uri))
        self._position = Keepsake(self.context.keepsake("position") if plays_once else None)
        self._start = self._position.load() or self.start
        self._reader = open_reader(self, Span(self._start, self.end or math.inf), self.context)
        # A recording holds frames that the recorded run has already turned.
        recorded = self._reader.info.adjustments
        rotate = 0 if recorded.get("rotate") == self.rotate else self.rotate
        self._turn = Turn.clockwise(rotate, self.mirror and "mirror" not in recorded)
        self._adjustments = recorded | adjustments_of(self)

    def close(self) -> None:
        self._reader.close()

    def describe(self) -> SourceInfo:
        return replace(self._reader.info, adjustments=self._adjustments)

    def copy_sound(self, file: Path) -> None:
        from nodes.video.sound import copy_sound

        info = self._reader.info
        copy_sound(Path(info.path or ""), info.start, info.start + (self.end or math.inf) - self.start, file)

    def on_control(self, message: Upload) -> None:
        self._reader.put(message.jpeg)

    def produce(self) -> Iterator[Frame | None]:
        with closing(self._reader.frames()) as read:
            frames = self._turned(read) if any(self._turn) else read
            frames = self._remembered(frames) if self._position.has_file else frames
            is_played = self.context.live and not (self.is_live() or self._reader.keeps_pace)
            yield from paced(filter(None, frames), self.context.stopping) if is_played else frames

    def _remembered(self, frames: Iterator[Frame | None]) -> Iterator[Frame | None]:
        for frame in frames:
            if frame is not None:
                self._position.save(self._start + frame.time)
            yield frame

    def _turned(self, frames: Iterator[Frame | None]) -> Iterator[Frame | None]:
        for frame in frames:
            if frame is None:
                yield None
            else:
                yield Frame.of(self._turn.apply(frame.picture), frame.index, frame.time, frame.captured)
