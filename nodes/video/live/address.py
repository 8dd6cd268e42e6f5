"""Which kind of live input a URI names, and how to show it."""

import os
import re
from typing import Literal

from engine.kit.addresses import VARIABLE, expand, looks_like_url
from nodes.video.clip import VideoError

_CAMERA = re.compile(r"[0-9]{1,4}|/dev/(video[^/]*|v4l/.+)")
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_SUPPORTED = "rtsp://, rtsps://, http:// or https://"


def live_kind(uri: str) -> Literal["camera", "stream", "pipe", "browser"] | None:
    if uri == "browser:":
        return "browser"
    if uri == "-":
        return "pipe"
    if _STREAM.match(uri.strip()) or (VARIABLE.match(uri.strip()) and not os.path.lexists(uri)):
        return "stream"
    return "camera" if _CAMERA.fullmatch(uri) else None


def check_supported(uri: str) -> None:
    """Raise `ValueError` for a URL that no reader takes. No part of it is shown: a slip may put a password anywhere."""
    if not live_kind(uri) and looks_like_url(uri) and not os.path.lexists(uri):
        raise ValueError(
            f"the input looks like a URL that is mistyped or not supported. A stream's URL begins with {_SUPPORTED}, "
            "as in rtsp://HOST/PATH"
        )


def stream_url(uri: str) -> str:
    """The URL to open, filled in from the environment. Never show it."""
    try:
        url = expand(uri.strip())
    except ValueError as error:
        raise VideoError(f"{error}. Set it on the computer that reads the stream.") from None
    if not (start := _STREAM.match(url)):
        raise VideoError(
            f"{server_of(uri)} should hold a URL that begins with {_SUPPORTED}. "
            "The name of a file or camera takes nothing from the environment."
        )
    return start[0].lower() + url[start.end() :]


def server_of(uri: str) -> str:
    """The scheme, host and port alone, since cameras also take passwords in the path and the query."""
    if variable := VARIABLE.match(uri.strip()):
        return variable[0]
    scheme, _, rest = uri.strip().partition("://")
    scheme = scheme.lower()
    if re.search(r"[/?#].*@", rest):
        # An "@" this late may end a password or lie inside one, so no part is safe to show.
        return f"the {scheme} stream"
    return f"{scheme}://{re.split('[/?#]', rest.rpartition('@')[2])[0]}"
