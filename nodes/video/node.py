"""The `video` source."""

import logging
import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from engine import Action, EngineError, Frame, Source, SourceInfo, Uri
from nodes.record.layout import is_recording_name
from nodes.video.clip import MAX_SIDE, Picture, Span, VideoError, repeated
from nodes.video.live.address import check_supported, live_kind
from nodes.video.pace import paced

_log = logging.getLogger(__name__)

_Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class Video(Source):
    """Read a camera, a stream, a video file, images, a recording or a demo scene, upright and with true times."""

    read_at_start = ("scale", "start", "end", "loop", "size", "rate", "certificate")

    uri: Uri = "demo:basketball"
    """A file, an image folder, a camera's number or path, an RTSP or HTTP URL, `-`, `browser:` or `demo:basketball`."""
    scale: Annotated[float, Field(gt=0, le=8)] = 1.0
    """Resize each picture by this factor."""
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

    def check(self) -> None:
        check_supported(self.uri)
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g}) must be later than start ({self.start:g})")
        if self.loop and self.is_live():
            raise ValueError("a camera or stream cannot be played again, so leave loop out")
        if self.loop and self._is_replay():
            raise ValueError("a recording keeps its frame numbers and plays once, so leave loop out")

    def is_live(self) -> bool:
        return live_kind(self.uri) is not None

    def open(self) -> None:
        self._span = Span(self.start, self.end or math.inf)
        with _as_engine_errors():
            if self.is_live():
                self._open_feed()
            elif self._is_replay():
                self._open_replay()
            else:
                self._open_clip()

    def close(self) -> None:
        if self.is_live():
            self._feed.close()

    def describe(self) -> SourceInfo:
        if self.is_live():
            return SourceInfo(self._feed.device.rate)
        if self._is_replay():
            # With no path, no writer looks for sound in it.
            facts = self._replay.facts
            return SourceInfo(facts.rate, self._replay.frames, interactive=facts.interactive)
        clip = self._clip
        return SourceInfo(clip.rate, None if self.loop else clip.frames, clip.path, clip.start, self._period)

    def produce(self) -> Iterator[Frame]:
        with _as_engine_errors():
            if self.is_live():
                yield from self._feed_frames()
            elif self._is_replay():
                yield from self._replay_frames()
            else:
                yield from self._played(repeated(self._clip, self._period) if self._period else self._clip.pictures())

    def _is_replay(self) -> bool:
        return is_recording_name(self.uri) and not self.is_live()

    def _open_feed(self) -> None:
        from nodes.video.live.browser import Browser
        from nodes.video.live.camera import PERMISSION_SECONDS, Request
        from nodes.video.live.feed import Feed
        from nodes.video.live.inputs import device_for

        context = self.context
        is_browser = live_kind(self.uri) == "browser"
        if is_browser and not context.has_console:
            raise EngineError("browser: takes its frames from the web console. Add --web.")
        request = Request(self.size, self.rate, self.format)
        device = (
            Browser(context.uploads, context.stopping, self.rate, self.scale)
            if is_browser
            else device_for(self.uri, request, self.scale, context.live, self.certificate)
        )
        persist = context.restarted or is_browser
        asking = PERMISSION_SECONDS if live_kind(self.uri) == "camera" else 0
        self._feed = Feed(device, context.stopping, live=context.live, persist=persist, asking=asking)
        self._feed.open()

    def _open_clip(self) -> None:
        from nodes.video.inputs import open_clip

        self._clip = open_clip(self.uri, self._span, self.scale, self.rate)
        self._period = self._clip.measure() if self.loop else None

    def _open_replay(self) -> None:
        from nodes.record.replay import Replay

        self._replay = Replay(Path(self.uri), self._span, self.scale, self.channel)
        if (seed := self._replay.facts.seed) != self.context.seed:
            _log.warning("%s was recorded with another seed. Add --seed %d to get the same results.", self.uri, seed)

    def _replay_frames(self) -> Iterator[Frame]:
        for frame in self._played(self._replay.pictures()):
            for deed in self._replay.due(frame.index):
                self.context.replay(Action(*deed))
            yield frame

    def _feed_frames(self) -> Iterator[Frame]:
        origin = None
        for (image, number, time), captured in self._feed.pictures():
            if self._span.is_over(time):
                return
            if self._span.has_begun(time):
                origin = time if origin is None else origin
                yield Frame(image, number, time - origin, captured)

    def _played(self, pictures: Generator[Picture]) -> Iterator[Frame]:
        with closing(pictures):
            if self.context.live:
                yield from (Frame(*picture, due) for picture, due in paced(pictures, self.context.stopping))
            else:
                yield from (Frame(*picture) for picture in pictures)


@contextmanager
def _as_engine_errors() -> Iterator[None]:
    try:
        yield
    except VideoError as error:
        raise EngineError(str(error)) from error
