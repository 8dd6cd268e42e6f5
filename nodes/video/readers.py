"""Which reader a URI names."""

from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from engine.context import Context
from engine.kit.timing import DEFAULT_RATE
from nodes.video.clip import Clip, Looped, Reader, Span, VideoError
from nodes.video.demo.camera import DemoCamera
from nodes.video.demo.clip import DemoClip
from nodes.video.demo.shipped import ROOM_VIEWS_BY_NAME
from nodes.video.file import FileClip
from nodes.video.hardware import accelerator
from nodes.video.listing import is_image_name
from nodes.video.live.address import live_kind
from nodes.video.live.browser import Browser
from nodes.video.live.camera import PERMISSION_SECONDS, Camera, CameraRequest
from nodes.video.live.feed import Feed
from nodes.video.live.pipe import Pipe
from nodes.video.recordings.layout import is_recording_name
from nodes.video.stills import StillsClip


class ReadOptions(Protocol):
    """The `video` node says what each means."""

    uri: str
    scale: float
    rotate: Literal[0, 90, 180, 270]
    mirror: bool
    loop: bool
    size: tuple[int, int] | None
    rate: float | None
    format: str | None
    channel: str | None
    certificate: Path | None
    hardware: str | None


def adjustments_of(options: ReadOptions) -> dict[str, float]:
    """Those of `scale`, `rotate` and `mirror` that change the picture."""
    neutral = {"scale": 1, "rotate": 0, "mirror": False}
    return {name: float(getattr(options, name)) for name in neutral if getattr(options, name) != neutral[name]}


def open_reader(options: ReadOptions, span: Span, context: Context) -> Reader:
    """Raises `VideoError` unless the input has a frame to give."""
    uri = options.uri
    scale = options.scale
    rate = options.rate
    feed = partial(Feed, span=span, stopping=context.stopping, live=context.live, persist=context.restarted)
    match live_kind(uri):
        case "browser" if not context.has_console:
            raise VideoError("browser: takes its frames from the web console. Add --web.")
        case "browser":
            return Browser(span, scale, rate)
        case "camera":
            request = CameraRequest(options.size, rate, options.format)
            return feed(Camera(uri, request, scale), asking=PERMISSION_SECONDS).open()
        case "stream":
            from nodes.video.live.stream import NetworkStream  # It loads the cryptography.

            return feed(NetworkStream(uri, rate, scale, options.certificate, accelerator(options.hardware))).open()
        case "pipe":
            return feed(Pipe(rate, scale, context.live, accelerator(options.hardware))).open()
    if is_recording_name(uri):
        from nodes.video.recordings.replay import Replay

        return Replay(Path(uri), span, adjustments_of(options), options.channel, context)
    if context.live and uri.startswith("demo:") and (view := ROOM_VIEWS_BY_NAME.get(uri.removeprefix("demo:"))):
        return DemoCamera(view, span, options.loop, scale, context.stopping)
    clip = open_clip(uri, span, scale, rate, options.hardware, context.cores)
    return Looped(clip) if options.loop else clip


def open_clip(
    uri: str, span: Span, scale: float = 1.0, rate: float | None = None, hardware: str | None = None, cores: int = 1
) -> Clip:
    """`rate` is the frames per second of images."""
    if uri.startswith("demo:"):
        return DemoClip(uri.removeprefix("demo:"), span, scale)
    path = Path(uri)
    if path.is_dir() or is_image_name(path):
        return StillsClip(path, span, scale, rate or DEFAULT_RATE)
    return FileClip(path, span, scale, accelerator(hardware), cores)
