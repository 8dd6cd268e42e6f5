"""Opening a local media file, or saying why it cannot be opened."""

import warnings
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from nodes.video.clip import VideoError, check_size, missing

# A playlist under a video's name must not reach the network, and a "%d" in a name is not a pattern.
_LOCAL_ONLY = {"protocol_whitelist": "file", "pattern_type": "none"}
# Opening decodes a few frames to learn the format, before the size in the header can be checked.
_PROBE_LIMIT = {"max_pixels": str(8192**2)}
# FFmpeg would play a text file as a scrolling terminal.
_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
_MP4_FIRST_BOX = b"ftyp"

ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""For `av.open`. PyAV 18 refuses an input whose tags are not UTF-8 unless told this; 19 has no such option."""

# Options are chosen before the format is known, so some never apply. PyAV 19 would tell the user.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=r"nodes\.")


def local_url(path: Path) -> str:
    """The path in a form where no colon can be taken for a protocol."""
    return f"file:{path.absolute()}"


def open_local(path: Path, hardware: HWAccel | None = None) -> InputContainer:
    try:
        with path.open("rb") as file:
            head = file.read(8)
    except FileNotFoundError:
        raise missing(path, "Check the name, or try demo:basketball.") from None
    except OSError as error:
        raise VideoError(f"'{path}' cannot be read: {error.strerror}. Name a video file that you may read.") from None
    if not head:
        raise VideoError(f"'{path}' is empty. Copy or record it again.")
    try:
        return av.open(
            local_url(path), options=_PROBE_LIMIT, container_options=_LOCAL_ONLY, hwaccel=hardware, **ANY_TAGS
        )
    except av.FFmpegError:
        if head.endswith(_MP4_FIRST_BOX):
            raise VideoError(
                f"'{path}' has no usable index, as when a recording or a copy is cut off. Copy or record it again."
            ) from None
        raise _not_a_video(path) from None


def video_stream(container: InputContainer, path: Path) -> VideoStream:
    """The stream that a player would show."""
    if container.format.name in _TEXT_FORMATS:
        raise _not_a_video(path)
    moving = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not moving:
        raise VideoError(f"'{path}' holds no video stream. Name a file that has a picture.")
    stream = max(moving, key=lambda stream: bool(stream.disposition & Disposition.default))
    if stream.codec_context is None:
        raise VideoError(f"'{path}' uses a video codec that cannot be decoded. Convert it to H.264.")
    check_size((stream.codec_context.width, stream.codec_context.height), f"'{path}'")
    return stream


def _not_a_video(path: Path) -> VideoError:
    return VideoError(f"'{path}' is not a video. Name a file that a player can show, such as an MP4.")
