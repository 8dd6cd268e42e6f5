"""Which kind of clip a URI names."""

from pathlib import Path

from nodes.video.clip import Clip, Span
from nodes.video.demo.clip import DemoClip
from nodes.video.file import FileClip


def open_clip(uri: str, span: Span, scale: float = 1.0, rate: float | None = None) -> Clip:
    """Raises `VideoError` unless the span holds a picture. `rate` is the frames per second of images."""
    if uri.startswith("demo:"):
        return DemoClip(uri.removeprefix("demo:"), span, scale)
    return FileClip(Path(uri), span, scale)
