"""Which kind of live input a URI names, and how to show it."""

import os
import re
from typing import Literal

from engine.kit.addresses import check_url, looks_like_url, split_url
from engine.kit.variables import VARIABLE, hide_values
from nodes.video.clip import VideoError

_CAMERA = re.compile(r"[0-9]{1,4}|/dev/(video[^/]*|v4l/.+)")
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_SUPPORTED = "rtsp://, rtsps://, http:// or https://"


def live_kind(uri: str) -> Literal["camera", "stream", "pipe", "browser"] | None:
    if uri == "browser:":
        return "browser"
    if uri == "-":
        return "pipe"
    # A variable that is not filled in is another host's, and most likely holds a camera's URL.
    if _STREAM.match(uri.strip()) or (VARIABLE.match(uri.strip()) and not os.path.lexists(uri)):
        return "stream"
    return "camera" if _CAMERA.fullmatch(uri) else None


def check_supported(uri: str) -> None:
    """Raise `ValueError` for a URL that no reader takes. No part of it is shown: a slip may put a password anywhere."""
    if _STREAM.match(uri.strip()):
        check_url(uri)
    elif not live_kind(uri) and looks_like_url(uri) and not os.path.lexists(uri):
        raise ValueError(
            f"the input looks like a URL that is mistyped or not supported. A stream's URL begins with {_SUPPORTED}, "
            "as in rtsp://HOST/PATH"
        )


def stream_url(uri: str) -> str:
    """The URL to open, with its scheme in lower case. Never show it."""
    url = uri.strip()
    start = _STREAM.match(url)
    if not start:
        raise VideoError(f"{server_of(uri)} is no file, and no URL that begins with {_SUPPORTED}.")
    return start[0].lower() + url[start.end() :]


def server_of(uri: str) -> str:
    """The scheme, host and port alone, or the `${NAME}` that they came from."""
    parts = split_url(hide_values(uri))
    return parts.scheme.lower() + parts.server
