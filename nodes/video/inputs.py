"""Which kind of clip a URI names."""

from pathlib import Path

from nodes.video.clip import USUAL_RATE, Clip, Span
from nodes.video.demo.clip import DemoClip
from nodes.video.file import FileClip
from nodes.video.images import is_image_name
from nodes.video.stills import StillsClip


def open_clip(uri: str, span: Span, scale: float = 1.0, rate: float | None = None) -> Clip:
    """Raises `VideoError` unless the span holds a picture. `rate` is the frames per second of images."""
    if uri.startswith("demo:"):
        return DemoClip(uri.removeprefix("demo:"), span, scale)
    path = Path(uri)
    if path.is_dir() or is_image_name(path):
        return StillsClip(path, span, scale, rate or USUAL_RATE)
    return FileClip(path, span, scale)
